//! Lines of text of bounded length, whatever ends them, which can be put back.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::mem::take;

use anyhow::{Result, anyhow, ensure};

use super::bytes::{BLOCK, ByteStream};

pub const MAX_ROW_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct TextLine {
    pub number: u64,
    /// The text with its line end, which the last line is given if it has none.
    pub text: String,
}

pub struct TextLines {
    source: BufReader<ByteStream>,
    ahead: VecDeque<TextLine>,
    count: u64,
    encoding_flag: String,
}

impl TextLines {
    pub fn new(text: ByteStream, encoding_flag: String) -> Self {
        let source = BufReader::with_capacity(BLOCK, text);
        Self { source, ahead: VecDeque::new(), count: 0, encoding_flag }
    }

    pub fn put_back(&mut self, lines: Vec<TextLine>) {
        lines.into_iter().rev().for_each(|line| self.ahead.push_front(line));
    }

    /// Visits in place the lines at hand that come before any quote, by number and without their
    /// ends, and says whether there were some.
    #[inline]
    pub fn visit_unquoted(
        &mut self,
        mut visit: impl FnMut(u64, &str) -> Result<()>,
    ) -> Result<bool> {
        let block = if self.ahead.is_empty() { self.source.buffer() } else { &[] };
        // The last byte may be half of a line end.
        let len = memchr::memchr(b'"', block).unwrap_or(block.len().saturating_sub(1));
        let text = str::from_utf8(&block[..len])
            .or_else(|error| str::from_utf8(&block[..error.valid_up_to()]))?;
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()) {
            if end >= start {
                self.count += 1;
                visit(self.count, &text[start..end])?;
                start = end + 1 + usize::from(block[end..].starts_with(b"\r\n"));
            }
        }
        self.source.consume(start);
        Ok(start > 0)
    }

    /// Reads into the memory of `line`, and says whether there was one.
    #[inline]
    pub fn read(&mut self, line: &mut TextLine) -> Result<bool> {
        if let Some(next) = self.ahead.pop_front() {
            *line = next;
            return Ok(true);
        }
        self.count += 1;
        let (number, mut bytes) = (self.count, take(&mut line.text).into_bytes());
        bytes.clear();
        while !matches!(bytes.last(), Some(b'\n' | b'\r')) {
            let block = self.source.fill_buf()?;
            let len = memchr::memchr2(b'\n', b'\r', block).map_or(block.len(), |end| end + 1);
            match len {
                0 if bytes.is_empty() => return Ok(false),
                0 => bytes.push(b'\n'),
                _ => bytes.extend_from_slice(&block[..len]),
            }
            self.source.consume(len);
            ensure!(
                bytes.len() <= MAX_ROW_BYTES,
                "line {number}: a row is over the limit of 1 MiB"
            );
        }
        if bytes.ends_with(b"\r") && self.source.fill_buf()?.starts_with(b"\n") {
            bytes.push(b'\n');
            self.source.consume(1);
        }
        let not_text =
            |_| anyhow!("line {number} is not valid UTF-8; name its {}", self.encoding_flag);
        *line = TextLine { number, text: String::from_utf8(bytes).map_err(not_text)? };
        Ok(true)
    }
}
