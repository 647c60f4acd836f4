//! An expression with every conversion spelled out, and its two forms in SQL.

use std::collections::BTreeSet;

use crate::store::names::{literal, quote};
use crate::store::value::{Affinity, Collation, parse_number};

/// What the place of an operand does to its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Conversion {
    /// A missing value becomes NULL.
    Missing,
    /// So too; numeric text, `true` and `false` become numbers, and other text stays.
    Lenient,
    /// So too, but other text is an error.
    Number,
    /// The time of a date function, which must not be the present.
    Time,
    /// A modifier of a date function, which must not ask for the time zone.
    Modifier,
}

#[derive(Clone)]
pub enum Term {
    /// Operators, keywords and constants other than text.
    Syntax(String),
    Text(String),
    Column(String, Affinity),
    /// With the operand as the user wrote it, for messages.
    Convert(Conversion, Box<Term>, String),
    /// Below, at or above 0. Two values that are both numeric compare as numbers.
    Compare(Box<[Term; 2]>, Collation),
    Call(String, Vec<Term>),
    Sequence(Vec<Term>),
}

/// An expression in SQL that every SQLite from 3.38 runs without us, and to the same effect.
#[derive(Default)]
pub struct Plain {
    pub sql: String,
    /// It is right for the rows that meet all of these, which have no odd text to convert.
    pub provisos: BTreeSet<String>,
    pub calls_functions: bool,
}

/// Functions that no build of SQLite lacks or changes, and that `trusted_schema=OFF` allows.
const PLAIN_FUNCTIONS: [&str; 10] =
    ["abs", "coalesce", "glob", "ifnull", "instr", "length", "max", "min", "round", "typeof"];
/// A trigger that overflows the parser of SQLite before 3.46 makes the whole file malformed to it.
const DEEPEST_PLAIN: usize = 12;

impl From<&str> for Term {
    fn from(syntax: &str) -> Self {
        Self::Syntax(syntax.into())
    }
}

impl Term {
    /// The SQL for the private database. Its parameters are `columns`, to which it adds its own.
    pub fn private(&self, columns: &mut Vec<String>) -> String {
        let mut join = |terms: &[Term], between| {
            terms.iter().map(|term| term.private(columns)).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Syntax(syntax) => syntax.clone(),
            Self::Text(text) => literal(text),
            Self::Column(name, _) => {
                let place = columns.iter().position(|known| known == name);
                columns.extend(place.is_none().then(|| name.clone()));
                format!("?{}", place.map_or(columns.len(), |place| place + 1))
            }
            Self::Convert(conversion, operand, written) => {
                format!(
                    "{}({}, {})",
                    conversion.function(),
                    operand.private(columns),
                    literal(written)
                )
            }
            Self::Compare(operands, collation) => {
                format!("lnn_compare({}, '{}')", join(&**operands, ", "), collation.name())
            }
            Self::Call(name, arguments) => format!("{name}({})", join(arguments, ", ")),
            Self::Sequence(terms) => join(terms, " "),
        }
    }

    /// The plain form, if there is one.
    pub fn plain(&self) -> Option<Plain> {
        let mut plain = Plain::default();
        plain.sql = plain.write(self, 0)?;
        Some(plain)
    }
}

impl Conversion {
    pub const ALL: [Self; 5] =
        [Self::Missing, Self::Lenient, Self::Number, Self::Time, Self::Modifier];

    /// Its function in the private database.
    pub fn function(self) -> &'static str {
        ["lnn_missing", "lnn_lenient", "lnn_number", "lnn_time", "lnn_modifier"][self as usize]
    }
}

impl Plain {
    fn write(&mut self, term: &Term, depth: usize) -> Option<String> {
        let mut join = |terms: &[Term], between| {
            let parts = terms.iter().map(|term| self.write(term, depth + 1));
            Some(parts.collect::<Option<Vec<_>>>()?.join(between))
        };
        match term {
            _ if depth > DEEPEST_PLAIN => None,
            Term::Syntax(syntax) => (!syntax.starts_with("->")).then(|| syntax.clone()),
            Term::Text(text) => Some(literal(text)),
            Term::Column(name, _) => Some(quote(name)),
            Term::Convert(Conversion::Missing, operand, _) => {
                let Term::Column(name, _) = &**operand else { return None };
                // Numbers sort before text, and no missing value starts with a digit.
                let value = format!("+{} COLLATE BINARY", quote(name));
                self.provisos
                    .insert(format!("({value} < '' OR {value} BETWEEN '0' AND ':') IS NOT 0"));
                Some(quote(name))
            }
            Term::Convert(Conversion::Lenient | Conversion::Number, operand, _) => {
                self.number(operand)
            }
            Term::Convert(..) => None,
            Term::Compare(operands, _) => {
                let [left, right] = operands.each_ref().map(|operand| self.number(operand));
                Some(format!("(({0} > {1}) - ({0} < {1}))", left?, right?))
            }
            Term::Call(name, arguments) => {
                let sql = match (name.as_str(), &arguments[..]) {
                    // A pragma can change LIKE, but not GLOB.
                    ("like", [Term::Text(pattern), operand]) => {
                        format!(
                            "glob({})",
                            join(&[Term::Text(as_glob(pattern)), operand.clone()], ", ")?
                        )
                    }
                    (name, _) if PLAIN_FUNCTIONS.contains(&name) => {
                        format!("{name}({})", join(arguments, ", ")?)
                    }
                    _ => return None,
                };
                self.calls_functions = true;
                Some(sql)
            }
            Term::Sequence(terms) => join(terms, " "),
        }
    }

    /// `term` as a number, provided that it is one.
    fn number(&mut self, term: &Term) -> Option<String> {
        match term {
            Term::Convert(Conversion::Missing, operand, _) => self.number(operand),
            Term::Text(text) => {
                parse_number(text).map(|_| format!("CAST({} AS NUMERIC)", literal(text)))
            }
            Term::Column(name, affinity) => {
                let (column, cast) = (quote(name), format!("CAST({} AS NUMERIC)", quote(name)));
                // The comparison converts text only if all of it is a number, the cast any prefix.
                self.provisos.insert(format!("{column} COLLATE BINARY IS {cast}"));
                Some(if *affinity == Affinity::Numeric { column } else { cast })
            }
            _ => None,
        }
    }
}

fn as_glob(like: &str) -> String {
    let one = |c: char| match c {
        '%' => "*".to_owned(),
        '_' => "?".to_owned(),
        '*' | '?' | '[' => format!("[{c}]"),
        'a'..='z' | 'A'..='Z' => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        _ => c.to_string(),
    };
    like.chars().map(one).collect()
}
