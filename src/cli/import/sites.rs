//! A site file on its way into a table: of a database, or in memory as another command's source.

use anyhow::{Context, Result, anyhow};
use rusqlite::Connection;

use super::columns::{Columns, Uses, column_of};
use super::flags::SiteFlags;
use super::layer;
use super::table::Transfer;
use super::travel::TravelFiles;
use super::values::{Quantity, Spelling};
use crate::cli::database::{self, Database};
use crate::cli::input::{FileCell, Input, Mode, Opened, ReadRequest, Rows, same};
use crate::cli::report::{self, Progress};
use crate::crs::{self, Crs, Reprojection};
use crate::dataset::admin::Built;
use crate::store::request::{self, Given, default_coordinates};
use crate::store::{self, OptionError, catalogue::Definition, defaults, options::Coordinates};

/// Reads a site file into a new database in memory. If it is a database itself, it has these `tables`.
pub fn into_memory(
    opened: Opened,
    tables: &[String],
    name: &str,
    flags: &SiteFlags,
    cells: bool,
) -> Result<Database> {
    let path = opened.path.clone();
    let mut file = SiteFile::open(opened, flags, &[], None)?.read()?;
    let options = file.define(name)?;
    let mut travel = TravelFiles::read(&flags.options, &flags.links, tables, Some(&path))?;
    let connection = database::in_memory()?;
    let transaction = connection.unchecked_transaction()?;
    let rowids = file.write(&transaction, name, false, false)?;
    let options = travel.write(&transaction, name, options)?;
    let progress = Progress::spinner("indexing");
    let built = connection.create(name, &options, cells, &|stage| progress.stage(stage));
    drop(progress);
    let built = built.map_err(|error| {
        travel.locate(&error).unwrap_or_else(|| file.locate(error, name, &rowids))
    })?;
    transaction.commit()?;
    report::shortfalls(&file.input.name, &Built { cache_note: None, ..built });
    Ok(connection)
}

/// A site file, read whole, and what its columns are for.
pub struct SiteFile<'a> {
    flags: &'a SiteFlags,
    pub input: Input,
    rows: Rows,
    uses: Uses,
}

impl<'a> SiteFile<'a> {
    /// Reads as far as the header. With a `mode`, it may be OpenStreetMap's streets.
    pub fn open(
        opened: Opened,
        flags: &'a SiteFlags,
        datasets: &[Definition],
        mode: Option<Mode>,
    ) -> Result<Self> {
        let options = &flags.options;
        let mut coordinates = options.coordinates();
        if coordinates.is_empty() {
            coordinates.extend(defaults::coordinate_names().map(str::to_owned));
            coordinates
                .extend(datasets.iter().flat_map(|d| d.options.coordinates.columns()).cloned());
        }
        let geometry = options.geometry.clone();
        let mut wanted = geometry.clone().map_or(coordinates.clone(), |name| vec![name]);
        if options.travel.takes_nodes() {
            wanted =
                vec![options.travel.node.clone().or(options.id.clone()).unwrap_or("id".into())];
        }
        match &options.p {
            Some(p) => wanted.push(p.clone()),
            None => wanted.extend(defaults::usual("p").iter().map(|&name| name.to_owned())),
        }
        let crs = options.crs.as_deref().map(str::parse).transpose().context("--crs")?;
        let other_layers = options.travel.tables().cloned().collect();
        let id = options.id.clone();
        let _progress = Progress::of_bytes(&opened.progress, "reading");
        let input = opened.read(&ReadRequest {
            wanted,
            coordinates,
            other_layers,
            id,
            mode,
            geometry,
            crs,
            ..flags.request()
        })?;
        Ok(Self { flags, input, rows: Rows::default(), uses: Uses::default() })
    }

    pub fn read(mut self) -> Result<Self> {
        self.rows = self.input.read_all()?;
        Ok(self)
    }

    /// Whether neither a column nor a flag speaks of a dataset.
    pub fn is_plain(&self) -> bool {
        let options = &self.flags.options;
        let for_sites = [&options.p, &options.filter, &options.partition, &options.index];
        !self.flags.percent
            && options.travel.given().is_empty()
            && for_sites.iter().all(|flag| flag.is_none())
            && defaults::candidates(&self.input.columns, "p").names.is_empty()
    }

    /// The flags as a dataset's options, with the file's geometry in place of any that they name.
    fn options(&self) -> Given {
        let (flags, input) = (&self.flags.options, &self.input);
        let mut options = flags.given();
        let position = input.position.as_ref().filter(|_| !flags.travel.takes_nodes());
        let (Some(position), named) = (position, flags.coordinates()) else {
            return options;
        };
        options.remove("geometry");
        let is_geographic = input.crs.as_ref().is_some_and(Crs::is_geographic);
        if named.is_empty() {
            let keys = if is_geographic { ["lon", "lat"] } else { ["x", "y"] };
            options.extend(keys.into_iter().zip(position.clone()));
        }
        // Other columns need not be in the geometry's system.
        let is_used = named.is_empty()
            || !is_geographic
                && position.iter().all(|own| named.iter().any(|name| same(own, name)));
        let crs = input.crs.as_ref().filter(|_| is_used && flags.crs.is_none());
        options.extend(crs.map(|crs| ("crs", crs.shortest())));
        options
    }

    /// Each row's position in two of the table's columns, if it has one.
    fn positions<'b>(&'b self, names: &[String]) -> impl Iterator<Item = Option<[f64; 2]>> + 'b {
        let columns = [0, 1].map(|axis| self.input.column(&names[axis]));
        (0..self.rows.len()).map(move |row| {
            let number = |column: Option<usize>| {
                Spelling::default().plain_number(self.rows.cell(row, column?), Quantity::Amount)
            };
            Some([number(columns[0])?, number(columns[1])?])
        })
    }

    /// The options of a dataset over this file, as the flags define it.
    pub fn define(&mut self, name: &str) -> Result<Given> {
        let (flags, input) = (&self.flags.options, &self.input);
        let mut options = self.options();
        options.insert("name", name.into());
        let is_undeclared =
            input.crs.is_none() && flags.coordinates().is_empty() && !flags.travel.takes_nodes();
        if let Some(position) = input.position.as_ref().filter(|_| is_undeclared)
            && crs::looks_like_degrees(self.positions(position).flatten())
        {
            return Err(store::Error::from(OptionError::LooksLikeDegrees {
                source: input.name.clone(),
            })
            .into());
        }
        let request = request::Request::new(options.clone())?;
        let coordinates = flags.travel.costs.is_none().then(|| request.coordinates(&input.columns));
        let coordinates = coordinates.transpose().context(input.name.clone())?;
        let mut p = request.probability(&input.columns).context(input.name.clone())?;
        if self.flags.percent && column_of(&p, input).is_none() {
            p = format!("({p}) / 100.0");
            options.insert("p", p.clone());
        }
        let mut id = flags.id.clone().unwrap_or("id".into());
        // As in a VCF file, where each is a full stop.
        let is_blank =
            |column| self.rows.len() > 1 && self.rows.filled(column).all(FileCell::is_missing);
        if flags.id.is_none() && input.key().is_none() && input.column(&id).is_some_and(is_blank) {
            id = "rowid".into();
            options.insert("id", id.clone());
        }
        coordinates.iter().for_each(|coordinates| self.uses.add_position(coordinates));
        self.uses.add_expressions(&p, flags.filter.as_deref(), input);
        self.uses.labels.extend(flags.partition.clone());
        self.uses.id = Some(id);
        Ok(options)
    }

    /// Notes what a dataset that exists needs of the columns.
    pub fn serve(&mut self, Definition { options, .. }: &Definition) {
        self.uses.add_position(&options.coordinates);
        self.uses.add_expressions(&options.p, options.filter.as_deref(), &self.input);
        self.uses.labels.extend(options.partition.clone());
        self.uses.id.get_or_insert_with(|| options.id.clone());
    }

    /// Brings the file's geometry into the system and the columns of a dataset that exists.
    pub fn conform(&mut self, Definition { options, .. }: &Definition) -> Result<()> {
        let is_lon_lat = matches!(options.coordinates, Coordinates::Geographic(_));
        let own = options.crs.clone().or(is_lon_lat.then_some(Crs::WGS84));
        let (Some(from), Some(to), Some(position), [x, y]) =
            (&self.input.crs, own, self.input.position.clone(), options.coordinates.columns())
        else {
            return Ok(());
        };
        let is_attribute =
            |name: &String| self.input.column(name).is_some() && !position.contains(name);
        if is_attribute(x) || is_attribute(y) || from.is_geographic() && to.is_geographic() {
            return Ok(());
        }
        let Some(reprojection) = Reprojection::new(from, &to).context(self.input.name.clone())?
        else {
            return Ok(());
        };
        let moved = |(row, point): (usize, Option<_>)| {
            point
                .map(|point| reprojection.apply(point))
                .transpose()
                .with_context(|| self.input.place(&self.rows, row))
        };
        let moved: Vec<_> =
            self.positions(&position).enumerate().map(moved).collect::<Result<_>>()?;
        let columns = position.each_ref().map(|name| self.input.column(name));
        for (axis, (column, name)) in columns.into_iter().flatten().zip([x, y]).enumerate() {
            self.input.columns[column] = name.clone();
            for (row, point) in moved.iter().enumerate() {
                point.inspect(|point| self.rows.set(row, column, FileCell::Real(point[axis])));
            }
        }
        Ok(())
    }

    /// Writes a table without a dataset, and returns how many rows it got.
    pub fn write_plain(
        &mut self,
        connection: &Connection,
        table: &str,
        append: bool,
    ) -> Result<usize> {
        let (options, columns) = (self.options(), &self.input.columns);
        let coordinates = match options.keys().any(|key| *key != "id") {
            true => Some(
                request::Request::new(options.clone())?
                    .coordinates(columns)
                    .context(self.input.name.clone())?,
            ),
            // A table needs no position, so doubt about one is no reason to refuse it.
            false => default_coordinates(columns).ok().flatten(),
        };
        coordinates.iter().for_each(|coordinates| self.uses.add_position(coordinates));
        self.uses.id = Some(self.flags.options.id.clone().unwrap_or("id".into()));
        let rowids = self.write(connection, table, append, true)?;
        let crs = self.input.crs.as_ref().filter(|_| options.contains_key("crs"));
        if let Some(Coordinates::Euclidean(axes)) = &coordinates
            && let [x, y, ..] = &axes[..]
        {
            layer::register(connection, table, crs.filter(|crs| **crs != Crs::NONE), [x, y])?;
        }
        Ok(rowids.len())
    }

    /// Writes the rows, and returns their rowids.
    pub fn write(
        &mut self,
        connection: &Connection,
        table: &str,
        append: bool,
        lasting: bool,
    ) -> Result<Vec<i64>> {
        if self.flags.percent {
            self.uses.read_probabilities_as_percentages();
        }
        let Self { flags, input, rows, uses } = &*self;
        let columns = Columns::new(input, rows, uses, flags.decimal_comma)?;
        let transfer = Transfer { connection, table, input, rows, columns, uses };
        if append {
            transfer.check_fit()?;
            return transfer.insert();
        }
        let id = uses.id.as_ref().and_then(|id| input.column(id));
        // Ids may repeat between partitions, and among rows that are no sites.
        let is_unique = flags.options.partition.is_none() && flags.options.filter.is_none();
        let key = input.key().or(id.filter(|&id| is_unique && transfer.ascends(id)));
        transfer.create(key)?;
        let rowids = transfer.insert()?;
        if let Some(id) = id.filter(|&id| lasting && key != Some(id)) {
            transfer.index(id)?;
        }
        Ok(rowids)
    }

    /// Restates an error about a row of the table as one about a line of the file.
    pub fn locate(&self, error: store::Error, table: &str, rowids: &[i64]) -> anyhow::Error {
        let store::Error::Row(bad) = &error else { return error.into() };
        let Some(row) = rowids
            .iter()
            .position(|&rowid| Some(rowid) == bad.rowid)
            .filter(|_| same(table, &bad.table))
        else {
            return error.into();
        };
        let Some(column) =
            column_of(&bad.column, &self.input).and_then(|name| self.input.column(name))
        else {
            let place = self.input.place(&self.rows, row);
            return anyhow!("{place}: {} is {}: {}", bad.column, bad.value, bad.problem);
        };
        let (place, cell) =
            (self.input.place_of_cell(&self.rows, row, column), self.rows.cell(row, column));
        let hint = self.uses.percent_hint(&self.input.columns[column], cell);
        let is_id = self.uses.id.as_ref().is_some_and(|id| same(id, &self.input.columns[column]));
        let remedy = if is_id { "; to number the rows instead, give --id rowid" } else { "" };
        anyhow!("{place}, value {cell}: {}{remedy}", hint.unwrap_or(&bad.problem))
    }
}
