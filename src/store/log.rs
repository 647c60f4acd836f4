//! A table's change log, whose newest entry is the table's version.
//!
//! Every entry has a random token. Whoever finds the entry of a version that they know is looking at
//! a later state of the same history, and the entries after it name every row that can differ.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};

use super::Result;
use super::catalogue::CatalogueEntry;
use super::names::quote;
use super::schema::{self, SHARED_LOG};
use super::statement::{Run, Statement};
use super::table::has_table;

/// In the shared log, a dataset owns the entries whose rowid has its number above these bits.
const COUNTER_BITS: u32 = 44;

/// What an entry records. The numbers are part of the stored format.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// Any row may have changed.
    Reset = 0,
    BeforeInsert = 1,
    AfterInsert = 2,
    BeforeWrite = 3,
    AfterWrite = 4,
}

impl Event {
    /// Whether the entry on `row` announces a write that may be yet to happen.
    pub fn is_announcement(row: &Run) -> bool {
        [Self::BeforeInsert as i64, Self::BeforeWrite as i64].contains(&row.integer(2))
    }
}

/// A place in a table's history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub seq: i64,
    pub token: i64,
}

impl Version {
    /// The version of the entry on `row`.
    #[inline]
    pub fn of(row: &Run) -> Self {
        Self { seq: row.integer(0), token: row.integer(1) }
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}-{:016x}", self.seq & ((1 << COUNTER_BITS) - 1), self.token)
    }
}

/// What the entries between two versions say about the writes between them.
pub struct Span {
    /// Whether they may miss rows that were given a new rowid, which are then among the table's last.
    pub misses_appends: bool,
    /// Whether every write that they announce is also reported done.
    pub is_complete: bool,
}

pub struct Log {
    schema: String,
    pub name: String,
    /// The rowids of its entries.
    range: (i64, i64),
    between: Option<Statement>,
}

impl Log {
    /// The log of the sites that new triggers write to.
    pub fn new(entry: &CatalogueEntry) -> Self {
        let (schema, name) = (entry.schema.clone(), format!("lnn_log_{}", entry.number));
        Self { schema, name, range: (1, i64::MAX), between: None }
    }

    /// The log of the dataset's links and nodes, or of its costs. It names no rows.
    pub fn of_links(entry: &CatalogueEntry) -> Self {
        Self { name: format!("lnn_log_{}_links", entry.number), ..Self::new(entry) }
    }

    /// The logs that new triggers write to.
    pub fn all(entry: &CatalogueEntry, has_links: bool) -> impl Iterator<Item = Self> {
        [Self::new(entry)].into_iter().chain(has_links.then(|| Self::of_links(entry)))
    }

    pub fn exists(&self, db: &Connection) -> bool {
        has_table(db, &self.schema, &self.name)
    }

    /// The log that the dataset's sites have, if any.
    pub fn find(db: &Connection, entry: &CatalogueEntry) -> Option<Self> {
        let first = entry.number << COUNTER_BITS;
        let range = (first, first | ((1 << COUNTER_BITS) - 1));
        let shared = Self { name: SHARED_LOG.into(), range, ..Self::new(entry) };
        [Self::new(entry), shared].into_iter().find(|log| log.exists(db))
    }

    /// The table's name in SQL.
    pub fn sql(&self) -> String {
        format!("{}.{}", quote(&self.schema), self.name)
    }

    /// A SELECT of the newest entry.
    pub fn newest_sql(&self) -> String {
        let (table, (first, last)) = (self.sql(), self.range);
        format!(
            "SELECT rowid, token, event FROM {table} WHERE rowid BETWEEN {first} AND {last} ORDER BY rowid DESC LIMIT 1"
        )
    }

    /// Starts a new history, so that every reader looks at the whole table again.
    pub fn reset(&self, db: &Connection) -> Result<()> {
        if !schema::has_log(db, &self.schema, &self.name)? {
            schema::create_log(db, &self.schema, &self.name)?;
        }
        let (table, event) = (self.sql(), Event::Reset as i64);
        Ok(db.execute_batch(&format!(
            "INSERT INTO {table} VALUES (random(), {event}, NULL, NULL);
             DELETE FROM {table} WHERE rowid < (SELECT max(rowid) FROM {table})"
        ))?)
    }

    /// Calls `touch` with the id and partition of each entry after `from` up to `to`. It gives `None`
    /// if the log does not lead from the one to the other.
    pub fn read(
        &mut self,
        db: &Connection,
        (from, to): (Version, Version),
        mut touch: impl FnMut(ValueRef, ValueRef),
    ) -> Result<Option<Span>> {
        let statement = match &mut self.between {
            Some(statement) => statement,
            None => {
                let sql = format!(
                    "SELECT rowid, token, event, id, part FROM {} WHERE rowid BETWEEN ?1 AND ?2 ORDER BY rowid",
                    self.sql()
                );
                self.between.insert(Statement::new(db, &sql)?)
            }
        };
        let mut entries = statement.run(&[from.seq, to.seq]);
        if !entries.step()? || Version::of(&entries) != from {
            return Ok(None);
        }
        let (mut seq, mut unfinished) = (from.seq, 0usize);
        let (mut unnumbered, mut misses_appends) = (false, false);
        while entries.step()? {
            seq += 1;
            let (event, id) = (entries.integer(2), entries.get(3)?);
            if entries.integer(0) != seq || event == Event::Reset as i64 {
                return Ok(None);
            }
            unfinished = match Event::is_announcement(&entries) {
                true => unfinished + 1,
                false => unfinished.saturating_sub(1),
            };
            // Before an insert, a rowid that is yet to be chosen reads as -1.
            misses_appends |= unnumbered && event != Event::AfterInsert as i64;
            unnumbered = event == Event::BeforeInsert as i64 && id == ValueRef::Integer(-1);
            touch(id, entries.get(4)?);
        }
        let span =
            Span { misses_appends: misses_appends || unnumbered, is_complete: unfinished == 0 };
        Ok((seq == to.seq).then_some(span))
    }
}
