//! The list of datasets that each database keeps, and the migrations that create our tables.

use rusqlite::{Connection, OptionalExtension, params};

use super::host::Database;
use super::names::{alternatives, quote};
use super::options::Options;
use super::table::{Table, declaration};
use super::{Error, Result, log};

const MIGRATIONS: [&str; 2] = [
    include_str!("../../migrations/0001_catalogue.sql"),
    include_str!("../../migrations/0002_change_log.sql"),
];

/// What a dataset is.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub schema: String,
    pub name: String,
    pub source: String,
    pub options: Options,
}

/// A dataset's row in the catalogue, as found: nothing in it is trusted yet.
#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Entry {
    pub schema: String,
    pub name: String,
    pub source: String,
    pub options: String,
    pub number: i64,
    /// The hash of its triggers as they were created.
    pub triggers: String,
    /// Random, until a dump and restore renumbers it, as it does the rowids of the sites.
    pub rowid: i64,
}

impl Entry {
    /// The dataset that the user calls `name`.
    pub fn find(db: &Connection, name: &str) -> Result<Self> {
        match search(db, name, |schema, name| Self::get(db, schema, name))? {
            Some(entry) => Ok(entry),
            None => {
                let names: Vec<String> = Self::all(db)?.iter().map(Self::full_name).collect();
                let others = alternatives(name, "datasets", &names);
                Err(Error::usage(format!(
                    "there is no dataset '{name}'{others} (lnn_create makes one from a table)"
                )))
            }
        }
    }

    pub fn get(db: &Connection, schema: &str, name: &str) -> Result<Option<Self>> {
        Ok(Self::select(db, schema, Some(name))?.pop())
    }

    /// The datasets of all the connection's databases.
    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        let mut entries = vec![];
        for schema in schemas(db) {
            entries.extend(Self::select(db, &schema, None)?);
        }
        Ok(entries)
    }

    fn select(db: &Connection, schema: &str, name: Option<&str>) -> Result<Vec<Self>> {
        if level(db, schema)? == 0 || !has_table(db, schema, "lnn_datasets") {
            return Ok(vec![]);
        }
        let mut statement = db.prepare(&format!(
            "SELECT name, source, options, number, triggers, rowid FROM {}.lnn_datasets
             WHERE ?1 IS NULL OR name = ?1 ORDER BY name",
            quote(schema)
        ))?;
        let entries = statement.query_map([name], |row| {
            let (name, source, options, number, triggers, rowid) = row.try_into()?;
            Ok(Self { schema: schema.to_owned(), name, source, options, number, triggers, rowid })
        })?;
        Ok(entries.collect::<Result<_, _>>()?)
    }

    /// The name, with its database's unless that is `main`.
    pub fn full_name(&self) -> String {
        match self.schema.as_str() {
            "main" => self.name.clone(),
            _ => self.qualified_name(),
        }
    }

    /// A name that no dataset in another database can hide.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}", self.schema, self.name)
    }

    pub fn definition(&self) -> Result<Definition> {
        let options = serde_json::from_str(&self.options).map_err(|error| {
            self.broken(format!("its options in lnn_datasets are damaged ({error})"))
        })?;
        if !(1..=log::MAX_DATASETS).contains(&self.number) {
            return Err(self.broken("its number in lnn_datasets is out of range"));
        }
        Ok(Definition {
            schema: self.schema.clone(),
            name: self.name.clone(),
            source: self.source.clone(),
            options,
        })
    }

    pub fn broken(&self, cause: impl ToString) -> Error {
        Error::Broken { name: self.full_name(), cause: cause.to_string() }
    }

    /// Adds a dataset without triggers, under the lowest free number.
    pub fn insert(db: &Connection, definition: &Definition) -> Result<Self> {
        let Definition { schema, name, source, options } = definition;
        let taken: Vec<i64> =
            Self::select(db, schema, None)?.iter().map(|entry| entry.number).collect();
        let number = (1..=log::MAX_DATASETS).find(|number| !taken.contains(number));
        let number = number.ok_or_else(|| Error::usage("this database has too many datasets"))?;
        let sql = format!(
            "INSERT INTO {}.lnn_datasets(rowid, name, number, source, options, triggers)
             VALUES (random(), ?1, ?2, ?3, ?4, '')",
            quote(schema)
        );
        db.execute(&sql, params![name, number, source, options.to_json()])?;
        Self::get(db, schema, name)?
            .ok_or_else(|| Error::usage("lnn_datasets did not keep the new row"))
    }

    pub fn record_triggers(&mut self, db: &Connection, hash: String) -> Result<()> {
        let sql = format!(
            "UPDATE {}.lnn_datasets SET triggers = ?1 WHERE name = ?2",
            quote(&self.schema)
        );
        db.execute(&sql, [&hash, &self.name])?;
        self.triggers = hash;
        Ok(())
    }

    pub fn delete(&self, db: &Connection) -> Result<()> {
        db.execute(
            &format!("DELETE FROM {}.lnn_datasets WHERE name = ?1", quote(&self.schema)),
            [&self.name],
        )?;
        Ok(())
    }
}

/// Brings our tables in `schema` up to date, and restores any that are missing.
pub fn migrate(db: &Connection, schema: &str) -> Result<()> {
    level(db, schema)?;
    let schema = quote(schema);
    for migration in MIGRATIONS {
        // A name with a line break would end a comment.
        let lines = migration.lines().filter(|line| !line.starts_with("--"));
        db.execute_batch(&lines.collect::<Vec<_>>().join("\n").replace("{schema}", &schema))?;
    }
    let level = MIGRATIONS.len();
    Ok(db.execute_batch(&format!(
        "DELETE FROM {schema}.lnn_schema; INSERT INTO {schema}.lnn_schema VALUES ({level})"
    ))?)
}

/// How many migrations `schema` has had; an error if that is more than we know.
fn level(db: &Connection, schema: &str) -> Result<i64> {
    if schema != "temp" {
        // Running a statement brings the connection's copy of the schema up to date.
        db.prepare(&format!("SELECT 1 FROM {}.sqlite_master LIMIT 1", quote(schema)))?.exists([])?;
    }
    if !has_table(db, schema, "lnn_schema") {
        return Ok(has_table(db, schema, "lnn_datasets").into());
    }
    let sql = format!("SELECT level FROM {}.lnn_schema", quote(schema));
    match db.query_row(&sql, [], |row| row.get(0)).optional()?.unwrap_or(1) {
        found if found > MIGRATIONS.len() as i64 => {
            Err(Error::NewerFormat { found, known: MIGRATIONS.len() })
        }
        level => Ok(level),
    }
}

/// Whether `schema` has all that the migrations create.
pub fn is_complete(db: &Connection, schema: &str) -> Result<bool> {
    let sql = format!(
        "SELECT count(*) = 4 FROM {}.sqlite_master WHERE name IN ('lnn_schema', 'lnn_datasets', 'lnn_log', 'lnn_log_trim')",
        quote(schema)
    );
    Ok(db.query_row(&sql, [], |row| row.get(0))?)
}

pub fn has_table(db: &Connection, schema: &str, table: &str) -> bool {
    declaration(db, schema, table, "rowid").is_some()
}

/// The table that the user calls `name`.
pub fn find_table(db: &Connection, name: &str) -> Result<Table> {
    match search(db, name, |schema, name| Table::find(db, schema, name))? {
        Some(table) if ["lnn_schema", "lnn_datasets", "lnn_log"].contains(&table.name.as_str()) => {
            Err(Error::usage(format!("{} is sqlite-lnn's own table", table.name)))
        }
        Some(table) => Ok(table),
        None => {
            let others = alternatives(name, "tables", &Table::names(db, "main")?);
            Err(Error::usage(format!("there is no table '{name}'{others}")))
        }
    }
}

/// Looks `name` up as SQLite does a table: in the database that it starts with, as in `aux.stations`,
/// or else in `temp`, `main` and the attached ones in turn.
fn search<T>(
    db: &Connection,
    name: &str,
    get: impl Fn(&str, &str) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let schemas = schemas(db);
    let qualified = name.match_indices('.').filter_map(|(dot, _)| {
        let (typed, name) = (&name[..dot], &name[dot + 1..]);
        let listed = super::names::find(&schemas, typed).map(String::as_str);
        listed.or_else(|| Database::new(db, typed).exists().then_some(typed)).zip(Some(name))
    });
    for (schema, name) in qualified.chain(schemas.iter().map(|schema| (schema.as_str(), name))) {
        if let Some(found) = get(schema, name)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The open databases in the order of search. An authorizer may keep the attached ones from us.
fn schemas(db: &Connection) -> Vec<String> {
    let attached = db.prepare("PRAGMA database_list").and_then(|mut list| {
        let rows = list
            .query_map([], |row| Ok((row.get::<_, i64>("seq")? > 1).then_some(row.get("name")?)))?;
        rows.filter_map(Result::transpose).collect::<Result<Vec<String>, _>>()
    });
    let temp = Database::new(db, "temp").exists().then(|| "temp".to_owned());
    temp.into_iter().chain(["main".to_owned()]).chain(attached.unwrap_or_default()).collect()
}
