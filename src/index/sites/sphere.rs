//! Trigonometry on the Earth's sphere, the same to the last bit on every platform.
//!
//! Sites are compared by their squared chords. Near the antipode a chord hardly grows with the arc, so
//! past [`FAR`] the length is *stretched*: it goes on by as much as the chord to the antipode shrinks.

use std::f64::consts::PI;

/// The Earth's mean radius in metres.
pub(crate) const RADIUS: f64 = 6_371_008.8;

/// A site is closer than another only by more than this, about 90 nm. Rounding degrees and unit vectors
/// parts equal distances by a fifth of it at most. Each pair is compared by itself, since any bins of
/// distance would part some ties at their edges.
pub(crate) const RESOLUTION: f64 = 1.0 / (1u64 << 46) as f64;
/// The squared chord at 12 degrees from the antipode, where the chord grows a tenth as fast as the arc.
pub(crate) const FAR: f64 = (360.0 / 181.0) * (360.0 / 181.0);
/// The two chords from there, to the point and to its antipode.
const SPAN: f64 = (360.0 + 38.0) / 181.0;

/// Taylor coefficients of x³ to x¹⁷ for the sine and of x² to x¹⁶ for the cosine, which reach full
/// precision within 45 degrees.
const SERIES: [[f64; 2]; 8] = {
    let mut series = [[0.0; 2]; 8];
    let (mut term, mut i) = (1.0, 0);
    while i < 8 {
        let power = 2.0 * i as f64 + 2.0;
        let cosine = -term / power;
        term = cosine / (power + 1.0);
        series[i] = [term, cosine];
        i += 1;
    }
    series
};

/// Reducing in degrees is exact, so 180 and -180 are one place, and so is each pole. A library's
/// functions take radians, where they are not.
#[inline(always)]
fn sin_cos(degrees: f64) -> (f64, f64) {
    // Adding this rounds to an integer and leaves it in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let shifted = degrees * (1.0 / 90.0) + ROUNDER;
    let quadrant = shifted.to_bits();
    let x = (degrees - 90.0 * (shifted - ROUNDER)) * (PI / 180.0);
    let x2 = x * x;
    let x4 = x2 * x2;
    let x8 = x4 * x4;
    let tail = |f: usize| {
        let pair = |i: usize| SERIES[i][f] + SERIES[i + 1][f] * x2;
        x2 * ((pair(0) + pair(2) * x4) + (pair(4) + pair(6) * x4) * x8)
    };
    let (sin, cos) = ((x + x * tail(0)).to_bits(), (1.0 + tail(1)).to_bits());
    let swap = (sin ^ cos) & (quadrant & 1).wrapping_neg();
    let sign = |quadrant: u64| (quadrant & 2) << 62;
    (f64::from_bits(sin ^ swap ^ sign(quadrant)), f64::from_bits(cos ^ swap ^ sign(quadrant + 1)))
}

#[inline(always)]
pub(crate) fn unit_vector(lon: f64, lat: f64) -> [f64; 3] {
    let ((sin_lon, cos_lon), (sin_lat, cos_lat)) = (sin_cos(lon), sin_cos(lat));
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

/// The longitude and latitude of a direction.
pub(crate) fn lon_lat(vector: &[f64]) -> [f64; 2] {
    let (x, y, z) = (vector[0], vector[1], vector[2]);
    [libm::atan2(y, x).to_degrees(), libm::atan2(z, libm::hypot(x, y)).to_degrees()]
}

/// The longitude and latitude that gave a unit vector: to the last digit, if they had 12 decimals
/// at most.
pub(crate) fn given_lon_lat(vector: &[f64]) -> [f64; 2] {
    let exact = lon_lat(vector);
    let [lon, lat] = exact.map(|degrees| (degrees * 1e12).round() / 1e12);
    if unit_vector(lon, lat) == vector[..3] { [lon, lat] } else { exact }
}

/// The squared distance to a site beyond [`FAR`], from its squared chord to the antipode.
#[inline]
pub(crate) fn stretched(to_antipode: f64) -> f64 {
    let length = SPAN - to_antipode.sqrt();
    (length * length).max(FAR)
}

/// The squared chord at a squared distance. Where that is not exact, it errs on `side`: -1 or 1.
#[inline(always)]
pub(crate) fn squared_chord(squared: f64, side: f64) -> f64 {
    match (FAR..5.0).contains(&squared) {
        true => 4.0 - (SPAN - squared.sqrt()).max(0.0).powi(2) + side * 2e-14,
        false => squared,
    }
}

/// The arc at a squared distance.
#[inline]
pub(crate) fn metres(squared: f64) -> f64 {
    let arc = |chord: f64| 2.0 * libm::asin(0.5 * chord);
    RADIUS
        * if squared <= FAR {
            arc(squared.sqrt())
        } else {
            PI - arc((SPAN - squared.sqrt()).max(0.0))
        }
}

/// The greatest squared distance that is within `metres`, or ties with it.
pub(crate) fn squared_limit(metres: f64) -> f64 {
    let half_angle = (0.5 * metres / RADIUS).min(0.5 * PI);
    let chord = 2.0 * libm::sin(half_angle);
    let length = if chord * chord <= FAR { chord } else { SPAN - 2.0 * libm::cos(half_angle) };
    (length + RESOLUTION).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sines_and_cosines_match_the_standard_library() {
        for step in -36_000..=36_000 {
            let degrees = f64::from(step) / 100.0;
            let (expected, found) = (degrees.to_radians().sin_cos(), sin_cos(degrees));
            assert!((expected.0 - found.0).abs() < 1e-15, "sine of {degrees}");
            assert!((expected.1 - found.1).abs() < 1e-15, "cosine of {degrees}");
        }
    }

    #[test]
    fn longitudes_a_turn_apart_are_one_place() {
        for lon in 0..=360 {
            let lon = f64::from(lon);
            assert_eq!(unit_vector(lon, 10.0), unit_vector(lon - 360.0, 10.0), "{lon}");
            assert_eq!(unit_vector(lon, -90.0), [0.0, 0.0, -1.0]);
        }
    }
}
