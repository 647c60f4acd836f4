//! The expressions of `p=` and `where=`, which we run on the user's connection although a database
//! from anywhere may have supplied them.
//!
//! They must obey SQLite's rules for index expressions, and SQLite itself is the judge: we index an
//! empty copy of the table in a private database, which knows none of the host's functions.

use std::ptr;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ffi};

use super::names::{alternatives, find, quote, quote_if_needed};
use super::table::Table;
use super::{Error, Result};

/// Functions and keywords that mean the same to every SQLite from 3.38, however it was compiled, and
/// that `trusted_schema=OFF` allows.
const PORTABLE_WORDS: &[&str] = &[
    "abs", "and", "as", "between", "case", "cast", "coalesce", "else", "end", "false", "glob",
    "ifnull", "in", "instr", "integer", "is", "length", "like", "lower", "max", "min", "not",
    "null", "nullif", "numeric", "or", "real", "round", "text", "then", "true", "typeof", "upper",
    "when",
];

/// Functions that read the clock when given `'now'` or nothing.
const CLOCKS: &[&str] =
    &["date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"];

/// `expression` in parentheses that a trailing comment cannot swallow.
pub fn enclose(expression: &str) -> String {
    format!("({expression}\n)")
}

/// The column that `expression` consists of, if it is no more than that.
pub fn as_column<'a>(table: &'a Table, expression: &str) -> Option<&'a String> {
    table.columns.iter().find(|column| quote_if_needed(column).eq_ignore_ascii_case(expression))
}

/// Refuses an `expression` that depends on more than the row, for the option `key`.
pub fn check(table: &Table, key: &str, expression: &str) -> Result<()> {
    if as_column(table, expression).is_some() {
        return Ok(());
    }
    let problem = match index_privately(table, expression) {
        Ok(()) if reads_clock(expression) => "it reads the clock".to_owned(),
        Ok(()) => return Ok(()),
        Err(error) if !error.is_lasting() => return Err(error),
        Err(error) => error.to_string(),
    };
    Err(Error::usage(match problem.strip_prefix("no such column: ") {
        Some(rest) => {
            let name = rest.split(" - ").next().unwrap_or(rest).trim_matches('"');
            format!(
                "{key}=: there is no column '{name}'{}",
                alternatives(name, "columns", &table.columns)
            )
        }
        None => format!(
            "{key}={expression} is refused ({problem}): like an index expression, it may use only this \
             row's columns and built-in deterministic functions, and no subquery"
        ),
    }))
}

fn index_privately(table: &Table, expression: &str) -> Result<()> {
    let mut handle = ptr::null_mut();
    // SAFETY: the name ends in NUL, and the connection takes over the new handle. rusqlite's own `open`
    // refuses a host that was built for one thread.
    let db = unsafe {
        ffi::sqlite3_open(c":memory:".as_ptr(), &mut handle);
        if handle.is_null() {
            return Err(Error::out_of_memory());
        }
        Connection::from_handle_owned(handle)?
    };
    // Or else a missing column in double quotes would pass as a string.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, false)?;
    let name = quote(&table.name);
    let columns: Vec<String> = table.columns.iter().map(|column| quote(column)).collect();
    db.execute(&format!("CREATE TABLE {name}({})", columns.join(", ")), [])?;
    // What parses both enclosed and bare has no stray parenthesis, semicolon or open comment.
    db.prepare(&format!("CREATE INDEX lnn_check ON {name}({} IS NULL)", enclose(expression)))?;
    db.execute(
        &format!("CREATE INDEX lnn_check ON {name}({}) WHERE {expression}\n", columns[0]),
        [],
    )?;
    // A date function shows that it is not deterministic only when it runs.
    match db.execute(&format!("INSERT INTO {name} DEFAULT VALUES"), []) {
        Err(error) if error.to_string().contains("non-deterministic") => Err(error.into()),
        _ => Ok(()),
    }
}

/// Finds a use of the clock that a CASE or an AND keeps from running on the private database's row.
fn reads_clock(expression: &str) -> bool {
    let lowercase = expression.to_ascii_lowercase();
    let tokens: Vec<&str> = tokens(&lowercase).collect();
    (0..tokens.len()).any(|at| match &tokens[at..] {
        [name, "(", ")", ..] | [name, "(", "'now'", ..] => CLOCKS.contains(name),
        ["strftime", "(", _, ")", ..] | ["strftime" | "timediff", "(", _, ",", "'now'", ..] => true,
        _ => false,
    })
}

/// Whether a trigger can hold `expression`, and the table still be written by every program.
pub fn is_portable(table: &Table, expression: &str) -> bool {
    let tokens: Vec<&str> = tokens(expression).collect();
    let is_decimal = |token: &str| token.bytes().all(|b| b.is_ascii_digit() || b".eE".contains(&b));
    !["->", "--", "/*"].iter().any(|mark| expression.contains(mark))
        && tokens.iter().enumerate().all(|(at, &token)| match token.as_bytes()[0] {
            b'\'' | b'(' | b')' | b',' | b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>' | b'='
            | b'!' | b'|' => true,
            b'0'..=b'9' => is_decimal(token),
            _ if PORTABLE_WORDS.contains(&token.to_ascii_lowercase().as_str()) => true,
            _ => {
                let is_call = tokens.get(at + 1) == Some(&"(");
                !is_call && find(&table.columns, &rusqlite::vtab::dequote(token)).is_some()
            }
        })
}

/// Splits SQL into words (dots included), quoted stretches and single marks.
fn tokens(sql: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c) || !c.is_ascii();
    let mut rest = sql;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.chars().next()? {
            mark @ ('\'' | '"' | '`') => rest[1..].find(mark).map_or(rest.len(), |end| end + 2),
            first if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => 1,
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}
