//! Spaces and their distances.
//!
//! Every space is embedded in a Euclidean one, where the index compares squared distances. The
//! sphere becomes unit vectors in 3D: the chord grows with the arc, so the order is the same.

use serde::{Deserialize, Serialize};

use super::sphere::{self, RESOLUTION};
use crate::index::error::{Error, Result};
use crate::index::limits::{
    MAX_COORDINATE, MAX_DIMENSIONS, MAX_LATITUDE, MAX_LONGITUDE, PROBABILITIES,
};

/// Where sites lie, and how distance is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    /// Straight-line distance in 1 to 16 dimensions.
    Euclidean(usize),
    /// Longitude and latitude in degrees; great-circle metres on a sphere of radius 6,371,008.8 m.
    /// Distances within 50 nm of each other tie, and those a micrometre apart do not.
    Sphere,
}

/// A position in the embedding, padded with zeros.
pub(crate) type Point = [f64; MAX_DIMENSIONS];

impl Space {
    /// The number of coordinates in a position.
    #[inline]
    pub fn dimensions(self) -> usize {
        match self {
            Space::Euclidean(dimensions) => dimensions,
            Space::Sphere => 2,
        }
    }

    /// Checks that `position` has the right number of coordinates, each in range.
    #[inline]
    pub fn check(self, position: &[f64]) -> Result<()> {
        if position.len() != self.dimensions() {
            return Err(Error::CoordinateCount {
                expected: self.dimensions(),
                found: position.len(),
            });
        }
        let within = |value: f64, limit: f64| value.abs() <= limit;
        match self {
            Space::Sphere if !within(position[0], MAX_LONGITUDE) => {
                Err(Error::Longitude(position[0]))
            }
            Space::Sphere if !within(position[1], MAX_LATITUDE) => {
                Err(Error::Latitude(position[1]))
            }
            Space::Sphere => Ok(()),
            Space::Euclidean(_) => {
                match position.iter().position(|&x| !within(x, MAX_COORDINATE)) {
                    Some(axis) => Err(Error::Coordinate { axis, value: position[axis] }),
                    None => Ok(()),
                }
            }
        }
    }

    pub(crate) fn check_dimensions(self) -> Result<()> {
        match self.dimensions() {
            1..=MAX_DIMENSIONS => Ok(()),
            other => Err(Error::Dimensions(other)),
        }
    }

    /// The number of axes of the embedding.
    #[inline]
    pub(crate) fn axes(self) -> usize {
        match self {
            Space::Euclidean(dimensions) => dimensions,
            Space::Sphere => 3,
        }
    }

    /// Checks `position` and writes its embedding to the front of `point`.
    #[inline(always)]
    pub(crate) fn embed_into(self, position: &[f64], point: &mut Point) -> Result<()> {
        self.check(position)?;
        // Adding 0 turns -0 into 0. Fixed lengths spare the usual spaces a call to memcpy.
        match (self, position) {
            (Space::Sphere, &[lon, lat]) => {
                point[..3].copy_from_slice(&sphere::unit_vector(lon, lat).map(|x| x + 0.0));
            }
            (_, &[x]) => point[0] = x + 0.0,
            (_, &[x, y]) => point[..2].copy_from_slice(&[x + 0.0, y + 0.0]),
            _ => point.iter_mut().zip(position).for_each(|(to, x)| *to = x + 0.0),
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn embed(self, position: &[f64]) -> Result<Point> {
        let mut point = Point::default();
        self.embed_into(position, &mut point)?;
        Ok(point)
    }

    /// The distance that users see, at a squared distance in the embedding.
    #[inline]
    pub(crate) fn distance(self, squared: f64) -> f64 {
        if matches!(self, Space::Sphere) { sphere::metres(squared) } else { squared.sqrt() }
    }

    /// How far apart two lengths in the embedding may be, and still tie.
    pub(crate) fn resolution(self) -> f64 {
        if matches!(self, Space::Sphere) { RESOLUTION } else { 0.0 }
    }

    /// The greatest squared distance that is strictly closer than `squared`; negative if none is.
    #[inline]
    pub(crate) fn before(self, squared: f64) -> f64 {
        if self != Space::Sphere {
            return squared.next_down();
        }
        let length = squared.sqrt() - RESOLUTION;
        length * length.abs()
    }

    /// A bound on the squared distances that tie with `squared`, which needs no root. It is finite.
    #[inline(always)]
    pub(crate) fn beyond(self, squared: f64) -> f64 {
        // For any e, 2 r d is at most e r² + d² / e. This is twice that.
        const SHARE: f64 = 1.0 / (1u64 << 31) as f64;
        let padded = squared * (1.0 + SHARE) + 4.0 * RESOLUTION * RESOLUTION / SHARE;
        if matches!(self, Space::Sphere) && squared < 5.0 { padded } else { squared }
    }

    /// Whether a site at the squared distance `near` shadows one at `far`.
    #[inline(always)]
    pub(crate) fn is_closer(self, near: f64, far: f64) -> bool {
        match self {
            Space::Sphere => self.beyond(near) <= far || near <= self.before(far),
            Space::Euclidean(_) => near < far,
        }
    }

    /// Gives each of some ascending squared distances the value of the first that it ties with.
    #[inline]
    pub(crate) fn merge_ties<'a>(self, ascending: impl Iterator<Item = &'a mut f64>) {
        let mut first = -1.0;
        for squared in ascending {
            if self.is_closer(first, *squared) { first = *squared } else { *squared = first }
        }
    }

    /// The greatest squared distance in the embedding that is within `radius`. It is finite, so
    /// that the vacant lanes of the tree, at infinity, are never within it.
    #[inline]
    pub(crate) fn squared_limit(self, radius: f64) -> f64 {
        if radius > 16.0 * MAX_COORDINATE {
            return f64::MAX;
        }
        if matches!(self, Space::Sphere) {
            return sphere::squared_limit(radius);
        }
        // Several squares have one root: a site at a reported distance must be within that radius.
        let mut squared = radius * radius;
        while squared.next_up().sqrt() <= radius {
            squared = squared.next_up();
        }
        while squared.sqrt() > radius {
            squared = squared.next_down();
        }
        squared
    }
}

/// Checks that `p` is a probability, and clamps one that is within 1e-9 outside 0 to 1.
#[inline]
pub(crate) fn check_probability(p: f64) -> Result<f64> {
    match PROBABILITIES.contains(&p) {
        true => Ok(p.clamp(0.0, 1.0) + 0.0),
        false => Err(Error::Probability(p)),
    }
}
