//! An array whose clones share every chunk that neither has written to.

use std::borrow::Cow;
use std::sync::Arc;

use crate::index::error::Result;
use crate::index::support::memory;

/// Chunks are listed in groups, so that a clone copies one pointer for this many.
const GROUP: usize = 64;

type ChunkGroup<T> = [Option<Arc<[T]>>; GROUP];

/// Records of `stride` values. They start in one allocation, where they are quickest to read. A write
/// to a shared array first copies the chunk of `RECORDS` records around it.
#[derive(Clone, Debug)]
pub(super) struct Chunked<T, const RECORDS: usize> {
    built: Arc<Vec<T>>,
    /// The chunks that have moved out of `built`, or were appended.
    moved: Vec<Option<Arc<ChunkGroup<T>>>>,
    /// How many chunks are still read from `built`.
    unmoved: usize,
    moved_values: usize,
    stride: usize,
    len: usize,
}

impl<T: Copy, const RECORDS: usize> Chunked<T, RECORDS> {
    pub fn new(values: Vec<T>, stride: usize) -> Self {
        let len = values.len() / stride;
        let (built, unmoved) = (Arc::new(values), len.div_ceil(RECORDS));
        Self { built, moved: Vec::new(), unmoved, moved_values: 0, stride, len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        (self.built.len() + self.moved_values) * size_of::<T>()
    }

    /// All records in one piece.
    pub fn contiguous(&self) -> Result<Cow<'_, [T]>> {
        if self.moved.is_empty() {
            return Ok(Cow::Borrowed(&self.built));
        }
        let mut values = memory::with_capacity(self.len * self.stride)?;
        (0..self.len).for_each(|record| values.extend_from_slice(self.get(record)));
        Ok(Cow::Owned(values))
    }

    #[inline(always)]
    pub fn get(&self, record: usize) -> &[T] {
        self.get_with_stride(record, self.stride)
    }

    /// A caller that knows the stride at compile time saves the bounds checks on the record.
    #[inline(always)]
    pub fn get_with_stride(&self, record: usize, stride: usize) -> &[T] {
        let (values, start) = match self.moved_chunk(record / RECORDS) {
            Some(chunk) => (chunk, record % RECORDS * stride),
            None => (&self.built[..], record * stride),
        };
        &values[start..start + stride]
    }

    pub fn get_mut(&mut self, record: usize) -> &mut [T] {
        let (chunk, stride) = (record / RECORDS, self.stride);
        if self.moved_chunk(chunk).is_none() {
            if Arc::get_mut(&mut self.built).is_some() {
                return &mut Arc::make_mut(&mut self.built)[record * stride..][..stride];
            }
            self.move_chunk(chunk, self.chunk(chunk).into());
        }
        let values = Arc::make_mut(self.place_of(chunk).get_or_insert_default());
        &mut values[record % RECORDS * stride..][..stride]
    }

    pub fn push(&mut self, record: &[T]) {
        let (chunk, start) = (self.len / RECORDS, self.len % RECORDS * self.stride);
        if start == 0 {
            self.move_chunk(chunk, record.into());
        } else if self.chunk(chunk).len() == start {
            // Doubling keeps appends O(1). The spare records are copies, overwritten before use.
            let grown = (2 * start).min(RECORDS * self.stride);
            self.move_chunk(chunk, self.chunk(chunk).iter().cycle().take(grown).copied().collect());
        }
        self.len += 1;
        self.get_mut(self.len - 1).copy_from_slice(record);
    }

    #[inline(always)]
    fn moved_chunk(&self, chunk: usize) -> Option<&[T]> {
        self.moved.get(chunk / GROUP)?.as_ref()?[chunk % GROUP].as_deref()
    }

    fn chunk(&self, chunk: usize) -> &[T] {
        let built = || self.built.chunks(RECORDS * self.stride).nth(chunk);
        self.moved_chunk(chunk).or_else(built).unwrap_or_default()
    }

    fn place_of(&mut self, chunk: usize) -> &mut Option<Arc<[T]>> {
        self.moved.resize(self.moved.len().max(chunk / GROUP + 1), None);
        let group =
            self.moved[chunk / GROUP].get_or_insert_with(|| Arc::new([const { None }; GROUP]));
        &mut Arc::make_mut(group)[chunk % GROUP]
    }

    fn move_chunk(&mut self, chunk: usize, values: Arc<[T]>) {
        self.moved_values += values.len();
        match self.place_of(chunk).replace(values) {
            Some(old) => self.moved_values -= old.len(),
            None if chunk * RECORDS * self.stride < self.built.len() => self.unmoved -= 1,
            None => {}
        }
        if self.unmoved == 0 {
            self.built = Arc::default();
        }
    }
}
