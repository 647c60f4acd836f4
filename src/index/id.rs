//! The ids of sites.

use std::fmt;

/// A site's id. Ids order as in SQLite: integers first, then text by its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id<'a> {
    /// An integer id.
    Integer(i64),
    /// A text id.
    Text(&'a str),
}

impl Id<'_> {
    /// The id as it would be written in SQL, for messages.
    pub(super) fn quoted(self) -> String {
        match self {
            Id::Integer(integer) => integer.to_string(),
            Id::Text(text) => format!("'{}'", text.replace('\'', "''")),
        }
    }
}

impl From<i64> for Id<'_> {
    fn from(integer: i64) -> Self {
        Id::Integer(integer)
    }
}

impl<'a> From<&'a str> for Id<'a> {
    fn from(text: &'a str) -> Self {
        Id::Text(text)
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Id::Integer(integer) => integer.fmt(f),
            Id::Text(text) => text.fmt(f),
        }
    }
}
