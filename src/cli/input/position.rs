//! A position that stands in one column becomes two columns of coordinates.

use anyhow::{Context, Result, bail, ensure};

use super::header::same;
use super::request::{Pair, ReadRequest};
use super::rows::{FileCell, Rows};
use super::{degrees, geometry};
use crate::cli::report::note;
use crate::crs::{self, Crs};
use crate::store::value::parse_number;

pub struct PositionColumn {
    pub column: usize,
    /// Whether the column stays, as text does. A binary geometry would be of no use in a result.
    pub is_kept: bool,
    pub crs: Option<Crs>,
    /// The SRID that every geometry must have, if the system was taken from the first.
    srid: Option<i32>,
    /// Set if the column holds pairs of numbers.
    pair: Option<Pair>,
    /// How many rows have stood at a centroid.
    pub centroids: usize,
}

impl PositionColumn {
    /// Judges by the first `rows` what the column holds, and its system unless `crs` is known.
    pub fn new(
        rows: &Rows,
        column: usize,
        name: &str,
        crs: Option<Crs>,
        request: &ReadRequest,
    ) -> Result<Self> {
        let cells = || rows.filled(column).filter(|cell| !cell.is_missing());
        let first = cells().next().unwrap_or(FileCell::Empty);
        let is_kept = first.text().is_some();
        let mut found = Self { column, is_kept, crs, srid: None, pair: None, centroids: 0 };
        if first.text().is_some_and(|text| !geometry::is_encoded(text)) {
            let pairs: Vec<_> = cells().filter_map(|cell| split_pair(cell.text()?)).collect();
            ensure!(!pairs.is_empty(), "{first:.80} is neither a geometry nor a pair of numbers");
            let flag = request.flag("pair");
            found.pair = Some(request.pair.or_else(|| order(name, &pairs)).with_context(|| {
                format!(
                    "{first} has two readings; give {flag} lat,lon or {flag} lon,lat or {flag} x,y"
                )
            })?);
            let usual = if found.pair == Some(Pair::Xy) { Crs::NONE } else { Crs::WGS84 };
            found.crs.get_or_insert(usual);
        } else if found.crs.is_none() {
            let decoded = || cells().filter_map(|cell| geometry::decode(cell).ok());
            found.srid = decoded().find_map(|(_, srid)| srid);
            found.crs = request.system(|| Crs::of_srid(found.srid.unwrap_or(0)))?;
            // WKT has no place for a system, so it is no sign of a bare plane that it names none.
            let points = decoded().filter_map(|(it, _)| Some(geometry::position(&*it?, false)?.0));
            if found.crs.is_none()
                && first.text().is_some_and(geometry::is_wkt)
                && crs::looks_like_degrees(points)
            {
                let flag = request.flag("crs");
                note(format_args!(
                    "reading {name} as longitude and latitude; if it is not, give {flag}"
                ));
                found.crs = Some(Crs::WGS84);
            }
        }
        Ok(found)
    }

    pub fn is_geographic(&self) -> bool {
        self.crs.as_ref().is_some_and(Crs::is_geographic)
    }

    /// The coordinates in a cell, unless it has none.
    #[inline]
    pub fn read(&mut self, cell: FileCell) -> Result<Option<[f64; 2]>> {
        geometry::plain_point(cell).map_or_else(|| self.decode(cell), |point| Ok(Some(point)))
    }

    fn decode(&mut self, cell: FileCell) -> Result<Option<[f64; 2]>> {
        if cell.is_missing() {
            return Ok(None);
        }
        if let (Some(pair), Some(text)) = (self.pair, cell.text()) {
            let Some([(a, first), (b, second)]) = split_pair(text) else {
                bail!("{cell:.80} is not a pair of numbers")
            };
            ensure!(first.is_none() || first != second, "{cell} has two of one coordinate");
            let starts_with_latitude = first.map_or(pair == Pair::LatLon, |axis| axis == 1);
            let point = if starts_with_latitude { [b, a] } else { [a, b] };
            return Ok(Some(point).filter(|point| !point.iter().any(|x| x.is_nan())));
        }
        let (geometry, srid) = geometry::decode(cell)?;
        if let (Some(own), Some(first)) = (srid, self.srid) {
            ensure!(own == first, "its SRID is {own}, but the first geometry's is {first}");
        }
        let found =
            geometry.and_then(|geometry| geometry::position(&geometry, self.is_geographic()));
        self.centroids += usize::from(matches!(found, Some((_, true))));
        Ok(found.map(|(position, _)| position))
    }
}

/// A number, or NaN if it is missing, and its axis if a hemisphere says so.
type Coordinate = (f64, Option<usize>);

/// The two numbers in `60.1, 10.2`, `(60.1 10.2)`, `[10.2,60.1]` or `60°6'N 10°12'E`.
fn split_pair(text: &str) -> Option<[Coordinate; 2]> {
    let text = text.trim_start_matches(['(', '[']).trim_end_matches([')', ']']).trim();
    let coordinate = |text: &str| {
        let text = text.trim();
        let number = parse_number(&text.replace(',', ".").replace('\u{2212}', "-"));
        let number = number.or(FileCell::Raw(text).is_missing().then_some(f64::NAN));
        number.map(|number| (number, None)).or_else(|| degrees::parse(text))
    };
    [";", ", ", " ", ","].into_iter().find_map(|separator| {
        let mut splits = text.match_indices(separator).filter_map(|(at, _)| {
            Some([coordinate(&text[..at])?, coordinate(&text[at + separator.len()..])?])
        });
        splits.next().filter(|_| splits.next().is_none())
    })
}

/// The order of a pair, from its hemispheres, its column's name, or a number too large for a latitude.
fn order(name: &str, pairs: &[[Coordinate; 2]]) -> Option<Pair> {
    let name = name.to_ascii_lowercase();
    let exceeds = |place: usize, most: f64| pairs.iter().any(|pair| pair[place].0.abs() > most);
    match (pairs[0][0].1, name.find("lat"), name.find("lon").or(name.find("lng"))) {
        (Some(axis), ..) => Some(if axis == 0 { Pair::LonLat } else { Pair::LatLon }),
        (_, Some(lat), Some(lon)) => Some(if lon < lat { Pair::LonLat } else { Pair::LatLon }),
        _ if same(&name.replace([',', ' ', '_'], ""), "xy") => Some(Pair::Xy),
        _ if exceeds(0, 180.0) || exceeds(1, 180.0) => None,
        _ => match (exceeds(0, 90.0), exceeds(1, 90.0)) {
            (true, false) => Some(Pair::LonLat),
            (false, true) => Some(Pair::LatLon),
            _ => None,
        },
    }
}
