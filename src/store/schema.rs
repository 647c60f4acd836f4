//! Our own tables in a database: their level, and the migrations that create them.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension};

use super::names::quote;
use super::table::has_table;
use super::{Error, Result};

const LEVEL: i64 = 3;
const CATALOGUE: &str = include_str!("../../migrations/0001_catalogue.sql");
const CHANGE_LOG: &str = include_str!("../../migrations/0003_change_log.sql");
/// The log that all datasets shared at level 2.
pub const SHARED_LOG: &str = "lnn_log";

/// Whether `table` is one of ours.
pub fn is_ours(table: &str) -> bool {
    ["lnn_schema", "lnn_datasets"].contains(&table) || is_log(table)
}

fn is_log(table: &str) -> bool {
    let number =
        table.strip_prefix("lnn_log_").map(|rest| rest.strip_suffix("_links").unwrap_or(rest));
    table == SHARED_LOG || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The level of `schema`, which is 0 without datasets; an error if it is newer than we know.
pub fn level(db: &Connection, schema: &str) -> Result<i64> {
    if schema != "temp" {
        // Running a statement brings the connection's copy of the schema up to date.
        db.prepare(&format!("SELECT 1 FROM {}.sqlite_master LIMIT 1", quote(schema)))?.exists([])?;
    }
    if !has_table(db, schema, "lnn_schema") {
        return Ok(has_table(db, schema, "lnn_datasets").into());
    }
    let sql = format!("SELECT level FROM {}.lnn_schema", quote(schema));
    match db.query_row(&sql, [], |row| row.get(0)).optional()?.unwrap_or(1) {
        found if found > LEVEL => Err(Error::NewerFormat { found, known: LEVEL }),
        level => Ok(level),
    }
}

pub fn is_current(db: &Connection, schema: &str) -> Result<bool> {
    Ok(level(db, schema)? == LEVEL)
}

pub fn has_catalogue(db: &Connection, schema: &str) -> bool {
    has_table(db, schema, "lnn_schema") && has_table(db, schema, "lnn_datasets")
}

/// Creates what is missing of the catalogue, and records the level. The caller sees to the logs.
pub fn create_catalogue(db: &Connection, schema: &str) -> Result<()> {
    level(db, schema)?;
    let record = format!(
        "DELETE FROM {{schema}}.lnn_schema; INSERT INTO {{schema}}.lnn_schema VALUES ({LEVEL})"
    );
    run(db, schema, &format!("{CATALOGUE}{record}"))
}

/// Creates what is missing of the log `name`.
pub fn create_log(db: &Connection, schema: &str, name: &str) -> Result<()> {
    run(db, schema, &CHANGE_LOG.replace("{log}", name))
}

/// Whether the log `name` has all that [`create_log`] makes.
pub fn has_log(db: &Connection, schema: &str, name: &str) -> Result<bool> {
    let sql = format!(
        "SELECT count(*) = 2 FROM {}.sqlite_master WHERE name IN (?1, ?1 || '_trim')",
        quote(schema)
    );
    Ok(db.query_row(&sql, [name], |row| row.get(0))?)
}

/// Drops the logs that no trigger writes to. SQLite drops no table while a statement is reading, so
/// then they are only emptied, until the next time.
pub fn drop_unused_logs(db: &Connection, schema: &str) -> Result<()> {
    let mut objects = db.prepare(&format!(
        "SELECT name, type = 'table', sql FROM {}.sqlite_master WHERE type IN ('table', 'trigger')",
        quote(schema)
    ))?;
    let objects: Vec<(String, bool, String)> =
        objects.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let written = objects.iter().flat_map(|(.., sql)| sql.split("INSERT INTO ").skip(1));
    let written: HashSet<&str> = written.filter_map(|rest| rest.split(' ').next()).collect();
    let logs = objects.iter().filter(|(name, is_table, _)| *is_table && is_log(name));
    for (name, ..) in logs.filter(|(name, ..)| !written.contains(&**name)) {
        let [table, trigger] = [name, &format!("{name}_trim")]
            .map(|name| format!("{}.{}", quote(schema), quote(name)));
        db.execute_batch(&format!("DROP TRIGGER IF EXISTS {trigger}; DELETE FROM {table}"))?;
        match db.execute_batch(&format!("DROP TABLE {table}")) {
            Err(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseLocked) => {}
            dropped => dropped?,
        }
    }
    Ok(())
}

fn run(db: &Connection, schema: &str, migration: &str) -> Result<()> {
    // A name with a line break would end a comment.
    let lines: Vec<&str> = migration.lines().filter(|line| !line.starts_with("--")).collect();
    Ok(db.execute_batch(&lines.join("\n").replace("{schema}", &quote(schema)))?)
}
