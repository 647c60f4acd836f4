//! Bands of coverage, as the union of the squares of a grid. Each square has the band of its middle.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use geo::{LineString, MultiPolygon, Polygon};
use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay::{IntOverlayOptions, Overlay};
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::core::solver::Solver;
use i_overlay::i_float::int::point::IntPoint;

use crate::index::support::threads;
use crate::index::{EARTH_RADIUS, Index, Space};

/// Where one band ends and the next begins, unless the user says.
pub const LEVELS: [f64; 7] = [0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999];
/// The most squares that are looked at one by one.
const MOST_SQUARES: usize = 20_000_000;
pub const METRES_PER_DEGREE: f64 = EARTH_RADIUS * std::f64::consts::PI / 180.0;

/// Band 0 has no chance at all. Band 1 has less than the first level, and so on.
pub fn band(levels: &[f64], chance: f64) -> usize {
    // A lone site at p = 0.9 must not fall short of that level by rounding.
    let reached = levels.partition_point(|&level| level <= chance * (1.0 + 1e-12));
    if chance > 0.0 { reached + 1 } else { 0 }
}

pub struct Raster<'a> {
    pub index: &'a Index,
    pub radius: f64,
    pub levels: &'a [f64],
    /// On the sphere, its east may lie past 180.
    pub bbox: [f64; 4],
    /// How many squares it has across and up.
    pub size: [i64; 2],
}

/// Its least corner and its side, in squares of the grid.
type Square = ([i64; 2], i64);

/// Squares that have one band each, by band, and how many were looked at.
struct Squares(Vec<Vec<Square>>, usize);

impl Raster<'_> {
    /// The polygons of each band from the first, in the index's coordinates.
    pub fn bands(&self) -> Result<Vec<MultiPolygon>> {
        const ACROSS: i64 = 8;
        let side = (self.size[0].max(self.size[1]) as u64)
            .div_ceil(ACROSS as u64)
            .next_power_of_two() as i64;
        let jobs = (0..ACROSS * ACROSS).map(|job| [job % ACROSS * side, job / ACROSS * side]);
        let (cores, seen) = (threads::threads_for(usize::MAX, 1), AtomicUsize::new(0));
        let parts = threads::map(cores, jobs, &|| false, |corner, _| {
            let mut found = Squares(vec![vec![]; self.levels.len() + 2], 0);
            let whole = self.divide((corner, side), &mut found, &seen)?;
            whole.into_iter().for_each(|band| found.0[band].push((corner, side)));
            Ok(found.0)
        })?;
        ensure!(
            seen.into_inner() <= MOST_SQUARES,
            "the edges of the bands cross more than 20 million squares; give a coarser --resolution, or a --bbox"
        );
        let squares = |band: usize| parts.iter().flat_map(move |part| &part[band]);
        Ok(threads::map(cores, 1..self.levels.len() + 2, &|| false, |band, _| {
            Ok(self.union(squares(band)))
        })?)
    }

    /// The band of all of a square, or else `None` after its parts have been added to `found`.
    fn divide(
        &self,
        ([x, y], side): Square,
        found: &mut Squares,
        seen: &AtomicUsize,
    ) -> crate::Result<Option<usize>> {
        found.1 += 1;
        if found.1.is_multiple_of(1024) {
            seen.fetch_add(1024, Ordering::Relaxed);
        }
        if x >= self.size[0] || y >= self.size[1] || seen.load(Ordering::Relaxed) > MOST_SQUARES {
            return Ok(Some(0));
        }
        let [low, high] = [[x, y], [x + side, y + side]].map(|corner| self.position(corner));
        let mut middle = [0, 1].map(|axis| low[axis].midpoint(high[axis]));
        let mut half = [0, 1].map(|axis| (high[axis] - low[axis]) / 2.0);
        let mut spread = half[0].hypot(half[1]);
        if self.index.space() == Space::Sphere {
            // Along the middle's parallel, and then along a meridian.
            half[0] *= middle[1].to_radians().cos();
            spread = (half[0] + half[1]) * METRES_PER_DEGREE;
            middle[0] -= if middle[0] > 180.0 { 360.0 } else { 0.0 };
        }
        let within = |radius: f64| match radius {
            ..0.0 => Ok(0),
            _ => self.index.coverage(radius, &middle).map(|chance| band(self.levels, chance)),
        };
        if side == 1 {
            return within(self.radius).map(Some);
        }
        // In straight lines, a wider and a narrower ball bound the coverage everywhere in the square.
        if self.index.graph().is_none() {
            let most = within(self.radius + spread)?;
            if most == 0 || most == within(self.radius - spread)? {
                return Ok(Some(most));
            }
        }
        let parts = [[0, 0], [1, 0], [0, 1], [1, 1]]
            .map(|[i, j]| ([x + i * side / 2, y + j * side / 2], side / 2));
        let mut bands = [None; 4];
        for (band, part) in bands.iter_mut().zip(parts) {
            *band = self.divide(part, found, seen)?;
        }
        if bands.iter().all(|band| *band == bands[0]) {
            return Ok(bands[0]);
        }
        for (band, part) in bands.into_iter().zip(parts) {
            band.filter(|&band| band > 0).into_iter().for_each(|band| found.0[band].push(part));
        }
        Ok(None)
    }

    fn union<'a>(&self, squares: impl Iterator<Item = &'a Square>) -> MultiPolygon {
        let contours: Vec<Vec<IntPoint<i64>>> = squares
            .map(|&([x, y], side)| {
                let [right, top] = [(x + side).min(self.size[0]), (y + side).min(self.size[1])];
                [[x, y], [right, y], [right, top], [x, top]]
                    .map(|[x, y]| IntPoint::new(x, y))
                    .into()
            })
            .collect();
        let options = IntOverlayOptions { ogc: true, ..IntOverlayOptions::default() };
        let mut overlay = Overlay::from_subj_and_clip_custom(
            &contours,
            &contours[..0],
            options,
            Solver::default(),
        );
        let polygon = |rings: Vec<Vec<IntPoint<i64>>>| {
            let ring = |ring: &Vec<IntPoint<i64>>| -> LineString {
                ring.iter().map(|corner| self.position([corner.x, corner.y])).collect()
            };
            Polygon::new(ring(&rings[0]), rings[1..].iter().map(ring).collect())
        };
        overlay.overlay(OverlayRule::Subject, FillRule::NonZero).into_iter().map(polygon).collect()
    }

    /// A corner of the grid, or the nearest one in the box.
    fn position(&self, corner: [i64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| match corner[axis] as f64 / self.size[axis] as f64 {
            1.0.. => self.bbox[axis + 2],
            share => self.bbox[axis] + share * (self.bbox[axis + 2] - self.bbox[axis]),
        })
    }
}
