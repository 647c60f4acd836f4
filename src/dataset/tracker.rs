//! Following one table on one connection: the facts from which [freshness](super::freshness) decides.

use std::cell::OnceCell;
use std::ffi::CString;

use rusqlite::Connection;

use super::Result;
use super::freshness::{Activity, Clock, Moment};
use super::snapshot::unique_number;
use crate::store::authorizer::check_readable;
use crate::store::catalogue::CatalogueEntry;
use crate::store::host::{HostDatabase, Running};
use crate::store::log::{Event, Log, Version};
use crate::store::names::quote;
use crate::store::statement::{Run, Statement};
use crate::store::user_triggers::UserTriggers;

/// What holds for as long as the schema does.
pub struct Tracker {
    schema: CString,
    /// Those that write to the log.
    tables: Vec<String>,
    /// `None` if the triggers or the log are not intact.
    pub log: Option<Log>,
    shared: Option<u128>,
    private: u64,
    /// Few queries need it, so it is found when first asked for.
    user_triggers: OnceCell<UserTriggers>,
}

impl Tracker {
    /// It comes with the *probe*, a statement whose row gives the version. The probe has no row, or is
    /// compiled again, once the tracker is out of date.
    pub fn new(
        db: &Connection,
        entry: &CatalogueEntry,
        tables: Vec<String>,
        mut log: Option<Log>,
        shared: Option<u128>,
    ) -> Result<(Self, Statement)> {
        let schema = CString::new(&*entry.schema).unwrap_or_default();
        let mut probe = format!(
            "SELECT 1 FROM {}.lnn_datasets WHERE number = {}",
            quote(&entry.schema),
            entry.number
        );
        if let Some(known) = &log {
            check_readable(db, &known.sql(), &["rowid", "token", "event", "id", "part"])?;
            let newest = known.newest_sql();
            match Statement::new(db, &newest)?.run(&[]).step()? {
                true => probe = newest,
                false => (probe, log) = (format!("{probe} AND NOT EXISTS ({newest})"), None),
            }
        }
        let (private, user_triggers) = (unique_number(), OnceCell::new());
        Ok((
            Self { schema, tables, log, shared, private, user_triggers },
            Statement::new(db, &probe)?,
        ))
    }

    /// The moment at which `probe` rests on its row, short of whether it is in the midst of a write.
    #[inline]
    pub fn glance(&self, db: &Connection, probe: &Run) -> Moment {
        let database = HostDatabase::named(db, &self.schema);
        let clock = match self.log {
            Some(_) => Clock::Log(Version::of(probe)),
            None => Clock::Commits(database.commit_count()),
        };
        let activity =
            if database.is_being_written() { Activity::Writing } else { Activity::Reading };
        Moment { shared: self.shared, private: self.private, clock, activity }
    }

    /// The moment at which `probe` rests on its row, as one of so many `probes`.
    pub fn moment(&self, db: &Connection, probe: &Run, probes: usize) -> Result<Moment> {
        let mut moment = self.glance(db, probe);
        if moment.activity == Activity::Writing
            && self.log.is_some()
            && self.may_be_mid_write(db, probe, probes)?
        {
            moment.activity = Activity::MidWrite;
        }
        Ok(moment)
    }

    fn may_be_mid_write(&self, db: &Connection, probe: &Run, probes: usize) -> Result<bool> {
        let running = Running::on(db);
        if !running.writes {
            return Ok(false);
        }
        let user = match self.user_triggers.get() {
            Some(user) => *user,
            None => {
                let user = UserTriggers::of(db, &self.schema.to_string_lossy(), &self.tables)?;
                *self.user_triggers.get_or_init(|| user)
            }
        };
        // Beside the probes and the writer, a statement may have been run by a function of the host's.
        let may_be_nested = running.statements > probes + 1;
        Ok(match may_be_nested {
            true => user.interrupt_writes || Event::is_announcement(probe),
            false => user.interrupt_writes && user.query,
        })
    }
}
