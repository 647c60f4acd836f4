//! An array whose clones share every chunk that neither has written to.

use std::borrow::Cow;
use std::sync::Arc;

/// Records of `stride` values. They start in one allocation, where they are quickest to read. A write
/// to a shared array first copies the chunk of `RECORDS` records around it.
#[derive(Clone, Debug)]
pub(super) struct Chunked<T, const RECORDS: usize> {
    built: Arc<Vec<T>>,
    /// The chunks that have moved out of `built`, or were appended.
    moved: Vec<Option<Arc<[T]>>>,
    stride: usize,
    len: usize,
}

impl<T: Copy, const RECORDS: usize> Chunked<T, RECORDS> {
    pub fn new(values: Vec<T>, stride: usize) -> Self {
        Self { len: values.len() / stride, built: Arc::new(values), moved: Vec::new(), stride }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        let moved = self.moved.iter().flatten().map(|chunk| chunk.len()).sum::<usize>();
        (self.built.len() + moved) * size_of::<T>()
    }

    /// All records in one piece.
    pub fn contiguous(&self) -> Cow<'_, [T]> {
        match self.moved.is_empty() {
            true => Cow::Borrowed(&self.built),
            false => (0..self.len).flat_map(|record| self.get(record)).copied().collect(),
        }
    }

    #[inline(always)]
    pub fn get(&self, record: usize) -> &[T] {
        self.get_with_stride(record, self.stride)
    }

    /// A caller that knows the stride at compile time saves the bounds checks on the record.
    #[inline(always)]
    pub fn get_with_stride(&self, record: usize, stride: usize) -> &[T] {
        let (values, start) = match self.moved.get(record / RECORDS) {
            Some(Some(chunk)) => (&chunk[..], record % RECORDS * stride),
            _ => (&self.built[..], record * stride),
        };
        &values[start..start + stride]
    }

    pub fn get_mut(&mut self, record: usize) -> &mut [T] {
        let (chunk, stride) = (record / RECORDS, self.stride);
        if !matches!(self.moved.get(chunk), Some(Some(_))) {
            if Arc::get_mut(&mut self.built).is_some() {
                return &mut Arc::make_mut(&mut self.built)[record * stride..][..stride];
            }
            self.move_chunk(chunk, self.chunk(chunk).into());
        }
        let values = Arc::make_mut(self.moved[chunk].get_or_insert_default());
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

    fn chunk(&self, chunk: usize) -> &[T] {
        match self.moved.get(chunk) {
            Some(Some(values)) => values,
            _ => self.built.chunks(RECORDS * self.stride).nth(chunk).unwrap_or_default(),
        }
    }

    fn move_chunk(&mut self, chunk: usize, values: Arc<[T]>) {
        self.moved.resize(self.moved.len().max(chunk + 1), None);
        self.moved[chunk] = Some(values);
        let built_chunks = self.built.len().div_ceil(RECORDS * self.stride);
        if self.moved.get(..built_chunks).is_some_and(|chunks| chunks.iter().all(Option::is_some)) {
            self.built = Arc::default();
        }
    }
}
