//! Bringing a snapshot up to date by reading again the sites that the log names.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::partitions::Partitions;
use super::{Error, Result};
use crate::index::{self, Index, Interrupt, OwnedId};
use crate::store::log::{Log, Span, Version};
use crate::store::reader::{PartitionKey, Reader, WHOLE};
use crate::store::statement::Statement;
use crate::store::{host, value};

/// Following one entry of the log takes about as long as reading and indexing this many sites.
const SITES_PER_ENTRY: usize = 6;
const ALWAYS_WORTH_IT: usize = 64;

/// One partition while it is being changed.
struct Draft {
    index: Index,
    /// The ids that the log names, and whether each has been found in the table.
    logged: HashMap<OwnedId, bool>,
}

#[derive(Default)]
pub struct Patcher {
    logged_rows: Option<Statement>,
}

impl Patcher {
    /// `old`, the sites at `from`, as they are at `to`; or `None` if that needs a scan.
    pub fn patch(
        &mut self,
        db: &Connection,
        reader: &Reader,
        log: &mut Log,
        old: &Partitions,
        (from, to): (Version, Version),
    ) -> Result<Option<(Partitions, Span)>> {
        if !is_worth_it((from, to), old.sites()) {
            return Ok(None);
        }
        let interrupted = host::interruption(db);
        let mut drafts =
            Drafts { old, drafts: HashMap::new(), failure: None, interrupted: &interrupted };
        let (mut key, mut needs_scan) = (WHOLE.to_vec(), false);
        let span = log.read(db, (from, to), |id, partition| {
            if let Some(column) = reader.partition {
                column.collation.key(partition, &mut key);
            }
            // Only a scan finds a row by an id that is missing. After the greatest, rowids are random.
            needs_scan |= matches!(id, ValueRef::Null | ValueRef::Integer(i64::MAX));
            drafts.get(&key).logged.extend(value::id(id).map(|id| (id.into(), false)));
        })?;
        let Some(span) = span.filter(|_| !needs_scan) else { return Ok(None) };

        let rows = match &mut self.logged_rows {
            Some(statement) => statement,
            empty => empty.insert(reader.logged_rows(db, &log.sql())?),
        };
        let mut outcome = reader.read(rows.run(&[from.seq + 1, to.seq]), old.graph(), |site| {
            let draft = drafts.get(site.partition);
            match draft.logged.insert(site.id.into(), true) {
                Some(true) => Err(index::Error::DuplicateId(site.id.to_string())),
                _ => draft.index.insert(site.id, site.position, site.p),
            }
        });
        if outcome.is_ok() && span.misses_appends {
            // Each row behind an appended one came later, with an entry of its own.
            outcome =
                reader.read(reader.last_rows(db)?.run(&[to.seq - from.seq]), old.graph(), |site| {
                    drafts.get(site.partition).index.insert(site.id, site.position, site.p)
                });
            needs_scan = reader.has_greatest_rowid(db)?;
        }
        match outcome {
            // A scan names the same row, whichever way the table came to be as it is.
            Err(error) if error.is_lasting() => Ok(None),
            Ok(_) if !needs_scan => Ok(Some((drafts.finish()?, span))),
            outcome => outcome.map(|_| None),
        }
    }
}

/// Whether following the log from one version to the other beats reading all `sites`.
pub fn is_worth_it((from, to): (Version, Version), sites: usize) -> bool {
    let entries = to.seq.checked_sub(from.seq).and_then(|entries| usize::try_from(entries).ok());
    entries.is_some_and(|entries| entries <= ALWAYS_WORTH_IT + sites / SITES_PER_ENTRY)
}

struct Drafts<'a> {
    old: &'a Partitions,
    drafts: HashMap<PartitionKey, Draft>,
    /// Why a partition could not be loaded. It makes the drafts worthless.
    failure: Option<Error>,
    interrupted: Interrupt<'a>,
}

impl Drafts<'_> {
    fn get(&mut self, key: &[u8]) -> &mut Draft {
        match self.drafts.entry(key.into()) {
            Entry::Occupied(draft) => draft.into_mut(),
            Entry::Vacant(place) => {
                let old = self.failure.is_none().then(|| self.old.get(key, self.interrupted));
                let old = old.and_then(|old| old.map_err(|error| self.failure = Some(error)).ok());
                let index = old.map_or(self.old.none(), |old| old.index()).clone();
                place.insert(Draft { index, logged: HashMap::new() })
            }
        }
    }

    fn finish(self) -> Result<Partitions> {
        self.failure.map_or(Ok(()), Err)?;
        let mut partitions = self.old.clone();
        for (key, Draft { mut index, logged }) in self.drafts {
            for (id, _) in logged.iter().filter(|(_, is_found)| !**is_found) {
                index.try_remove(id.get())?;
            }
            // A write to some other column leaves the partition its cells.
            if index.fingerprint() != self.old.get(&key, self.interrupted)?.index().fingerprint() {
                partitions.set(&key, index);
            }
        }
        Ok(partitions)
    }
}
