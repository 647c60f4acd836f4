//! What `lnn_info` and `lnn_check` say about a dataset.

use super::binding::Open;
use super::home::Unavailable;
use super::refresh::build;
use super::{Result, Session};
use crate::cache::Miss;
use crate::index::Strategy;
use crate::store::catalogue::{self, Entry};
use crate::store::host;
use crate::store::triggers::Triggers;

/// The state of a dataset's current version.
pub struct Summary {
    pub sites: usize,
    pub cells: usize,
    pub bytes: usize,
    /// `None` without triggers.
    pub version: Option<String>,
}

pub fn summary(session: &Session, entry: &Entry) -> Result<Summary> {
    session.open_entry(entry, |mut open| {
        let partitions = &open.snapshot(false)?.partitions;
        Ok(Summary {
            sites: partitions.sites(),
            cells: partitions.iter().map(|(_, index)| index.cell_count()).sum(),
            bytes: partitions.iter().map(|(_, index)| index.bytes()).sum(),
            version: open
                .version()
                .filter(|_| open.dataset.patcher.is_some())
                .map(|version| version.to_string()),
        })
    })
}

pub fn is_tracked(session: &Session, entry: &Entry) -> Result<bool> {
    session.open_entry(entry, |open| Ok(open.dataset.patcher.is_some()))
}

/// How many rows are no sites. The log cannot tell, so after a write this reads the table.
pub fn skipped(session: &Session, entry: &Entry) -> Result<usize> {
    session.open_entry(entry, |mut open| match open.snapshot(false)?.skipped {
        Some(skipped) => Ok(skipped),
        None => Ok(open.dataset.reader.scan(open.db, &|_| {})?.skipped),
    })
}

/// Why a new process would not start from the cache, or `None` if it would.
pub fn cache_note(session: &Session, entry: &Entry) -> Result<Option<String>> {
    session.open_entry(entry, |mut open| {
        let home = &open.dataset.home;
        let stored = host::until_interrupted(open.db, |stop| {
            home.manifest().and_then(|manifest| {
                home.load(&manifest, open.dataset.reader.space, stop).map(|_| manifest)
            })
        })?;
        let why = match stored {
            Ok(manifest) if open.can_reach(&manifest)? => return Ok(None),
            Ok(manifest)
                if manifest.label.fingerprint == open.snapshot(false)?.partitions.fingerprint() =>
            {
                return Ok(None);
            }
            Ok(_) => {
                "the table has changed too much since the index was stored; lnn_rebuild replaces it"
                    .to_owned()
            }
            Err(empty @ Unavailable::Cache(Miss::Empty)) => {
                let unwritable =
                    open.dataset.home.cache().ok().and_then(|cache| cache.check_writable().err());
                unwritable.map_or(empty.to_string(), |why| why.to_string())
            }
            Err(why) => why.to_string(),
        };
        let failure = open.dataset.store_failure.as_ref().filter(|failure| **failure != why);
        Ok(Some(
            failure.map_or(why.clone(), |failure| {
                format!("{why} (the last attempt failed: {failure})")
            }),
        ))
    })
}

/// What differs between the table, the triggers and the cache.
pub fn check(session: &Session, entry: &Entry) -> Result<Vec<String>> {
    match session.open_entry(entry, differences) {
        Err(error) if error.is_lasting() => Ok(vec![error.to_string()]),
        Ok(differences) if !differences.is_empty() => {
            let remedy = format!("run lnn_rebuild('{}')", entry.full_name());
            Ok(differences.into_iter().chain([remedy]).collect())
        }
        result => result,
    }
}

fn differences(mut open: Open) -> Result<Vec<String>> {
    let (db, reader, entry) = (open.db, open.dataset.reader.clone(), open.dataset.entry.clone());
    let mut found = vec![];
    if !catalogue::is_complete(db, &entry.schema)? {
        found.push("the table lnn_log or its trigger is missing".to_owned());
    } else if open.dataset.patcher.is_none() {
        found.push(
            "the triggers are missing or have been changed, so each change costs a scan".into(),
        );
    } else if !Triggers::design(db, &entry, &reader.table, &reader.options)?.are_installed(&entry) {
        found.push("the table's keys or columns have changed since the triggers were made".into());
    }

    let table = build(db, &reader, reader.scan(db, &|_| {})?, Strategy::Pareto, |_, _| None)?;
    let mut compare = |what: &str, fingerprint: u128, sites: usize| {
        if fingerprint != table.fingerprint() {
            let counts = format!("{sites} sites against {}", table.sites());
            found.push(format!(
                "{what} differs from the table ({counts}), so a write has bypassed the triggers"
            ));
        }
    };
    let believed = &open.snapshot(false)?.partitions;
    compare("the index in memory", believed.fingerprint(), believed.sites());
    let home = &open.dataset.home;
    match host::until_interrupted(db, |stop| home.load(&home.manifest()?, reader.space, stop))? {
        // A cache that is absent, or that a query would not take on trust, can mislead no one.
        Ok(stored) => {
            if let Some(patched) = open.patch(&stored)?.filter(|patched| patched.is_certain) {
                compare(
                    "the cache",
                    patched.snapshot.partitions.fingerprint(),
                    patched.snapshot.partitions.sites(),
                );
            }
        }
        Err(Unavailable::Cache(Miss::Damaged(how))) => {
            found.push(format!("the cache is damaged ({how})"))
        }
        Err(_) => {}
    }
    Ok(found)
}
