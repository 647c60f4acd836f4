//! The list of datasets that each database keeps.

use rusqlite::{Connection, params};

use super::lookup::{schemas, search};
use super::names::{alternatives, quote};
use super::options::Options;
use super::schema::level;
use super::table::has_table;
use super::{Error, Result};

/// As many as the shared log of level 2 has room for.
const MAX_DATASETS: i64 = (1 << 19) - 1;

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
pub struct CatalogueEntry {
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

impl CatalogueEntry {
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
            entries.extend(Self::within(db, &schema)?);
        }
        Ok(entries)
    }

    /// The datasets of one database.
    pub fn within(db: &Connection, schema: &str) -> Result<Vec<Self>> {
        Self::select(db, schema, None)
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
        if !(1..=MAX_DATASETS).contains(&self.number) {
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
        let taken: Vec<i64> = Self::within(db, schema)?.iter().map(|entry| entry.number).collect();
        let number = (1..=MAX_DATASETS).find(|number| !taken.contains(number));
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
