//! CSV, TSV and their relatives, read as a stream. `csv-core` parses the lines that have quotes.

use std::collections::HashSet;
use std::mem::take;

use anyhow::{Result, bail, ensure};
use csv_core::ReadFieldResult;

use super::bytes::ByteStream;
use super::header::{self, SEARCHED_ROWS};
use super::lines::{MAX_ROW_BYTES, TextLine, TextLines};
use super::reader::{Contents, ShortRows};
use super::request::ReadRequest;
use super::rows::{FileCell, MAX_COLUMNS, Rows};
use crate::cli::report::note;

/// The rarer in text, the earlier.
const USUAL_DELIMITERS: [char; 4] = ['\t', ';', '|', ','];
/// These count only where they part the wanted names.
const ODD_DELIMITERS: [char; 3] = ['^', '~', ':'];

pub fn read(text: ByteStream, request: &ReadRequest) -> Result<Contents> {
    let mut lines = TextLines::new(text, request.flag("encoding"));
    let (mut start, mut line) = (Vec::new(), TextLine::default());
    while start.len() < 2 * SEARCHED_ROWS && lines.read(&mut line)? {
        // VCF has any number of `##` lines above its header.
        if !start.is_empty() || !line.text.starts_with("##") && !line.text.trim().is_empty() {
            start.push(take(&mut line));
        }
    }
    let delimiter = request.delimiter.map_or_else(|| find_delimiter(&start, request), char::from);
    let starts_quoted = start.first().is_some_and(|line| line.text.starts_with('"'));
    lines.put_back(start);

    let parser = csv_core::ReaderBuilder::new().delimiter(delimiter as u8).build();
    let (fields, ends) = (vec![0; MAX_ROW_BYTES], Vec::new());
    let mut records = Records { lines, line, delimiter, parser, fields, ends, width: 0 };
    let mut rows = Rows::default();
    while rows.len() < 2 * SEARCHED_ROWS && records.read(&mut rows)? {}
    let mut columns = header::take(&mut rows, "line", request)?;
    let may_be_from_r = request.columns.is_empty() && (starts_quoted || delimiter.is_whitespace());
    if may_be_from_r && has_row_names(&rows, columns.len()) {
        note("the header is one name short; taking the first field for a row name, as R does");
        columns.insert(0, "row_name".to_owned());
    }
    Ok(Contents {
        // Between runs of spaces, any field may be the one that is missing.
        short_rows: if delimiter == ' ' { ShortRows::Refused } else { ShortRows::Counted },
        stream: Some(Box::new(move |rows| records.read(rows))),
        ..Contents::new(columns, rows, "line")
    })
}

/// The delimiter under which a line has the most wanted names, or else one that most lines have.
fn find_delimiter(lines: &[TextLine], request: &ReadRequest) -> char {
    let unquoted =
        |line: &TextLine, by| line.text.split('"').step_by(2).any(|text| text.contains(by));
    let score =
        |line: &TextLine, by| (header::score(literal(line, by), request), unquoted(line, by));
    let named = |delimiters: &[char], lines: &[TextLine]| {
        let scored = delimiters
            .iter()
            .rev()
            .flat_map(|&by| lines.iter().map(move |line| (score(line, by), by)));
        scored.max_by_key(|&(score, _)| score).filter(|((names, _), _)| *names > (0, 0))
    };
    let filled = || lines.iter().filter(|line| !line.text.trim().is_empty());
    let is_common =
        |&by: &char| 2 * filled().filter(|line| unquoted(line, by)).count() > filled().count();
    // Any line of prose might have an `x` between spaces.
    let found = named(&[USUAL_DELIMITERS.as_slice(), &ODD_DELIMITERS].concat(), lines)
        .or_else(|| named(&[' '], &lines[..lines.len().min(1)]));
    match found.filter(|_| request.columns.is_empty()) {
        Some((_, delimiter)) => delimiter,
        None => {
            let spaces = Some(' ').filter(|_| request.columns.len() > 1);
            USUAL_DELIMITERS.into_iter().chain(spaces).find(is_common).unwrap_or(',')
        }
    }
}

/// The fields of a line if no quote in it mattered.
fn literal(line: &TextLine, delimiter: char) -> impl Iterator<Item = &str> + Clone {
    let fields = line.text.split(delimiter).map(|field| field.trim().trim_matches('"').trim());
    fields.filter(move |field| delimiter != ' ' || !field.is_empty())
}

/// Whether each row has one field more than the header, and the first is the row's own.
fn has_row_names(rows: &Rows, names: usize) -> bool {
    let firsts: HashSet<&str> = rows.filled(0).filter_map(FileCell::text).collect();
    firsts.len() == rows.len()
        && (0..rows.len()).all(|row| rows.width(row) == names + 1)
        && rows.filled(names).next().is_some()
}

struct Records {
    lines: TextLines,
    line: TextLine,
    delimiter: char,
    parser: csv_core::Reader,
    /// The unquoted fields of a record, end to end.
    fields: Vec<u8>,
    ends: Vec<usize>,
    /// How many fields the last row had.
    width: usize,
}

impl Records {
    #[inline]
    fn read(&mut self, rows: &mut Rows) -> Result<bool> {
        let (delimiter, width) = (self.delimiter, &mut self.width);
        if self.lines.visit_unquoted(|number, text| {
            split(text, delimiter, rows);
            end_row(rows, number, width)
        })? {
            return Ok(true);
        }
        if !self.lines.read(&mut self.line)? {
            return Ok(false);
        }
        if self.line.text.contains('"') && self.unquote()? {
            let mut start = 0;
            for &end in &self.ends {
                rows.push(FileCell::Raw(str::from_utf8(&self.fields[start..end])?));
                start = end;
            }
        } else {
            split(self.line.text.trim_end_matches(['\n', '\r']), delimiter, rows);
        }
        end_row(rows, self.line.number, &mut self.width)?;
        Ok(true)
    }

    /// Parses the record that starts on the current line. If its quote would swallow other rows, as
    /// the one in `"Old mill` does, it is a mere character: then this returns false.
    fn unquote(&mut self) -> Result<bool> {
        self.parser.reset();
        self.ends.clear();
        let (first, mut len) = (take(&mut self.line), 0);
        let (mut inside, mut last_row) = (Vec::new(), None);
        let mut is_closed = self.parse(&first, &mut len)?;
        while !is_closed {
            let mut line = TextLine::default();
            ensure!(self.lines.read(&mut line)?, "line {}: a quote is never closed", first.number);
            let (above, numbers) = (last_row.or_else(|| self.numbers(&first)), self.numbers(&line));
            if above.as_ref().zip(numbers.as_ref()).is_some_and(|(a, b)| are_alike(a, b)) {
                inside.push(line);
                self.lines.put_back(inside);
                break;
            }
            last_row = numbers.or(above);
            is_closed = self
                .parse(&line, &mut len)
                .map_err(|error| error.context(format!("line {}", first.number)))?;
            inside.push(line);
        }
        self.line = first;
        Ok(is_closed)
    }

    /// Adds a line to the record, of which `len` bytes are filled, and says whether that ends it.
    fn parse(&mut self, line: &TextLine, len: &mut usize) -> Result<bool> {
        let by_spaces = self.delimiter == ' ';
        let mut starts_field = *len == 0;
        for piece in line.text.split_inclusive(self.delimiter) {
            // In `a, "b, c"` the space would hide the quote from the parser.
            let piece = if starts_field { piece.trim_start_matches(' ') } else { piece };
            if starts_field && by_spaces && piece.trim().is_empty() {
                continue;
            }
            let (result, _, written) =
                self.parser.read_field(piece.as_bytes(), &mut self.fields[*len..]);
            *len += written;
            starts_field = matches!(result, ReadFieldResult::Field { .. });
            match result {
                ReadFieldResult::Field { .. } => self.ends.push(*len),
                ReadFieldResult::OutputFull => {
                    bail!("a row is over the limit of 1 MiB, or a quote is not closed")
                }
                _ => {}
            }
        }
        Ok(starts_field)
    }

    /// If a line could be a row by itself, which of its fields are numbers, where they are filled.
    fn numbers(&self, line: &TextLine) -> Option<Vec<Option<bool>>> {
        let kind = |field| {
            Some(FileCell::Raw(field)).filter(|cell| !cell.is_missing()).map(FileCell::is_number)
        };
        let kinds: Vec<_> = literal(line, self.delimiter).map(kind).collect();
        (kinds.len() >= self.width && kinds.iter().flatten().count() > 1).then_some(kinds)
    }
}

#[inline]
fn split(text: &str, delimiter: char, rows: &mut Rows) {
    if delimiter != ' ' {
        return rows.push_split(text, delimiter as u8);
    }
    // NumPy writes `# x y`.
    let fields = text.strip_prefix("# ").unwrap_or(text).split_ascii_whitespace();
    fields.for_each(|field| rows.push(FileCell::Raw(field)));
}

#[inline]
fn end_row(rows: &mut Rows, number: u64, width: &mut usize) -> Result<()> {
    *width = rows.end_row_unless_blank(number).unwrap_or(*width);
    ensure!(
        *width <= MAX_COLUMNS,
        "line {number}: a row is over the limit of {MAX_COLUMNS} columns"
    );
    Ok(())
}

/// Whether two lines have numbers, and have them in the same fields.
fn are_alike(a: &[Option<bool>], b: &[Option<bool>]) -> bool {
    let mut both = a.iter().zip(b).filter_map(|(a, b)| a.zip(*b));
    both.clone().any(|(a, _)| a) && both.all(|(a, b)| a == b)
}
