//! The indexes of the partitions that a command uses, by their values.

use foldhash::HashMap;
use rusqlite::types::ValueRef;

use crate::Index;
use crate::store::table::Comparison;
use crate::store::value::Affinity;

/// A dataset without partitions has one, which every value finds.
pub struct UsedPartitions {
    pub indexes: Vec<Index>,
    /// That of any other partition.
    pub none: Index,
    comparison: Option<Comparison>,
    numbers: HashMap<Vec<u8>, usize>,
}

impl UsedPartitions {
    pub fn new(comparison: Option<Comparison>, none: Index) -> Self {
        Self { indexes: Vec::new(), none, comparison, numbers: HashMap::default() }
    }

    pub fn push(&mut self, value: ValueRef, index: Index) {
        if let Some(Comparison { affinity, collation }) = self.comparison {
            let mut key = Vec::new();
            collation.key(affinity.apply(value, &mut String::new()), &mut key);
            self.numbers.insert(key, self.indexes.len());
        }
        self.indexes.push(index);
    }

    /// The place in `indexes` of the partition whose sites have this key.
    pub fn with_key(&self, key: &[u8]) -> Option<usize> {
        self.comparison.map_or(Some(0), |_| self.numbers.get(key).copied())
    }

    /// The index for this value.
    pub fn of(&self, value: ValueRef) -> &Index {
        self.find(value, &mut vec![]).map_or(&self.none, |place| &self.indexes[place])
    }

    /// The place of the partition with this value. A file's values have no certain type,
    /// so in a column without one, text also finds the number that it spells, and a number its text.
    pub fn find(&self, value: ValueRef, key: &mut Vec<u8>) -> Option<usize> {
        let Some(Comparison { affinity, collation }) = self.comparison else { return Some(0) };
        let others =
            if affinity == Affinity::None { &[Affinity::Numeric, Affinity::Text][..] } else { &[] };
        [affinity].iter().chain(others).find_map(|affinity| {
            collation.key(affinity.apply(value, &mut String::new()), key);
            self.with_key(key)
        })
    }
}
