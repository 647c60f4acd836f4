//! What an expression means: which of its operands are numbers, and how each pair compares.

use std::cell::Cell;

use rusqlite::vtab::dequote;
use sqlite3_parser::ast::{Expr, LikeOperator, Literal, Operator, UnaryOperator};

use super::kind::{
    ARITHMETIC, OperandKind, bare, explicit_collation, function_name, operands, text,
};
use super::private::outside_influence;
use super::term::{Conversion, Term};
use crate::store::names::find;
use crate::store::table::{Comparison, Table};
use crate::store::value::{Affinity, Collation, parse_number};

/// A term, or why the expression is refused.
type Meaning = Result<Term, String>;

const NUMBER: Option<Conversion> = Some(Conversion::Number);
const MISSING: Option<Conversion> = Some(Conversion::Missing);
/// Spelling out a BETWEEN or a CASE repeats its operand, which nesting would do without end.
const MOST_TERMS: usize = 100_000;
const DEEPEST: usize = 100;

macro_rules! sequence {
    ($($part:expr),*) => { Term::Sequence(vec![$(Term::from($part)),*]) };
}

/// Reads the expressions of one table.
pub struct Interpreter<'a> {
    table: &'a Table,
    terms: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Interpreter<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, terms: Cell::new(0), depth: Cell::new(0) }
    }

    pub fn condition(&self, expression: &Expr) -> Meaning {
        self.value(expression, NUMBER)
    }

    /// `expression` after the conversion `to`, in a form that is safe beside any operator.
    pub fn value(&self, expression: &Expr, to: Option<Conversion>) -> Meaning {
        self.terms.set(self.terms.get() + 1);
        if self.terms.get() > MOST_TERMS || self.depth.replace(self.depth.get() + 1) > DEEPEST {
            return Err("it is too long or too deeply nested".into());
        }
        let term = self.converted(bare(expression), to);
        self.depth.set(self.depth.get() - 1);
        term
    }

    fn converted(&self, expression: &Expr, to: Option<Conversion>) -> Meaning {
        // What only chooses among its operands hands the conversion on to them.
        if let Some(choice) = self.choice(expression, to) {
            return choice;
        }
        let term = self.unconverted(expression)?;
        let is_needless = match (to, &term) {
            (None, _) => true,
            (Some(to @ (Conversion::Time | Conversion::Modifier)), Term::Text(text)) => {
                outside_influence(to, text.as_bytes()).map_or(Ok(true), Err)?
            }
            (Some(Conversion::Missing), Term::Text(_)) => true,
            _ => self.kind(expression) == OperandKind::Number,
        };
        let written = || self.column(expression).map_or(expression.to_string(), |column| column.0);
        Ok(match to {
            Some(to) if !is_needless => Term::Convert(to, term.into(), written()),
            _ => term,
        })
    }

    fn choice(&self, expression: &Expr, to: Option<Conversion>) -> Option<Meaning> {
        let case = |pairs: &mut dyn Iterator<Item = (Meaning, &Expr)>, otherwise: Option<&Expr>| {
            let mut terms = vec!["CASE".into()];
            for (when, then) in pairs {
                terms.extend(["WHEN".into(), when?, "THEN".into(), self.value(then, to)?]);
            }
            if let Some(otherwise) = otherwise {
                terms.extend(["ELSE".into(), self.value(otherwise, to)?]);
            }
            terms.push("END".into());
            Ok(Term::Sequence(terms))
        };
        Some(match expression {
            Expr::Case { base, when_then_pairs, else_expr } => {
                let test = |when| match base {
                    Some(base) => self.comparison(base, Operator::Equals, when),
                    None => self.condition(when),
                };
                case(&mut when_then_pairs.iter().map(|(when, then)| (test(when), then)), *else_expr)
            }
            Expr::FunctionCall { name, args: Some(arguments), .. } => {
                match (&*function_name(name.0), *arguments) {
                    ("iif" | "if", _) => {
                        let (pairs, otherwise) = arguments.as_chunks();
                        let mut pairs =
                            pairs.iter().map(|[when, then]| (self.condition(when), then));
                        case(&mut pairs, otherwise.first())
                    }
                    ("nullif", [value, other]) => {
                        let is_equal = self.comparison(value, Operator::Equals, other);
                        case(
                            &mut [(is_equal, &Expr::Literal(Literal::Null))].into_iter(),
                            Some(value),
                        )
                    }
                    (name @ ("coalesce" | "ifnull"), _) => {
                        self.call(name, *arguments, |_| to.or(MISSING))
                    }
                    ("likely" | "unlikely" | "likelihood", [value, ..]) => self.value(value, to),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn unconverted(&self, expression: &Expr) -> Meaning {
        Ok(match expression {
            Expr::Id(_) => match self.column(expression) {
                Some((name, Comparison { affinity, .. })) => Term::Column(name, affinity),
                None => if self.truth(expression) == Some(true) { "1" } else { "0" }.into(),
            },
            Expr::Literal(Literal::String(quoted)) => Term::Text(dequote(quoted).into_owned()),
            // Separators between digits came with SQLite 3.46.
            Expr::Literal(Literal::Numeric(digits)) => Term::Syntax(digits.replace('_', "")),
            Expr::Literal(Literal::Blob(_) | Literal::Null) => Term::Syntax(expression.to_string()),
            Expr::Unary(operator, operand) => {
                let operator = match operator {
                    UnaryOperator::Not => "(NOT",
                    UnaryOperator::BitwiseNot => "(~",
                    _ => "(-",
                };
                sequence![operator, self.value(operand, NUMBER)?, ")"]
            }
            Expr::Binary(left, operator, right) => match symbol(*operator) {
                Symbol::Comparison(_) => self.comparison(left, *operator, right)?,
                Symbol::Arithmetic(symbol) => self.chain(expression, *operator, symbol, NUMBER)?,
                Symbol::Textual(symbol) => self.chain(expression, *operator, symbol, None)?,
            },
            Expr::IsNull(operand) => sequence!["(", self.value(operand, MISSING)?, "IS NULL)"],
            Expr::NotNull(operand) => sequence!["(", self.value(operand, MISSING)?, "IS NOT NULL)"],
            Expr::Between { lhs, not, start, end } => {
                let bounds = [(Operator::GreaterEquals, start), (Operator::LessEquals, end)];
                negated(
                    *not,
                    joined("AND", bounds.map(|(by, bound)| self.comparison(lhs, by, bound)))?,
                )
            }
            Expr::InList { lhs, not, rhs } => {
                negated(*not, self.member(lhs, rhs.unwrap_or_default())?)
            }
            Expr::Like {
                lhs,
                not,
                op: operator @ (LikeOperator::Like | LikeOperator::Glob),
                rhs,
                escape,
            } => {
                let name = if *operator == LikeOperator::Like { "like" } else { "glob" };
                negated(*not, self.call(name, [*rhs, *lhs].into_iter().chain(*escape), |_| None)?)
            }
            Expr::Cast { expr, type_name } => {
                let (to, end) = match type_name.as_ref().map_or("NUMERIC", |cast| cast.name) {
                    name if Affinity::of(name, false) == Affinity::Numeric => (MISSING, name),
                    name => (None, name),
                };
                // The plus keeps the cast's affinity from converting what it is compared with.
                sequence!["+CAST(", self.value(expr, to)?, &*format!("AS {end})")]
            }
            Expr::FunctionCall { name, args, .. } => {
                self.function(&function_name(name.0), args.unwrap_or_default())?
            }
            _ => return Err(format!("{expression} is not supported there")),
        })
    }

    /// `a + b + c` and the like, however long, without nesting.
    fn chain(&self, all: &Expr, by: Operator, symbol: &str, to: Option<Conversion>) -> Meaning {
        joined(symbol, operands(all, by).into_iter().map(|operand| self.value(operand, to)))
    }

    fn function(&self, name: &str, arguments: &[Expr]) -> Meaning {
        // The places of a date function's times. Modifiers follow them.
        let times = match name {
            "date" | "time" | "datetime" | "julianday" | "unixepoch" => 0..1,
            "strftime" => 1..2,
            "timediff" => 0..2,
            "min" | "max" => return self.extreme(name, arguments),
            _ => {
                return self
                    .call(name, arguments, |_| NUMBER.filter(|_| ARITHMETIC.contains(&name)));
            }
        };
        if arguments.len() < times.end {
            return Err("it reads the clock".into());
        }
        let to = |place| if place < times.end { Conversion::Time } else { Conversion::Modifier };
        self.call(name, arguments, |place| (place >= times.start).then(|| to(place)))
    }

    fn extreme(&self, name: &str, arguments: &[Expr]) -> Meaning {
        if arguments.iter().any(|argument| self.kind(argument) == OperandKind::Number) {
            return self.call(name, arguments, |_| NUMBER);
        }
        let collation = self.collation(&arguments.iter().collect::<Vec<_>>())?;
        let collated =
            |argument| Ok(collate(self.value(argument, Some(Conversion::Lenient))?, collation));
        Ok(Term::Call(name.into(), arguments.iter().map(collated).collect::<Result<_, String>>()?))
    }

    fn call<'e>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e Expr<'e>>,
        to: impl Fn(usize) -> Option<Conversion>,
    ) -> Meaning {
        let terms = arguments
            .into_iter()
            .enumerate()
            .map(|(place, argument)| self.value(argument, to(place)));
        Ok(Term::Call(name.into(), terms.collect::<Result<_, _>>()?))
    }

    fn comparison(&self, left: &Expr, operator: Operator, right: &Expr) -> Meaning {
        let Symbol::Comparison(symbol) = symbol(operator) else { unreachable!("a comparison") };
        let is_identity = matches!(operator, Operator::Is | Operator::IsNot);
        let is_order = !is_identity && !matches!(operator, Operator::Equals | Operator::NotEquals);
        match (bare(left), bare(right), self.truth(right)) {
            (Expr::Parenthesized(left), Expr::Parenthesized(right), _) => {
                return self.rows(left, operator, right);
            }
            (_, _, Some(truth)) if is_identity => {
                let left =
                    sequence![if truth { "(NOT NOT" } else { "(NOT" }, self.condition(left)?, ")"];
                return Ok(sequence!["(", left, symbol, "1)"]);
            }
            _ => {}
        }
        let sides = [left, right];
        let has = |kind| sides.iter().any(|side| self.kind(side) == kind);
        let has_word =
            sides.iter().any(|side| text(side).is_some_and(|text| parse_number(&text).is_none()));
        let has_numeric_column = sides
            .iter()
            .filter_map(|side| self.column(side))
            .any(|(_, by)| by.affinity == Affinity::Numeric);
        let both = |to| Ok::<_, String>([self.value(left, to)?, self.value(right, to)?]);
        let is_null = |side: &&Expr| matches!(bare(side), Expr::Literal(Literal::Null));
        if has(OperandKind::Number) {
            let to = if is_order { Conversion::Number } else { Conversion::Lenient };
            let [left, right] = both(if sides.iter().any(is_null) { MISSING } else { Some(to) })?;
            return Ok(sequence!["(", left, symbol, right, ")"]);
        }
        // `country = 'NA'` and `zip = '01234'` ask for just that text.
        let is_literal = has(OperandKind::Text) && !is_order;
        let ([left, right], collation) =
            (both(MISSING.filter(|_| !is_literal))?, self.collation(&sides)?);
        if has_word || (is_literal && !has_numeric_column) {
            return Ok(sequence!["(", collate(left, collation), symbol, right, ")"]);
        }
        let order = Term::Compare([left.clone(), right.clone()].into(), collation);
        Ok(match is_identity {
            true => {
                let nulls = sequence!["(", left, "IS NULL AND", right, "IS NULL)"];
                negated(operator == Operator::IsNot, sequence!["(", order, "IS 0 OR", nulls, ")"])
            }
            false => sequence!["(", order, symbol, "0)"],
        })
    }

    /// `(a, b) < (c, d)` and the like.
    fn rows(&self, left: &[Expr], operator: Operator, right: &[Expr]) -> Meaning {
        let pairs =
            || left.iter().zip(right).map(|(left, right)| self.comparison(left, operator, right));
        let strictly = match operator {
            Operator::Equals | Operator::Is => return joined("AND", pairs()),
            Operator::NotEquals | Operator::IsNot => return joined("OR", pairs()),
            Operator::Less | Operator::LessEquals => Operator::Less,
            _ => Operator::Greater,
        };
        let mut terms = vec!["CASE".into()];
        for (left, right) in left.iter().zip(right).take(left.len() - 1) {
            let (same, before) = (
                self.comparison(left, Operator::Equals, right)?,
                self.comparison(left, strictly, right)?,
            );
            terms.extend(["WHEN".into(), same, "IS NOT 1 THEN".into(), before]);
        }
        terms.extend([
            "ELSE".into(),
            pairs().next_back().expect("a row has values")?,
            "END".into(),
        ]);
        Ok(Term::Sequence(terms))
    }

    fn member(&self, value: &Expr, list: &[Expr]) -> Meaning {
        let is_text =
            self.column(value).map_or(self.kind(value) != OperandKind::Number, |(_, by)| {
                by.affinity != Affinity::Numeric
            });
        let (value, to) = match () {
            _ if list.iter().all(|item| self.kind(item) == OperandKind::Number) => {
                (self.value(value, Some(Conversion::Lenient))?, NUMBER)
            }
            _ if is_text && list.iter().all(|item| text(item).is_some()) => {
                (collate(self.value(value, None)?, self.collation(&[value])?), None)
            }
            _ => {
                return joined(
                    "OR",
                    list.iter().map(|item| self.comparison(value, Operator::Equals, item)),
                );
            }
        };
        Ok(sequence![
            "(",
            value,
            "IN",
            joined(",", list.iter().map(|item| self.value(item, to)))?,
            ")"
        ])
    }

    /// As in SQLite: the first that an operand asks for, or else the first column's.
    fn collation(&self, operands: &[&Expr]) -> Result<Collation, String> {
        let explicit = operands.iter().find_map(|operand| explicit_collation(operand));
        match (explicit, operands.iter().find_map(|operand| self.column(operand))) {
            (Some(name), _) => Ok(Collation::of(&dequote(name))),
            (_, Some((name, Comparison { collation: Collation::Custom, .. }))) => Err(format!(
                "the collation of {name} is the host program's own; add COLLATE BINARY, NOCASE or RTRIM"
            )),
            (_, column) => Ok(column.map_or(Collation::Binary, |(_, by)| by.collation)),
        }
    }

    fn kind(&self, expression: &Expr) -> OperandKind {
        if self.truth(expression).is_some() {
            OperandKind::Number
        } else {
            OperandKind::of(expression)
        }
    }

    fn column(&self, expression: &Expr) -> Option<(String, Comparison)> {
        let Expr::Id(name) = bare(expression) else { return None };
        let name = find(&self.table.columns, &dequote(name.0))?;
        Some((name.clone(), self.table.comparison(name).ok()?))
    }

    /// TRUE and FALSE are the only names that SQLite accepts without a column.
    fn truth(&self, expression: &Expr) -> Option<bool> {
        let Expr::Id(name) = bare(expression) else { return None };
        self.column(expression).is_none().then(|| name.0.eq_ignore_ascii_case("true"))
    }
}

enum Symbol {
    Comparison(&'static str),
    Arithmetic(&'static str),
    Textual(&'static str),
}

fn symbol(operator: Operator) -> Symbol {
    use Symbol::{Arithmetic, Comparison, Textual};
    match operator {
        Operator::Equals => Comparison("="),
        Operator::NotEquals => Comparison("<>"),
        Operator::Is => Comparison("IS"),
        Operator::IsNot => Comparison("IS NOT"),
        Operator::Less => Comparison("<"),
        Operator::LessEquals => Comparison("<="),
        Operator::Greater => Comparison(">"),
        Operator::GreaterEquals => Comparison(">="),
        Operator::Divide => Arithmetic("* 1.0 /"),
        Operator::Add => Arithmetic("+"),
        Operator::Subtract => Arithmetic("-"),
        Operator::Multiply => Arithmetic("*"),
        Operator::Modulus => Arithmetic("%"),
        Operator::And => Arithmetic("AND"),
        Operator::Or => Arithmetic("OR"),
        Operator::BitwiseAnd => Arithmetic("&"),
        Operator::BitwiseOr => Arithmetic("|"),
        Operator::LeftShift => Arithmetic("<<"),
        Operator::RightShift => Arithmetic(">>"),
        Operator::Concat => Textual("||"),
        Operator::ArrowRight => Textual("->"),
        Operator::ArrowRightShift => Textual("->>"),
    }
}

/// `operands` in parentheses, with `symbol` between them.
fn joined(symbol: &str, operands: impl IntoIterator<Item = Meaning>) -> Meaning {
    let mut terms = vec!["(".into()];
    for (place, operand) in operands.into_iter().enumerate() {
        terms.extend((place > 0).then(|| symbol.into()).into_iter().chain([operand?]));
    }
    terms.push(")".into());
    Ok(Term::Sequence(terms))
}

fn negated(not: bool, term: Term) -> Term {
    if not { sequence!["(NOT", term, ")"] } else { term }
}

fn collate(term: Term, collation: Collation) -> Term {
    sequence![term, "COLLATE", collation.name()]
}
