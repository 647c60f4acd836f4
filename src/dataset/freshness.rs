//! The one place that decides whether an index may stand for a table. It does no I/O.
//!
//! A [`Stamp`] names a state of one table: equal stamps mean equal rows. [`Moment::stamp`] gives
//! stamps out, and [`Moment::trust`] says what an earlier one is worth. A dataset that reads two tables
//! has a stamp for each.

use serde::{Deserialize, Serialize};

use crate::store::log::Version;

/// The states between which the log accounts for every change. DDL can change rows unseen, so a
/// lineage ends with its schema.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Lineage {
    /// One file under one committed schema, on which all connections and processes agree.
    Shared(u128),
    /// What one connection sees until its schema changes.
    Private(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub lineage: Lineage,
    pub version: Version,
}

/// What tells that the table has changed.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    /// The newest entry of its log.
    Log(Version),
    /// Without triggers, only the count of commits that the connection has seen.
    Commits(u32),
}

/// What the connection is doing to the table's database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Reading,
    /// It may have changes, DDL among them, that will be rolled back.
    Writing,
    /// So too, and a trigger may be asking between the logging of a write and the write itself.
    MidWrite,
}

/// All that a connection can know about a table without reading it.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The file and its schema's version, if it has a file.
    pub shared: Option<u128>,
    pub private: u64,
    pub clock: Clock,
    pub activity: Activity,
}

/// What an index with some stamp is worth now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// Only a scan can confirm it, patched or not.
    Guess,
    /// If the log leads from its version to this one, it names every row that differs.
    Patch,
    Same,
}

/// How an index of the table as it is now was come by.
#[derive(Clone, Copy, Debug)]
pub enum Basis {
    /// From the rows, with the stamp that this connection last gave out under this schema.
    Scan { previous: Option<Stamp> },
    /// From a trusted index, over entries that may all have reported their writes done.
    Patch { from: Stamp, is_complete: bool },
    /// From the rows, just after this connection reset the log.
    Reset,
}

impl Moment {
    /// The table's version, if it has one that every change would move.
    #[inline]
    pub fn version(&self) -> Option<Version> {
        match (self.clock, self.activity) {
            (Clock::Log(version), _) => Some(version),
            (Clock::Commits(count), Activity::Reading) => {
                Some(Version { seq: 0, token: count.into() })
            }
            (Clock::Commits(_), _) => None,
        }
    }

    /// `is_log_exact` tells whether the triggers name every row that a write can change.
    #[inline]
    pub fn trust(&self, stamp: Option<Stamp>, is_log_exact: impl FnOnce() -> bool) -> Trust {
        let is_ours = |stamp: &Stamp| {
            stamp.lineage == Lineage::Private(self.private)
                || Some(stamp.lineage) == self.shared_lineage()
        };
        match stamp.filter(is_ours) {
            Some(stamp) if Some(stamp.version) == self.version() => Trust::Same,
            Some(_) if matches!(self.clock, Clock::Log(_)) && is_log_exact() => Trust::Patch,
            _ => Trust::Guess,
        }
    }

    /// What to call the table as it is now. `None` if it could change under the same name.
    pub fn stamp(&self, basis: Basis) -> Option<Stamp> {
        // Two migrations that are both rolled back can give different rows the same schema version and
        // token. That cannot befall a token written under this schema, or after one that is shared.
        let (is_schema_certain, is_complete) = match basis {
            Basis::Scan { previous } => (previous.is_some_and(|stamp| stamp.is_shared()), false),
            Basis::Patch { from, is_complete } => (from.is_shared(), is_complete),
            Basis::Reset => (true, true),
        };
        if self.activity == Activity::MidWrite && !is_complete {
            return None;
        }
        let shared = self
            .shared_lineage()
            .filter(|_| is_schema_certain || self.activity == Activity::Reading);
        Some(Stamp {
            lineage: shared.unwrap_or(Lineage::Private(self.private)),
            version: self.version()?,
        })
    }

    #[inline]
    fn shared_lineage(&self) -> Option<Lineage> {
        self.shared.filter(|_| matches!(self.clock, Clock::Log(_))).map(Lineage::Shared)
    }
}

impl Stamp {
    pub fn is_shared(&self) -> bool {
        matches!(self.lineage, Lineage::Shared(_))
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{MidWrite, Reading, Writing};
    use super::Lineage::{Private, Shared};
    use super::*;

    const NOW: Version = Version { seq: 9, token: 90 };
    const EARLIER: Version = Version { seq: 5, token: 50 };
    const ROLLED_BACK: Version = Version { seq: 9, token: 91 };
    const THIRD_COMMIT: Version = Version { seq: 0, token: 3 };
    const LOG: Clock = Clock::Log(NOW);

    fn at(lineage: Lineage, version: Version) -> Option<Stamp> {
        Some(Stamp { lineage, version })
    }

    #[test]
    fn what_a_stamp_is_worth() {
        for (clock, activity, stamp, is_exact, expected) in [
            (LOG, Reading, at(Shared(1), NOW), false, Trust::Same),
            (LOG, MidWrite, at(Private(2), NOW), true, Trust::Same),
            (LOG, Reading, at(Shared(1), EARLIER), true, Trust::Patch),
            (LOG, Writing, at(Private(2), ROLLED_BACK), true, Trust::Patch),
            (LOG, Reading, at(Shared(1), EARLIER), false, Trust::Guess),
            (LOG, Reading, at(Shared(7), NOW), true, Trust::Guess),
            (LOG, Reading, at(Private(7), NOW), true, Trust::Guess),
            (LOG, Reading, None, true, Trust::Guess),
            (Clock::Commits(3), Reading, at(Private(2), THIRD_COMMIT), true, Trust::Same),
            (Clock::Commits(3), Reading, at(Shared(1), THIRD_COMMIT), true, Trust::Guess),
            (Clock::Commits(3), Writing, at(Private(2), THIRD_COMMIT), true, Trust::Guess),
            (Clock::Commits(4), Reading, at(Private(2), THIRD_COMMIT), true, Trust::Guess),
        ] {
            let now = Moment { shared: Some(1), private: 2, clock, activity };
            assert_eq!(now.trust(stamp, || is_exact), expected, "{stamp:?} at {now:?}");
        }
    }

    #[test]
    fn which_stamp_an_index_gets() {
        let scan = |previous| Basis::Scan { previous };
        let patch = |lineage, is_complete| Basis::Patch {
            from: Stamp { lineage, version: EARLIER },
            is_complete,
        };
        let (shared, private) = (at(Shared(1), NOW), at(Private(2), NOW));
        for (file, clock, activity, basis, expected) in [
            (Some(1), LOG, Reading, scan(None), shared),
            (Some(1), LOG, Reading, patch(Private(2), false), shared),
            (None, LOG, Reading, scan(None), private),
            (None, LOG, Writing, Basis::Reset, private),
            (Some(1), LOG, Writing, scan(None), private),
            (Some(1), LOG, Writing, scan(at(Private(2), EARLIER)), private),
            (Some(1), LOG, Writing, scan(at(Shared(1), EARLIER)), shared),
            (Some(1), LOG, Writing, patch(Private(2), true), private),
            (Some(1), LOG, Writing, patch(Shared(1), false), shared),
            (Some(1), LOG, Writing, Basis::Reset, shared),
            (Some(1), LOG, MidWrite, patch(Shared(1), true), shared),
            (Some(1), LOG, MidWrite, patch(Shared(1), false), None),
            (Some(1), LOG, MidWrite, scan(at(Shared(1), EARLIER)), None),
            (Some(1), Clock::Commits(3), Reading, scan(None), at(Private(2), THIRD_COMMIT)),
            (Some(1), Clock::Commits(3), Writing, scan(None), None),
        ] {
            let now = Moment { shared: file, private: 2, clock, activity };
            assert_eq!(now.stamp(basis), expected, "{basis:?} at {now:?}");
        }
    }
}
