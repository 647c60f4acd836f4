//! Reading every site of a table.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;

use super::Result;
use super::reader::{PartitionKey, Reader};
use crate::index::support::memory;
use crate::index::{self, Graph, OwnedId, Sites};

pub struct Scan {
    pub partitions: Vec<(PartitionKey, Sites)>,
    pub skipped: usize,
    /// The graph that the sites are on.
    pub graph: Option<Graph>,
}

impl Scan {
    /// Reads the table, telling `progress` the count of sites now and then.
    pub fn of(
        db: &Connection,
        reader: &Reader,
        graph: Option<&Graph>,
        progress: &dyn Fn(usize),
    ) -> Result<Self> {
        let empty = Sites::new(reader.space)?;
        let mut partitions: Vec<(PartitionKey, Sites)> = vec![];
        let mut places = HashMap::<PartitionKey, usize>::new();
        let (mut place, mut count) = (0, 0);
        let skipped = reader.read(reader.all_rows(db)?.run(&[]), graph, |site| {
            let is_same = |(key, _): &(PartitionKey, _)| {
                reader.partition.is_none() || **key == *site.partition
            };
            if !partitions.get(place).is_some_and(is_same) {
                place = places.get(site.partition).copied().unwrap_or(partitions.len());
                if place == partitions.len() {
                    places.try_reserve(1)?;
                    places.insert(site.partition.into(), place);
                    memory::push(&mut partitions, (site.partition.into(), empty.clone()))?;
                }
            }
            count += 1;
            if count % (1 << 16) == 0 {
                progress(count);
            }
            match count > i32::MAX as usize {
                true => Err(index::Error::TooManySites),
                false => partitions[place].1.push(site.id, site.position, site.p),
            }
        })?;
        Ok(Self { partitions, skipped, graph: graph.cloned() })
    }
}

/// The error for the first row whose id an earlier site has, if there is such a row.
pub fn find_repeated_id(db: &Connection, reader: &Reader) -> Result<()> {
    let mut seen = HashSet::new();
    reader.read(reader.all_rows(db)?.run(&[]), None, |site| {
        seen.try_reserve(1)?;
        match seen.insert((PartitionKey::from(site.partition), OwnedId::from(site.id))) {
            true => Ok(()),
            false => Err(index::Error::DuplicateId(site.id.to_string())),
        }
    })?;
    Ok(())
}
