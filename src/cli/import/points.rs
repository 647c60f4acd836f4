//! A file of points, read in chunks and brought into the sites' coordinate system.

use anyhow::{Context, Result, bail, ensure};
use rusqlite::types::ValueRef;

use super::flags::PointOptions;
use super::values::{ColumnType, Quantity, Spelling};
use crate::cli::input::{FileCell, Input, Opened, ReadRequest, Rows};
use crate::cli::report::{Usage, count, unknown};
use crate::crs::{self, Crs, Reprojection};
use crate::store::{defaults, options::Coordinates, value};
use crate::{Graph, Id, Space};

pub struct Points {
    pub input: Input,
    /// The columns of the position.
    pub coordinates: Vec<usize>,
    /// In their place, a column of ids in this graph.
    nodes: Option<(usize, Graph)>,
    /// The system that they are in.
    pub crs: Crs,
    /// Whether that is only assumed, and the first points have yet to bear it out.
    is_assumed: bool,
    sites: Crs,
    reprojection: Option<Reprojection>,
    spelling: Spelling,
    finds_numbers: bool,
    /// Each column's type, which the first chunk decides.
    kinds: Vec<ColumnType>,
}

impl Points {
    /// Reads as far as the header of a file whose points are nodes of `graph`, in a column with one of `names`.
    pub fn at_nodes(
        opened: Opened,
        flags: &PointOptions,
        names: &[&str],
        graph: &Graph,
        finds_numbers: bool,
    ) -> Result<Self> {
        let wanted: Vec<String> = match &flags.node {
            Some(name) => vec![name.clone()],
            None => names.iter().map(|&name| name.to_owned()).collect(),
        };
        let input = opened.read(&ReadRequest {
            wanted: wanted.clone(),
            coordinates: wanted.clone(),
            ..flags.request.clone()
        })?;
        let column = wanted.iter().find_map(|name| input.column(name)).with_context(|| {
            format!(
                "{}: the points need a column {}; name it with {}, from: {}",
                input.name,
                wanted[0],
                flags.request.flag("node"),
                input.columns.join(", ")
            )
        })?;
        Ok(Self {
            input,
            coordinates: Vec::new(),
            nodes: Some((column, graph.clone())),
            crs: Crs::NONE,
            is_assumed: false,
            sites: Crs::NONE,
            reprojection: None,
            spelling: Spelling::new(flags.decimal_comma, flags.request.prefix),
            finds_numbers,
            kinds: Vec::new(),
        })
    }

    /// Reads as far as the header. `own` and `sites` are the sites' columns and system. Without
    /// `finds_numbers`, a number may stay text, which saves time where the output is text.
    pub fn open(
        opened: Opened,
        flags: &PointOptions,
        own: &Coordinates,
        sites: &Crs,
        finds_numbers: bool,
    ) -> Result<Self> {
        ensure!(
            flags.node.is_none(),
            Usage(format!("{} needs sites with --node or --costs", flags.request.flag("node")))
        );
        let mut names = flags.coords.clone();
        if names.is_empty() {
            names.extend(defaults::coordinate_names().map(str::to_owned));
            if !matches!(own, Coordinates::Geometry { .. }) {
                names.extend(own.columns().iter().cloned());
            }
        }
        let wanted = flags.request.geometry.clone().map_or(names.clone(), |name| vec![name]);
        let request = ReadRequest { wanted, coordinates: names, ..flags.request.clone() };
        let input = opened.read(&request)?;
        let (coordinates, declared) =
            find_coordinates(&input, flags, own, sites).context(input.name.clone())?;
        let is_assumed = declared.is_none() && !sites.is_geographic() && *sites != Crs::NONE;
        let (crs, sites) = (declared.unwrap_or(sites.clone()), sites.clone());
        let reprojection = Reprojection::new(&crs, &sites).context(input.name.clone())?;
        let spelling = Spelling::new(flags.decimal_comma, request.prefix);
        Ok(Self {
            input,
            coordinates,
            nodes: None,
            crs,
            is_assumed,
            sites,
            reprojection,
            spelling,
            finds_numbers,
            kinds: Vec::new(),
        })
    }

    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let rows = self.input.take_chunk()?;
        let quantity = |axis| Quantity::of_coordinate(self.crs.is_geographic(), axis);
        let axes: Vec<_> = self
            .coordinates
            .iter()
            .zip(0..)
            .map(|(&column, axis)| (column, quantity(axis)))
            .collect();
        let spelling = self.spelling.after(&rows, axes.iter().copied());
        for column in self.kinds.len()..self.input.columns.len() {
            let matters = self.finds_numbers || spelling.has_decimal_commas();
            self.kinds.push(if matters { spelling.kind(&rows, column) } else { ColumnType::Text });
        }
        self.spelling = spelling;

        let mut points = Vec::with_capacity(rows.len() * axes.len());
        let (mut owners, mut is_plain) =
            (Vec::with_capacity(rows.len()), !spelling.has_decimal_commas());
        if let Some((column, graph)) = &self.nodes {
            for row in (0..rows.len()).filter(|&row| !rows.cell(row, *column).is_empty()) {
                let node =
                    node_point(graph, spelling.value(rows.cell(row, *column), ColumnType::Text));
                points.push(node.with_context(|| self.input.place_of_cell(&rows, row, *column))?);
                owners.push(row);
            }
        }
        for row in 0..if axes.is_empty() { 0 } else { rows.len() } {
            let start = points.len();
            for &(column, quantity) in &axes {
                let (cell, place) =
                    (rows.cell(row, column), || self.input.place_of_cell(&rows, row, column));
                match spelling.plain_number(cell, quantity) {
                    Some(number) => points.push(number),
                    None if cell.is_missing() => {}
                    None if axes.iter().any(|&(other, _)| rows.cell(row, other).is_missing()) => {
                        is_plain = false
                    }
                    None => {
                        let number = spelling.number(cell, quantity).with_context(place)?;
                        points.push(
                            number
                                .with_context(|| format!("{}: {cell} is not a number", place()))?,
                        );
                        is_plain = false;
                    }
                }
            }
            if points.len() == start + axes.len() {
                owners.push(row)
            } else {
                points.truncate(start)
            }
        }
        let is_converted = self.reprojection.is_some() || self.sites.kind().is_converted();
        let own = is_converted.then(|| points.clone());
        if self.nodes.is_none() {
            self.convert(&mut points, &rows, &owners)?;
        }
        let (coordinates, kinds) = (self.coordinates.clone(), self.kinds.clone());
        Ok((!rows.is_empty()).then_some(Chunk {
            nodes: self.nodes.as_ref().map(|nodes| nodes.0),
            rows,
            points,
            owners,
            own,
            is_plain,
            spelling,
            coordinates,
            kinds,
        }))
    }

    /// The number in a column of each of the chunk's points, unless it is missing. `check` may refuse it.
    pub fn numbers(
        &self,
        chunk: &Chunk,
        (column, quantity): (usize, Quantity),
        check: impl Fn(f64) -> crate::Result<f64>,
    ) -> Result<Vec<Option<f64>>> {
        let spelling = chunk.spelling.after(&chunk.rows, [(column, quantity)]);
        let read = |cell: FileCell| match spelling.number(cell, quantity)? {
            None if cell.is_missing() => Ok(None),
            None => bail!("{cell} is not a number"),
            Some(number) => Ok(Some(check(number)?)),
        };
        let place = |row| self.input.place_of_cell(&chunk.rows, row, column);
        let number = |&row: &usize| read(chunk.rows.cell(row, column)).with_context(|| place(row));
        chunk.owners.iter().map(number).collect()
    }

    /// Turns the file's coordinates into the index's, and checks them.
    fn convert(&mut self, points: &mut [f64], rows: &Rows, owners: &[usize]) -> Result<()> {
        let (dimensions, place) = (self.coordinates.len(), |row| self.input.place(rows, row));
        if self.is_assumed && !points.is_empty() {
            self.is_assumed = false;
            ensure!(
                !crs::looks_like_degrees(
                    points.chunks(dimensions).map(|point| [point[0], point[1]])
                ),
                "{}: the points look like degrees, but the sites are in {}; give --{}crs 4326, or the points' true system",
                self.input.name,
                self.sites.name(),
                self.spelling.prefix
            );
        }
        if let Some(reprojection) = &self.reprojection {
            for (point, &row) in points.chunks_mut(dimensions).zip(owners) {
                let moved = reprojection.apply([point[0], point[1]]).with_context(|| place(row))?;
                point[..2].copy_from_slice(&moved);
            }
        }
        self.sites.kind().to_index(points);
        let space = self.sites.kind().space(dimensions);
        points
            .chunks(dimensions)
            .zip(owners)
            .try_for_each(|(point, &row)| space.check(point).with_context(|| place(row)))
    }
}

/// The one coordinate that stands for the node or origin `id`.
pub fn node_point(graph: &Graph, id: ValueRef) -> Result<f64> {
    let node = value::node_id(id)
        .with_context(|| format!("{}, found {}", value::EXPECTED_NODE, value::show(id)))?;
    Ok(graph.point_at(node)?)
}

/// Rows of the file, and the points in them.
pub struct Chunk {
    rows: Rows,
    /// The column of nodes, where the points are those.
    nodes: Option<usize>,
    /// The coordinates as the index takes them.
    pub points: Vec<f64>,
    /// For each point, its row. A row with a missing coordinate has no point.
    pub owners: Vec<usize>,
    /// The coordinates as the file has them, if that is otherwise.
    own: Option<Vec<f64>>,
    /// Whether no coordinate had to be respelled.
    is_plain: bool,
    spelling: Spelling,
    coordinates: Vec<usize>,
    kinds: Vec<ColumnType>,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    /// The node of a row that has a point, if the points are nodes.
    pub fn node(&self, row: usize) -> Option<Id<'_>> {
        value::node_id(self.spelling.value(self.rows.cell(row, self.nodes?), ColumnType::Text))
    }

    /// A cell as an id. One such as 1.2 is text, as among sites.
    pub fn id(&self, row: usize, column: usize) -> Option<Id<'_>> {
        match self.value(row, column) {
            ValueRef::Real(_) => {
                value::id(self.spelling.value(self.rows.cell(row, column), ColumnType::Text))
            }
            other => value::id(other),
        }
    }

    /// A coordinate as it was typed, where text output can copy it.
    #[inline(always)]
    pub fn numeral(&self, row: usize, column: usize) -> Option<&str> {
        if !self.is_plain || !self.coordinates.contains(&column) {
            return None;
        }
        if let FileCell::Raw(text) = self.rows.cell(row, column) { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn value(&self, row: usize, column: usize) -> ValueRef<'_> {
        let cell = self.rows.cell(row, column);
        let axis = cell.text().and_then(|_| self.coordinates.iter().position(|&own| own == column));
        match axis.and_then(|axis| Some((axis, self.owners.binary_search(&row).ok()?))) {
            Some((axis, point)) => ValueRef::Real(
                self.own.as_ref().unwrap_or(&self.points)[point * self.coordinates.len() + axis],
            ),
            None => self.spelling.value(cell, self.kinds[column]),
        }
    }
}

/// The columns named by the user, else the geometry's, else those named as the sites' are, else
/// those with the usual names; and their system, unless nothing tells it from the sites'.
fn find_coordinates(
    input: &Input,
    flags: &PointOptions,
    own: &Coordinates,
    sites: &Crs,
) -> Result<(Vec<usize>, Option<Crs>)> {
    let (named, given, dimensions) = (&flags.coords, &flags.request.crs, own.dimensions());
    let find = |names: &[String]| -> Result<Vec<usize>> {
        names
            .iter()
            .map(|name| input.column(name).ok_or_else(|| unknown("column", name, &input.columns)))
            .collect()
    };
    let usual = |keys: &[&str]| -> Option<Vec<String>> {
        let only = |key: &&str| match defaults::candidates(&input.columns, key).names[..] {
            [name] => Some(name.to_owned()),
            _ => None,
        };
        keys.iter().map(only).collect()
    };
    let expected = match sites.kind().space(dimensions) {
        Space::Sphere if sites.is_geographic() => "a longitude and a latitude".to_owned(),
        _ => count(dimensions, "Euclidean coordinate"),
    };
    if !named.is_empty() {
        if named.len() != dimensions {
            bail!(Usage(format!("{} must name {expected}", flags.request.flag("coords"))));
        }
        return Ok((find(named)?, given.clone()));
    }
    let lon_lat = if sites.is_geographic() { sites.clone() } else { Crs::WGS84 };
    let axes = usual(&["x", "y", "z"][..dimensions.min(3)]);
    let candidates = [
        (input.position.clone().map(Vec::from), input.crs.clone()),
        (Some(own.columns().to_vec()), None),
        (usual(&["lon", "lat"]), Some(lon_lat)),
        (axes.filter(|_| given.is_some() || !sites.is_geographic()), None),
    ];
    let found = candidates.into_iter().find_map(|(names, crs)| {
        let crs = given.clone().or(crs);
        // Degrees have no place on a bare plane, nor its coordinates on the globe.
        let is_apart = |a: &Crs, b: &Crs| a.is_geographic() && *b == Crs::NONE;
        let fits = crs.as_ref().is_none_or(|crs| !is_apart(crs, sites) && !is_apart(sites, crs));
        Some((find(&names.filter(|names| fits && names.len() == dimensions)?).ok()?, crs))
    });
    found.with_context(|| {
        format!(
            "the points need {expected}; name them with {}, from: {}",
            flags.request.flag("coords"),
            input.columns.join(", ")
        )
    })
}
