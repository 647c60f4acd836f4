//! The options as a user gives them, `key=value` each, and the defaults for those left out.

use std::collections::BTreeMap;

use rusqlite::Connection;

use super::names::{alternatives, find, quote_if_needed};
use super::options::{Coordinates, Options};
use super::table::Table;
use super::{Error, OptionError, Result, Setting, geometry};
use crate::index::Strategy;

pub const LONGITUDE_NAMES: &[&str] = &["lon", "lng", "long", "longitude"];
pub const LATITUDE_NAMES: &[&str] = &["lat", "latitude"];
pub const PROBABILITY_NAMES: &[&str] = &["p", "prob", "probability"];

pub const KEYS: [&str; 13] = [
    "name",
    "x",
    "y",
    "z",
    "coords",
    "lon",
    "lat",
    "geometry",
    "p",
    "where",
    "id",
    "partition",
    "index",
];
const AXES: [&str; 3] = ["x", "y", "z"];
/// The ways to give a position, which exclude each other.
const POSITIONS: [&[&str]; 4] = [&AXES, &["coords"], &["lon", "lat"], &["geometry"]];

#[derive(Debug)]
pub struct Request(BTreeMap<&'static str, String>);

impl Request {
    pub fn parse(options: &[impl AsRef<str>]) -> Result<Self> {
        let mut given = BTreeMap::new();
        for option in options.iter().map(AsRef::as_ref) {
            let Some((key, value)) = option.split_once('=').filter(|_| !option.contains('\0'))
            else {
                return Err(Error::usage(format!(
                    "expected an option as 'key=value', such as 'p=uptime', found {option:?}"
                )));
            };
            let (key, value) = (key.trim(), value.trim());
            let Some(key) = KEYS.into_iter().find(|known| known.eq_ignore_ascii_case(key)) else {
                let others = alternatives(key, "options", &KEYS);
                return Err(Error::usage(format!("there is no option '{key}'{others}")));
            };
            if value.is_empty() {
                return Err(Error::usage(format!("the option {key}= needs a value")));
            }
            if given.insert(key, value.to_owned()).is_some() {
                return Err(Error::usage(format!("the option {key}= is given twice")));
            }
        }
        let mut ways =
            POSITIONS.iter().filter_map(|keys| keys.iter().find(|key| given.contains_key(*key)));
        if let (Some(one), Some(other)) = (ways.next(), ways.next()) {
            return Err(OptionError::Conflict { keys: [one, other], what: "the position" }.into());
        }
        Ok(Self(given))
    }

    pub fn name(&self) -> Option<&str> {
        self.get("name")
    }

    /// The options for `table`, with each default looked up among its columns.
    pub fn resolve(&self, db: &Connection, table: &Table) -> Result<Options> {
        let columns = &table.columns;
        let gives_position = POSITIONS.concat().iter().any(|key| self.get(key).is_some());
        let mut coordinates = match self.coordinates(columns) {
            Err(error) if !gives_position => match geometry::registered_column(db, table)? {
                Some(column) => Coordinates::Geometry { column, geographic: false },
                None => return Err(error),
            },
            result => result?,
        };
        if let Coordinates::Geometry { column, geographic } = &mut coordinates {
            *geographic = geometry::is_geographic(db, table, column)?;
        }
        let sql =
            |term: &str| find(columns, term).map_or(term.to_owned(), |name| quote_if_needed(name));
        Ok(Options {
            id: self.id(db, table)?,
            coordinates,
            p: sql(&self.probability(columns)?),
            filter: self.get("where").map(sql),
            partition: self
                .get("partition")
                .map(|name| column(columns, "partition", name))
                .transpose()?,
            index: self.strategy()?,
        })
    }

    /// Which of `columns` hold the position. Only the database can tell if a geometry is geographic.
    pub fn coordinates(&self, columns: &[String]) -> Result<Coordinates> {
        if let Some(name) = self.get("geometry") {
            let column = column(columns, "geometry", name)?;
            return Ok(Coordinates::Geometry { column, geographic: false });
        }
        let given = |keys: &[&str]| keys.iter().any(|key| self.get(key).is_some());
        let present = |names: &[&str]| names.iter().any(|name| find(columns, name).is_some());
        let coordinates = match self.get("coords") {
            Some(list) => {
                let names = list.split(',').map(|name| column(columns, "coords", name.trim()));
                Coordinates::Euclidean(names.collect::<Result<_>>()?)
            }
            None if given(&AXES) => self.axes(columns)?,
            None if given(&["lon", "lat"]) => self.geographic(columns)?,
            None => match (present(&["x"]), present(LONGITUDE_NAMES), present(LATITUDE_NAMES)) {
                (true, true, true) => {
                    let problem = "the position could be x or longitude and latitude";
                    return Err(ask(problem, &[&["x"], &["lon"]], columns));
                }
                (true, ..) => self.axes(columns)?,
                (false, false, false) => {
                    let ways = [&AXES[..2], POSITIONS[2], POSITIONS[1], POSITIONS[3]];
                    return Err(ask("found no column for the position", &ways, columns));
                }
                _ => self.geographic(columns)?,
            },
        };
        crate::index::Sites::new(coordinates.space())?;
        let names = coordinates.columns();
        match names.iter().enumerate().find(|(place, name)| names[..*place].contains(name)) {
            Some((_, name)) => {
                Err(Error::usage(format!("the column {name} is given for two coordinates")))
            }
            None => Ok(coordinates),
        }
    }

    /// The column of probabilities, or the expression as it was given.
    pub fn probability(&self, columns: &[String]) -> Result<String> {
        match self.get("p") {
            Some(term) => Ok(find(columns, term).map_or(term, String::as_str).to_owned()),
            None => self.given_or_default(columns, "p", PROBABILITY_NAMES),
        }
    }

    /// Left to the defaults, the axes are as many of x, y and z as there are. Otherwise they end
    /// with the last one given, so that `x=x` makes one dimension of a table that also has a y.
    fn axes(&self, columns: &[String]) -> Result<Coordinates> {
        let last = AXES.iter().rposition(|axis| self.get(axis).is_some());
        let last = last.or_else(|| AXES.iter().rposition(|axis| find(columns, axis).is_some()));
        let axes = AXES[..=last.unwrap_or(0)].iter();
        let names = axes.map(|axis| self.given_or_default(columns, axis, &[axis]));
        Ok(Coordinates::Euclidean(names.collect::<Result<_>>()?))
    }

    fn geographic(&self, columns: &[String]) -> Result<Coordinates> {
        Ok(Coordinates::Geographic([
            self.given_or_default(columns, "lon", LONGITUDE_NAMES)?,
            self.given_or_default(columns, "lat", LATITUDE_NAMES)?,
        ]))
    }

    fn id(&self, db: &Connection, table: &Table) -> Result<String> {
        let columns = &table.columns;
        if let Some(name) = self.get("id") {
            let rowid = table.rowid.filter(|rowid| rowid.eq_ignore_ascii_case(name));
            return rowid.map_or_else(|| column(columns, "id", name), |rowid| Ok(rowid.to_owned()));
        }
        match (&table.primary_key(db)?[..], find(columns, "id")) {
            ([key], Some(id)) if key != id => {
                let problem = format!("the id could be the primary key {key} or the column {id}");
                let remedies = [key, id].map(|name| vec![Setting::new("id", name)]).into();
                Err(OptionError::Undecided { problem, remedies, columns: columns.clone() }.into())
            }
            ([id], _) | (_, Some(id)) => Ok(id.clone()),
            _ => table
                .rowid
                .map(Into::into)
                .ok_or_else(|| ask("found no column for the id", &[&["id"]], columns)),
        }
    }

    fn strategy(&self) -> Result<Strategy> {
        let name = self.get("index").unwrap_or("auto");
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Strategy::Auto),
            "lvd" => Ok(Strategy::Lvd),
            "pareto" => Ok(Strategy::Pareto),
            _ => {
                let reason = "expected auto, lvd or pareto".into();
                Err(OptionError::Refused { setting: Setting::new("index", name), reason }.into())
            }
        }
    }

    fn given_or_default(
        &self,
        columns: &[String],
        key: &'static str,
        defaults: &[&str],
    ) -> Result<String> {
        if let Some(name) = self.get(key) {
            return column(columns, key, name);
        }
        let found: Vec<&str> =
            defaults.iter().filter_map(|name| Some(&**find(columns, name)?)).collect();
        let problem = match found[..] {
            [name] => return Ok(name.to_owned()),
            [] => format!("found no column named {}", defaults.join(" or ")),
            _ => format!("{key} could be {}", found.join(" or ")),
        };
        Err(ask(&problem, &[&[key]], columns))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

/// The column that the option `key` names, in quotes or not.
fn column(columns: &[String], key: &'static str, name: &str) -> Result<String> {
    let found = find(columns, name).or_else(|| find(columns, &rusqlite::vtab::dequote(name)));
    found.cloned().ok_or_else(|| {
        OptionError::NoColumn { key, name: name.into(), columns: columns.into() }.into()
    })
}

fn ask(problem: &str, remedies: &[&[&'static str]], columns: &[String]) -> Error {
    let remedies = remedies.iter().map(|keys| keys.iter().copied().map(Setting::key).collect());
    let (problem, columns) = (problem.into(), columns.into());
    OptionError::Undecided { problem, remedies: remedies.collect(), columns }.into()
}
