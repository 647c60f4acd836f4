//! An array whose clones share every chunk that neither has written to.

use std::sync::Arc;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::index::codec;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "T: Pod")]
pub(super) struct Chunk<T>(#[serde(with = "codec::block")] pub Arc<[T]>);

/// Records of `stride` values, `RECORDS` to a chunk. The last chunk is no longer than it must be,
/// which keeps a small index small.
#[derive(Clone, Debug)]
pub(super) struct Chunked<T, const RECORDS: usize> {
    chunks: Vec<Chunk<T>>,
    stride: usize,
    len: usize,
}

impl<T: Pod, const RECORDS: usize> Chunked<T, RECORDS> {
    /// Every chunk but the last must be full.
    pub fn from_chunks(chunks: Vec<Chunk<T>>, stride: usize) -> Self {
        let len = chunks.iter().map(|chunk| chunk.0.len()).sum::<usize>() / stride;
        Self { chunks, stride, len }
    }

    pub fn from_slice(values: &[T], stride: usize) -> Self {
        Self::from_chunks(
            values.chunks(RECORDS * stride).map(|c| Chunk(c.into())).collect(),
            stride,
        )
    }

    pub fn chunks(&self) -> &[Chunk<T>] {
        &self.chunks
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.len * self.stride * size_of::<T>()
    }

    #[inline(always)]
    pub fn get(&self, record: usize) -> &[T] {
        self.get_with_stride(record, self.stride)
    }

    /// A caller that knows the stride at compile time saves the bounds checks on the record.
    #[inline(always)]
    pub fn get_with_stride(&self, record: usize, stride: usize) -> &[T] {
        let start = record % RECORDS * stride;
        &self.chunks[record / RECORDS].0[start..start + stride]
    }

    pub fn get_mut(&mut self, record: usize) -> &mut [T] {
        let chunk = Arc::make_mut(&mut self.chunks[record / RECORDS].0);
        &mut chunk[record % RECORDS * self.stride..][..self.stride]
    }

    pub fn push(&mut self, record: &[T]) {
        let (chunk, start) = (self.len / RECORDS, self.len % RECORDS * self.stride);
        match self.chunks.get_mut(chunk) {
            None => self.chunks.push(Chunk(record.into())),
            // Doubling keeps appends O(1). The spare records are copies, overwritten before use.
            Some(Chunk(values)) if values.len() == start => {
                let grown = (2 * start).min(RECORDS * self.stride);
                *values = values.iter().cycle().take(grown).copied().collect();
            }
            Some(_) => {}
        }
        self.len += 1;
        self.get_mut(self.len - 1).copy_from_slice(record);
    }
}
