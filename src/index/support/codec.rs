//! The one place that uses bincode: a value becomes a tag, a checksum and a fixed-width encoding.

use bincode::config;
use bincode::enc::write::Writer;
use bincode::error::{DecodeError, EncodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::memory;
use crate::index::error::{Error, Result};

/// Names the format. Its number must change with anything that is serialized.
const TAG: &[u8; 8] = b"lnn-idx3";
const HEADER: usize = TAG.len() + size_of::<u64>();

/// The bytes of `value`.
pub(crate) fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    let mut sink = ByteSink([*TAG, [0; 8]].concat());
    // Our types have known lengths, so only memory can fail them.
    bincode::serde::encode_into_writer(value, &mut sink, config::legacy())
        .map_err(|_| Error::OutOfMemory)?;
    let ByteSink(mut bytes) = sink;
    let checksum = xxh3_64(&bytes[HEADER..]);
    bytes[TAG.len()..HEADER].copy_from_slice(&checksum.to_le_bytes());
    Ok(bytes)
}

struct ByteSink(Vec<u8>);

impl Writer for ByteSink {
    fn write(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        memory::extend(&mut self.0, bytes).map_err(|_| EncodeError::UnexpectedEnd)
    }
}

/// The value in `bytes`, if [`encode`] of this version wrote them and they are intact.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let corrupt = |why: &str| Error::Corrupt(why.to_owned());
    let rest = bytes.strip_prefix(TAG).ok_or_else(|| corrupt("unknown format"))?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(|| corrupt("cut short"))?;
    if u64::from_le_bytes(*checksum) != xxh3_64(body) {
        return Err(corrupt("wrong checksum"));
    }
    match bincode::serde::borrow_decode_from_slice(body, config::legacy()) {
        Ok((value, read)) if read == body.len() => Ok(value),
        Ok(_) => Err(corrupt("trailing bytes")),
        Err(error) => Err(failure(error)),
    }
}

/// Whether another version wrote `bytes`.
#[cfg(feature = "sqlite")]
pub(crate) fn is_other_format(bytes: &[u8]) -> bool {
    bytes.starts_with(&TAG[..TAG.len() - 1]) && !bytes.starts_with(TAG)
}

/// Streams `value`, with no tag and no checksum. A failure is the stream's to explain.
#[cfg(feature = "sqlite")]
pub(crate) fn write(value: &impl Serialize, stream: &mut impl std::io::Write) -> Result<()> {
    let written = bincode::serde::encode_into_std_write(value, stream, config::legacy());
    written.map(drop).map_err(|_| Error::OutOfMemory)
}

/// The value that [`write`] streamed. The stream must have been checked: a false length can abort.
#[cfg(feature = "sqlite")]
pub(crate) fn read<T: DeserializeOwned>(stream: &mut impl std::io::Read) -> Result<T> {
    bincode::serde::decode_from_std_read(stream, config::legacy()).map_err(failure)
}

fn failure(error: DecodeError) -> Error {
    match error {
        // serde passes on only an error's words.
        DecodeError::OtherString(words) if words == Error::OutOfMemory.to_string() => {
            Error::OutOfMemory
        }
        error => Error::Corrupt(error.to_string()),
    }
}

/// Serializes a string as a [`block`].
pub(crate) mod text {
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        super::block::serialize(text.as_bytes(), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        String::from_utf8(super::block::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// Serializes a vector of plain numbers as its memory, which is several times faster than one by
/// one: the byte order and the length, then pieces, so that a stream holds only one at a time.
pub(crate) mod block {
    use std::fmt;
    use std::marker::PhantomData;

    use bytemuck::Pod;
    use serde::de::{DeserializeSeed, Error, SeqAccess, Visitor};
    use serde::ser::SerializeSeq;
    use serde::{Deserializer, Serialize, Serializer};

    use super::memory;

    const BIG_ENDIAN: bool = cfg!(target_endian = "big");
    const PIECE_BYTES: usize = 32 << 10;

    pub fn serialize<T: Pod, S: Serializer>(
        values: &[T],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let pieces = values.chunks(PIECE_BYTES.div_ceil(size_of::<T>()));
        let mut block = serializer.serialize_seq(Some(1 + pieces.len()))?;
        block.serialize_element(&(BIG_ENDIAN, values.len()))?;
        for piece in pieces {
            block.serialize_element(&Bytes(bytemuck::cast_slice(piece)))?;
        }
        block.end()
    }

    pub fn deserialize<'de, T: Pod, V: From<Vec<T>>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<V, D::Error> {
        deserializer.deserialize_seq(BlockVisitor(PhantomData)).map(V::from)
    }

    struct Bytes<'a>(&'a [u8]);

    impl Serialize for Bytes<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0)
        }
    }

    struct BlockVisitor<T>(PhantomData<T>);

    impl<'de, T: Pod> Visitor<'de> for BlockVisitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a block of numbers")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut block: A) -> Result<Vec<T>, A::Error> {
            let Some((BIG_ENDIAN, len)) = block.next_element()? else {
                return Err(Error::custom("a block of another byte order"));
            };
            let mut values = memory::with_capacity(len).map_err(A::Error::custom)?;
            while block.next_element_seed(Appender(&mut values))?.is_some() {}
            if values.len() == len {
                Ok(values)
            } else {
                Err(Error::custom("a block of another length"))
            }
        }
    }

    /// Appends a piece to the values before it.
    struct Appender<'a, T>(&'a mut Vec<T>);

    impl<'de, T: Pod> DeserializeSeed<'de> for Appender<'_, T> {
        type Value = ();

        fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
            deserializer.deserialize_bytes(self)
        }
    }

    impl<T: Pod> Visitor<'_> for Appender<'_, T> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a piece of a block")
        }

        fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
            self.0
                .extend(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>));
            Ok(())
        }
    }
}
