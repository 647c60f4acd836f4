//! Options as they are given, before their defaults are known.

use std::collections::BTreeMap;

use super::names::{alternatives, find, quote_if_needed};
use super::{Error, OptionError, Result, Setting};

/// The value of each option that is given.
pub type Given = BTreeMap<&'static str, String>;

/// Reads options of the form `key=value`, each with one of `keys`.
pub fn parse(options: &[impl AsRef<str>], keys: &[&'static str]) -> Result<Given> {
    let mut given = Given::new();
    for option in options.iter().map(AsRef::as_ref) {
        let Some((key, value)) = option.split_once('=').filter(|_| !option.contains('\0')) else {
            return Err(Error::usage(format!(
                "expected an option as 'key=value', such as 'where=open', found {option:?}"
            )));
        };
        let key = key.trim();
        let Some(key) = keys.iter().find(|known| known.eq_ignore_ascii_case(key)) else {
            let others = alternatives(key, "options", keys);
            return Err(Error::usage(format!("there is no option '{key}'{others}")));
        };
        if given.insert(key, value.to_owned()).is_some() {
            return Err(Error::usage(format!("the option {key}= is given twice")));
        }
    }
    Ok(given)
}

/// `term` as SQL: a column's name needs no quotes of the user's.
pub fn expression(columns: &[String], term: &str) -> String {
    find(columns, term).map_or(term.to_owned(), |name| quote_if_needed(name))
}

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
