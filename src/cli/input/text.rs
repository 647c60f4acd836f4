//! Bytes as UTF-8 text: `chardetng` names the encoding and `encoding_rs` decodes it.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Bytes, peek};
use crate::cli::report::note;

/// Decodes `bytes` from `encoding`, or else from the one that they appear to have.
pub fn decode(bytes: Bytes, encoding: Option<&'static Encoding>) -> Bytes {
    match encoding {
        Some(encoding) => decode_as(bytes, encoding),
        None => Box::new(Undecided { ascii: Cursor::default(), rest: bytes, decided: false }),
    }
}

fn decode_as(bytes: Bytes, encoding: &'static Encoding) -> Bytes {
    // UTF-8 passes unchanged, so that a bad byte is an error and not a replacement character.
    let other = (encoding != encoding_rs::UTF_8).then_some(encoding);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(other).bom_override(true).utf8_passthru(true).strip_bom(true);
    Box::new(decoder.build(bytes))
}

/// ASCII says nothing about an encoding, so the choice waits for the first other byte, which
/// may come a million rows down.
struct Undecided {
    ascii: Cursor<Vec<u8>>,
    rest: Bytes,
    decided: bool,
}

impl Read for Undecided {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.decided && self.ascii.position() == self.ascii.get_ref().len() as u64 {
            let block = super::read_block(&mut self.rest)?;
            if block.is_ascii() {
                self.ascii = Cursor::new(block);
            } else {
                let rest = std::mem::replace(&mut self.rest, Box::new(io::empty()));
                let (next, rest) = peek(rest)?;
                let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
                detector.feed(&block, false);
                detector.feed(&next, false);
                // Told of no country, it takes a few Western accents for Baltic or Polish ones.
                let encoding = detector.guess(Some(b"uk"), Utf8Detection::Allow);
                if encoding != encoding_rs::UTF_8 && Encoding::for_bom(&block).is_none() {
                    note(format_args!(
                        "reading text as {}; if that garbles it, name its --encoding",
                        encoding.name()
                    ));
                }
                self.rest = decode_as(Box::new(Cursor::new(block).chain(rest)), encoding);
                self.decided = true;
            }
        }
        if self.decided { self.rest.read(buffer) } else { self.ascii.read(buffer) }
    }
}
