//! A dataset's options with every default resolved. Their JSON is part of the stored format.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::crs::Crs;
use crate::index::{Direction, Strategy};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// A column, or a name of the rowid.
    pub id: String,
    #[serde(flatten)]
    pub coordinates: Coordinates,
    /// The system that was given. Without one, the coordinates say what theirs is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crs: Option<Crs>,
    /// An SQL expression, often just a column.
    pub p: String,
    /// An SQL expression that the rows of sites satisfy.
    #[serde(rename = "where", default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// A column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    #[serde(with = "strategy_name")]
    pub index: Strategy,
    /// Without it, distance is in straight lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub travel: Option<TravelOptions>,
}

/// A table of links or of costs, in the database of the sites.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TravelOptions {
    pub table: String,
    #[serde(rename = "costs")]
    pub is_cost_table: bool,
    /// The columns of a link's nodes, or of an origin and a site.
    pub ends: Option<[String; 2]>,
    pub geometry: Option<String>,
    pub nodes: Option<NodeTable>,
    /// An SQL expression. Without one, a link costs its length.
    pub cost: Option<String>,
    pub reverse_cost: Option<String>,
    /// A column.
    pub oneway: Option<String>,
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub direction: Direction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeTable {
    pub table: String,
    pub id: String,
    #[serde(flatten)]
    pub coordinates: Coordinates,
}

/// A strategy is stored as its name.
mod strategy_name {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::index::Strategy;

    pub fn serialize<S: Serializer>(strategy: &Strategy, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(strategy.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Strategy, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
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
    Geometry {
        column: String,
        /// What the column declared when the dataset was made: 0 for nothing, `None` if it was empty.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[serde(alias = "geographic", deserialize_with = "srid")]
        srid: Option<i32>,
    },
    /// A column of a network's node ids. Under a table of costs it is the sites' own id.
    #[serde(rename = "node")]
    Node(String),
}

/// Version 0.1.0 stored only whether it was 4326.
fn srid<'de, D: Deserializer<'de>>(stored: D) -> Result<Option<i32>, D::Error> {
    match Value::deserialize(stored)? {
        Value::Bool(is_wgs84) => Ok(Some(if is_wgs84 { 4326 } else { 0 })),
        srid => Deserialize::deserialize(srid).map_err(serde::de::Error::custom),
    }
}

impl Coordinates {
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Euclidean(columns) => columns,
            Self::Geographic(columns) => columns,
            Self::Geometry { column, .. } | Self::Node(column) => std::slice::from_ref(column),
        }
    }

    pub fn dimensions(&self) -> usize {
        if matches!(self, Self::Geometry { .. }) { 2 } else { self.columns().len() }
    }
}

impl Options {
    /// The names under which a table of points has its nodes or origins, if the sites take those.
    pub fn node_columns(&self) -> Option<[&str; 3]> {
        match (&self.coordinates, &self.travel) {
            (_, Some(TravelOptions { is_cost_table: true, ends: Some([origin, _]), .. })) => {
                Some([origin, "origin", "id"])
            }
            (Coordinates::Node(own), _) => Some([own, "node", "node_id"]),
            _ => None,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("the options have no map with other keys than strings")
    }
}
