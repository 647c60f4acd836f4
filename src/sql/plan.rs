//! Planning a table-valued function: which of a query's conditions become its inputs.
//!
//! A table's columns are its results, then its positional arguments, then its parameters. The plan
//! travels as a short string with one character for each input, which names its column.

use std::ffi::CStr;

use rusqlite::ffi;

use crate::dataset::Error;

/// What a table-valued function takes and gives.
pub struct Shape {
    pub name: &'static CStr,
    pub usage: &'static str,
    /// Each result column, perhaps with its type.
    pub results: &'static [&'static str],
    pub parameters: &'static [&'static str],
    /// One more than the most positional arguments, so that none too many passes for a parameter.
    pub arguments: usize,
    /// The results that the rows can end on: each column, and whether a lower bound does it.
    pub bounds: &'static [(usize, bool)],
    /// The orders that the rows come in: each column, and whether it descends.
    pub orders: &'static [(usize, bool)],
}

/// A condition of the query on one column.
pub struct Constraint {
    pub column: usize,
    pub operator: i32,
    /// Whether its value is known by the time that this table is read.
    pub is_usable: bool,
    /// Whether it stands for `IN`, which would run the search once for each value.
    pub is_list: bool,
    pub is_literal: bool,
}

/// How to run one use of the function.
#[derive(Default)]
pub struct Plan {
    /// The constraints to hand over, in order, and whether SQLite may then skip its own test.
    pub inputs: Vec<(usize, bool)>,
    pub text: String,
}

const FIRST_COLUMN: u8 = b'0';
/// Follows the column of an input that is a literal, and so the same for every row of a join.
const LITERAL: u8 = b'#';
/// Precedes the column of a parameter that the query uses but does not give.
const MISUSED: u8 = b'!';

impl Shape {
    pub fn declaration(&self) -> String {
        // These names must not make a column of the user's ambiguous, as `x` would.
        let arguments = (1..=self.arguments).map(|place| format!("lnn_argument_{place} HIDDEN"));
        let hidden =
            arguments.chain(self.parameters.iter().map(|parameter| format!("{parameter} HIDDEN")));
        let columns: Vec<String> =
            self.results.iter().map(ToString::to_string).chain(hidden).collect();
        format!("CREATE TABLE x({})", columns.join(", "))
    }

    /// The plan, or `None` if the tables must be joined in another order.
    ///
    /// A wrong use is reported when the plan runs, because SQLite also asks about parts of the WHERE
    /// clause alone, as it does for each side of an OR.
    pub fn plan(
        &self,
        constraints: &[Constraint],
        is_used: impl Fn(usize) -> bool,
    ) -> Option<Plan> {
        let mut plan = Plan::default();
        for column in self.results.len()..self.first_parameter() + self.parameters.len() {
            let is_equality = |constraint: &Constraint| {
                let operators = [ffi::SQLITE_INDEX_CONSTRAINT_EQ, ffi::SQLITE_INDEX_CONSTRAINT_IS];
                constraint.column == column
                    && operators.contains(&constraint.operator)
                    && !constraint.is_list
            };
            match constraints
                .iter()
                .position(|constraint| is_equality(constraint) && constraint.is_usable)
            {
                Some(place) => plan.hand_over(place, &constraints[place], true),
                None if constraints.iter().any(is_equality) => return None,
                None if column >= self.first_parameter() && is_used(column) => {
                    let text =
                        [MISUSED, FIRST_COLUMN + column as u8].map(char::from).iter().collect();
                    return Some(Plan { inputs: vec![], text });
                }
                None => {}
            }
        }
        for (place, constraint) in
            constraints.iter().enumerate().filter(|(_, c)| c.is_usable && !c.is_list)
        {
            let bounds = |is_lower: bool| self.bounds.contains(&(constraint.column, is_lower));
            let ends_rows = match constraint.operator {
                ffi::SQLITE_INDEX_CONSTRAINT_EQ => bounds(true) || bounds(false),
                ffi::SQLITE_INDEX_CONSTRAINT_GT | ffi::SQLITE_INDEX_CONSTRAINT_GE => bounds(true),
                ffi::SQLITE_INDEX_CONSTRAINT_LT | ffi::SQLITE_INDEX_CONSTRAINT_LE => bounds(false),
                _ => false,
            };
            if ends_rows {
                plan.hand_over(place, constraint, false);
            }
        }
        Some(plan)
    }

    /// Splits a plan's text into the number of arguments, and the inputs that follow them.
    #[inline]
    pub fn read<'a>(&self, plan: &'a [u8]) -> Result<(usize, Inputs<'a>), Error> {
        if let [MISUSED, column] = plan {
            return Err(self.misuse(usize::from(column - FIRST_COLUMN)));
        }
        let (mut count, mut rest) = (0, plan);
        while let [column, after @ ..] = rest
            && usize::from(column - FIRST_COLUMN) == self.results.len() + count
            && count < self.arguments
        {
            (count, rest) = (count + 1, after.strip_prefix(&[LITERAL]).unwrap_or(after));
        }
        Ok((count, Inputs(rest)))
    }

    #[cold]
    pub fn misuse(&self, column: usize) -> Error {
        Error::usage(match self.parameters.get(column.wrapping_sub(self.first_parameter())) {
            Some(parameter) => format!(
                "{parameter} is a parameter, but SQLite did not hand it over: give it as `{parameter} = value`, \
                 joined by AND, and in a LEFT JOIN within the ON clause"
            ),
            None => format!("usage: {}", self.usage),
        })
    }

    pub const fn first_parameter(&self) -> usize {
        self.results.len() + self.arguments
    }
}

impl Plan {
    fn hand_over(&mut self, place: usize, constraint: &Constraint, is_settled: bool) {
        self.inputs.push((place, is_settled));
        self.text.push(char::from(FIRST_COLUMN + constraint.column as u8));
        self.text.extend(constraint.is_literal.then_some(char::from(LITERAL)));
    }
}

/// For each parameter and bound of a plan: its column, and whether it is a literal.
pub struct Inputs<'a>(&'a [u8]);

impl Iterator for Inputs<'_> {
    type Item = (usize, bool);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (column, rest) = self.0.split_first()?;
        let after_literal = rest.strip_prefix(&[LITERAL]);
        self.0 = after_literal.unwrap_or(rest);
        Some((usize::from(column - FIRST_COLUMN), after_literal.is_some()))
    }
}
