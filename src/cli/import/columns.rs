//! The columns of a site file as the columns of a table: a type for each, and a value for each
//! cell.

use anyhow::{Context, Result, bail};
use rusqlite::types::ValueRef;

use super::values::{ColumnType, Quantity, Spelling, has_leading_zero};
use crate::cli::input::{FileCell, Input, Rows, mentions, same};
use crate::store::{names::quote, options::Coordinates, value::parse_number};

/// What the datasets over a table do with its columns.
#[derive(Default)]
pub struct Uses {
    numbers: Vec<(String, Quantity)>,
    /// Expressions that compute a probability.
    formulas: Vec<String>,
    filters: Vec<String>,
    pub id: Option<String>,
    /// Partitions and nodes.
    pub labels: Vec<String>,
}

impl Uses {
    /// Those of a table that is only computed with.
    pub fn of_operands(expressions: Vec<String>) -> Self {
        Self { filters: expressions, ..Self::default() }
    }

    pub fn add_position(&mut self, coordinates: &Coordinates) {
        if let Coordinates::Node(column) = coordinates {
            return self.labels.push(column.clone());
        }
        let quantity =
            |axis| Quantity::of_coordinate(matches!(coordinates, Coordinates::Geographic(_)), axis);
        self.numbers.extend(coordinates.columns().iter().cloned().zip((0..).map(quantity)));
    }

    pub fn add_expressions(&mut self, p: &str, filter: Option<&str>, input: &Input) {
        match column_of(p, input) {
            Some(name) => self.numbers.push((name.clone(), Quantity::Probability)),
            None => self.formulas.push(p.to_owned()),
        }
        self.filters.extend(filter.map(str::to_owned));
    }

    pub fn read_probabilities_as_percentages(&mut self) {
        for (_, quantity) in &mut self.numbers {
            if *quantity == Quantity::Probability {
                *quantity = Quantity::Percentage;
            }
        }
    }

    /// What to say of a cell that is no probability, but would be as a percentage.
    pub fn percent_hint(&self, name: &str, cell: FileCell) -> Option<&'static str> {
        let p = Spelling::default().number(cell, Quantity::Probability);
        let is_percentage = matches!(p, Ok(Some(p)) if p > 1.0 && p <= 100.0);
        (is_percentage && self.quantity(name) == Some(Quantity::Probability))
            .then_some("above 1; if the column is in percent, give --percent")
    }

    pub fn quantity(&self, name: &str) -> Option<Quantity> {
        self.numbers.iter().find(|(used, _)| same(used, name)).map(|&(_, quantity)| quantity)
    }
}

/// The column that an expression consists of, if it is no more than that.
pub fn column_of<'a>(expression: &str, input: &'a Input) -> Option<&'a String> {
    input.columns.iter().find(|name| same(name, expression) || same(&quote(name), expression))
}

fn is_operand(name: &str, expressions: &[String]) -> bool {
    expressions.iter().any(|sql| mentions(sql, name))
}

fn divides_by_100(formula: &str) -> bool {
    let starts_with_100 = |divisor: &str| {
        divisor
            .trim_start()
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .next()
            .and_then(parse_number)
            == Some(100.0)
    };
    formula.split('/').skip(1).any(starts_with_100)
}

/// The last row, if it is called a total and holds the sum of the `numbers` above it.
fn totals_row(rows: &Rows, numbers: &[f64]) -> Option<usize> {
    let (last, above) = numbers.split_last().filter(|(_, above)| above.len() > 1)?;
    let is_label =
        |cell| ["total", "totals", "grand total", "sum"].iter().any(|word| same(word, cell));
    let sum = || above.iter().filter(|number| !number.is_nan()).sum::<f64>();
    let is_total = rows.row(above.len()).filter_map(FileCell::text).any(is_label)
        && (sum() - last).abs() < 1e-3 * last.abs();
    is_total.then_some(above.len())
}

/// A site file's cells, typed.
pub struct Columns<'a> {
    rows: &'a Rows,
    spelling: Spelling,
    columns: Vec<Column>,
}

struct Column {
    kind: ColumnType,
    /// For a column that a dataset computes with, each cell's number, or NaN where it has none.
    numbers: Option<Vec<f64>>,
}

impl<'a> Columns<'a> {
    pub fn new(input: &Input, rows: &'a Rows, uses: &Uses, decimal_comma: bool) -> Result<Self> {
        let names = || input.columns.iter().enumerate();
        let operand = |name| is_operand(name, &uses.formulas) || is_operand(name, &uses.filters);
        let used = names().filter_map(|(column, name)| {
            Some((column, uses.quantity(name).or(operand(name).then_some(Quantity::Amount))?))
        });
        let spelling = Spelling::new(decimal_comma, "").after(rows, used);
        let mut typed = Self { rows, spelling, columns: Vec::new() };

        for (column, name) in names() {
            let is_id = uses.id.as_ref().is_some_and(|id| same(id, name));
            let formula = uses.formulas.iter().find(|sql| mentions(sql, name));
            let column = if let Some(quantity) = uses.quantity(name) {
                // What is no number stays text, for the dataset to refuse if the row is a site.
                typed.numeric(input, column, quantity)?
            } else if !is_id && operand(name) && typed.holds_amounts(column) {
                let is_divided = formula.is_some_and(|sql| divides_by_100(sql));
                typed.numeric(
                    input,
                    column,
                    if is_divided { Quantity::Undivided } else { Quantity::Amount },
                )?
            } else {
                let kind = spelling.kind(rows, column);
                // To an id or a partition, `NA` is a name like any other.
                let is_label = is_id || uses.labels.iter().any(|own| same(own, name));
                let is_text = is_id && kind != ColumnType::Integer
                    || is_label && rows.filled(column).any(FileCell::is_missing);
                Column { kind: if is_text { ColumnType::Text } else { kind }, numbers: None }
            };
            typed.columns.push(column);
        }
        Ok(typed)
    }

    fn numeric(&self, input: &Input, column: usize, quantity: Quantity) -> Result<Column> {
        let number = |row| {
            let number = self.spelling.number(self.rows.cell(row, column), quantity);
            Ok(number
                .with_context(|| input.place_of_cell(self.rows, row, column))?
                .unwrap_or(f64::NAN))
        };
        let numbers: Vec<f64> = (0..self.rows.len()).map(number).collect::<Result<_>>()?;
        if let Some(row) = totals_row(self.rows, &numbers) {
            bail!("{} is a row of totals, not a site; remove it", input.place(self.rows, row));
        }
        let is_whole = |cell: FileCell| match cell.text() {
            Some(text) => text.len() < 16 && text.parse::<i64>().is_ok() || cell.is_missing(),
            None => matches!(cell, FileCell::Integer(_)),
        };
        let whole = quantity.is_amount() && self.rows.filled(column).all(is_whole);
        Ok(Column {
            kind: if whole { ColumnType::Integer } else { ColumnType::Real },
            numbers: Some(numbers),
        })
    }

    /// Whether an expression's operand is a column of numbers and not of labels. The dataset refuses
    /// any other text among them.
    fn holds_amounts(&self, column: usize) -> bool {
        let is_number =
            |cell: &FileCell| !matches!(self.spelling.number(*cell, Quantity::Amount), Ok(None));
        let is_label =
            |cell: &str| has_leading_zero(cell) || cell.len() > 15 && cell.parse::<u128>().is_ok();
        let known = || self.rows.filled(column).filter(|cell| !cell.is_missing());
        2 * known().filter(is_number).count() >= known().count().max(1)
            && !known().filter_map(FileCell::text).any(is_label)
    }

    pub fn kind(&self, column: usize) -> ColumnType {
        self.columns[column].kind
    }

    #[inline]
    pub fn value(&self, row: usize, column: usize) -> ValueRef<'a> {
        let Column { kind, numbers } = &self.columns[column];
        match numbers.as_ref().map(|numbers| numbers[row]) {
            None => self.spelling.value(self.rows.cell(row, column), *kind),
            Some(number) if number.is_nan() => {
                self.spelling.value(self.rows.cell(row, column), ColumnType::Real)
            }
            Some(number) => ValueRef::Real(number),
        }
    }

    /// The first row with a label, such as `007`, that a numeric column would turn into a number.
    pub fn first_numeric_label(&self, column: usize) -> Option<usize> {
        let is_label = |cell: &str| {
            let too_long = cell.parse::<u128>().is_ok() && cell.parse::<i64>().is_err();
            too_long || has_leading_zero(cell) && parse_number(cell).is_some()
        };
        let rows = if self.kind(column) == ColumnType::Text { 0..self.rows.len() } else { 0..0 };
        rows.into_iter().find(|&row| self.rows.cell(row, column).text().is_some_and(is_label))
    }
}
