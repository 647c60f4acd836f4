//! The options as a user gives them, `key=value` each, and the defaults for those left out.

use rusqlite::Connection;

use super::catalogue::{CatalogueEntry, Definition};
pub use super::given::Given;
use super::given::{self, ask, column};
use super::lookup::find_table;
use super::names::find;
use super::options::{Coordinates, Options};
use super::positions::point_layer;
use super::reader::Reader;
use super::table::Table;
use super::{Error, OptionError, Result, Setting};
use super::{defaults, travel_request};
use crate::crs::{Crs, CrsKind};
use crate::index::Strategy;

pub const KEYS: [&str; 28] = [
    "name",
    "x",
    "y",
    "z",
    "coords",
    "lon",
    "lat",
    "geometry",
    "crs",
    "p",
    "where",
    "id",
    "partition",
    "index",
    "network",
    "network.source",
    "network.target",
    "network.geometry",
    "network.nodes",
    "network.cost",
    "network.reverse_cost",
    "network.where",
    "node",
    "direction",
    "costs",
    "costs.origin",
    "costs.site",
    "costs.cost",
];
const AXES: [&str; 3] = ["x", "y", "z"];
/// The ways to give a position, which exclude each other.
const POSITIONS: [&[&str]; 6] =
    [&AXES, &["coords"], &["lon", "lat"], &["geometry"], &["node"], &["costs"]];

#[derive(Debug)]
pub struct Request(Given);

impl Request {
    pub fn parse(options: &[impl AsRef<str>]) -> Result<Self> {
        Self::new(given::parse(options, &KEYS)?)
    }

    pub fn new(mut given: Given) -> Result<Self> {
        for (key, value) in &mut given {
            *value = value.trim().to_owned();
            if value.is_empty() {
                let reason = "it needs a value".into();
                return Err(OptionError::Refused { setting: Setting::key(key), reason }.into());
            }
        }
        let mut ways =
            POSITIONS.iter().filter_map(|keys| keys.iter().find(|key| given.contains_key(*key)));
        if let (Some(one), Some(other)) = (ways.next(), ways.next()) {
            return Err(OptionError::Conflict { keys: [one, other], what: "the position" }.into());
        }
        Ok(Self(given))
    }

    /// The dataset that these options make of `table`.
    pub fn define(&self, db: &Connection, table: &str) -> Result<Definition> {
        let table = find_table(db, table)?;
        let options = self.resolve(db, &table)?;
        let name = self.get("name").unwrap_or(&table.name);
        let name = name.strip_prefix(&format!("{}.", table.schema)).unwrap_or(name).to_owned();
        let Table { schema, name: source, columns, .. } = table;
        let mut definition = Definition { schema, name, source, options };
        match CatalogueEntry::get(db, &definition.schema, &definition.name)? {
            Some(entry) => {
                let stored = entry.definition()?.options;
                if self.could_have_given(&stored, &definition.options, &columns) {
                    let options = &mut definition.options;
                    (options.coordinates, options.crs) = (stored.coordinates, stored.crs);
                }
            }
            None => self.look_at_positions(db, &mut definition)?,
        }
        Ok(definition)
    }

    /// Whether `stored` has the position that these options gave when the dataset was made. The
    /// table's rows or layer may have come since.
    fn could_have_given(&self, stored: &Options, now: &Options, columns: &[String]) -> bool {
        let is_planar = now.crs.as_ref().is_some_and(|crs| crs.kind() == CrsKind::Plane);
        match (&stored.coordinates, &now.coordinates) {
            (
                Coordinates::Geometry { column, .. },
                Coordinates::Geometry { column: now_column, .. },
            ) => column == now_column && stored.crs == now.crs,
            // Naming the plane that a dataset is on changes no answer.
            (Coordinates::Euclidean(_), _) if is_planar && stored.crs.is_none() => {
                stored.coordinates == now.coordinates
            }
            (old, _) => {
                stored.crs == now.crs && self.coordinates(columns).is_ok_and(|own| own == *old)
            }
        }
    }

    /// Notes what a new dataset's geometries declare, and refuses x and y that may be degrees.
    fn look_at_positions(&self, db: &Connection, definition: &mut Definition) -> Result<()> {
        let Reader { positions, .. } = Reader::new(db, definition)?;
        let is_explicit = self.gives_position() || self.get("crs").is_some();
        match &mut definition.options.coordinates {
            Coordinates::Geometry { srid, .. } => *srid = positions.declared,
            Coordinates::Euclidean(axes) if axes.len() > 1 && !is_explicit => {
                positions.refuse_degrees(db)?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn gives_position(&self) -> bool {
        POSITIONS.concat().iter().any(|key| self.get(key).is_some())
    }

    /// The options for `table`, with each default looked up among its columns.
    fn resolve(&self, db: &Connection, table: &Table) -> Result<Options> {
        let (id, travel) = (self.id(db, table)?, travel_request::resolve(db, &self.0, table)?);
        let named = match self.get("costs") {
            Some(_) => Ok(Coordinates::Node(id.clone())),
            None => self.coordinates(&table.columns),
        };
        let rows = self.rows(db, table, named)?;
        let p = given::expression(&table.columns, &self.probability(&table.columns)?);
        Ok(Options { id, p, index: self.strategy()?, travel, ..rows })
    }

    /// The options that say which rows count and where they are, given the columns `named` for that.
    pub(super) fn rows(
        &self,
        db: &Connection,
        table: &Table,
        named: Result<Coordinates>,
    ) -> Result<Options> {
        let columns = &table.columns;
        // A layer's attributes are not kept up when its points are moved or reprojected.
        let layer =
            if self.gives_position() { None } else { point_layer(db, table, named.is_ok())? };
        let coordinates =
            layer.map_or(named, |column| Ok(Coordinates::Geometry { column, srid: None }))?;
        let is_lon_lat = matches!(coordinates, Coordinates::Geographic(_));
        let crs = self.crs()?.filter(|crs| !is_lon_lat || *crs != Crs::WGS84);
        Ok(Options {
            id: String::new(),
            coordinates,
            crs,
            p: String::new(),
            filter: self.get("where").map(|term| given::expression(columns, term)),
            partition: self
                .get("partition")
                .map(|name| column(columns, "partition", name))
                .transpose()?,
            index: Strategy::Auto,
            travel: None,
        })
    }

    /// Which of `columns` hold the position.
    pub fn coordinates(&self, columns: &[String]) -> Result<Coordinates> {
        let kind = self.crs()?.map(|crs| crs.kind());
        if let Some(name) = self.get("node") {
            return Ok(Coordinates::Node(column(columns, "node", name)?));
        }
        if let Some(name) = self.get("geometry") {
            let column = column(columns, "geometry", name)?;
            return Ok(Coordinates::Geometry { column, srid: None });
        }
        let given = |keys: &[&str]| keys.iter().any(|key| self.get(key).is_some());
        let [x, lon, lat] = ["x", "lon", "lat"].map(|key| defaults::candidates(columns, key));
        let [has_x, has_lon, has_lat] = [&x, &lon, &lat].map(|found| !found.names.is_empty());
        let coordinates = match self.get("coords") {
            Some(list) => {
                let names = list.split(',').map(|name| column(columns, "coords", name.trim()));
                Coordinates::Euclidean(names.collect::<Result<_>>()?)
            }
            None if given(&AXES) => self.axes(columns, kind)?,
            None if given(&["lon", "lat"]) => self.geographic(columns)?,
            None if has_x && has_lon && has_lat => match kind {
                Some(CrsKind::Degrees | CrsKind::Grads) => self.geographic(columns)?,
                None if !x.are_usual => self.geographic(columns)?,
                None if lon.are_usual && lat.are_usual => {
                    let problem = "the position could be x or longitude and latitude";
                    return Err(ask(problem, &[&["x"], &["lon"]], columns));
                }
                _ => self.axes(columns, kind)?,
            },
            None if has_x => self.axes(columns, kind)?,
            None if has_lon || has_lat => self.geographic(columns)?,
            None => {
                let ways = [&AXES[..2], POSITIONS[2], POSITIONS[1], POSITIONS[3]];
                return Err(ask("found no column for the position", &ways, columns));
            }
        };
        let coordinates = self.in_system(coordinates)?;
        crate::index::Sites::new(crate::index::Space::Euclidean(coordinates.dimensions()))?;
        let names = coordinates.columns();
        match names.iter().enumerate().find(|(place, name)| names[..*place].contains(name)) {
            Some((_, name)) => {
                Err(Error::usage(format!("the column {name} is given for two coordinates")))
            }
            None => Ok(coordinates),
        }
    }

    /// A given system says whether columns are degrees, whatever they are called.
    fn in_system(&self, coordinates: Coordinates) -> Result<Coordinates> {
        let Some(crs) = self.crs()? else { return Ok(coordinates) };
        match coordinates.columns() {
            [lon, lat] if crs.is_geographic() => {
                Ok(Coordinates::Geographic([lon.clone(), lat.clone()]))
            }
            axes if axes.len() == 2
                || crs == Crs::NONE
                || axes.len() == 3 && crs.kind() == CrsKind::Plane =>
            {
                Ok(Coordinates::Euclidean(axes.into()))
            }
            axes => {
                let reason = format!("it has 2 coordinates, but the sites have {}", axes.len());
                Err(OptionError::Refused { setting: Setting::new("crs", crs.name()), reason }
                    .into())
            }
        }
    }

    fn crs(&self) -> Result<Option<Crs>> {
        self.get("crs").map(str::parse).transpose().map_err(|error: crate::crs::Error| {
            let reason = format!("{error}; expected an EPSG code, WKT or none");
            OptionError::Refused { setting: Setting::key("crs"), reason }.into()
        })
    }

    /// The column of probabilities, or the expression as it was given.
    pub fn probability(&self, columns: &[String]) -> Result<String> {
        match self.get("p") {
            Some(term) => Ok(find(columns, term).map_or(term, String::as_str).to_owned()),
            None => self.given_or_default(columns, "p"),
        }
    }

    /// Left to the defaults, the axes are as many of x, y and z as there are. Otherwise they end
    /// with the last one given, so that `x=x` makes one dimension of a table that also has a y.
    fn axes(&self, columns: &[String], kind: Option<CrsKind>) -> Result<Coordinates> {
        let last = AXES.iter().rposition(|axis| self.get(axis).is_some());
        // On the sphere z is a height. And an x by itself does not pair with a northing.
        let most = if kind.is_none_or(|kind| kind == CrsKind::Plane) { 3 } else { 2 };
        let is_usual = defaults::candidates(columns, "x").are_usual;
        let is_there = |axis: &&str| {
            let found = defaults::candidates(columns, axis);
            !found.names.is_empty() && found.are_usual == is_usual
        };
        let last = last.or_else(|| AXES[..most].iter().rposition(is_there));
        let axes = AXES[..=last.unwrap_or(0)].iter();
        let names = axes.map(|axis| self.given_or_default(columns, axis));
        Ok(Coordinates::Euclidean(names.collect::<Result<_>>()?))
    }

    fn geographic(&self, columns: &[String]) -> Result<Coordinates> {
        Ok(Coordinates::Geographic([
            self.given_or_default(columns, "lon")?,
            self.given_or_default(columns, "lat")?,
        ]))
    }

    pub(super) fn id(&self, db: &Connection, table: &Table) -> Result<String> {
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
        let name = self.get("index").unwrap_or(Strategy::Auto.name());
        name.parse::<Strategy>().map_err(|error| {
            OptionError::Refused { setting: Setting::key("index"), reason: error.to_string() }
                .into()
        })
    }

    fn given_or_default(&self, columns: &[String], key: &'static str) -> Result<String> {
        if let Some(name) = self.get(key) {
            return column(columns, key, name);
        }
        let found = defaults::candidates(columns, key).names;
        let problem = match found[..] {
            [name] => return Ok(name.to_owned()),
            [] => format!("found no column named {}", defaults::usual(key).join(" or ")),
            _ => format!("{key} could be {}", found.join(" or ")),
        };
        Err(ask(&problem, &[&[key]], columns))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

/// The columns that hold a position when no option says so, or `None` if none has such a name.
#[cfg(feature = "cli")]
pub fn default_coordinates(columns: &[String]) -> Result<Option<Coordinates>> {
    let is_there = |key: &&str| !defaults::candidates(columns, key).names.is_empty();
    let is_named = ["x", "lon", "lat"].iter().any(is_there);
    is_named.then(|| Request(Given::new()).coordinates(columns)).transpose()
}
