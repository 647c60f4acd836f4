//! Trigonometry on the Earth's sphere, the same to the last bit on every platform.

use std::f64::consts::PI;

/// The Earth's mean radius in metres.
pub(crate) const RADIUS: f64 = 6_371_008.8;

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

/// The arc between unit vectors a and b, from |a - b|². Past a quarter turn it also needs
/// |a + b|², since the chord alone is centimetres off near the antipode.
#[inline]
pub(crate) fn metres(squared_chord: f64, squared_sum: impl FnOnce() -> f64) -> f64 {
    let chord = squared_chord.sqrt();
    let half_angle = match squared_chord <= 2.0 {
        true => libm::asin(0.5 * chord),
        false => libm::atan2(chord, squared_sum().sqrt()),
    };
    2.0 * RADIUS * half_angle
}

/// The inverse of [`metres`], rounded up so that a site is within its own reported distance.
pub(crate) fn squared_chord(metres: f64) -> f64 {
    let chord = 2.0 * libm::sin((0.5 * metres / RADIUS).min(0.5 * PI));
    chord * chord * (1.0 + 16.0 * f64::EPSILON)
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
