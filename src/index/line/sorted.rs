//! The sites of a line in order, which a ranking walks both ways from its point.

use std::hint::select_unpredictable;

use crate::index::error::Result;
use crate::index::odds::{Absence, Sweep};
use crate::index::support::buckets::Buckets;
use crate::index::support::{memory, sort};
use crate::index::tree::{Tree, squared_distance};

/// About what a core's own cache holds.
const CACHED_SITES: usize = 1 << 15;

#[derive(Clone, Copy, Debug)]
pub(crate) struct LineSite {
    pub p: f64,
    pub slot: u32,
    pub number: u32,
}

/// The sites with p > 0, left to right.
#[derive(Debug)]
pub(crate) struct Sorted {
    pub xs: Vec<f64>,
    pub sites: Vec<LineSite>,
    /// The first and last position.
    pub range: [f64; 2],
    buckets: Buckets,
    /// For each bucket, the number of sites in earlier ones.
    earlier: Vec<u32>,
}

impl Sorted {
    pub fn of(tree: &Tree) -> Result<Self> {
        let possible = tree.occupied().filter(|&slot| tree.probability(slot) > 0.0);
        let mut order = memory::with_capacity(tree.counts.possible)?;
        order.extend(possible.map(|slot| (tree.coordinate(slot, 0), slot)));
        // A built tree has its leaves in order, and the stable sort finds such runs.
        order.chunks_mut(64).for_each(|run| run.sort_unstable_by(|a, b| sort::order(a.0, b.0)));
        memory::check_room(size_of_val(&order[..]))?;
        order.sort_by(|a, b| sort::order(a.0, b.0));
        let site = |&(_, slot): &(f64, u32)| {
            let (p, number) = tree.site(slot);
            LineSite { p, slot, number }
        };
        let sites = memory::collect(order.iter().map(site))?;
        let xs = memory::collect(order.into_iter().map(|(x, _)| x))?;
        let range = [xs.first(), xs.last()].map(|x| x.copied().unwrap_or(0.0));
        let buckets = Buckets::new(&xs, 1, range)?;
        Ok(Self { earlier: buckets.earlier(xs.iter().copied())?, xs, sites, range, buckets })
    }

    pub fn bytes(&self) -> usize {
        let arrays = size_of_val(&self.xs[..])
            + size_of_val(&self.sites[..])
            + size_of_val(&self.earlier[..]);
        arrays + self.buckets.bytes()
    }

    /// The sites and their squared distances, nearest first, if they all lie on one side of `x`.
    #[inline(always)]
    pub fn one_way(&self, x: f64) -> Option<impl Iterator<Item = (f64, &LineSite)>> {
        let (mut place, step) = match self.range {
            [first, _] if x <= first => (0, 1),
            [_, last] if x >= last => (self.xs.len().wrapping_sub(1), -1),
            _ => return None,
        };
        Some(std::iter::from_fn(move || {
            let site = (squared_distance([*self.xs.get(place)?], &[x]), self.sites.get(place)?);
            place = place.wrapping_add_signed(step);
            Some(site)
        }))
    }

    /// The squared distance, the slot and the likeliness of the site `number`, if it is one of the nearest.
    #[inline(always)]
    pub fn nearby(&self, x: f64, number: u32) -> Option<(f64, u32, f64)> {
        const STEPS: usize = 24;
        let mut sweep = Sweep::after(Absence::CERTAIN);
        for (squared, site) in self.both_ways(x).take(STEPS) {
            let likeliness = sweep.meet(squared, site.p);
            if site.number == number {
                return Some((squared, site.slot, likeliness));
            }
        }
        None
    }

    /// The sites and their squared distances, nearest first.
    #[inline(always)]
    pub fn both_ways(&self, x: f64) -> BothWays<'_> {
        let Self { xs, sites, .. } = self;
        let bucket = self.buckets.of(x);
        let (first, end) = (self.earlier[bucket] as usize, self.earlier[bucket + 1] as usize);
        if xs.len() > CACHED_SITES {
            let nearby = first.saturating_sub(10)..xs.len().min(first + 12);
            memory::prefetch(&xs[nearby.clone()]);
            memory::prefetch(&sites[nearby]);
        }
        // Counting in a window of fixed length needs no branch.
        let passed = match xs.get(first..first + 4) {
            Some(window) if end <= first + 4 => window.iter().filter(|&&site| site < x).count(),
            _ => xs[first..end].partition_point(|&site| site < x),
        };
        BothWays::new(xs, sites, x, first + passed)
    }
}

/// A merge of the sites on the two sides of a point, without an unpredictable branch.
pub(crate) struct BothWays<'a> {
    xs: &'a [f64],
    sites: &'a [LineSite],
    x: f64,
    /// The next place on each side. The left one wraps around when that side is done.
    places: [usize; 2],
    /// On each side the next two squared distances, as bits, which order alike. Looking two ahead
    /// keeps loading them off the critical path.
    next: [u64; 2],
    after_next: [u64; 2],
}

impl<'a> BothWays<'a> {
    /// `right` is the place of the first site that is not left of `x`.
    #[inline(always)]
    fn new(xs: &'a [f64], sites: &'a [LineSite], x: f64, right: usize) -> Self {
        let left = right.wrapping_sub(1);
        let mut merge =
            Self { xs, sites, x, places: [left, right], next: [0; 2], after_next: [0; 2] };
        merge.next = [merge.squared(left), merge.squared(right)];
        merge.after_next = [merge.squared(left.wrapping_sub(1)), merge.squared(right + 1)];
        merge
    }

    #[inline(always)]
    fn squared(&self, place: usize) -> u64 {
        self.xs.get(place).map_or(u64::MAX, |&site| squared_distance([site], &[self.x]).to_bits())
    }
}

impl<'a> Iterator for BothWays<'a> {
    type Item = (f64, &'a LineSite);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let ([left, right], next, after_next) = (self.places, self.next, self.after_next);
        let go_left = next[0] < next[1];
        let side = |left: u64, right: u64| select_unpredictable(go_left, left, right);
        let site = self.sites.get(select_unpredictable(go_left, left, right))?;
        let third = self.squared(select_unpredictable(go_left, left.wrapping_sub(2), right + 2));
        self.places = [left.wrapping_sub(go_left.into()), right + usize::from(!go_left)];
        self.next = [side(after_next[0], next[0]), side(next[1], after_next[1])];
        self.after_next = [side(third, after_next[0]), side(after_next[1], third)];
        Some((f64::from_bits(side(next[0], next[1])), site))
    }
}
