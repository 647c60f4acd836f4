//! Whether positions that declare no system could be longitudes and latitudes.

use crate::index::Space;

/// A place on the globe lies at least this far from the origin, and this share of its own extent.
const LEAST_OFFSET: f64 = 5.0;
const LEAST_SHARE: f64 = 0.25;

pub fn fits_globe(point: [f64; 2]) -> bool {
    Space::Sphere.check(&point).is_ok()
}

/// Whether the points fit the globe, are mostly fractional, and lie well away from the origin, as a
/// city's or a country's do. It stops at the first point that rules that out.
pub fn looks_like_degrees(points: impl IntoIterator<Item = [f64; 2]>) -> bool {
    let (mut least, mut most) = ([f64::INFINITY; 2], [f64::NEG_INFINITY; 2]);
    let (mut all, mut fractional) = (0_usize, 0);
    for point in points {
        if !fits_globe(point) {
            return false;
        }
        least = [0, 1].map(|axis| least[axis].min(point[axis]));
        most = [0, 1].map(|axis| most[axis].max(point[axis]));
        let [dx, dy] = [0, 1].map(|axis| 0_f64.clamp(least[axis], most[axis]));
        let extent = (most[0] - least[0]).max(most[1] - least[1]);
        if dx.hypot(dy) < LEAST_OFFSET.max(LEAST_SHARE * extent) {
            return false;
        }
        all += 1;
        fractional += usize::from(point.iter().any(|coordinate| coordinate.fract() != 0.0));
    }
    all > 0 && 2 * fractional >= all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cities_and_countries_look_like_degrees_and_made_up_planes_do_not() {
        for (name, points, expected) in [
            ("Oslo", &[[10.01, 60.0], [10.0, 60.007]][..], true),
            ("Accra", &[[-0.25, 5.55], [-0.1, 5.7]], true),
            ("the United States", &[[-157.86, 21.31], [-149.9, 61.22], [-68.8, 44.8]], true),
            ("Russia", &[[20.51, 54.71], [177.5, 64.73], [48.29, 42.06]], true),
            ("a unit square", &[[0.2, 0.7], [0.9, 0.4]], false),
            ("a larger one", &[[2.5, 47.1], [48.2, 1.5], [30.3, 30.3]], false),
            ("an integer grid", &[[10.0, 60.0], [11.0, 61.0], [12.0, 60.5]], false),
            ("metres", &[[10.5, 60.5], [556_334.1, 6_651_841.2]], false),
            ("no number", &[[f64::NAN, 60.5]], false),
            ("nothing", &[], false),
        ] {
            assert_eq!(looks_like_degrees(points.iter().copied()), expected, "{name}");
        }
    }
}
