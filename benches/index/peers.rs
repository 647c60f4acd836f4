//! Exact rankings built on other crates, as a careful user would write them: visit sites nearest
//! first, keep the product S of (1 - p), and stop when S times the greatest p cannot beat the k-th.
//!
//! Peers get every advantage that needs no new structure: sites with p = 0 are left out, sites are
//! numbered in spatial order, and kiddo starts from whichever k is fastest on the workload.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::common::oracle::Oracle;
use crate::common::timed;
use crate::memory::weighed;

/// The best `k` sites so far, as (likeliness, item).
pub struct Best {
    pub rows: Vec<(f64, u32)>,
    k: usize,
    greatest_p: f64,
    absence: f64,
    ring: (f64, f64),
    bar: f64,
}

impl Best {
    pub fn new(k: usize, greatest_p: f64) -> Self {
        Self {
            rows: Vec::with_capacity(k + 1),
            k,
            greatest_p,
            absence: 1.0,
            ring: (-1.0, 1.0),
            bar: 0.0,
        }
    }

    fn reset(&mut self) {
        self.rows.clear();
        (self.absence, self.ring, self.bar) = (1.0, (-1.0, 1.0), 0.0);
    }

    /// Takes the next site, unless it is too far to matter.
    #[inline(always)]
    fn take(&mut self, distance: f64, p: f64, item: u32) -> bool {
        if distance != self.ring.0 {
            if self.absence * self.greatest_p <= self.bar {
                return false;
            }
            self.ring = (distance, self.absence);
        }
        let likeliness = p * self.ring.1;
        self.absence *= 1.0 - p;
        if likeliness > self.bar {
            let mut place = self.rows.len().min(self.k - 1);
            self.rows.resize(place + 1, (0.0, 0));
            while place > 0 && self.rows[place - 1].0 < likeliness {
                self.rows[place] = self.rows[place - 1];
                place -= 1;
            }
            self.rows[place] = (likeliness, item);
            self.bar = self.rows.get(self.k - 1).map_or(0.0, |row| row.0);
        }
        true
    }
}

/// A position as a peer needs it: on the sphere, a unit vector.
#[inline(always)]
pub fn embed<const AXES: usize>(sphere: bool, position: &[f64]) -> [f64; AXES] {
    if !sphere {
        return std::array::from_fn(|axis| position[axis]);
    }
    let (lon, lat) = (position[0].to_radians().sin_cos(), position[1].to_radians().sin_cos());
    let vector = [lat.1 * lon.1, lat.1 * lon.0, lat.0];
    std::array::from_fn(|axis| vector[axis])
}

pub struct Trees<const AXES: usize> {
    pub kiddo: ImmutableKdTree<f64, AXES>,
    rstar: RTree<GeomWithData<[f64; AXES], (f64, u32)>>,
    pub probabilities: Vec<f64>,
    /// The seconds and bytes of kiddo's tree, from sites in their own order.
    pub cost: (f64, f64),
}

impl<const AXES: usize> Trees<AXES> {
    pub fn new(oracle: &Oracle) -> Self {
        let possible = oracle.sites.iter().filter(|site| site.p > 0.0);
        let items = possible
            .map(|site| GeomWithData::new(embed(oracle.sphere, &site.position), (site.p, 0)));
        let mut rstar = RTree::bulk_load(items.collect());
        let (mut points, mut probabilities) = (Vec::new(), Vec::new());
        for (item, site) in (0..).zip(rstar.iter_mut()) {
            site.data.1 = item;
            points.push(*site.geom());
            probabilities.push(site.data.0);
        }
        let build =
            |points: &[[f64; AXES]]| ImmutableKdTree::<f64, AXES>::new_from_slice(points).unwrap();
        let given =
            Vec::from_iter(oracle.sites.iter().map(|site| embed(oracle.sphere, &site.position)));
        let (kiddo, bytes, _) = weighed(|| build(&points));
        Self { kiddo, rstar, probabilities, cost: (timed(|| build(&given)).1, bytes) }
    }

    #[inline]
    pub fn by_rstar(&self, point: [f64; AXES], best: &mut Best) {
        best.reset();
        for (site, squared) in self.rstar.nearest_neighbor_iter_with_distance_2(point) {
            if !best.take(squared, site.data.0, site.data.1) {
                return;
            }
        }
    }

    /// Asks for `count` neighbours, and for four times as many until they settle the ranking.
    #[inline]
    pub fn by_kiddo(&self, point: [f64; AXES], mut count: usize, best: &mut Best) {
        loop {
            let query = self.kiddo.query(&point);
            let near =
                query.nearest_n::<SquaredEuclidean<f64>>(NonZero::new(count).unwrap()).execute();
            best.reset();
            let p = |item: u32| self.probabilities[item as usize];
            let open = near.iter().all(|site| best.take(site.distance, p(site.item), site.item));
            if !open || near.len() < count {
                return;
            }
            count *= 4;
        }
    }
}

/// Sites on a line, in order.
pub struct SortedLine {
    pub xs: Vec<f64>,
    probabilities: Vec<f64>,
    /// The seconds and bytes of the sorted arrays.
    pub cost: (f64, f64),
}

impl SortedLine {
    pub fn new(oracle: &Oracle) -> Self {
        let possible = oracle.sites.iter().filter(|site| site.p > 0.0);
        let mut sites = Vec::from_iter(possible.map(|site| (site.position[0], site.p)));
        let ((), seconds) = timed(|| sites.sort_unstable_by(|a, b| a.0.total_cmp(&b.0)));
        let cost = (seconds, size_of_val(&sites[..]) as f64);
        let (xs, probabilities) = sites.into_iter().unzip();
        Self { xs, probabilities, cost }
    }

    #[inline]
    pub fn search_and_walk(&self, x: f64, best: &mut Best) {
        best.reset();
        let mut right = self.xs.partition_point(|&site| site < x);
        let mut left = right.wrapping_sub(1);
        loop {
            let distance = |i: usize| self.xs.get(i).map_or(f64::INFINITY, |site| (site - x).abs());
            let go_left = distance(left) < distance(right);
            let at = if go_left { left } else { right };
            let Some(&p) = self.probabilities.get(at) else { return };
            if !best.take(distance(at), p, at as u32) {
                return;
            }
            (left, right) = (left.wrapping_sub(go_left.into()), right + usize::from(!go_left));
        }
    }
}
