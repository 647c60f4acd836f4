//! Planning a table-valued function: which of a query's conditions become its inputs.
//!
//! A table's columns are its results, then its positional arguments, then its parameters. SQLite hands
//! over the parameters, the bounds and then the arguments. The plan travels as a short string, with a
//! character for each number: how many arguments there are; how many inputs SQLite retests, and the
//! place and column of each; then the column of each parameter and bound.

use std::ffi::CStr;

use rusqlite::ffi;

use crate::dataset::Error;

/// What a table-valued function takes and gives.
pub struct Signature {
    pub name: &'static CStr,
    pub usage: &'static str,
    /// Each result column, perhaps with its type.
    pub results: &'static [&'static str],
    pub parameters: &'static [&'static str],
    /// One more than the most positional arguments, so that none too many passes for a parameter.
    pub arguments: usize,
    /// The results that the rows can end on: each column, and whether a lower bound does it.
    pub bounds: &'static [(usize, bool)],
    /// The orders that the rows can come in: each column, and whether it descends. No two rows tie in the
    /// first order. One of two columns is asked for by [`Inputs::sorts_ties`].
    pub orders: &'static [&'static [(usize, bool)]],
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
pub struct QueryPlan {
    /// The constraints to hand over, in order, and whether SQLite may then skip its own test.
    pub inputs: Vec<(usize, bool)>,
    pub text: String,
}

/// SQLite skips its own test of a constraint only if it is among this many, both in the query and in
/// the plan. That is why parameters come first.
const MOST_OMITTED: usize = 16;
/// More would only cost time, since SQLite applies them all.
const MOST_BOUNDS: usize = 8;

const ZERO: u8 = b'0';
/// Follows the column of an input that is a literal, and so the same for every row of a join.
const LITERAL: u8 = b'#';
/// Ends a plan whose rows are sorted by a second column.
const SORTS_TIES: u8 = b'$';
/// Precedes the column of a parameter, or of the first argument, that the query uses but does not give.
const MISUSED: u8 = b'!';

impl Signature {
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
    ) -> Option<QueryPlan> {
        let (mut inputs, mut arguments) = (vec![], vec![]);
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
                Some(place)
                    if column == self.results.len() + arguments.len()
                        && column < self.first_parameter() =>
                {
                    arguments.push((place, true))
                }
                Some(place) => inputs.push((place, true)),
                None if constraints.iter().any(is_equality) => return None,
                None if (column >= self.first_parameter() || column == self.results.len())
                    && is_used(column) =>
                {
                    let text = [MISUSED.into(), character(column)].iter().collect();
                    return Some(QueryPlan { inputs: vec![], text });
                }
                None => {}
            }
        }
        let bounds = (0..constraints.len()).filter(|&place| self.ends_rows(&constraints[place]));
        inputs.extend(bounds.take(MOST_BOUNDS).map(|place| (place, false)));
        Some(QueryPlan::new(constraints, inputs, arguments))
    }

    fn ends_rows(&self, constraint: &Constraint) -> bool {
        let bounds = |is_lower: bool| self.bounds.contains(&(constraint.column, is_lower));
        match constraint.operator {
            _ if !constraint.is_usable || constraint.is_list => false,
            ffi::SQLITE_INDEX_CONSTRAINT_EQ => bounds(true) || bounds(false),
            ffi::SQLITE_INDEX_CONSTRAINT_GT | ffi::SQLITE_INDEX_CONSTRAINT_GE => bounds(true),
            ffi::SQLITE_INDEX_CONSTRAINT_LT | ffi::SQLITE_INDEX_CONSTRAINT_LE => bounds(false),
            _ => false,
        }
    }

    /// From a plan's text: the number of arguments, the place and column of each retested input,
    /// and the inputs that precede the arguments.
    #[inline]
    pub fn read<'a>(
        &self,
        plan: &'a [u8],
    ) -> Result<(usize, impl Iterator<Item = (usize, usize)> + use<'a>, Inputs<'a>), Error> {
        if plan[0] == MISUSED {
            return Err(self.misuse(number(plan[1])));
        }
        let (retested, inputs) = plan[2..].split_at(2 * number(plan[1]));
        let retested =
            retested.as_chunks().0.iter().map(|&[place, column]| (number(place), number(column)));
        let (columns, sorts_ties) =
            inputs.strip_suffix(&[SORTS_TIES]).map_or((inputs, false), |columns| (columns, true));
        Ok((number(plan[0]), retested, Inputs { columns, sorts_ties }))
    }

    #[cold]
    pub fn misuse(&self, column: usize) -> Error {
        Error::usage(match self.parameters.get(column.wrapping_sub(self.first_parameter())) {
            Some(parameter) => format!(
                "{parameter} is a parameter, but SQLite did not hand it over: give it as `{parameter} = value`, \
                 joined by AND: in a LEFT JOIN within the ON clause, and in a RIGHT or FULL JOIN within a \
                 subquery of its own"
            ),
            None if column == self.results.len() => {
                "this SQLite hands over the arguments in a RIGHT or FULL JOIN within a subquery only".into()
            }
            None => format!("usage: {}", self.usage),
        })
    }

    pub const fn first_parameter(&self) -> usize {
        self.results.len() + self.arguments
    }
}

impl QueryPlan {
    /// Takes on the order `wanted` if the rows can come in it, and tells whether they can. `sorts_text`
    /// tells whether the database orders text as we do.
    pub fn order(
        &mut self,
        shape: &Signature,
        wanted: &[(usize, bool)],
        sorts_text: impl Fn() -> bool,
    ) -> bool {
        if shape.orders.first().is_some_and(|unique| wanted.starts_with(unique)) {
            return true;
        }
        let is_kept = shape.orders.contains(&wanted) && (wanted.len() == 1 || sorts_text());
        self.text.extend((is_kept && wanted.len() > 1).then_some(char::from(SORTS_TIES)));
        is_kept
    }

    fn new(
        constraints: &[Constraint],
        mut inputs: Vec<(usize, bool)>,
        arguments: Vec<(usize, bool)>,
    ) -> Self {
        let mut columns = String::new();
        for &(place, _) in &inputs {
            columns.push(character(constraints[place].column));
            columns.extend(constraints[place].is_literal.then_some(char::from(LITERAL)));
        }
        inputs.extend(&arguments);
        let mut retested = String::new();
        for (turn, &(place, is_settled)) in inputs.iter().enumerate() {
            if is_settled && turn.max(place) >= MOST_OMITTED {
                retested.extend([turn, constraints[place].column].map(character));
            }
        }
        let counts = [arguments.len(), retested.len() / 2].map(character);
        Self { inputs, text: String::from_iter(counts) + &retested + &columns }
    }
}

fn character(number: usize) -> char {
    (ZERO + number as u8).into()
}

#[inline]
fn number(character: u8) -> usize {
    (character - ZERO).into()
}

/// For each parameter and bound of a plan: its column, and whether it is a literal.
pub struct Inputs<'a> {
    columns: &'a [u8],
    pub sorts_ties: bool,
}

impl Iterator for Inputs<'_> {
    type Item = (usize, bool);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (column, rest) = self.columns.split_first()?;
        let after_literal = rest.strip_prefix(&[LITERAL]);
        self.columns = after_literal.unwrap_or(rest);
        Some((number(*column), after_literal.is_some()))
    }
}
