//! The names under which a column needs no option, in SQL and in files.

use super::names::find;

/// Each option's usual names, then those of GTFS, Darwin Core, surveyors and ArcGIS, which count only
/// where no column has a usual one.
const NAMES: [(&str, [&[&str]; 2]); 6] = [
    (
        "lon",
        [
            &["lon", "lng", "long", "longitude"],
            &["stop_lon", "decimalLongitude", "lon_dd", "long_dd"],
        ],
    ),
    ("lat", [&["lat", "latitude"], &["stop_lat", "decimalLatitude", "lat_dd"]]),
    ("x", [&["x"], &["easting", "xcoord", "x_coord", "point_x"]]),
    ("y", [&["y"], &["northing", "ycoord", "y_coord", "point_y"]]),
    ("z", [&["z"], &[]]),
    ("p", [&["p", "prob", "probability"], &[]]),
];

/// The columns that an option could default to.
pub struct DefaultColumns<'a> {
    pub names: Vec<&'a str>,
    pub are_usual: bool,
}

pub fn candidates<'a>(columns: &'a [String], key: &str) -> DefaultColumns<'a> {
    let present =
        |names: &[&str]| names.iter().filter_map(|name| Some(&**find(columns, name)?)).collect();
    let [usual, others]: [Vec<&str>; 2] = names(key).map(present);
    DefaultColumns {
        are_usual: !usual.is_empty(),
        names: if usual.is_empty() { others } else { usual },
    }
}

pub fn usual(key: &str) -> &'static [&'static str] {
    names(key)[0]
}

/// Every name that a coordinate can have.
#[cfg(feature = "cli")]
pub fn coordinate_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().filter(|(key, _)| *key != "p").flat_map(|(_, names)| names.concat())
}

fn names(key: &str) -> [&'static [&'static str]; 2] {
    NAMES.iter().find(|(own, _)| *own == key).map_or([&[], &[]], |(_, names)| *names)
}
