//! What can be told about an operand from its syntax alone.

use rusqlite::vtab::dequote;
use sqlite3_parser::ast::{Expr, Literal, Operator, UnaryOperator};

use crate::store::value::Affinity;

/// The functions that take numbers and give one.
pub const ARITHMETIC: &[&str] = &[
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "ceiling", "cos",
    "cosh", "degrees", "exp", "floor", "ln", "log", "log10", "log2", "mod", "pi", "pow", "power",
    "radians", "round", "sign", "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
];
const GIVE_NUMBERS: &[&str] = &[
    "glob",
    "instr",
    "json_array_length",
    "json_valid",
    "julianday",
    "length",
    "like",
    "octet_length",
    "unicode",
    "unixepoch",
];
const GIVE_TEXT: &[&str] = &[
    "char",
    "concat",
    "concat_ws",
    "date",
    "datetime",
    "format",
    "hex",
    "json_type",
    "lower",
    "ltrim",
    "printf",
    "quote",
    "replace",
    "rtrim",
    "strftime",
    "substr",
    "substring",
    "time",
    "timediff",
    "trim",
    "typeof",
    "upper",
];

#[derive(Clone, Copy, PartialEq)]
pub enum OperandKind {
    /// A number or NULL.
    Number,
    Text,
    /// It depends on the row.
    Any,
}

impl OperandKind {
    pub fn of(expression: &Expr) -> Self {
        match bare(expression) {
            Expr::Literal(Literal::String(_) | Literal::Blob(_))
            | Expr::Binary(_, Operator::Concat | Operator::ArrowRight, _) => Self::Text,
            Expr::Cast { type_name, .. } => {
                match Affinity::of(type_name.as_ref().map_or("NUMERIC", |cast| cast.name), false) {
                    Affinity::Numeric => Self::Number,
                    _ => Self::Text,
                }
            }
            Expr::FunctionCall { name, .. } => match &*function_name(name.0) {
                name if ARITHMETIC.contains(&name) || GIVE_NUMBERS.contains(&name) => Self::Number,
                name if GIVE_TEXT.contains(&name) => Self::Text,
                _ => Self::Any,
            },
            Expr::Id(_) | Expr::Case { .. } | Expr::Binary(_, Operator::ArrowRightShift, _) => {
                Self::Any
            }
            _ => Self::Number,
        }
    }
}

/// `expression` without the parentheses, COLLATE or unary plus around it, which change no value.
pub fn bare<'a>(mut expression: &'a Expr<'a>) -> &'a Expr<'a> {
    while let Some(inner) = inner(expression) {
        expression = inner;
    }
    expression
}

/// The collation that `expression` asks for with COLLATE.
pub fn explicit_collation<'a>(expression: &'a Expr<'a>) -> Option<&'a str> {
    std::iter::successors(Some(expression), |expression| inner(expression)).find_map(|expression| {
        if let Expr::Collate(_, name) = expression { Some(*name) } else { None }
    })
}

fn inner<'a>(expression: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
    match expression {
        Expr::Parenthesized(list) if list.len() == 1 => Some(&list[0]),
        Expr::Collate(inner, _) | Expr::Unary(UnaryOperator::Positive, inner) => Some(inner),
        _ => None,
    }
}

/// The content of `expression`, if it is a string literal.
pub fn text(expression: &Expr) -> Option<String> {
    if let Expr::Literal(Literal::String(quoted)) = bare(expression) {
        Some(dequote(quoted).into_owned())
    } else {
        None
    }
}

pub fn function_name(written: &str) -> String {
    dequote(written).to_ascii_lowercase()
}

/// The operands of `a + b + c` and the like, in order.
pub fn operands<'a>(mut rest: &'a Expr<'a>, by: Operator) -> Vec<&'a Expr<'a>> {
    let mut operands = vec![];
    while let Expr::Binary(left, operator, last) = rest
        && *operator == by
    {
        operands.push(*last);
        rest = left;
    }
    operands.push(rest);
    operands.reverse();
    operands
}
