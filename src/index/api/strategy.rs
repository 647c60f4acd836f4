//! The choice between cells and the tree alone.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::index::error::{Error, Result};

/// Whether to precompute cells. No choice changes an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strategy {
    /// Cells where the space has them and they fit their budget.
    #[default]
    Auto,
    /// Cells, or an error.
    Lvd,
    /// No cells: linear space and the quickest build.
    Pareto,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 3] = [Self::Auto, Self::Lvd, Self::Pareto];

    /// Its name in SQL and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Lvd => "lvd",
            Self::Pareto => "pareto",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a [`name`](Strategy::name), in any case.
impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = Self::ALL.into_iter().find(|known| name.eq_ignore_ascii_case(known.name()));
        named.ok_or_else(|| {
            let [first, second, last] = Self::ALL;
            Error::Name { expected: format!("{first}, {second} or {last}"), found: name.into() }
        })
    }
}
