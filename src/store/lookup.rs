//! Finding what a user's name stands for, among all of a connection's databases.

use rusqlite::Connection;

use super::host::HostDatabase;
use super::names::{alternatives, find, quote};
use super::table::Table;
use super::{Error, Result, schema};

/// The ordinary table that the user calls `name`.
pub fn find_table(db: &Connection, name: &str) -> Result<Table> {
    find_by(db, name, Table::find)
}

/// The table or view that the user calls `name`.
pub fn find_rows(db: &Connection, name: &str) -> Result<Table> {
    find_by(db, name, Table::find_any)
}

fn find_by(
    db: &Connection,
    name: &str,
    find: fn(&Connection, &str, &str) -> Result<Option<Table>>,
) -> Result<Table> {
    match search(db, name, |schema, name| find(db, schema, name))? {
        Some(table) if schema::is_ours(&table.name) => {
            Err(Error::usage(format!("{} is sqlite-lnn's own table", table.name)))
        }
        Some(table) => Ok(table),
        None => {
            let others = alternatives(name, "tables", &table_names(db, "main")?);
            Err(Error::usage(format!("there is no table '{name}'{others}")))
        }
    }
}

/// The user's tables in `schema`.
pub fn table_names(db: &Connection, schema: &str) -> Result<Vec<String>> {
    let mut tables = db.prepare(&format!(
        "SELECT name FROM {}.sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name",
        quote(schema)
    ))?;
    let mut names: Vec<String> =
        tables.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    names.retain(|name| !schema::is_ours(name));
    Ok(names)
}

/// Looks `name` up as SQLite does a table: in the database that it starts with, as in `aux.stations`,
/// or else in `temp`, `main` and the attached ones in turn.
pub fn search<T>(
    db: &Connection,
    name: &str,
    get: impl Fn(&str, &str) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let schemas = schemas(db);
    let qualified = name.match_indices('.').filter_map(|(dot, _)| {
        let (typed, name) = (&name[..dot], &name[dot + 1..]);
        let listed = find(&schemas, typed).map(String::as_str);
        listed.or_else(|| HostDatabase::new(db, typed).exists().then_some(typed)).zip(Some(name))
    });
    for (schema, name) in qualified.chain(schemas.iter().map(|schema| (schema.as_str(), name))) {
        if let Some(found) = get(schema, name)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The open databases in the order of search. An authorizer may keep the attached ones from us.
pub fn schemas(db: &Connection) -> Vec<String> {
    let attached = db.prepare("PRAGMA database_list").and_then(|mut list| {
        let rows = list
            .query_map([], |row| Ok((row.get::<_, i64>("seq")? > 1).then_some(row.get("name")?)))?;
        rows.filter_map(Result::transpose).collect::<Result<Vec<String>, _>>()
    });
    let temp = HostDatabase::new(db, "temp").exists().then(|| "temp".to_owned());
    temp.into_iter().chain(["main".to_owned()]).chain(attached.unwrap_or_default()).collect()
}
