//! The one place that uses bincode: a value becomes a tag, a checksum and a fixed-width encoding.

use bincode::config;
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::memory;
use crate::index::error::{Error, Result};

/// Names the format. Its number must change with anything that is serialized.
const TAG: &[u8; 8] = b"lnn-idx1";
const HEADER: usize = TAG.len() + size_of::<u64>();

/// The bytes of `value`.
pub(crate) fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>> {
    let mut sink = Sink([*TAG, [0; 8]].concat());
    // Our types have known lengths, so only memory can fail them.
    bincode::serde::encode_into_writer(value, &mut sink, config::legacy())
        .map_err(|_| Error::OutOfMemory)?;
    let Sink(mut bytes) = sink;
    let checksum = xxh3_64(&bytes[HEADER..]);
    bytes[TAG.len()..HEADER].copy_from_slice(&checksum.to_le_bytes());
    Ok(bytes)
}

struct Sink(Vec<u8>);

impl Writer for Sink {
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
        Err(error) => Err(corrupt(&error.to_string())),
    }
}

/// Decodes a string by borrowing it first, so that a false length fails before anything is allocated.
pub(crate) fn borrowed_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<String, D::Error> {
    <&str>::deserialize(deserializer).map(str::to_owned)
}

/// Serializes a vector of plain numbers as one block of memory, which is several times faster than
/// one by one. The first byte is the byte order. Decoding borrows the block, so a false length fails
/// before anything is allocated.
pub(crate) mod block {
    use bytemuck::Pod;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    const BIG_ENDIAN: bool = cfg!(target_endian = "big");

    struct Bytes<'a>(&'a [u8]);

    impl Serialize for Bytes<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0)
        }
    }

    pub fn serialize<T: Pod, S: Serializer>(
        values: &[T],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        (BIG_ENDIAN, Bytes(bytemuck::cast_slice(values))).serialize(serializer)
    }

    pub fn deserialize<'de, T: Pod, V: From<Vec<T>>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<V, D::Error> {
        match <(bool, &[u8])>::deserialize(deserializer)? {
            (BIG_ENDIAN, bytes) if bytes.len().is_multiple_of(size_of::<T>()) => {
                let values = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
                Ok(crate::index::pages::collect(values.len(), values).into())
            }
            _ => Err(D::Error::custom("a block of another byte order or size")),
        }
    }
}
