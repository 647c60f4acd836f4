//! The change log, whose newest entry is a dataset's version.
//!
//! Every entry has a random token. Whoever finds the entry of a version that they know is looking at
//! a later state of the same history, and the entries after it name every site that can differ.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};

use super::Result;
use super::catalogue::Entry;
use super::names::quote;
use super::statement::{Run, Statement};

/// A dataset owns the entries whose `seq` has its number above these bits.
const COUNTER_BITS: u32 = 44;
pub const MAX_DATASETS: i64 = i64::MAX >> COUNTER_BITS;

/// What an entry records. The numbers are part of the stored format.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// Any site may have changed.
    Reset = 0,
    BeforeInsert = 1,
    AfterInsert = 2,
    BeforeWrite = 3,
    AfterWrite = 4,
}

/// A place in a dataset's history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub seq: i64,
    pub token: i64,
}

impl Version {
    /// The version on the current row of [`Log::newest`].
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

/// Whether the current row of [`Log::newest`] announces a write that may be yet to happen.
pub fn announces_write(row: &Run) -> bool {
    [Event::BeforeInsert as i64, Event::BeforeWrite as i64].contains(&row.integer(2))
}

/// One dataset's share of the log.
pub struct Log {
    table: String,
    first: i64,
    last: i64,
    since: Option<Statement>,
}

/// What the log says about the writes between two versions.
#[derive(PartialEq)]
pub enum Coverage {
    /// It names every site that they touched.
    Complete,
    /// It may miss rows that were given a new rowid, which are then among the table's last.
    MissesAppends,
    /// It does not lead from the one to the other.
    Broken,
}

impl Log {
    pub fn new(entry: &Entry) -> Self {
        let first = entry.number << COUNTER_BITS;
        let table = format!("{}.lnn_log", quote(&entry.schema));
        Self { table, first, last: first | ((1 << COUNTER_BITS) - 1), since: None }
    }

    /// A statement for the newest entry.
    pub fn newest(&self, db: &Connection) -> Result<Statement> {
        Statement::new(db, &format!("SELECT seq, token, event {}", self.newest_sql(&self.table)))
    }

    pub fn is_empty_sql(&self) -> String {
        format!("NOT EXISTS (SELECT 1 {})", self.newest_sql(&self.table))
    }

    fn newest_sql(&self, table: &str) -> String {
        format!(
            "FROM {table} WHERE seq BETWEEN {} AND {} ORDER BY seq DESC LIMIT 1",
            self.first, self.last
        )
    }

    /// The values of a new entry, in SQL, for a trigger.
    pub fn entry_sql(&self, event: Event, id: &str, partition: &str) -> String {
        format!("{}, random(), {}, {id}, {partition}", self.next_sql("lnn_log"), event as i64)
    }

    fn next_sql(&self, table: &str) -> String {
        format!("coalesce((SELECT seq + 1 {}), {})", self.newest_sql(table), self.first + 1)
    }

    /// Starts a new history, so that every reader looks at the whole table again.
    pub fn reset(&self, db: &Connection) -> Result<()> {
        let Self { table, first, last, .. } = self;
        let (next, event, newest) =
            (self.next_sql(table), Event::Reset as i64, self.newest_sql(table));
        Ok(db.execute_batch(&format!(
            "INSERT INTO {table} VALUES ({next}, random(), {event}, NULL, NULL);
             DELETE FROM {table} WHERE seq BETWEEN {first} AND min({last}, (SELECT seq - 1 {newest}))"
        ))?)
    }

    pub fn clear(&self, db: &Connection) -> Result<()> {
        db.execute(
            &format!("DELETE FROM {} WHERE seq BETWEEN ?1 AND ?2", self.table),
            [self.first, self.last],
        )?;
        Ok(())
    }

    /// Calls `touch` with the id and partition of each entry after `from` up to `to`.
    pub fn read(
        &mut self,
        db: &Connection,
        (from, to): (Version, Version),
        mut touch: impl FnMut(ValueRef, ValueRef),
    ) -> Result<Coverage> {
        let statement = match &mut self.since {
            Some(statement) => statement,
            empty => {
                let columns = "seq, token, event, id, part";
                let sql = format!(
                    "SELECT {columns} FROM {} WHERE seq BETWEEN ?1 AND ?2 ORDER BY seq",
                    self.table
                );
                empty.insert(Statement::new(db, &sql)?)
            }
        };
        let mut entries = statement.run(&[from.seq, to.seq]);
        if !entries.step()? || Version::of(&entries) != from {
            return Ok(Coverage::Broken);
        }
        let (mut seq, mut unnumbered, mut misses_appends) = (from.seq, false, false);
        while entries.step()? {
            seq += 1;
            let (event, id) = (entries.integer(2), entries.get(3)?);
            if entries.integer(0) != seq || event == Event::Reset as i64 {
                return Ok(Coverage::Broken);
            }
            // Before an insert, a rowid that is yet to be chosen reads as -1.
            misses_appends |= unnumbered && event != Event::AfterInsert as i64;
            unnumbered = event == Event::BeforeInsert as i64 && id == ValueRef::Integer(-1);
            touch(id, entries.get(4)?);
        }
        Ok(match misses_appends || unnumbered {
            _ if seq != to.seq => Coverage::Broken,
            true => Coverage::MissesAppends,
            false => Coverage::Complete,
        })
    }
}
