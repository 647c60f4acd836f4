//! Options as they are given, before their defaults are known.

use std::collections::BTreeMap;

use super::names::find;
use super::{Error, OptionError, Result, Setting};

/// The value of each option that is given.
pub type Given = BTreeMap<&'static str, String>;

/// The column that the option `key` names, in quotes or not.
pub fn column(columns: &[String], key: &'static str, name: &str) -> Result<String> {
    let found = find(columns, name).or_else(|| find(columns, &rusqlite::vtab::dequote(name)));
    found.cloned().ok_or_else(|| {
        OptionError::NoColumn { key, name: name.into(), columns: columns.into() }.into()
    })
}

pub fn ask(problem: &str, remedies: &[&[&'static str]], columns: &[String]) -> Error {
    let remedies = remedies.iter().map(|keys| keys.iter().copied().map(Setting::key).collect());
    let (problem, columns) = (problem.into(), columns.into());
    OptionError::Undecided { problem, remedies: remedies.collect(), columns }.into()
}
