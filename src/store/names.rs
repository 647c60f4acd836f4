//! Names: writing them into SQL, finding them in any letter case, and guessing what a typo meant.

use rusqlite::ffi;

/// `name` as an SQL identifier.
pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `name` as an SQL identifier, with quotes only if it needs them.
pub fn quote_if_needed(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !is_keyword(name) { name.to_owned() } else { quote(name) }
}

fn is_keyword(word: &str) -> bool {
    let length = word.len().try_into().unwrap_or(0);
    // SAFETY: SQLite reads `length` bytes, which `word` has.
    unsafe { ffi::sqlite3_keyword_check(word.as_ptr().cast(), length) != 0 }
}

/// `text` as an SQL string literal.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The spelling that `names` has for `name`. Like SQLite, this folds only ASCII letters.
pub fn find<'a>(names: &'a [String], name: &str) -> Option<&'a String> {
    names.iter().find(|known| known.eq_ignore_ascii_case(name))
}

/// The one of `names` that `typed` most likely stands for, if any is close.
pub fn nearest_name<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // An edit distance takes time in the product of the lengths.
    let folded = |name: &str| name.chars().take(100).collect::<String>().to_lowercase();
    let typed = folded(typed);
    names
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&typed, &folded(name)), name))
        .filter(|&(similarity, _)| similarity >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The end of a message about the unknown name `typed`: a guess, and all the `kind` that there are.
pub fn alternatives(typed: &str, kind: &str, names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match nearest_name(typed, names.iter().copied()) {
        _ if names.is_empty() => format!("; there are no {kind}"),
        Some(guess) => format!("; did you mean '{guess}'? The {kind} are {}", names.join(", ")),
        None => format!("; the {kind} are {}", names.join(", ")),
    }
}
