//! `lnn import`: a site file becomes a table and a dataset, in one transaction. A file given as
//! another command's source takes the same way into a database in memory.

use std::fs;

use anyhow::{Context, Result, anyhow, bail};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::args::{Import, SiteFile};
use super::columns::{Columns, Uses, column_of};
use super::input::{Input, Opened, Request, Rows, same};
use super::report::{self, Progress};
use super::table::Transfer;

use super::{database, source};
use crate::dataset::{self, Built, Coordinates, Definition, quote};

pub fn run(arguments: &Import) -> Result<()> {
    let opened = Opened::new(&arguments.file)?;
    let table = arguments.table.clone().unwrap_or_else(|| opened.stem());
    let is_new = !arguments.db.exists();
    let result =
        database::open_or_create(&arguments.db).and_then(|c| import(&c, opened, &table, arguments));
    if result.is_err() && is_new && arguments.db.metadata().is_ok_and(|file| file.len() == 0) {
        fs::remove_file(&arguments.db)?;
    }
    result?.iter().try_for_each(|(name, built)| Ok(report::indexed(name, built)?))
}

/// Returns what was built for each dataset over the table.
fn import(
    connection: &Connection,
    opened: Opened,
    table: &str,
    arguments: &Import,
) -> Result<Vec<(String, Built)>> {
    let exists = || connection.table_exists(Some("main"), table);
    if exists()? && !arguments.append && !arguments.replace {
        bail!("table {table} exists; give --append, --replace or another --table");
    }
    let mut kept = Vec::new();
    for name in dataset::names(connection)? {
        kept.extend(
            Some(dataset::definition(connection, &name)?).filter(|d| same(&d.source, table)),
        );
    }
    let mut file = File::read(opened, &arguments.sites, &kept)?;

    // Dropping a table would otherwise cascade, and delete the rows that refer to it.
    connection.pragma_update(None, "foreign_keys", !arguments.replace)?;
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // With no options, the table's datasets stay as they are defined.
    let name = arguments.name.as_deref().unwrap_or(table);
    let defines =
        kept.is_empty() || arguments.name.is_some() || !arguments.sites.options.given().is_empty();
    if defines && arguments.replace && kept.iter().any(|old| same(&old.name, name)) {
        connection.query_row("SELECT lnn_drop(?)", [name], |_| Ok(()))?;
    }
    kept.retain(|old| !defines || !same(&old.name, name));
    let options = defines.then(|| file.define(name)).transpose()?;
    kept.iter().for_each(|definition| file.serve(definition));

    if arguments.replace {
        connection.execute_batch(&format!("DROP TABLE IF EXISTS main.{}", quote(table)))?;
    }
    let rowids = file.write(connection, table, arguments.append && exists()?, true)?;

    let progress = Progress::spinner("indexing");
    let (stage, locate) = (|stage| progress.stage(stage), |error| file.locate(error, &rowids));
    let mut built = Vec::new();
    if let Some(options) = options {
        built.push((
            name.to_owned(),
            dataset::create(connection, table, &options, true, &stage).map_err(locate)?,
        ));
    }
    for Definition { name, .. } in kept {
        let again = dataset::rebuild(connection, &name, &stage).map_err(locate)?;
        built.push((name, again));
    }
    transaction.commit()?;
    Ok(built)
}

/// Reads a site file into a new database in memory.
pub fn into_memory(
    opened: Opened,
    name: &str,
    flags: &SiteFile,
    cells: bool,
) -> Result<Connection> {
    let mut file = File::read(opened, flags, &[])?;
    let options = file.define(name)?;
    let mut connection = database::in_memory()?;
    let transaction = connection.transaction()?;
    let rowids = file.write(&transaction, name, false, false)?;
    let progress = Progress::spinner("indexing");
    let built =
        dataset::create(&transaction, name, &options, cells, &|stage| progress.stage(stage));
    drop(progress);
    let built = built.map_err(|error| file.locate(error, &rowids))?;
    transaction.commit()?;
    report::shortfalls(&file.input.name, &Built { cache_note: None, ..built });
    Ok(connection)
}

/// A site file, read whole, and what its columns are for.
struct File<'a> {
    flags: &'a SiteFile,
    input: Input,
    rows: Rows,
    uses: Uses,
}

impl<'a> File<'a> {
    fn read(opened: Opened, flags: &'a SiteFile, datasets: &[Definition]) -> Result<Self> {
        let mut wanted = flags.options.coordinates();
        if wanted.is_empty() {
            wanted = source::default_coordinate_names();
            wanted.extend(datasets.iter().flat_map(|d| d.options.coordinates.columns()).cloned());
        }
        match &flags.options.p {
            Some(p) => wanted.push(p.clone()),
            None => wanted.extend(dataset::PROBABILITY_NAMES.iter().map(|&name| name.to_owned())),
        }
        let _progress = Progress::of_bytes(&opened.progress, "reading");
        let mut input = opened.read(&Request {
            wanted,
            layer: flags.layer.clone(),
            layer_flag: "--layer",
            geometry: flags.options.geometry.clone(),
            encoding: flags.encoding,
            delimiter: flags.delimiter,
        })?;
        let rows = input.take_all()?;
        Ok(Self { flags, input, rows, uses: Uses::default() })
    }

    /// The options of a dataset over this file, as the flags define it.
    fn define(&mut self, name: &str) -> Result<Vec<String>> {
        let (flags, input) = (&self.flags.options, &self.input);
        let mut options = flags.given();
        options.push(format!("name={name}"));
        if let Some(position) = &input.position {
            options.retain(|option| !option.starts_with("geometry="));
            let keys = if matches!(position, Coordinates::Geographic(_)) {
                ["lon", "lat"]
            } else {
                ["x", "y"]
            };
            if flags.coordinates().is_empty() {
                options.extend(
                    keys.iter().zip(position.columns()).map(|(key, name)| format!("{key}={name}")),
                );
            }
        }
        let request = dataset::Request::parse(&options)?;
        let coordinates = request.coordinates(&input.columns).context(input.name.clone())?;
        let p = request.probability(&input.columns).context(input.name.clone())?;
        if self.flags.percent && column_of(&p, input).is_none() {
            options.retain(|option| !option.starts_with("p="));
            options.push(format!("p=({p}) / 100.0"));
        }
        self.uses.add(&coordinates, &p, flags.filter.as_deref(), input);
        self.uses.id = Some(flags.id.clone().unwrap_or("id".into()));
        Ok(options)
    }

    /// Notes what a dataset that exists needs of the columns.
    fn serve(&mut self, Definition { options, .. }: &Definition) {
        self.uses.add(&options.coordinates, &options.p, options.filter.as_deref(), &self.input);
        self.uses.id.get_or_insert_with(|| options.id.clone());
    }

    /// Writes the rows, and returns their rowids.
    fn write(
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
        let key = input.key.or(id.filter(|&id| is_unique && transfer.ascends(id)));
        transfer.create(key)?;
        let rowids = transfer.insert()?;
        if let Some(id) = id.filter(|&id| lasting && key != Some(id)) {
            transfer.index(id)?;
        }
        Ok(rowids)
    }

    /// Restates an error about a row of the table as one about a line of the file.
    fn locate(&self, error: dataset::Error, rowids: &[i64]) -> anyhow::Error {
        let dataset::Error::Row(bad) = &error else { return error.into() };
        let Some(row) = rowids.iter().position(|&rowid| Some(rowid) == bad.rowid) else {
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
        anyhow!("{place}, value {cell:?}: {}", hint.unwrap_or(&bad.problem))
    }
}
