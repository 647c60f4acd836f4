//! One statement's view of a dataset: a fixed snapshot, with one partition selected at a time.

use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::partition::Partition;
use super::snapshot::Snapshot;
use super::{Error, Result};
use crate::crs::CrsKind;
use crate::index::support::memory;
use crate::index::{Id, Index, OwnedId, Space};
use crate::store::host;
use crate::store::options::Coordinates;
use crate::store::reader::{PartitionKey, Reader, WHOLE};
use crate::store::value::{self, Collation};

/// After its first queries, a statement adds to its partition's shared count in steps of this many.
const COUNTING_STEP: usize = 256;

/// What gives out views: the session, which imports this file.
pub(super) trait ViewSource {
    fn db(&self) -> &Connection;
    fn view(&self, name: &[u8]) -> Result<View>;
}

pub struct View {
    source: Weak<dyn ViewSource>,
    name: Rc<[u8]>,
    snapshot: Arc<Snapshot>,
    reader: Rc<Reader>,
    partition: Arc<Partition>,
    /// Fixed between queries, since a cursor must end on the index that it started on.
    has_gained_cells: bool,
    /// How many queries cells would have served, if the partition is to get any.
    queries: Option<usize>,
    key: Vec<u8>,
    next_key: Vec<u8>,
    scratch: String,
}

impl View {
    #[inline]
    pub(super) fn new(
        source: Weak<dyn ViewSource>,
        name: Rc<[u8]>,
        snapshot: Arc<Snapshot>,
        reader: Rc<Reader>,
    ) -> Self {
        let partition = snapshot.partitions.whole().clone();
        let (key, next_key, scratch) = Default::default();
        let mut view = Self {
            source,
            name,
            snapshot,
            reader,
            partition,
            has_gained_cells: false,
            queries: None,
            key,
            next_key,
            scratch,
        };
        view.enter_partition();
        view
    }

    /// The name that the user gave.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Asked for each row, where a call of `memcmp` would show.
    #[inline]
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.name.len() == name.len() && self.name.iter().zip(name).all(|(a, b)| a == b)
    }

    #[inline]
    pub fn space(&self) -> Space {
        self.reader.space
    }

    /// How the user's coordinates become the index's.
    #[inline]
    pub fn kind(&self) -> CrsKind {
        self.reader.positions.crs.kind()
    }

    /// Whether a point is a node's id, and not a position.
    #[inline]
    pub fn takes_nodes(&self) -> bool {
        matches!(self.reader.options.coordinates, Coordinates::Node(_))
    }

    /// The one coordinate that stands for the node `value`, or `None` if that is missing.
    #[inline]
    pub fn node(&self, value: ValueRef) -> Result<Option<f64>> {
        let node = self.index().graph().zip(value::node_id(value));
        match node.map(|(graph, node)| graph.point_at(node)) {
            Some(Ok(point)) => Ok(Some(point)),
            _ if value::is_absent(value) => Ok(None),
            Some(Err(error)) => Err(error.into()),
            None => {
                Err(Error::usage(format!("{}, found {}", value::EXPECTED_NODE, value::show(value))))
            }
        }
    }

    /// The number of sites in all partitions.
    pub fn sites(&self) -> usize {
        self.snapshot.partitions.sites()
    }

    #[inline]
    pub fn partition_column(&self) -> Option<&str> {
        self.reader.options.partition.as_deref()
    }

    pub fn reader(&self) -> &Rc<Reader> {
        &self.reader
    }

    /// The partitions that have sites, in the order of their keys.
    pub(super) fn partitions(&mut self) -> Result<Vec<(&[u8], &Index)>> {
        self.load(true)?;
        let mut all = memory::collect(self.snapshot.partitions.all(&|| false)?)?;
        all.sort_unstable_by_key(|&(key, _)| key);
        Ok(all)
    }

    /// The key of the selected partition.
    pub(super) fn selected(&self) -> &[u8] {
        if self.key.is_empty() { WHOLE } else { &self.key }
    }

    /// Turns to the sites whose partition column equals `value`.
    #[inline]
    pub fn select(&mut self, value: ValueRef) -> Result<()> {
        let Some(column) = self.reader.partition else { return Ok(()) };
        column.collation.key(column.affinity.apply(value, &mut self.scratch), &mut self.next_key);
        if self.next_key != self.key {
            let Some(partition) = self.snapshot.partitions.in_memory(&self.next_key) else {
                return self.load(false).and_then(|()| self.select(value));
            };
            self.partition = partition.clone();
            std::mem::swap(&mut self.key, &mut self.next_key);
            self.enter_partition();
        }
        Ok(())
    }

    /// Loads the partition that is being selected, or all. If the cache has lost them, the view starts over.
    #[cold]
    fn load(&mut self, all: bool) -> Result<()> {
        let source = self.source.upgrade().ok_or(Error::CacheLost)?;
        let (partitions, interrupted) =
            (&self.snapshot.partitions, host::interruption(source.db()));
        let loaded = match all {
            false => partitions.get(&self.next_key, &interrupted).map(drop),
            true => partitions.all(&interrupted).map(drop),
        };
        if let Err(Error::CacheLost) = loaded {
            return source.view(&self.name).map(|view| *self = view);
        }
        loaded
    }

    #[inline]
    fn enter_partition(&mut self) {
        self.queries = self.partition.wants_cells(self.reader.options.index).then_some(0);
        self.has_gained_cells = self.partition.has_gained_cells();
    }

    /// The selected partition's index.
    #[inline]
    pub fn index(&self) -> &Index {
        self.partition.index_as_of(self.has_gained_cells)
    }

    /// The index of a partition without sites.
    #[cfg(feature = "cli")]
    pub fn none(&self) -> &Index {
        self.snapshot.partitions.none()
    }

    /// Announces `count` queries for the LNN alone. When there have been enough, cells come.
    #[inline]
    pub fn expect_queries(&mut self, count: usize) {
        let Some(queries) = &mut self.queries else { return };
        *queries += 1;
        match *queries {
            queries if queries <= COUNTING_STEP || count > 1 => self.count_queries(count),
            queries if queries % COUNTING_STEP == 0 => self.count_queries(COUNTING_STEP),
            _ => {}
        }
    }

    fn count_queries(&mut self, count: usize) {
        self.partition.count_queries(count);
        if self.partition.has_gained_cells() {
            self.enter_partition();
        }
    }

    /// Calls `with` on the index and on the site's id that equals `value`, if there can be one.
    #[inline]
    pub fn with_id<T>(
        &mut self,
        db: &Connection,
        value: ValueRef,
        with: impl FnOnce(&Index, Option<Id>) -> T,
    ) -> Result<T> {
        let index = self.partition.index_as_of(self.has_gained_cells);
        let id = value::id(self.reader.id.affinity.apply(value, &mut self.scratch));
        if let Some(Id::Text(text)) = id
            && self.reader.id.collation != Collation::Binary
            && index.probability(text).is_none()
        {
            let spellings = self.reader.spellings(db, &[text])?;
            return Ok(with(
                index,
                spellings.iter().map(OwnedId::get).find(|&id| index.probability(id).is_some()),
            ));
        }
        Ok(with(index, id))
    }

    /// The sites whose ids equal any of `values`.
    pub fn subset<'a>(
        &mut self,
        db: &Connection,
        values: impl Iterator<Item = ValueRef<'a>>,
    ) -> Result<Subset> {
        let (mut ids, mut inexact) = (vec![], vec![]);
        for value in values {
            match value::id(self.reader.id.affinity.apply(value, &mut self.scratch)) {
                Some(Id::Text(text)) if self.reader.id.collation != Collation::Binary => {
                    inexact.push(text.to_owned());
                }
                id => ids.extend(id.map(OwnedId::from)),
            }
        }
        ids.extend(self.reader.spellings(db, &inexact)?);
        Ok(Subset { ids, places: HashMap::new(), indexes: vec![], place: 0 })
    }
}

/// Some of a view's sites, indexed once for each partition that is asked about.
pub struct Subset {
    ids: Vec<OwnedId>,
    places: HashMap<PartitionKey, usize>,
    indexes: Vec<Index>,
    place: usize,
}

impl Subset {
    /// Turns to the partition that `view` has selected.
    #[inline]
    pub fn follow(&mut self, view: &View) -> Result<()> {
        if view.partition_column().is_none() && !self.indexes.is_empty() {
            return Ok(());
        }
        self.place = self.places.get(&view.key[..]).copied().unwrap_or(self.indexes.len());
        if self.place == self.indexes.len() {
            let index = view.index().try_among(self.ids.iter().map(OwnedId::get))?;
            memory::push(&mut self.indexes, index)?;
            self.places.insert(view.key[..].into(), self.place);
        }
        Ok(())
    }

    #[inline]
    pub fn index(&self) -> &Index {
        &self.indexes[self.place]
    }
}
