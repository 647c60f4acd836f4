//! What can be wrong with a dataset's options. SQL writes an option as `key=value` and the command
//! line as a flag, so the words are chosen only when the error is shown.

use std::fmt;

use super::names::alternatives;
use crate::crs;

/// An option, perhaps with a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: &'static str,
    pub value: Option<String>,
}

impl Setting {
    pub fn key(key: &'static str) -> Self {
        Self { key, value: None }
    }

    pub fn new(key: &'static str, value: impl Into<String>) -> Self {
        Self { key, value: Some(value.into()) }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value.as_deref().unwrap_or_default())
    }
}

#[derive(Debug)]
pub enum OptionError {
    /// Two options that exclude each other, since both give `what`.
    Conflict {
        keys: [&'static str; 2],
        what: &'static str,
    },
    /// An option that means nothing without another.
    Unaccompanied {
        keys: [&'static str; 2],
    },
    NoColumn {
        key: &'static str,
        name: String,
        columns: Vec<String>,
    },
    /// A default that cannot be found. Each remedy is a set of options to give together.
    Undecided {
        problem: String,
        remedies: Vec<Vec<Setting>>,
        columns: Vec<String>,
    },
    /// Positions whose system is not declared, and could be degrees.
    LooksLikeDegrees {
        /// What holds them.
        source: String,
    },
    /// Positions whose declared system cannot be used.
    UnknownSystem {
        source: String,
        cause: crs::Error,
    },
    Refused {
        setting: Setting,
        reason: String,
    },
}

impl OptionError {
    /// The message, with each option as `spell` writes it.
    pub fn describe(&self, spell: &dyn Fn(&Setting) -> String) -> String {
        let key = |key| spell(&Setting::key(key));
        let crs = |value| spell(&Setting::new("crs", value));
        match self {
            Self::Conflict { keys: [one, other], what } => {
                format!("{} and {} both give {what}; keep one", key(one), key(other))
            }
            Self::Unaccompanied { keys: [one, other] } => {
                format!("{} needs {}", key(one), key(other))
            }
            Self::NoColumn { key: option, name, columns } => {
                let others = alternatives(name, "columns", columns);
                format!("{}: there is no column '{name}'{others}", key(option))
            }
            Self::Undecided { problem, remedies, columns } => {
                let together = |all: &Vec<Setting>| all.iter().map(spell).collect::<Vec<_>>();
                let remedies: Vec<_> =
                    remedies.iter().map(|all| together(all).join(" and ")).collect();
                let remedies = remedies.join(if remedies.len() > 2 { ", or " } else { " or " });
                format!("{problem}: give {remedies}. The columns are {}", columns.join(", "))
            }
            Self::LooksLikeDegrees { source } => format!(
                "the positions in {source} look like degrees, but declare no coordinate system: give \
                 {} if they are longitude and latitude, or {} if they are on a plane",
                crs("4326"),
                crs("none")
            ),
            Self::UnknownSystem { source, cause } => format!(
                "the positions in {source} cannot be measured, since {cause}: give {} with their EPSG \
                 code or WKT, or {} if they are on a plane",
                key("crs"),
                crs("none")
            ),
            Self::Refused { setting, reason } => format!("{} is refused: {reason}", spell(setting)),
        }
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(&Setting::to_string))
    }
}

impl std::error::Error for OptionError {}
