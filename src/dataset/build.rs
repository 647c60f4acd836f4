//! Indexing the sites of a scan, and adding cells.

use rusqlite::Connection;

use super::partitions::Partitions;
use super::{Error, Result};
use crate::index::{self, Index, Strategy};
use crate::store::host;
use crate::store::reader::Reader;
use crate::store::scan::{Scan, find_repeated_id};

/// Indexes each partition of `scan`, unless `earlier`, which is on the same graph, has its very sites.
pub fn build(
    db: &Connection,
    reader: &Reader,
    scan: Scan,
    strategy: Strategy,
    earlier: Option<&Partitions>,
) -> Result<Partitions> {
    let interrupted = host::interruption(db);
    let mut partitions = Partitions::new(reader.space, scan.graph.as_ref())?;
    for (key, sites) in scan.partitions {
        let same = earlier.map(|earlier| earlier.get(&key, &interrupted)).transpose()?;
        let same = same.map(|same| same.index());
        let index = match same.filter(|index| {
            index.len() == sites.len() && index.fingerprint() == sites.fingerprint()
        }) {
            _ if interrupted() => Err(index::Error::Interrupted),
            Some(index) => Ok(index.clone()),
            None => match &scan.graph {
                Some(graph) => Index::build(sites, Strategy::Pareto, &interrupted)
                    .and_then(|index| index.on(graph, same).with_cells(strategy, &interrupted)),
                None => Index::build(sites, strategy, &interrupted),
            },
        };
        match index {
            Err(error @ index::Error::DuplicateId(_)) => {
                return find_repeated_id(db, reader).and(Err(Error::Index(error)));
            }
            index => partitions.set(&key, index?),
        }
    }
    Ok(partitions)
}

/// `partitions` with cells in each that is large enough to gain by them.
pub fn with_cells(db: &Connection, reader: &Reader, partitions: &Partitions) -> Result<Partitions> {
    /// In a partition with fewer sites, a search is about as quick as a cell.
    const FEWEST_SITES: usize = 64;
    let fewest = if reader.partition.is_some() { FEWEST_SITES } else { 0 };
    let (mut result, interrupted) = (partitions.clone(), host::interruption(db));
    for (key, index) in partitions.all(&interrupted)?.filter(|(_, index)| index.len() >= fewest) {
        if interrupted() {
            return Err(index::Error::Interrupted.into());
        }
        result.set(key, index.with_cells(Strategy::Auto, &interrupted)?);
    }
    Ok(result)
}
