//! The cache's failures, none of which is an error of the query's.

use std::io;
use std::path::{Path, PathBuf};

use crate::index;

/// Why the cache is of no use just now.
#[derive(Debug, thiserror::Error)]
pub enum Miss {
    #[error("LNN_CACHE_DIR is off")]
    Off,
    #[error("nothing is stored; lnn_rebuild stores the index")]
    Empty,
    #[error("the cache is damaged ({0}); lnn_rebuild replaces it")]
    Damaged(String),
    #[error("the cache was written by another release of sqlite-lnn; lnn_rebuild replaces it")]
    OtherRelease,
    #[error("another process is writing the cache")]
    Locked,
    #[error(
        "this process was forked from one that had used the cache, and sled's threads do not survive that"
    )]
    Forked,
    #[error("this process has too little room for the cache, under its limit on {0}")]
    Limit(&'static str),
    #[error("sled has stopped answering, so this process does without the cache")]
    Stalled,
    /// The host wants the statement to end, so the caller must not go on to other work.
    #[error("interrupted")]
    Interrupted,
    #[error("cannot use {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl Miss {
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }
}

impl From<index::Error> for Miss {
    fn from(error: index::Error) -> Self {
        match error {
            index::Error::OutOfMemory => Self::Limit("memory"),
            error => Self::Damaged(error.to_string()),
        }
    }
}
