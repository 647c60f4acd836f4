//! CSV, TSV and their relatives, read as a stream: `csv-nose` names the delimiter and `csv-core`
//! parses into fixed buffers, which bound a row's size.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use csv_core::ReadRecordResult;
use csv_nose::{Quote, Sniffer};

use super::bytes::{BLOCK, Bytes};
use super::header;
use super::reader::{Input, Request};
use super::rows::{Cell, MAX_COLUMNS, Rows};

const MAX_ROW_BYTES: usize = 1 << 20;
const SNIFFED_LINES: usize = 50;

struct Delimited {
    text: BufReader<Bytes>,
    parser: csv_core::Reader,
    delimiter: char,
    record: Vec<u8>,
    ends: Vec<usize>,
    /// The line on which the last record ended.
    line: u64,
}

/// `start` is a copy of the beginning of `text`.
pub fn read(text: Bytes, start: &[u8], request: &Request) -> Result<Input> {
    let delimiter = request.delimiter.or_else(|| sniff(start, &request.wanted)).unwrap_or(b',');
    let mut stream = Delimited {
        // With a line end after the last row, only an open quote can reach the end of the text.
        text: BufReader::with_capacity(BLOCK, Box::new(text.chain(&b"\n"[..]))),
        parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
        delimiter: delimiter.into(),
        record: vec![0; MAX_ROW_BYTES],
        ends: vec![0; MAX_COLUMNS],
        line: 0,
    };
    let mut rows = Rows::default();
    while rows.len() < header::SEARCHED_ROWS && stream.read_row(&mut rows)? {}
    let mut input = Input::below_header(rows, "line", request)?;
    input.stream = Some(Box::new(move |rows| stream.read_row(rows)));
    Ok(input)
}

impl Delimited {
    fn read_row(&mut self, rows: &mut Rows) -> Result<bool> {
        let (mut bytes, mut fields) = (0, 0);
        let next = self.line + 1;
        let ended_on = loop {
            let input = self.text.fill_buf()?;
            let (result, read, written, ended) =
                self.parser.read_record(input, &mut self.record[bytes..], &mut self.ends[fields..]);
            let last = input[..read].last().copied();
            self.text.consume(read);
            bytes += written;
            fields += ended;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::End => return Ok(false),
                ReadRecordResult::Record => {
                    ensure!(last.is_some(), "line {next}: a quote is never closed");
                    break self.parser.line() - u64::from(last == Some(b'\n'));
                }
                ReadRecordResult::OutputFull => {
                    bail!("line {next}: a row is over the limit of 1 MiB, or a quote is not closed")
                }
                ReadRecordResult::OutputEndsFull => {
                    bail!("line {next}: a row is over the limit of {MAX_COLUMNS} columns")
                }
            }
        };
        let record = &self.record[..bytes];
        // The parser counts line feeds, of which a file with old Mac line ends has none.
        self.line = ended_on.max(next);
        let line = match self.line - next {
            0 => next,
            _ => next.max(self.line - record.iter().filter(|&&byte| byte == b'\n').count() as u64),
        };

        let not_text = || format!("line {line} is not valid UTF-8; name its --encoding");
        let record = str::from_utf8(record).ok().with_context(not_text)?;
        let ends = &self.ends[..fields];
        ensure!(ends.iter().all(|&end| record.is_char_boundary(end)), not_text());
        let cells =
            ends.iter().scan(0, |start, &end| Some(&record[*start..end]).inspect(|_| *start = end));
        if cells.clone().any(opens_quote) {
            requote(cells, self.delimiter).iter().for_each(|field| rows.push(Cell::Raw(field)));
        } else {
            rows.push_joined(record, ends);
        }
        rows.end_row(line);
        Ok(true)
    }
}

/// Judges by the header and the lines below it, since titles have punctuation of their own.
fn sniff(start: &[u8], wanted: &[String]) -> Option<u8> {
    let start = String::from_utf8_lossy(start);
    let lines: Vec<&str> =
        start.split_inclusive(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    let names =
        |&line: &usize| wanted.iter().filter(|name| header::mentions(lines[line], name)).count();
    let header = (0..lines.len().min(header::SEARCHED_ROWS)).rev().max_by_key(names)?;
    let sample: Vec<&str> = lines[header..]
        .iter()
        .take(SNIFFED_LINES)
        .map(|line| line.trim_end_matches(['\n', '\r']))
        .collect();
    let found =
        Sniffer::new().quote(Quote::Some(b'"')).sniff_bytes(sample.join("\n").as_bytes()).ok()?;
    Some(found.dialect.delimiter)
}

/// In `a, "b, c"` the space hides the quote from the parser, which splits the field.
fn opens_quote(cell: &str) -> bool {
    cell.starts_with(" \"")
}

/// Joins and unquotes the fields that a space before their quote has split.
fn requote<'a>(mut cells: impl Iterator<Item = &'a str>, delimiter: char) -> Vec<String> {
    let mut fields = Vec::new();
    while let Some(cell) = cells.next() {
        let mut field = cell.to_owned();
        if opens_quote(cell) {
            while field.matches('"').count() % 2 == 1 {
                let Some(more) = cells.next() else { break };
                field.push(delimiter);
                field.push_str(more);
            }
            if let Some(inner) = field[2..].trim_end().strip_suffix('"') {
                field = inner.replace("\"\"", "\"");
            }
        }
        fields.push(field);
    }
    fields
}
