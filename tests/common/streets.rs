//! Small random street grids, and the plain Dijkstra that travel costs are checked against.
//!
//! Costs and positions are multiples of 1/32, so the oracle's sums are exact and ties are many.

// Each test binary uses its own part.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use fastrand::Rng;

use super::oracle::{Oracle, Site};

pub const SIDE: i64 = 5;

/// From one corner of the grid to the next, or in a loop back to itself.
#[derive(Clone, Copy, Debug)]
pub struct Street {
    pub ends: [i64; 2],
    /// Negative where that direction is closed.
    pub costs: [f64; 2],
}

/// So many quarters of the way from one corner to a later one, and a step aside from there.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub ends: [i64; 2],
    pub quarters: i64,
    pub aside: f64,
}

pub fn corner(node: i64) -> [f64; 2] {
    [(node % SIDE) as f64, (node / SIDE) as f64]
}

impl Street {
    /// There are one-way, closed, free, parallel and missing ones.
    pub fn random(rng: &mut Rng) -> Self {
        let (along, across) = (rng.i64(0..SIDE - 1), rng.i64(0..SIDE));
        let mut ends = match rng.bool() {
            true => [0, 1].map(|step| across * SIDE + along + step),
            false => [0, 1].map(|step| (along + step) * SIDE + across),
        };
        rng.shuffle(&mut ends);
        let mut cost = || [-1.0, 0.0, 1.0, 1.0, 1.0, 2.0, 2.0, 3.0][rng.usize(..8)];
        let costs = [cost(), cost()];
        Self { ends, costs: if rng.bool() { costs } else { [costs[0]; 2] } }
    }

    pub fn is_open(&self) -> bool {
        self.costs.iter().any(|&cost| cost >= 0.0)
    }
}

impl Spot {
    pub fn on(street: &Street, rng: &mut Rng) -> Self {
        let (mut ends, quarters) = (street.ends, rng.i64(0..=4));
        ends.sort();
        Self { ends, quarters, aside: if quarters % 4 > 0 && rng.bool() { 0.125 } else { 0.0 } }
    }

    pub fn at(node: i64) -> Self {
        Self { ends: [node; 2], quarters: 0, aside: 0.0 }
    }

    pub fn position(&self) -> [f64; 2] {
        let ([a, b], share) = (self.ends.map(corner), self.quarters as f64 / 4.0);
        [0, 1].map(|axis| {
            a[axis] + share * (b[axis] - a[axis]) + self.aside * (b[1 - axis] - a[1 - axis])
        })
    }

    fn node(&self) -> (i64, i64, i64) {
        match self.quarters {
            0 => (self.ends[0], self.ends[0], 0),
            4 => (self.ends[1], self.ends[1], 0),
            quarters => (self.ends[0], self.ends[1], quarters),
        }
    }

    fn step(&self, streets: &[Street]) -> f64 {
        let own =
            streets.iter().filter(|street| street.ends.iter().all(|end| self.ends.contains(end)));
        let rate =
            own.flat_map(|street| street.costs).filter(|&cost| cost >= 0.0).fold(9.0, f64::min);
        self.aside * rate
    }
}

/// The sites that can be reached from `point`, each at its cost on a line from 0.
pub fn seen_from<I: Ord + Clone>(
    streets: &[Street],
    sites: &[(I, Spot, f64)],
    point: Spot,
    from_site: bool,
) -> Oracle<I> {
    let mut arcs = vec![];
    for Street { mut ends, mut costs } in streets.iter().copied() {
        if ends[0] > ends[1] {
            ends.reverse();
            costs.reverse();
        }
        for quarter in 0..4 {
            let [a, b] =
                [quarter, quarter + 1].map(|quarters| Spot { ends, quarters, aside: 0.0 }.node());
            let ways = [(a, b, costs[0] / 4.0), (b, a, costs[1] / 4.0)]
                .into_iter()
                .filter(|way| way.2 >= 0.0);
            arcs.extend(ways.map(
                |(from, to, cost)| if from_site { (to, from, cost) } else { (from, to, cost) },
            ));
        }
    }
    let (mut settled, mut open) = (BTreeMap::new(), vec![(point.step(streets), point.node())]);
    while let Some(least) = (0..open.len()).min_by(|&a, &b| open[a].0.total_cmp(&open[b].0)) {
        let (cost, node) = open.swap_remove(least);
        if let Entry::Vacant(unsettled) = settled.entry(node) {
            unsettled.insert(cost);
            open.extend(arcs.iter().filter(|arc| arc.0 == node).map(|arc| (cost + arc.2, arc.1)));
        }
    }
    let site = |(id, spot, p): &(I, Spot, f64)| {
        Some(Site {
            id: id.clone(),
            position: vec![settled.get(&spot.node())? + spot.step(streets)],
            p: *p,
        })
    };
    Oracle::euclidean(sites.iter().filter_map(site).collect())
}

/// Some open streets, and sites on them whose p is high, low, or now and then 0 or 1.
pub fn town(rng: &mut Rng) -> (Vec<Street>, Vec<(i64, Spot, f64)>) {
    let streets: Vec<Street> =
        std::iter::repeat_with(|| Street::random(rng)).filter(Street::is_open).take(70).collect();
    let streets = streets[..rng.usize(1..70)].to_vec();
    let unit = [0.25, 0.2, 0.03, 0.001][rng.usize(..4)];
    let site = |id| {
        (id, Spot::on(&streets[rng.usize(..streets.len())], rng), unit * f64::from(rng.u32(0..=4)))
    };
    let mut sites: Vec<_> = (0..90).map(site).collect();
    sites.truncate(rng.usize(..90));
    (streets, sites)
}
