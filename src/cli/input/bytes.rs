//! Bytes as UTF-8 text: `chardetng` names the encoding and `encoding_rs` decodes it.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::request::ReadRequest;
use crate::cli::report::note;

pub type ByteStream = Box<dyn Read + Send>;

pub const BLOCK: usize = 1 << 16;
/// How far into a file its first character beyond ASCII is looked for.
const JUDGED_BYTES: usize = 8 << 20;

/// A copy of the first `len` bytes, and all of the bytes again.
pub fn peek(mut bytes: ByteStream, len: usize) -> io::Result<(Vec<u8>, ByteStream)> {
    let mut start = Vec::new();
    bytes.by_ref().take(len as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// Decodes `bytes` from the encoding that was named, or else from the encoding that they appear to have.
pub fn decode(bytes: ByteStream, request: &ReadRequest) -> io::Result<ByteStream> {
    let (encoding, bytes) = match request.encoding {
        Some(encoding) => (encoding, bytes),
        None => detect(bytes, request)?,
    };
    // UTF-8 passes unchanged, so that a bad byte is an error and not a replacement character.
    let other = (encoding != UTF_8).then_some(encoding);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(other).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(decoder.build(bytes)))
}

/// The encoding that `bytes` appear to have, and all of them again.
pub fn detect(
    bytes: ByteStream,
    request: &ReadRequest,
) -> io::Result<(&'static Encoding, ByteStream)> {
    let (start, bytes) = peek(bytes, JUDGED_BYTES)?;
    let evidence = &start[Encoding::ascii_valid_up_to(&start).saturating_sub(64)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&evidence[..evidence.len().min(BLOCK)], false);
    // Told of no country, it takes a few Western accents for Baltic or Polish ones.
    let encoding = detector.guess(Some(b"uk"), Utf8Detection::Allow);
    if encoding != UTF_8 && Encoding::for_bom(&start).is_none() {
        note(format_args!(
            "reading text as {}; if that garbles it, name its {}",
            encoding.name(),
            request.flag("encoding")
        ));
    }
    Ok((encoding, bytes))
}
