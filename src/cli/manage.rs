//! The commands that look after datasets: `create`, `rebuild`, `info`, `check` and `drop`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::args::Create;
use super::output::{Format, Layout, Output, Unit, printable};
use super::report::{self, Progress, count};
use super::{database, sql, values};
use crate::dataset;

pub fn create(arguments: &Create) -> Result<()> {
    let connection = database::open(&arguments.db)?;
    let mut options = arguments.options.given();
    options.extend(arguments.name.iter().map(|name| format!("name={name}")));
    let progress = Progress::spinner("indexing");
    let built = dataset::create(&connection, &arguments.table, &options, true, &|stage| {
        progress.stage(stage)
    })?;
    std::mem::drop(progress);
    Ok(report::indexed(arguments.name.as_ref().unwrap_or(&arguments.table), &built)?)
}

pub fn rebuild(path: &Path, names: Vec<String>) -> Result<()> {
    let connection = database::open(path)?;
    for name in if names.is_empty() { all_names(&connection, path)? } else { names } {
        let progress = Progress::spinner("rebuilding");
        let built = dataset::rebuild(&connection, &name, &|stage| progress.stage(stage))?;
        std::mem::drop(progress);
        report::indexed(&name, &built)?;
    }
    Ok(())
}

pub fn info(path: &Path, format: Format) -> Result<()> {
    let connection = database::open_to_read(path)?;
    let mut statement = connection.prepare("SELECT * FROM lnn_info")?;
    if format != Format::Table {
        return sql::print(&mut statement, format);
    }
    // The columns are too many for a terminal, so each gets a line.
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let (mut rows, mut blocks) = (statement.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        let line = |(column, name): (usize, &String)| {
            let value = match (name.as_str(), row.get_ref_unwrap(column)) {
                (_, ValueRef::Null) => return None,
                ("bytes", ValueRef::Integer(bytes)) => HumanBytes(bytes as u64).to_string(),
                ("tracked" | "cached", ValueRef::Integer(is)) => {
                    if is == 0 { "no" } else { "yes" }.into()
                }
                (_, value) => printable(&values::text(value)),
            };
            Some(format!("{name:<12}{value}\n"))
        };
        blocks.push(names.iter().enumerate().filter_map(line).collect::<String>());
    }
    if blocks.is_empty() {
        report::note(format_args!("{} has no datasets", path.display()));
    }
    Ok(io::stdout().write_all(blocks.join("\n").as_bytes())?)
}

pub fn check(path: &Path, format: Format) -> Result<()> {
    let connection = database::open_to_read(path)?;
    let layout = Layout::new(format, ["name", "result"].map(|name| (name.to_owned(), Unit::Exact)));
    let mut output = Output::new(&layout, io::stdout().lock());
    let mut failures = 0;
    for name in all_names(&connection, path)? {
        let _progress = Progress::spinner("checking");
        let result = connection.query_row("SELECT lnn_check(?)", [&name], |row| row.get(0));
        let result: String = result.unwrap_or_else(|error| error.to_string());
        failures += usize::from(result != "ok");
        output.row([name.as_str().into(), result.as_str().into()])?;
    }
    let written = output.finish();
    ensure!(failures == 0, "{} failed the check", count(failures, "dataset"));
    Ok(written?)
}

pub fn drop(path: &Path, name: &str) -> Result<()> {
    Ok(database::open(path)?.query_row("SELECT lnn_drop(?)", [name], |_| Ok(()))?)
}

fn all_names(connection: &Connection, path: &Path) -> Result<Vec<String>> {
    let names = dataset::names(connection)?;
    ensure!(!names.is_empty(), "{} has no datasets; see lnn create --help", path.display());
    Ok(names)
}
