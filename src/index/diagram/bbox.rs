//! The box that a diagram is clipped to.

use crate::index::error::{Error, Result};
use crate::index::limits::MAX_COORDINATE;
use crate::index::sites::{Space, sphere};
use crate::index::tree::Tree;

/// West, south, east and north.
pub(super) type Bbox = [f64; 4];

/// The default box reaches this share of its longer side beyond the sites.
const MARGIN: f64 = 0.05;
/// The shortest side in the plane, so that an area does not underflow.
const SHORTEST: f64 = 1e-100;
/// The shortest side on the sphere, about a centimetre.
const SHORTEST_DEGREES: f64 = 1e-7;

/// Refuses a box that is empty, or has a corner outside `space`.
pub(crate) fn check_bbox(space: Space, bbox: Bbox) -> Result<()> {
    let [west, south, east, north] = bbox;
    let refuse = |problem: String| Err(Error::Bbox { found: bbox, problem });
    if let Err(error) = space.check(&[west, south]).and(space.check(&[east, north])) {
        return refuse(error.to_string());
    }
    let (width, shortest) = match space {
        Space::Sphere => (eastward(west, east), SHORTEST_DEGREES),
        Space::Euclidean(_) => (east - west, SHORTEST),
    };
    match (width, north - south) {
        (..=0.0, _) => refuse("expected west to be less than east".into()),
        (_, ..=0.0) => refuse("expected south to be less than north".into()),
        (width, height) if width.min(height) < shortest => {
            refuse(format!("expected sides of at least {shortest:e}"))
        }
        _ => Ok(()),
    }
}

/// The degrees from `west` to `east`, going east.
fn eastward(west: f64, east: f64) -> f64 {
    if west <= east { east - west } else { (east - west).rem_euclid(360.0) }
}

/// The longitudes of a box, from -180 to 180: two spans if it crosses the antimeridian.
pub(super) fn longitude_spans(west: f64, east: f64) -> Vec<[f64; 2]> {
    let wrap = |lon: f64| if lon.abs() > 180.0 { lon - 360f64.copysign(lon) } else { lon };
    match (wrap(west), wrap(east)) {
        (from, to) if from == to || eastward(west, east) >= 360.0 => vec![[-180.0, 180.0]],
        (from, to) if from < to => vec![[from, to]],
        (from, to) => [[-180.0, to], [from, 180.0]].into_iter().filter(|s| s[0] < s[1]).collect(),
    }
}

/// The sites' bounding box with a margin.
pub(super) fn around_sites(tree: &Tree) -> Option<Bbox> {
    let bounds = tree.bounds()?;
    let ((mut west, mut east), (south, north)) = (bounds[0], bounds[1]);
    if tree.space != Space::Sphere {
        let extent = (east - west).max(north - south);
        let margin = if extent * MARGIN < SHORTEST { 1.0 } else { extent * MARGIN };
        // Far from the origin, a small margin would be lost to rounding.
        let widen = |side: f64, way: f64| side + way * margin.max(side.abs() * 1e-12);
        let bbox = [widen(west, -1.0), widen(south, -1.0), widen(east, 1.0), widen(north, 1.0)];
        return Some(bbox.map(|side| side.clamp(-MAX_COORDINATE, MAX_COORDINATE)));
    }
    // Sites on both sides of the antimeridian, within half a turn, get the box across it.
    if east - west > 180.0 {
        let lons = tree.occupied().map(|slot| sphere::lon_lat(&tree.point(slot))[0]);
        let (from, to) =
            lons.fold((180.0, -180.0), |(from, to): (f64, f64), lon| match lon < 0.0 {
                true => (from, to.max(lon)),
                false => (from.min(lon), to),
            });
        if from - to > 180.0 {
            (west, east) = (from, to);
        }
    }
    let extent = eastward(west, east).max(north - south);
    let margin = if extent * MARGIN < SHORTEST_DEGREES { 0.01 } else { extent * MARGIN };
    let (west, east) = ((west - margin).max(-180.0), (east + margin).min(180.0));
    Some([west, (south - margin).max(-90.0), east, (north + margin).min(90.0)])
}
