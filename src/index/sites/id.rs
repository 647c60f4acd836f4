//! The ids of sites.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A site's id. Ids order as in SQLite: integers first, then text by its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Id<'a> {
    /// An integer id.
    Integer(i64),
    /// A text id.
    Text(&'a str),
}

impl Id<'_> {
    /// The id as it would be written in SQL, for messages.
    pub(crate) fn quoted(self) -> String {
        match self {
            Id::Integer(integer) => integer.to_string(),
            Id::Text(text) => format!("'{}'", text.replace('\'', "''")),
        }
    }
}

// With a second integer type, a bare literal would become an `i32`, and large ones would not compile.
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

impl<'a> From<&'a String> for Id<'a> {
    fn from(text: &'a String) -> Self {
        Id::Text(text)
    }
}

impl<'a> From<&'a OwnedId> for Id<'a> {
    fn from(id: &'a OwnedId) -> Self {
        id.get()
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

/// An [`Id`] that owns its text, and so can outlive its index. It orders as an `Id` does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum OwnedId {
    /// An integer id.
    Integer(i64),
    /// A text id.
    Text(String),
}

impl OwnedId {
    /// The same id, borrowed.
    #[inline]
    pub fn get(&self) -> Id<'_> {
        match self {
            Self::Integer(integer) => Id::Integer(*integer),
            Self::Text(text) => Id::Text(text),
        }
    }

    /// Becomes `id`, in the memory that it has if that will do.
    #[inline]
    pub fn set(&mut self, id: Id) {
        match (self, id) {
            (Self::Text(old), Id::Text(new)) => new.clone_into(old),
            (old, new) => *old = new.into(),
        }
    }
}

impl From<Id<'_>> for OwnedId {
    #[inline]
    fn from(id: Id) -> Self {
        match id {
            Id::Integer(integer) => integer.into(),
            Id::Text(text) => text.into(),
        }
    }
}

impl From<i64> for OwnedId {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<i32> for OwnedId {
    fn from(integer: i32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<u32> for OwnedId {
    fn from(integer: u32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<&String> for OwnedId {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for OwnedId {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for OwnedId {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for OwnedId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
