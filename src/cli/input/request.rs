//! What to look for in a file, and what the user has said about it.

use std::fmt::Display;

use anyhow::{Result, anyhow, bail};
use encoding_rs::Encoding;

use super::osm::Mode;
use crate::cli::report::unknown;
use crate::crs::Crs;
use crate::store::names::find;

#[derive(Clone, Default)]
pub struct ReadRequest {
    /// What the flags for this file start with, after their dashes.
    pub prefix: &'static str,
    /// Names by which the header is known.
    pub wanted: Vec<String>,
    /// Those of the `wanted` names that are coordinates. A file with one needs no geometry.
    pub coordinates: Vec<String>,
    /// The sheet of a workbook, the table of a database or the member of an archive.
    pub layer: Option<String>,
    /// The layers to take among several, and those that are known to be something else.
    pub usual_layers: &'static [&'static str],
    pub other_layers: Vec<String>,
    /// The column of ids, which in a database may be a name of the rowid.
    pub id: Option<String>,
    /// How OpenStreetMap's streets are travelled, if they are of use.
    pub mode: Option<Mode>,
    pub geometry: Option<String>,
    pub pair: Option<Pair>,
    pub crs: Option<Crs>,
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
    /// The names of the columns, if the file has no header.
    pub columns: Vec<String>,
}

/// The order of two numbers in one cell.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Pair {
    #[value(name = "lat,lon")]
    LatLon,
    #[value(name = "lon,lat")]
    LonLat,
    #[value(name = "x,y")]
    Xy,
}

impl ReadRequest {
    /// A flag as it is spelled for this file.
    pub fn flag(&self, name: &str) -> String {
        format!("--{}{name}", self.prefix)
    }

    pub fn choose_layer<'a>(&self, kind: &str, names: &'a [String]) -> Result<&'a str> {
        match (&self.layer, names) {
            (Some(asked), _) => match find(names, asked) {
                Some(name) => Ok(name),
                None => Err(unknown(kind, asked, names)),
            },
            (None, [only]) => Ok(only),
            (None, []) => bail!("it has no {kind}"),
            (None, _) => match self.usual_layers.iter().find_map(|usual| find(names, usual)) {
                Some(name) => Ok(name),
                None => bail!("choose a {kind} with {}: {}", self.flag("layer"), names.join(", ")),
            },
        }
    }

    /// The system that was asked for, or else the declared one, which is then worth reading.
    pub fn system<E: Display>(
        &self,
        declared: impl FnOnce() -> Result<Option<Crs>, E>,
    ) -> Result<Option<Crs>> {
        let remedy = |error: E| anyhow!("{error}; give its system with {}", self.flag("crs"));
        if self.crs.is_some() { Ok(self.crs.clone()) } else { declared().map_err(remedy) }
    }
}
