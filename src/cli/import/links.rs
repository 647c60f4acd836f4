//! A file of links, of nodes or of costs on its way into a table.

use anyhow::{Context, Result, anyhow, ensure};
use geo::{Geometry, MapCoordsInPlace, MultiLineString};
use geozero::{CoordDimensions, ToWkb};
use rusqlite::Connection;

use super::columns::{Columns, Uses};
use super::layer;
use super::table::Transfer;
use super::values::{Quantity, Spelling};
use crate::cli::input::{FileCell, Input, Rows, geometry, same};
use crate::crs::{Crs, CrsKind, Reprojection};
use crate::store::request::default_coordinates;
use crate::store::{BadRow, names::quote, options::Coordinates, travel_request::NODE_ID};

pub struct LinkFile {
    input: Input,
    rows: Rows,
    /// The column of lines.
    lines: Option<usize>,
    /// Each row's rowid, once it is written.
    rowids: Vec<i64>,
    decimal_comma: bool,
}

impl LinkFile {
    /// Reads the rows, with their geometries whole if they are to be `lines`.
    pub fn read(mut input: Input, are_lines: bool, decimal_comma: bool) -> Result<Self> {
        let lines = are_lines.then(|| input.keep_geometries()).flatten();
        let rows = input.read_all()?;
        // A shapefile cuts names short, and one-way streets would then be taken for two-way.
        if let (Some(column), None) = (input.column("reverse_co"), input.column("reverse_cost")) {
            input.columns[column] = "reverse_cost".into();
        }
        Ok(Self { input, rows, lines, rowids: Vec::new(), decimal_comma })
    }

    /// The system that its geometries declare.
    pub fn crs(&self) -> Option<&Crs> {
        self.input.crs.as_ref().filter(|crs| **crs != Crs::NONE)
    }

    /// The way from `own` to the system `wanted`, and the system in which positions end up.
    fn reprojection(
        &self,
        own: Option<&Crs>,
        wanted: Option<&Crs>,
    ) -> Result<(Option<Reprojection>, Option<Crs>)> {
        let way = own.zip(wanted).map(|(own, wanted)| Reprojection::new(own, wanted));
        let way = way.transpose().context(self.input.name.clone())?.flatten();
        let crs = if way.is_some() { wanted } else { own };
        Ok((way, crs.cloned()))
    }

    /// Writes every column, with the lines as a layer in the system `wanted`. The operands of
    /// `expressions` are read as numbers. Returns how many rows there were.
    pub fn write(
        &mut self,
        connection: &Connection,
        table: &str,
        expressions: Vec<String>,
        wanted: Option<&Crs>,
        append: bool,
    ) -> Result<usize> {
        if let Some(column) = self.lines {
            let (way, crs) = self.reprojection(self.crs(), wanted)?;
            let srid = layer::srid_for_values(connection, crs.as_ref())?;
            self.encode_lines(column, way.as_ref(), srid)?;
            if !append {
                layer::list_lines(connection, table, &self.input.columns[column], crs.as_ref())?;
            }
        }
        let (Self { input, rows, .. }, uses) = (&*self, &Uses::of_operands(expressions));
        let columns = Columns::new(input, rows, uses, self.decimal_comma)?;
        let transfer = Transfer { connection, table, input, rows, columns, uses };
        if append { transfer.check_fit() } else { transfer.create(input.key()) }?;
        self.rowids = transfer.insert()?;
        Ok(self.rowids.len())
    }

    /// Turns each geometry into WKB, which has the `srid` if there is one.
    fn encode_lines(
        &mut self,
        column: usize,
        way: Option<&Reprojection>,
        srid: Option<i32>,
    ) -> Result<()> {
        let mut first_srid = None;
        let mut encode = |cell: FileCell| -> Result<Option<Vec<u8>>> {
            let (Some(found), own) =
                (if cell.is_missing() { (None, None) } else { geometry::decode(cell)? })
            else {
                return Ok(None);
            };
            if let Some(own) = own {
                let first = *first_srid.get_or_insert(own);
                ensure!(own == first, "its SRID is {own}, but the first geometry's is {first}");
            }
            let mut lines = geometry::lines(found.into_owned()).context("expected a line")?;
            if let Some(way) = way {
                for line in &mut lines {
                    line.try_map_coords_in_place(|at| way.apply(at.into()).map(Into::into))?;
                }
            }
            let whole: Geometry = if lines.len() == 1 {
                lines.remove(0).into()
            } else {
                MultiLineString(lines).into()
            };
            Ok(Some(match srid {
                Some(_) => whole.to_ewkb(CoordDimensions::xy(), srid)?,
                None => whole.to_wkb(CoordDimensions::xy())?,
            }))
        };
        for row in 0..self.rows.len() {
            let wkb = encode(self.rows.cell(row, column))
                .with_context(|| self.input.place_of_cell(&self.rows, row, column))?;
            self.rows.set(row, column, wkb.as_deref().map_or(FileCell::Empty, FileCell::Blob));
        }
        Ok(())
    }

    /// Writes each node's id and its position in the system `wanted`, and returns the system of those.
    pub fn write_nodes(
        &mut self,
        connection: &Connection,
        table: &str,
        wanted: Option<&Crs>,
    ) -> Result<Option<Crs>> {
        let Self { input, rows, .. } = &*self;
        let lacks =
            |what| anyhow!("{} has no {what}, among {}", input.name, input.columns.join(", "));
        let id = NODE_ID.iter().find_map(|name| input.column(name));
        let id = id.ok_or_else(|| lacks("column named id, osmid or node_id"))?;
        let (names, own) = match (&input.position, default_coordinates(&input.columns)) {
            (Some(names), _) => (names.to_vec(), self.crs()),
            (_, Ok(Some(Coordinates::Geographic(names)))) => {
                (names.into(), self.crs().or(Some(&Crs::WGS84)))
            }
            (_, Ok(Some(Coordinates::Euclidean(names)))) if names.len() > 1 => (names, self.crs()),
            _ => return Err(lacks("points, lon and lat, or x and y")),
        };
        let axes = [0, 1].map(|axis| {
            let column = input.column(&names[axis]).expect("the name is that of a column");
            (column, Quantity::of_coordinate(own.is_some_and(Crs::is_geographic), axis))
        });
        let spelling = Spelling::new(self.decimal_comma, "network-").after(rows, axes);
        let (way, crs) = self.reprojection(own, wanted)?;
        let is_lon_lat = crs.as_ref().is_some_and(|crs| crs.kind() == CrsKind::Degrees);
        let (table, position) = (quote(table), if is_lon_lat { "lon, lat" } else { "x, y" });
        connection.execute(&format!("CREATE TABLE {table}(id, {position})"), [])?;
        let mut insert = connection.prepare(&format!("INSERT INTO {table} VALUES (?, ?, ?)"))?;
        let (kind, mut rowids) = (spelling.kind(rows, id), Vec::new());
        for row in 0..rows.len() {
            let [x, y] = axes.map(|(column, quantity)| {
                let cell = rows.cell(row, column);
                let number = spelling.number(cell, quantity).and_then(|number| {
                    ensure!(number.is_some() || cell.is_missing(), "{cell} is not a number");
                    Ok(number)
                });
                number.with_context(|| input.place_of_cell(rows, row, column))
            });
            let moved =
                |at: (f64, f64)| way.as_ref().map_or(Ok(at.into()), |way| way.apply(at.into()));
            let at = x?.zip(y?).map(moved).transpose().with_context(|| input.place(rows, row))?;
            rowids.push(insert.insert((
                spelling.value(rows.cell(row, id), kind),
                at.map(|at| at[0]),
                at.map(|at| at[1]),
            ))?);
        }
        self.rowids = rowids;
        Ok(crs)
    }

    /// Restates an error about a row of the table as one about a line of the file.
    pub fn locate(&self, bad: &BadRow) -> Option<anyhow::Error> {
        let row = self.rowids.iter().position(|&rowid| Some(rowid) == bad.rowid)?;
        let is_lines =
            self.lines.is_some_and(|lines| same(&self.input.columns[lines], &bad.column));
        let value = if is_lines { String::new() } else { format!(" is {}", bad.value) };
        Some(anyhow!(
            "{}: {}{value}: {}",
            self.input.place(&self.rows, row),
            bad.column,
            bad.problem
        ))
    }
}
