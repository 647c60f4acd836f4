//! Following one table on one connection: the facts from which [freshness](super::freshness) decides.

use std::cell::OnceCell;
use std::rc::Rc;

use rusqlite::Connection;

use super::Result;
use super::freshness::{Activity, Clock, Moment, Stamp, Trust};
use super::snapshot::unique_number;
use crate::store::authorizer::check_readable;
use crate::store::catalogue::Entry;
use crate::store::host::{Database, Running};
use crate::store::log::{Event, Log, Version};
use crate::store::names::quote;
use crate::store::reader::Reader;
use crate::store::statement::{Run, Statement};
use crate::store::triggers::{self, Triggers};
use crate::store::user_triggers::UserTriggers;

/// What holds for as long as the schema does. The parts that few queries need are found when first asked for.
pub struct Tracker {
    pub entry: Entry,
    pub reader: Rc<Reader>,
    /// `None` if the triggers or the log are not intact.
    pub log: Option<Log>,
    shared: Option<u128>,
    private: u64,
    is_log_exact: OnceCell<bool>,
    user_triggers: OnceCell<UserTriggers>,
}

impl Tracker {
    /// It comes with the *probe*, a statement whose row gives the table's version. The probe has no
    /// row, or is compiled again, once the tracker is out of date.
    pub fn new(
        db: &Connection,
        entry: Entry,
        reader: Reader,
        shared: Option<u128>,
    ) -> Result<(Self, Statement)> {
        let mut untracked = format!(
            "SELECT 1 FROM {}.lnn_datasets WHERE number = {}",
            quote(&entry.schema),
            entry.number
        );
        let mut tracked = None;
        if triggers::are_intact(db, &entry)?
            && let Some(log) = Log::find(db, &entry)
        {
            check_readable(db, &log.sql(), &["rowid", "token", "event", "id", "part"])?;
            untracked += &format!(" AND NOT EXISTS ({})", log.newest_sql());
            let mut newest = Statement::new(db, &log.newest_sql())?;
            let has_entries = newest.run(&[]).step()?;
            tracked = has_entries.then_some((log, newest));
        }
        let (log, probe) = tracked.unzip();
        let probe = probe.map_or_else(|| Statement::new(db, &untracked), Ok)?;
        let (reader, private) = (Rc::new(reader), unique_number());
        let (is_log_exact, user_triggers) = Default::default();
        Ok((Self { entry, reader, log, shared, private, is_log_exact, user_triggers }, probe))
    }

    /// The moment at which `probe` rests on its row, short of whether it is in the midst of a write.
    #[inline]
    pub fn glance(&self, db: &Connection, probe: &Run) -> Moment {
        let database = Database::new(db, &self.entry.schema);
        let clock = match self.log {
            Some(_) => Clock::Log(Version::of(probe)),
            None => Clock::Commits(database.commit_count()),
        };
        let activity =
            if database.is_being_written() { Activity::Writing } else { Activity::Reading };
        Moment { shared: self.shared, private: self.private, clock, activity }
    }

    /// The moment at which `probe` rests on its row.
    pub fn moment(&self, db: &Connection, probe: &Run) -> Result<Moment> {
        let mut moment = self.glance(db, probe);
        if moment.activity == Activity::Writing
            && self.log.is_some()
            && self.may_be_mid_write(db, probe)?
        {
            moment.activity = Activity::MidWrite;
        }
        Ok(moment)
    }

    fn may_be_mid_write(&self, db: &Connection, probe: &Run) -> Result<bool> {
        let running = Running::on(db);
        if !running.writes {
            return Ok(false);
        }
        let user = match self.user_triggers.get() {
            Some(user) => *user,
            None => {
                let user = UserTriggers::of(db, &self.reader.table)?;
                *self.user_triggers.get_or_init(|| user)
            }
        };
        // Beside the probe and the writer, a statement may have been run by a function of the host's.
        let may_be_nested = running.statements > 2;
        Ok(match may_be_nested {
            true => user.interrupt_writes || Event::is_announcement(probe),
            false => user.interrupt_writes && user.query,
        })
    }

    pub fn trust(&self, db: &Connection, now: &Moment, stamp: Option<Stamp>) -> Trust {
        now.trust(stamp, || {
            // The table may have gained keys since its triggers were made.
            *self.is_log_exact.get_or_init(|| {
                let triggers = Triggers::design(db, &self.entry, &self.reader);
                triggers.and_then(|triggers| triggers.are_exact(db, &self.entry)).unwrap_or(false)
            })
        })
    }
}
