//! The values of one version, each under a key. They are encoded end to end and cut into chunks, so
//! small ones share a chunk, large ones stream, and a reader touches only the chunks that it needs.

use std::fs::File;
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sled::IVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::limits::LARGEST_FILE;
use super::miss::Miss;
use super::scratch::Scratch;
use super::sled_thread::{Message, SledThread};
use crate::index::support::{codec, memory};

/// Chunks that fit the processor's cache load fastest.
pub const SMALLEST_CHUNK: usize = 256 << 10;
/// The list of the parts is in the chunks from this number on.
const LIST: u32 = 1 << 31;
/// How many chunks sled may be behind a writer, or ahead of a reader.
const IN_FLIGHT: usize = 16;
const CHECKSUM: usize = size_of::<u64>();

/// Later chunks are longer, since sled's work grows with the square of their number.
fn chunk_length(number: u32) -> usize {
    const DOUBLINGS: u32 = (LARGEST_FILE / 2 / SMALLEST_CHUNK).ilog2();
    SMALLEST_CHUNK << DOUBLINGS.min(number % LIST / 256)
}

/// What follows a chunk's bytes. `seed` is the version's, so no other chunk passes in its place.
fn checksum(seed: u64, number: u32, chunk: &[u8]) -> [u8; CHECKSUM] {
    xxh3_64_with_seed(chunk, seed ^ u64::from(number)).to_le_bytes()
}

/// A value's key, and where the value starts.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub key: Box<[u8]>,
    chunk: u32,
    offset: u32,
}

/// Takes the values of a new version.
pub struct ValueWriter<'a> {
    chunks: ChunkWriter<'a>,
    parts: Vec<Part>,
}

impl<'a> ValueWriter<'a> {
    pub(super) fn new(sled: SledThread<'a>, seed: u64) -> Self {
        Self {
            chunks: ChunkWriter { sled, seed, number: 0, chunk: vec![], miss: None },
            parts: vec![],
        }
    }

    pub fn put(&mut self, key: &[u8], value: &impl Serialize) -> Result<(), Miss> {
        let ChunkWriter { number, chunk, .. } = &self.chunks;
        let part = Part { key: key.into(), chunk: *number, offset: chunk.len() as u32 };
        memory::push(&mut self.parts, part)?;
        self.chunks.encode(value)
    }

    /// Closes the database, and gives the number of chunks that the values fill.
    pub(super) fn finish(self) -> Result<u32, Miss> {
        let Self { mut chunks, parts } = self;
        chunks.send()?;
        let count = std::mem::replace(&mut chunks.number, LIST);
        chunks.encode(&parts)?;
        chunks.send()?;
        chunks.sled.send(if count > 1 { Message::Reopen } else { Message::Flush });
        while chunks.sled.pending() > 0 {
            chunks.sled.reply()?;
        }
        Ok(count)
    }
}

struct ChunkWriter<'a> {
    sled: SledThread<'a>,
    seed: u64,
    number: u32,
    chunk: Vec<u8>,
    /// Why the last write failed.
    miss: Option<Miss>,
}

impl ChunkWriter<'_> {
    fn encode(&mut self, value: &impl Serialize) -> Result<(), Miss> {
        codec::write(value, self).map_err(|error| self.miss.take().unwrap_or(error.into()))
    }

    fn send(&mut self) -> Result<(), Miss> {
        self.chunk.extend(checksum(self.seed, self.number, &self.chunk));
        self.sled.send(Message::Put(self.number, std::mem::take(&mut self.chunk)));
        self.number += 1;
        if self.sled.pending() > IN_FLIGHT {
            self.sled.reply()?;
        }
        Ok(())
    }

    fn start_chunk(&mut self) -> Result<(), Miss> {
        self.send()?;
        self.chunk = memory::with_capacity(chunk_length(self.number) + CHECKSUM)?;
        Ok(())
    }
}

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == chunk_length(self.number) {
            self.start_chunk().map_err(|miss| keep(&mut self.miss, miss))?;
        }
        let count = bytes.len().min(chunk_length(self.number) - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the values of a stored version.
pub struct ValueReader<'a> {
    chunks: ChunkReader<'a>,
    /// Where sled works, and the lock that keeps the version. They go after sled has closed.
    _files: (Scratch, Option<File>),
}

impl<'a> ValueReader<'a> {
    pub(super) fn new(
        sled: SledThread<'a>,
        seed: u64,
        count: u32,
        files: (Scratch, Option<File>),
    ) -> Self {
        let chunks = ChunkReader {
            sled,
            seed,
            count,
            number: None,
            chunk: IVec::default(),
            offset: 0,
            miss: None,
        };
        Self { chunks, _files: files }
    }

    /// All the parts, in the order in which they were put and are quickest to get.
    pub fn parts(&mut self) -> Result<Vec<Part>, Miss> {
        self.chunks.decode(LIST, 0)
    }

    /// The value of `part`, which must have been put as a `T`.
    pub fn get<T: DeserializeOwned>(&mut self, part: &Part) -> Result<T, Miss> {
        self.chunks.decode(part.chunk, part.offset as usize)
    }
}

struct ChunkReader<'a> {
    sled: SledThread<'a>,
    seed: u64,
    count: u32,
    /// That of `chunk`. The pending requests are for those that follow it.
    number: Option<u32>,
    chunk: IVec,
    offset: usize,
    /// Why the last read failed.
    miss: Option<Miss>,
}

impl ChunkReader<'_> {
    fn decode<T: DeserializeOwned>(&mut self, number: u32, offset: usize) -> Result<T, Miss> {
        if self.number != Some(number) {
            self.turn_to(number)?;
        }
        self.offset = offset;
        codec::read(self).map_err(|error| self.miss.take().unwrap_or(error.into()))
    }

    #[cold]
    fn turn_to(&mut self, number: u32) -> Result<(), Miss> {
        if self.number.take().map(|last| last + 1) != Some(number) {
            while self.sled.pending() > 0 {
                self.sled.reply()?;
            }
        }
        let end = self.count.min(number + IN_FLIGHT as u32).max(number + 1);
        for next in number + self.sled.pending() as u32..end {
            self.sled.send(Message::Get(next));
        }
        let stored = self.sled.reply()?;
        self.chunk = match stored.split_last_chunk() {
            Some((chunk, sum)) if *sum == checksum(self.seed, number, chunk) => {
                stored.subslice(0, chunk.len())
            }
            _ => return Err(Miss::Damaged(format!("chunk {number} has changed"))),
        };
        (self.number, self.offset) = (Some(number), 0);
        Ok(())
    }
}

impl Read for ChunkReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(number) = self.number.filter(|_| self.offset >= self.chunk.len()) {
            self.turn_to(number + 1).map_err(|miss| keep(&mut self.miss, miss))?;
        }
        let count = (&self.chunk[self.offset..]).read(buffer)?;
        self.offset += count;
        Ok(count)
    }

    /// Small values are read a number at a time.
    #[inline]
    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        match self.chunk.get(self.offset..self.offset + buffer.len()) {
            Some(bytes) => {
                buffer.copy_from_slice(bytes);
                self.offset += buffer.len();
                Ok(())
            }
            None => self.take(u64::MAX).read_exact(buffer),
        }
    }
}

/// Keeps `miss` for the caller of the codec, which passes on only that there was a failure.
fn keep(place: &mut Option<Miss>, miss: Miss) -> io::Error {
    *place = Some(miss);
    io::ErrorKind::Other.into()
}
