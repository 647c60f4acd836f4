//! Cells as values. A column that a dataset computes with is read as numbers, however they are
//! spelled. Any other column becomes numbers only if that loses nothing of what was typed.

use std::borrow::Cow;

use anyhow::{Result, bail};
use rusqlite::types::ValueRef;

use crate::cli::input::{FileCell, Rows, degrees};
use crate::store::value::{parse_boolean, parse_number};

/// Larger integers are labels, which JSON readers and spreadsheets would round.
const MAX_EXACT: u64 = 1 << 53;

/// What a number in a cell stands for, which settles how it may be spelled.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    /// A Euclidean coordinate or an expression's operand, which may be in the thousands.
    Amount,
    /// The operand of a formula that divides by 100 itself, so that `95%` is 95.
    Undivided,
    /// A longitude, which is axis 0, or a latitude.
    Degrees(usize),
    Probability,
    /// A probability in percent, with or without the sign.
    Percentage,
}

impl Quantity {
    pub fn of_coordinate(is_geographic: bool, axis: usize) -> Self {
        if is_geographic { Self::Degrees(axis) } else { Self::Amount }
    }

    pub fn is_amount(self) -> bool {
        matches!(self, Self::Amount | Self::Undivided)
    }
}

/// How a file spells its numbers.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    decimal_comma: bool,
    /// What the flags for the file start with.
    pub prefix: &'static str,
}

impl Spelling {
    pub const fn new(decimal_comma: bool, prefix: &'static str) -> Self {
        Self { decimal_comma, prefix }
    }

    /// The spelling after a look in these columns for a comma that can only be a decimal one.
    pub fn after(self, rows: &Rows, columns: impl IntoIterator<Item = (usize, Quantity)>) -> Self {
        let shows = |(column, quantity)| {
            let mut cells = rows
                .filled(column)
                .filter(|cell| cell.text().is_some_and(|text| text.as_bytes().contains(&b',')));
            cells.any(|cell| matches!(self.number(cell, quantity), Ok(Some(_))))
        };
        Self {
            decimal_comma: self.decimal_comma || rows.has_comma() && columns.into_iter().any(shows),
            ..self
        }
    }

    /// The number in a cell that any program would read the same way.
    #[inline(always)]
    pub fn plain_number(self, cell: FileCell, quantity: Quantity) -> Option<f64> {
        match cell {
            _ if quantity == Quantity::Percentage => None,
            FileCell::Raw(text) | FileCell::Text(text)
                if self.is_ambiguous(text, quantity, '.') =>
            {
                None
            }
            FileCell::Raw(text) | FileCell::Text(text) => parse_number(text),
            FileCell::Real(real) => Some(real),
            FileCell::Integer(integer) => Some(integer as f64),
            _ => None,
        }
    }

    /// The number in a cell, or nothing if it holds none. A cell with two readings is an error.
    #[inline]
    pub fn number(self, cell: FileCell, quantity: Quantity) -> Result<Option<f64>> {
        match (self.plain_number(cell, quantity), cell) {
            (Some(number), _) => Ok(Some(number)),
            (_, FileCell::Raw(text) | FileCell::Text(text)) => self.respelled(text, quantity),
            (_, FileCell::Percent(real)) if quantity == Quantity::Undivided => Ok(shifted(real, 2)),
            (_, FileCell::Percent(real)) => Ok(Some(real)),
            _ => Ok(self.plain_number(cell, Quantity::Amount).and_then(|bare| shifted(bare, -2))),
        }
    }

    /// Whether `text` may separate thousands by the `mark` that is not the file's decimal one.
    #[inline]
    fn is_ambiguous(self, text: &str, quantity: Quantity, mark: char) -> bool {
        quantity.is_amount() && self.decimal_comma == (mark == '.') && may_be_thousands(text, mark)
    }

    fn respelled(self, text: &str, quantity: Quantity) -> Result<Option<f64>> {
        const REMEDY: &str = "save it without separating thousands";
        if self.is_ambiguous(text, quantity, '.') {
            bail!("{text:?} is ambiguous among decimal commas; {REMEDY}");
        }
        if self.is_ambiguous(text, quantity, ',') {
            bail!("{text:?} is ambiguous; give --{}decimal-comma, or {REMEDY}", self.prefix);
        }
        let digits = text.strip_suffix('%').filter(|_| !matches!(quantity, Quantity::Degrees(_)));
        let plain = digits.unwrap_or(text).trim_end().replace(',', ".").replace('\u{2212}', "-");
        Ok(match (parse_number(&plain), quantity) {
            (Some(number), Quantity::Undivided) => Some(number),
            (Some(number), _) if digits.is_some() => shifted(number, -2),
            (Some(number), Quantity::Percentage) => shifted(number, -2),
            (None, Quantity::Probability) => parse_boolean(text.as_bytes()).map(f64::from),
            (None, Quantity::Degrees(axis)) => match degrees::parse(text) {
                Some((_, Some(own))) if own != axis => {
                    bail!(
                        "{text:?} is a {}; are the columns swapped?",
                        ["longitude", "latitude"][own]
                    )
                }
                angle => angle.map(|(angle, _)| angle),
            },
            (number, _) => number,
        })
    }

    /// The number that prints as exactly this cell.
    fn literal(self, cell: &str) -> Option<ValueRef<'static>> {
        if let Ok(integer) = cell.parse::<i64>() {
            let exact =
                integer.unsigned_abs() <= MAX_EXACT && itoa::Buffer::new().format(integer) == cell;
            return exact.then_some(ValueRef::Integer(integer));
        }
        let cell = if self.decimal_comma { Cow::from(cell.replace(',', ".")) } else { cell.into() };
        let real = parse_number(&cell).filter(|real| real.is_finite())?;
        (zmij::Buffer::new().format_finite(real) == cell).then_some(ValueRef::Real(real))
    }

    /// The type that holds every cell of a column as it was typed. Among numbers, `NA` is NULL.
    pub fn kind(self, rows: &Rows, column: usize) -> ColumnType {
        let (mut integers, mut reals) = (false, false);
        for cell in rows.filled(column) {
            match self.value(cell, ColumnType::Mixed) {
                ValueRef::Integer(integer) if integer.unsigned_abs() <= MAX_EXACT => {
                    integers = true
                }
                ValueRef::Real(_) => reals = true,
                ValueRef::Null => {}
                ValueRef::Blob(_) => return ColumnType::Mixed,
                _ => return ColumnType::Text,
            }
        }
        match (integers, reals) {
            (true, true) => ColumnType::Mixed,
            (true, false) => ColumnType::Integer,
            (false, true) => ColumnType::Real,
            (false, false) => ColumnType::Text,
        }
    }

    /// The value of a cell in a column of this kind.
    #[inline]
    pub fn value(self, cell: FileCell<'_>, kind: ColumnType) -> ValueRef<'_> {
        match cell {
            FileCell::Raw(_) | FileCell::Text(_)
                if kind != ColumnType::Text && cell.is_missing() =>
            {
                ValueRef::Null
            }
            FileCell::Raw(text) if kind != ColumnType::Text => {
                self.literal(text).unwrap_or(text.into())
            }
            FileCell::Raw(text) | FileCell::Text(text) => text.into(),
            FileCell::Empty | FileCell::Point(_) | FileCell::Geometry(_) => ValueRef::Null,
            FileCell::Integer(integer) => ValueRef::Integer(integer),
            FileCell::Real(real) | FileCell::Percent(real) => ValueRef::Real(real),
            FileCell::Blob(blob) => ValueRef::Blob(blob),
        }
    }

    pub fn has_decimal_commas(self) -> bool {
        self.decimal_comma
    }
}

/// The type of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnType {
    Integer,
    Real,
    /// Integers and reals, each to be kept as it is.
    Mixed,
    Text,
}

/// Moving the point rounds once, so that 85.3% is the very number that 0.853 is.
fn shifted(number: f64, places: i32) -> Option<f64> {
    parse_number(&format!("{number}e{places}"))
}

/// Whether a cell has the form of `12,345`.
fn may_be_thousands(cell: &str, separator: char) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    cell.trim_start_matches(['-', '+', '\u{2212}']).split_once(separator).is_some_and(
        |(high, low)| {
            (1..=3).contains(&high.len())
                && low.len() == 3
                && !high.starts_with('0')
                && digits(high)
                && digits(low)
        },
    )
}

/// Whether a cell such as `007` would lose its zeros as a number.
pub fn has_leading_zero(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const POINT: Spelling = Spelling::new(false, "");
    const COMMA: Spelling = Spelling::new(true, "");

    #[test]
    fn a_percentage_is_the_same_number_as_its_fraction() {
        for tenths in 0..1000 {
            let fraction: f64 = format!("0.{tenths:03}").parse().unwrap();
            let bare = format!("{}.{}", tenths / 10, tenths % 10);
            let signed = format!("{} %", bare.replace('.', ","));
            assert_eq!(POINT.respelled(&bare, Quantity::Percentage).unwrap(), Some(fraction));
            assert_eq!(POINT.respelled(&signed, Quantity::Percentage).unwrap(), Some(fraction));
            assert_eq!(POINT.respelled(&signed, Quantity::Probability).unwrap(), Some(fraction));
        }
    }

    #[test]
    fn a_separator_before_three_digits_needs_evidence_only_in_an_amount() {
        assert!(POINT.respelled("1,234", Quantity::Amount).is_err());
        assert!(COMMA.respelled("-1.234", Quantity::Amount).is_err());
        assert_eq!(COMMA.respelled("1,234", Quantity::Amount).unwrap(), Some(1.234));
        assert_eq!(POINT.respelled("0,234", Quantity::Amount).unwrap(), Some(0.234));
        assert_eq!(POINT.respelled("13,405", Quantity::Degrees(0)).unwrap(), Some(13.405));
        assert_eq!(POINT.respelled("1,234,567", Quantity::Amount).unwrap(), None);
    }

    #[test]
    fn only_cells_that_print_back_as_typed_are_literals() {
        for cell in ["007", "+1", "-0", "1.50", "1e5", "12E3", "inf", "NaN", "1861678548643203686"]
        {
            assert_eq!(POINT.literal(cell), None, "{cell}");
        }
        assert_eq!(POINT.literal("-12"), Some(ValueRef::Integer(-12)));
        assert_eq!(POINT.literal("300.0"), Some(ValueRef::Real(300.0)));
        assert_eq!(COMMA.literal("12,5"), Some(ValueRef::Real(12.5)));
    }
}
