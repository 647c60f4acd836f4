//! The map between ids and the dense numbers that the structures store.
//!
//! A build numbers its sites in the order of their ids, so a look-up is a binary search, and
//! consecutive integers such as rowids need no table at all. Later ids get the next numbers.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rpds::{HashTrieMapSync, VectorSync};
use serde::{Deserialize, Serialize};

use super::id::{Id, OwnedId};
use crate::index::error::{Error, Result, ensure_intact};
use crate::index::support::buckets::Buckets;
use crate::index::support::{codec, memory};

/// Strings end to end in one allocation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Texts {
    #[serde(with = "codec::text")]
    joined: String,
    #[serde(with = "codec::block")]
    ends: Vec<usize>,
}

impl Texts {
    /// Returns the text's place.
    pub fn push(&mut self, text: &str) -> Result<usize> {
        self.joined.try_reserve(text.len())?;
        memory::push(&mut self.ends, self.joined.len() + text.len())?;
        self.joined.push_str(text);
        Ok(self.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, i: usize) -> &str {
        &self.joined[i.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[i]]
    }

    fn find(&self, text: &str) -> Option<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(text) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => high = middle,
            }
        }
        None
    }
}

/// Ids in ascending order: a run of consecutive integers, the other integers, then text.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SortedIds {
    run_start: i64,
    run_len: u32,
    #[serde(with = "codec::block")]
    integers: Vec<i64>,
    texts: Texts,
    /// Where among many `integers` to search: buckets, and the number of ids before each. The first
    /// look-up makes them.
    #[serde(skip)]
    buckets: OnceLock<Option<(Buckets, Vec<u32>)>>,
}

impl SortedIds {
    pub fn new<'a>(ascending: impl Iterator<Item = Id<'a>>) -> Result<Self> {
        let mut sorted = Self::default();
        let mut previous = None;
        for id in ascending {
            match (previous, id) {
                (Some(previous), _) if previous == id => {
                    return Err(Error::DuplicateId(id.quoted()));
                }
                (None, Id::Integer(first)) => (sorted.run_start, sorted.run_len) = (first, 1),
                (_, Id::Integer(next))
                    if next.abs_diff(sorted.run_start) == u64::from(sorted.run_len) =>
                {
                    sorted.run_len += 1;
                }
                (_, Id::Integer(integer)) => memory::push(&mut sorted.integers, integer)?,
                (_, Id::Text(text)) => _ = sorted.texts.push(text)?,
            }
            previous = Some(id);
        }
        sorted.integers.shrink_to_fit();
        sorted.texts.joined.shrink_to_fit();
        sorted.texts.ends.shrink_to_fit();
        Ok(sorted)
    }

    pub fn len(&self) -> usize {
        self.run_len as usize + self.integers.len() + self.texts.len()
    }

    #[inline]
    fn get(&self, number: usize) -> Id<'_> {
        match number.checked_sub(self.run_len as usize) {
            None => Id::Integer(self.run_start.wrapping_add(number as i64)),
            Some(i) if i < self.integers.len() => Id::Integer(self.integers[i]),
            Some(i) => Id::Text(self.texts.get(i - self.integers.len())),
        }
    }

    fn find(&self, id: Id) -> Option<usize> {
        let run_len = self.run_len as usize;
        match id {
            Id::Integer(integer) => match integer.wrapping_sub(self.run_start) as u64 {
                offset if offset < run_len as u64 => Some(offset as usize),
                _ => {
                    let near = self.near(integer);
                    Some(run_len + near.start + self.integers[near].binary_search(&integer).ok()?)
                }
            },
            Id::Text(text) => Some(run_len + self.integers.len() + self.texts.find(text)?),
        }
    }

    /// The places in `integers` where `integer` can be. A binary search of them all waits for memory.
    #[inline]
    fn near(&self, integer: i64) -> Range<usize> {
        const CACHED: usize = 1 << 12;
        const IN_A_BUCKET: usize = 8;
        let (all, len) = (|| self.integers.iter().map(|&id| id as f64), self.integers.len());
        let make = || {
            let sample = memory::collect(all().step_by(IN_A_BUCKET)).ok()?;
            let buckets = Buckets::new(&sample, 1, [all().next()?, all().next_back()?]).ok()?;
            buckets.earlier(all()).ok().map(|earlier| (buckets, earlier))
        };
        match (len > CACHED).then(|| self.buckets.get_or_init(make)) {
            Some(Some((buckets, earlier))) => {
                let bucket = buckets.of(integer as f64);
                earlier[bucket] as usize..earlier[bucket + 1] as usize
            }
            _ => 0..len,
        }
    }

    /// Checks decoded ids.
    pub fn validate(&self) -> Result<()> {
        let Texts { joined, ends } = &self.texts;
        let whole_texts = ends.is_sorted() && ends.iter().all(|&end| joined.is_char_boundary(end));
        ensure_intact(whole_texts, "text ids")?;
        ensure_intact(
            self.run_start.checked_add(i64::from(self.run_len.max(1) - 1)).is_some()
                && (self.run_len.max(1) as usize..self.len())
                    .all(|i| self.get(i - 1) < self.get(i)),
            "order of ids",
        )
    }
}

/// Every id that an index has held since its build. Cloning is O(1).
#[derive(Clone, Debug)]
pub(crate) struct Numbering {
    built: Arc<SortedIds>,
    built_len: u32,
    /// A copy of the run, so that the commonest look-up follows no pointer.
    run: (i64, u32),
    added: VectorSync<OwnedId>,
    added_numbers: HashTrieMapSync<OwnedId, u32>,
}

impl Numbering {
    pub fn new(built: SortedIds) -> Self {
        Self {
            built_len: built.len() as u32,
            run: (built.run_start, built.run_len),
            built: Arc::new(built),
            added: VectorSync::new_sync(),
            added_numbers: HashTrieMapSync::new_sync(),
        }
    }

    pub fn built(&self) -> &SortedIds {
        &self.built
    }

    #[inline(always)]
    pub fn id(&self, number: u32) -> Id<'_> {
        match number < self.run.1 {
            true => Id::Integer(self.run.0.wrapping_add(number.into())),
            false => self.listed_id(number),
        }
    }

    /// A call would pass every id through memory, and stall its reader.
    #[inline(always)]
    fn listed_id(&self, number: u32) -> Id<'_> {
        match number.checked_sub(self.built_len).map(|i| &self.added[i as usize]) {
            None => self.built.get(number as usize),
            Some(id) => id.get(),
        }
    }

    pub fn number(&self, id: Id) -> Option<u32> {
        match self.built.find(id) {
            Some(number) => Some(number as u32),
            None if self.added.is_empty() => None,
            None => self.added_numbers.get(&id.into()).copied(),
        }
    }

    /// Gives the next number to an id that has none.
    pub fn add(&mut self, id: Id) -> u32 {
        let number = self.built_len + self.added.len() as u32;
        let id = OwnedId::from(id);
        self.added.push_back_mut(id.clone());
        self.added_numbers.insert_mut(id, number);
        number
    }

    pub fn bytes(&self) -> usize {
        /// An entry in each of the two persistent collections, with their pointers and counts.
        const ADDED_ID: usize = 160;
        let SortedIds { integers, texts, .. } = &*self.built;
        let built = size_of_val(&integers[..]) + size_of_val(&texts.ends[..]) + texts.joined.len();
        built + ADDED_ID * self.added.len()
    }
}
