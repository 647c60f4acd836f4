//! A dataset's options with every default resolved. Their JSON is part of the stored format.

use serde::{Deserialize, Serialize};

use crate::index::{Space, Strategy};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// A column, or a name of the rowid.
    pub id: String,
    #[serde(flatten)]
    pub coordinates: Coordinates,
    /// An SQL expression, often just a column.
    pub p: String,
    /// An SQL expression that the rows of sites satisfy.
    #[serde(rename = "where", default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// A column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    #[serde(with = "StrategyName")]
    pub index: Strategy,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Strategy", rename_all = "lowercase")]
enum StrategyName {
    Auto,
    Lvd,
    Pareto,
}

/// The columns that hold a position.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coordinates {
    #[serde(rename = "coords")]
    Euclidean(Vec<String>),
    /// Longitude, then latitude.
    #[serde(rename = "lonlat")]
    Geographic([String; 2]),
    /// A column of points in binary.
    #[serde(rename = "geometry")]
    Geometry { column: String, geographic: bool },
}

impl Coordinates {
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Euclidean(columns) => columns,
            Self::Geographic(columns) => columns,
            Self::Geometry { column, .. } => std::slice::from_ref(column),
        }
    }

    pub fn space(&self) -> Space {
        match self {
            Self::Euclidean(columns) => Space::Euclidean(columns.len()),
            Self::Geographic(_) | Self::Geometry { geographic: true, .. } => Space::Sphere,
            Self::Geometry { .. } => Space::Euclidean(2),
        }
    }
}

impl Options {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("the options are strings and lists of strings")
    }
}
