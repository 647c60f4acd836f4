//! Cells as values. A column that a dataset computes with is read as numbers, however they are
//! spelled. Any other column becomes numbers only if that loses nothing of what was typed.

use std::borrow::Cow;

use anyhow::{Result, bail};
use rusqlite::types::ValueRef;

use crate::Space;
use crate::cli::input::{Cell, Rows};
use crate::dataset::parse_number;

/// Larger integers are labels, which JSON readers and spreadsheets would round.
const MAX_EXACT: u64 = 1 << 53;

/// What a number in a cell stands for, which settles how it may be spelled.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    /// A Euclidean coordinate or an expression's operand, which may be in the thousands.
    Amount,
    /// A longitude or latitude.
    Degrees,
    Probability,
    /// A probability in percent, with or without the sign.
    Percentage,
}

impl Quantity {
    pub fn of_coordinate(space: Space) -> Self {
        if space == Space::Sphere { Self::Degrees } else { Self::Amount }
    }
}

/// How a file spells its numbers.
#[derive(Clone, Copy, Default)]
pub struct Spelling {
    decimal_comma: bool,
}

impl Spelling {
    /// Looks in these columns for a comma that can only be a decimal one, unless that is `known`.
    pub fn of(
        rows: &Rows,
        columns: impl IntoIterator<Item = (usize, Quantity)>,
        known: bool,
    ) -> Self {
        let shows = |(column, quantity)| {
            let mut cells =
                rows.filled(column).filter_map(Cell::text).filter(|cell| cell.contains(','));
            cells.any(|cell| matches!(Self::default().parse(cell, quantity), Ok(Some(_))))
        };
        Self { decimal_comma: known || rows.has_comma() && columns.into_iter().any(shows) }
    }

    /// The number in a cell, or nothing if it holds none. A cell with two readings is an error.
    #[inline]
    pub fn number(self, cell: Cell, quantity: Quantity) -> Result<Option<f64>> {
        let number = match cell {
            Cell::Raw(text) | Cell::Text(text) => return self.parse(text, quantity),
            Cell::Empty | Cell::Blob(_) => return Ok(None),
            Cell::Integer(integer) => integer as f64,
            Cell::Real(real) => real,
        };
        Ok(if quantity == Quantity::Percentage { hundredth(number) } else { Some(number) })
    }

    #[inline]
    fn parse(self, cell: &str, quantity: Quantity) -> Result<Option<f64>> {
        if quantity == Quantity::Amount && self.decimal_comma && may_be_thousands(cell, '.') {
            bail!(
                "{cell:?} is ambiguous among decimal commas; save it without separating thousands"
            );
        }
        match parse_number(cell) {
            Some(number) if quantity != Quantity::Percentage => Ok(Some(number)),
            _ => self.respelled(cell, quantity),
        }
    }

    fn respelled(self, cell: &str, quantity: Quantity) -> Result<Option<f64>> {
        if quantity == Quantity::Amount && !self.decimal_comma && may_be_thousands(cell, ',') {
            bail!(
                "{cell:?} is ambiguous; give --decimal-comma, or save it without separating thousands"
            );
        }
        let digits = cell.strip_suffix('%').filter(|_| quantity != Quantity::Degrees);
        let in_percent = digits.is_some() || quantity == Quantity::Percentage;
        let plain = digits.unwrap_or(cell).trim_end().replace(',', ".").replace('\u{2212}', "-");
        Ok(parse_number(&plain)
            .and_then(|number| if in_percent { hundredth(number) } else { Some(number) }))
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

    /// The type that holds every cell of a column as it was typed.
    pub fn kind(self, rows: &Rows, column: usize) -> Kind {
        let (mut integers, mut reals) = (false, false);
        for cell in rows.filled(column) {
            match self.value(cell, Kind::Mixed) {
                ValueRef::Integer(integer) if integer.unsigned_abs() <= MAX_EXACT => {
                    integers = true
                }
                ValueRef::Real(_) => reals = true,
                ValueRef::Blob(_) => return Kind::Mixed,
                _ => return Kind::Text,
            }
        }
        match (integers, reals) {
            (true, true) => Kind::Mixed,
            (true, false) => Kind::Integer,
            (false, true) => Kind::Real,
            (false, false) => Kind::Text,
        }
    }

    /// The value of a cell in a column of this kind.
    #[inline]
    pub fn value(self, cell: Cell<'_>, kind: Kind) -> ValueRef<'_> {
        match cell {
            Cell::Raw(text) if kind != Kind::Text => self.literal(text).unwrap_or(text.into()),
            Cell::Raw(text) | Cell::Text(text) => text.into(),
            Cell::Empty => ValueRef::Null,
            Cell::Integer(integer) => ValueRef::Integer(integer),
            Cell::Real(real) => ValueRef::Real(real),
            Cell::Blob(blob) => ValueRef::Blob(blob),
        }
    }

    pub fn has_decimal_commas(self) -> bool {
        self.decimal_comma
    }
}

/// The type of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer,
    Real,
    /// Integers and reals, each to be kept as it is.
    Mixed,
    Text,
}

/// Moving the point rounds once, so that 85.3% is the very number that 0.853 is.
fn hundredth(number: f64) -> Option<f64> {
    parse_number(&format!("{number}e-2"))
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

    const POINT: Spelling = Spelling { decimal_comma: false };
    const COMMA: Spelling = Spelling { decimal_comma: true };

    #[test]
    fn a_percentage_is_the_same_number_as_its_fraction() {
        for tenths in 0..1000 {
            let fraction: f64 = format!("0.{tenths:03}").parse().unwrap();
            let bare = format!("{}.{}", tenths / 10, tenths % 10);
            let signed = format!("{} %", bare.replace('.', ","));
            assert_eq!(POINT.parse(&bare, Quantity::Percentage).unwrap(), Some(fraction));
            assert_eq!(POINT.parse(&signed, Quantity::Percentage).unwrap(), Some(fraction));
            assert_eq!(POINT.parse(&signed, Quantity::Probability).unwrap(), Some(fraction));
        }
    }

    #[test]
    fn a_separator_before_three_digits_needs_evidence_only_in_an_amount() {
        assert!(POINT.parse("1,234", Quantity::Amount).is_err());
        assert!(COMMA.parse("-1.234", Quantity::Amount).is_err());
        assert_eq!(COMMA.parse("1,234", Quantity::Amount).unwrap(), Some(1.234));
        assert_eq!(POINT.parse("0,234", Quantity::Amount).unwrap(), Some(0.234));
        assert_eq!(POINT.parse("13,405", Quantity::Degrees).unwrap(), Some(13.405));
        assert_eq!(POINT.parse("1,234,567", Quantity::Amount).unwrap(), None);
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
