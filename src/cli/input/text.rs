//! Bytes as UTF-8 text: `chardetng` names the encoding and `encoding_rs` decodes it.

use std::io;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{BLOCK, Bytes, peek};
use crate::cli::report::note;

/// How far into a file its first character beyond ASCII is looked for.
const JUDGED_BYTES: usize = 8 << 20;

/// Decodes `bytes` from `named`, or else from the encoding that they appear to have.
pub fn decode(bytes: Bytes, named: Option<&'static Encoding>) -> io::Result<Bytes> {
    let (encoding, bytes) = match named {
        Some(encoding) => (encoding, bytes),
        None => detect(bytes)?,
    };
    // UTF-8 passes unchanged, so that a bad byte is an error and not a replacement character.
    let other = (encoding != UTF_8).then_some(encoding);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(other).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(Box::new(decoder.build(bytes)))
}

/// The encoding that `bytes` appear to have, and all of them again.
fn detect(bytes: Bytes) -> io::Result<(&'static Encoding, Bytes)> {
    let (start, bytes) = peek(bytes, JUDGED_BYTES)?;
    let evidence = &start[Encoding::ascii_valid_up_to(&start).saturating_sub(64)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&evidence[..evidence.len().min(BLOCK)], false);
    // Told of no country, it takes a few Western accents for Baltic or Polish ones.
    let encoding = detector.guess(Some(b"uk"), Utf8Detection::Allow);
    if encoding != UTF_8 && Encoding::for_bom(&start).is_none() {
        note(format_args!(
            "reading text as {}; if that garbles it, name its --encoding",
            encoding.name()
        ));
    }
    Ok((encoding, bytes))
}
