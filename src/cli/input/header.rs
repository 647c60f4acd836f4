//! The header of a table that people have typed: the row that names the columns we are looking
//! for, whatever titles and notes stand above it.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::rows::{Cell, Rows};

/// How far down a header is looked for.
pub const SEARCHED_ROWS: usize = 100;

/// The first row with the most of the `wanted` names, and how many it has. Where there are none,
/// it is the fullest row, so that an error can list the columns.
pub fn find(rows: &Rows, wanted: &[String]) -> Option<(usize, usize)> {
    let candidates = (0..rows.len().min(SEARCHED_ROWS)).rev();
    let names = |row| {
        wanted
            .iter()
            .filter(move |name| rows.row(row).filter_map(Cell::text).any(|c| same(c, name)))
            .count()
    };
    let filled = |row| rows.row(row).filter(|cell| !cell.is_empty()).count();
    let best = candidates.max_by_key(|&row| match names(row) {
        0 => (0, filled(row)),
        names => (names, 0),
    })?;
    Some((best, names(best)))
}

/// Takes the header, and all above it, off `rows`.
pub fn take(rows: &mut Rows, wanted: &[String]) -> Result<Vec<String>> {
    let Some((header, _)) = find(rows, wanted) else { bail!("it is empty") };
    let name = |cell: Cell| match cell {
        Cell::Empty => String::new(),
        _ => cell.text().map_or_else(|| cell.to_string(), str::to_owned),
    };
    let mut names: Vec<String> = rows.row(header).map(name).collect();
    ensure!(
        !names.iter().any(|name| name.contains('\0')),
        "it is not text in a known encoding; name its --encoding, such as utf-16le"
    );
    rows.skip(header + 1);
    while names.last().is_some_and(String::is_empty)
        && rows.filled(names.len() - 1).next().is_none()
    {
        names.pop();
    }
    Ok(names)
}

/// Gives each column a name of its own, as SQLite and JSON need.
pub fn distinguish(names: &mut [String], wanted: &[String]) -> Result<()> {
    let mut taken = HashSet::new();
    for (column, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("column_{}", column + 1);
        }
        while !taken.insert(name.to_ascii_lowercase()) {
            ensure!(!wanted.iter().any(|w| same(w, name)), "two columns are named {name:?}");
            *name = format!("{name}_{}", column + 1);
        }
    }
    Ok(())
}

/// Whether two names are one, as SQLite compares them.
pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// Whether a name stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_ascii_lowercase(), name.to_ascii_lowercase());
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(&name).any(|(at, _)| {
        !text[..at].ends_with(in_word) && !text[at + name.len()..].starts_with(in_word)
    })
}
