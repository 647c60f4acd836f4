//! The expressions of `p=` and `where=`, which mean the same on every connection and at every time.
//!
//! A host can redefine functions, LIKE and collations, and a database from anywhere can supply an
//! expression. So expressions run in a [private database](private), translated so that `/` is a ratio
//! and numbers stored as text are numbers. Most also have a [`Plain`] form, which triggers can hold and
//! which spares most rows the detour.

mod kind;
mod meaning;
mod private;
mod term;

use std::cell::RefCell;
use std::collections::BTreeSet;

use rusqlite::types::{Value, ValueRef};
use sqlite3_parser::ast::{Cmd, Expr, OneSelect, Operator, ResultColumn, Stmt};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use self::meaning::Interpreter;
use self::private::Evaluator;
pub use self::term::Plain;
use self::term::Term;
use super::names::{quote, quote_if_needed};
use super::statement::Run;
use super::table::Table;
use super::{BadRow, Error, OptionError, Result, Setting};

/// An expression such as `p=` and the `where=` beside it, checked against its table and translated.
pub struct Expressions {
    /// The columns that they read.
    pub columns: Vec<String>,
    pub value: Option<Plain>,
    /// Each part of `where=` between ANDs.
    pub conditions: Vec<Option<Plain>>,
    /// An SQL condition for the rows that the user's connection can decide alone, unless that is all.
    is_plain: Option<String>,
    /// For the private database: a SELECT of the value from `columns`, with no row unless `where=` holds.
    select: String,
    evaluator: RefCell<Option<Evaluator>>,
    /// As the user wrote them.
    text: String,
}

impl Expressions {
    /// Translates the expression `value`, and `where=`. Each may depend on the row alone.
    pub fn new(table: &Table, value: Setting, filter: Option<Setting>) -> Result<Self> {
        let interpreter = Interpreter::new(table);
        let text = [&value]
            .into_iter()
            .chain(&filter)
            .filter_map(|setting| setting.value.as_deref())
            .collect::<Vec<_>>()
            .join(" where ");
        let value = read(table, value, |value| interpreter.value(value, None))?;
        let conditions = filter.map(|filter| {
            read(table, filter, |all| {
                let parts = kind::operands(all, Operator::And);
                parts.iter().map(|part| interpreter.condition(part)).collect()
            })
        });
        let conditions: Vec<Term> = conditions.transpose()?.unwrap_or_default();
        let mut columns = vec![];
        let mut select = format!("SELECT {} WHERE 1", value.private(&mut columns));
        for condition in &conditions {
            select += &format!(" AND {}", condition.private(&mut columns));
        }
        let (value, conditions): (_, Vec<_>) =
            (value.plain(), conditions.iter().map(Term::plain).collect());
        let is_plain =
            match conditions.iter().chain([&value]).map(for_reader).collect::<Option<Vec<_>>>() {
                Some(all) => provisos(&all),
                None => Some("0".into()),
            };
        Ok(Self {
            columns,
            value,
            conditions,
            is_plain,
            select,
            evaluator: RefCell::default(),
            text,
        })
    }

    /// The columns that a SELECT of the table must have for [`value`](Self::value).
    pub fn selected(&self) -> Vec<String> {
        let mut selected =
            vec![for_reader(&self.value).map_or("NULL".into(), |plain| plain.sql.clone())];
        if let Some(is_plain) = &self.is_plain {
            selected.push(is_plain.clone());
            selected.extend(self.columns.iter().map(|column| quote(column)));
        }
        selected
    }

    /// The condition that such a SELECT must have. It leaves out the rows that plainly fail `where=`.
    pub fn preselection(&self) -> String {
        let conditions =
            self.conditions.iter().filter_map(for_reader).map(|plain| match provisos(&[plain]) {
                Some(provisos) => format!(" AND ({} OR NOT ({provisos}))", plain.sql),
                None => format!(" AND {}", plain.sql),
            });
        conditions.fold("1".into(), |all, next| all + &next)
    }

    /// The value for `row`, whose [selected](Self::selected) columns start at `first`; or `None` if it fails `where=`.
    #[inline]
    pub fn value<'a>(
        &self,
        row: &'a Run,
        first: usize,
        scratch: &'a mut Value,
    ) -> Result<Option<ValueRef<'a>>> {
        if self.is_plain.is_none() || row.integer(first + 1) != 0 {
            return Ok(Some(row.get(first)?));
        }
        let mut evaluator = self.evaluator.borrow_mut();
        let evaluator = match &mut *evaluator {
            Some(evaluator) => evaluator,
            none => none.insert(Evaluator::new(&self.select)?),
        };
        match evaluator.run((0..self.columns.len()).map(|place| row.get(first + 2 + place))) {
            Ok(value) => Ok(value.map(|value| {
                *scratch = value;
                ValueRef::from(&*scratch)
            })),
            Err(error @ Error::Sqlite { .. }) if error.is_lasting() => {
                Err(BadRow::of(&self.text, "an error".into(), error))
            }
            Err(error) => Err(error),
        }
    }
}

/// The plain form, if a host cannot have changed its meaning by a function of its own or an authorizer.
fn for_reader(plain: &Option<Plain>) -> Option<&Plain> {
    plain.as_ref().filter(|plain| !plain.calls_functions)
}

/// The condition under which all of `forms` hold, if they have one.
fn provisos(forms: &[&Plain]) -> Option<String> {
    let all: BTreeSet<&str> =
        forms.iter().flat_map(|plain| &plain.provisos).map(String::as_str).collect();
    (!all.is_empty()).then(|| Vec::from_iter(all).join(" AND "))
}

/// The column that `expression` consists of, if it is no more than that.
pub fn as_column<'a>(table: &'a Table, expression: &str) -> Option<&'a String> {
    table.columns.iter().find(|column| quote_if_needed(column).eq_ignore_ascii_case(expression))
}

/// Checks and parses the value of `setting`, and gives it to `translate`.
fn read<T>(
    table: &Table,
    setting: Setting,
    translate: impl FnOnce(&Expr) -> Result<T, String>,
) -> Result<T> {
    let text = setting.value.clone().unwrap_or_default();
    let refuse = |reason| OptionError::Refused { setting: setting.clone(), reason }.into();
    if as_column(table, &text).is_none() {
        private::check(table, &text).map_err(|error| explain(table, setting.key, error, refuse))?;
    }
    let (arena, select) = (Bump::new(), format!("SELECT ({text}\n)"));
    let parsed = Parser::new(&arena, select.as_bytes()).next();
    if let Ok(Some(Cmd::Stmt(Stmt::Select(select)))) = &parsed
        && let OneSelect::Select { columns: [ResultColumn::Expr(enclosed, _)], .. } =
            &select.body.select
    {
        return translate(kind::bare(enclosed)).map_err(refuse);
    }
    Err(refuse(parsed.err().map_or("it is no expression".into(), |error| error.to_string())))
}

fn explain(
    table: &Table,
    key: &'static str,
    error: Error,
    refuse: impl Fn(String) -> Error,
) -> Error {
    match error.to_string().strip_prefix("no such column: ") {
        _ if !error.is_lasting() => error,
        Some(rest) => {
            let name = rest.split(" - ").next().unwrap_or(rest).trim_matches('"').to_owned();
            OptionError::NoColumn { key, name, columns: table.columns.clone() }.into()
        }
        None => refuse(format!(
            "{error}. Like an index expression, it may use only this row's columns and built-in \
             deterministic functions, and no subquery"
        )),
    }
}
