//! A site file on its way into a table: of a database, or in memory as another command's source.

use anyhow::{Context, Result, anyhow};
use clap::Args;
use encoding_rs::Encoding;
use rusqlite::Connection;

use super::columns::{Columns, Uses, column_of};
use super::table::Transfer;
use crate::cli::input::{Input, Opened, Request, Rows};
use crate::cli::report::{self, Progress};
use crate::cli::{database, flags::DatasetOptions};
use crate::dataset::{self, Built, Coordinates, Definition};

/// How a file is read as sites.
#[derive(Args)]
pub struct SiteFlags {
    #[command(flatten)]
    pub options: DatasetOptions,
    /// The probabilities are percentages
    #[arg(long, help_heading = "Reading files")]
    pub percent: bool,
    /// The sheet of a workbook, or the layer or table of a database
    #[arg(long, value_name = "NAME", visible_alias = "sheet", help_heading = "Reading files")]
    pub layer: Option<String>,
    /// The encoding, such as windows-1252 [default: detected]
    #[arg(long, value_parser = encoding, help_heading = "Reading files")]
    pub encoding: Option<&'static Encoding>,
    /// The character between fields, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Reading files")]
    pub delimiter: Option<u8>,
    /// 1,234 is a little more than one [default: detected]
    #[arg(long, help_heading = "Reading files")]
    pub decimal_comma: bool,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or \"tab\""),
    }
}

/// The names that a coordinate column can have without a flag to say so.
pub fn default_coordinate_names() -> Vec<String> {
    let names = crate::store::defaults::coordinate_names();
    names.map(str::to_owned).collect()
}

/// Reads a site file into a new database in memory.
pub fn into_memory(
    opened: Opened,
    name: &str,
    flags: &SiteFlags,
    cells: bool,
) -> Result<Connection> {
    let mut file = SiteFile::read(opened, flags, &[])?;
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
pub struct SiteFile<'a> {
    flags: &'a SiteFlags,
    input: Input,
    rows: Rows,
    uses: Uses,
}

impl<'a> SiteFile<'a> {
    pub fn read(opened: Opened, flags: &'a SiteFlags, datasets: &[Definition]) -> Result<Self> {
        let mut wanted = flags.options.coordinates();
        if wanted.is_empty() {
            wanted = default_coordinate_names();
            wanted.extend(datasets.iter().flat_map(|d| d.options.coordinates.columns()).cloned());
        }
        match &flags.options.p {
            Some(p) => wanted.push(p.clone()),
            None => wanted
                .extend(crate::store::defaults::usual("p").iter().map(|&name| name.to_owned())),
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
    pub fn define(&mut self, name: &str) -> Result<Vec<String>> {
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
    pub fn serve(&mut self, Definition { options, .. }: &Definition) {
        self.uses.add(&options.coordinates, &options.p, options.filter.as_deref(), &self.input);
        self.uses.id.get_or_insert_with(|| options.id.clone());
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
        let key = input.key.or(id.filter(|&id| is_unique && transfer.ascends(id)));
        transfer.create(key)?;
        let rowids = transfer.insert()?;
        if let Some(id) = id.filter(|&id| lasting && key != Some(id)) {
            transfer.index(id)?;
        }
        Ok(rowids)
    }

    /// Restates an error about a row of the table as one about a line of the file.
    pub fn locate(&self, error: dataset::Error, rowids: &[i64]) -> anyhow::Error {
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
        anyhow!("{place}, value {cell}: {}", hint.unwrap_or(&bad.problem))
    }
}
