//! The next sites outward from a point, above a probability.
//!
//! A search collects every site within a radius that shrinks as it goes. It returns a *shell*: all
//! such sites between two distances, so sites whose distances tie are never parted. Unlike a k-nearest
//! search it keeps no heap, and may return a few more sites than were wanted.

use fearless_simd::{f64x8, mask32x16, mask64x8, prelude::*, u32x16};

use super::block::{LEAF, Leaf, Node};
use super::counting::{self, PADDING};
use super::walk::{Hit, Probe, Search, Visitor};
use crate::index::error::{Error, Result};
use crate::index::sites::Space;

/// Which sites to gather. Distances are squared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shell {
    /// Only sites beyond this; negative for all.
    pub after: f64,
    /// Only sites within this, which is finite.
    pub limit: f64,
    /// Only sites with at least this p.
    pub least_p: f64,
    /// The shell may end once it has this many sites,
    pub wanted: usize,
    /// or one with at least this p.
    pub decisive_p: f64,
    /// 1, or less to skip boxes beyond this share of the radius and so perhaps miss sites.
    pub thoroughness: f64,
}

impl Shell {
    /// The `wanted` nearest sites with at least `least_p`, within `limit`.
    #[inline]
    pub fn nearest(wanted: usize, least_p: f64, limit: f64) -> Self {
        let decisive_p = if wanted == 1 { least_p } else { f64::INFINITY };
        Self { after: -1.0, limit, least_p, wanted, decisive_p, thoroughness: 1.0 }
    }

    /// Without a least p, a search reads a third less memory.
    #[inline(always)]
    fn filters(&self) -> bool {
        self.least_p > 0.0
    }
}

/// The buffers of a search, kept between queries so that they allocate nothing.
#[derive(Debug, Default)]
pub(crate) struct Gatherer {
    squared: Vec<f64>,
    slots: Vec<u32>,
    starts: Vec<u32>,
    /// The last shell, nearest first.
    pub hits: Vec<Hit>,
    /// How many sites have been looked at, as a measure of work.
    pub examined: usize,
}

impl Gatherer {
    /// Fills `hits`, and returns the squared distance at which the shell ends.
    #[inline(always)]
    pub fn gather(&mut self, probe: &Probe, shell: &Shell) -> Result<f64> {
        let single = shell.wanted == 1
            && shell.thoroughness == 1.0
            && shell.after < 0.0
            && shell.least_p == 0.0;
        if single && let Some(hit) = probe.only_nearest(shell.limit) {
            self.hits.clear();
            self.hits.push(hit);
            return Ok(probe.space.beyond(hit.squared));
        }
        let reached = self.search(probe, shell);
        match (reached, probe.space, self.hits.last()) {
            (None, ..) => Err(Error::OutOfMemory),
            (Some(reached), Space::Sphere, Some(last))
                if reached < shell.limit && !probe.space.is_closer(last.squared, reached) =>
            {
                self.gather_more(probe, shell)
            }
            (Some(reached), ..) => Ok(reached),
        }
    }

    /// Each inlined call would bring its own copy of the walk, for every space and instruction set.
    #[inline(never)]
    fn search(&mut self, probe: &Probe, shell: &Shell) -> Option<f64> {
        probe.search((self, shell))
    }

    /// The last site could tie with one that lies just outside the shell.
    #[cold]
    fn gather_more(&mut self, probe: &Probe, shell: &Shell) -> Result<f64> {
        self.gather(
            probe,
            &Shell { wanted: 2 * self.hits.len(), decisive_p: f64::INFINITY, ..*shell },
        )
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        let (len, room) = (self.squared.len(), (2 * self.squared.len()).max(8 * LEAF));
        self.squared.try_reserve_exact(room - len).ok()?;
        self.slots.try_reserve_exact(room - len).ok()?;
        self.squared.resize(room, 0.0);
        self.slots.resize(room, 0);
        Some(())
    }
}

impl Search for (&mut Gatherer, &Shell) {
    /// `None` without memory.
    type Output = Option<f64>;

    #[inline(always)]
    fn run<S: Simd, const AXES: usize>(self, simd: S, probe: &Probe) -> Option<f64> {
        let (buffers, &shell) = self;
        let mut collector = Collector {
            buffers,
            shell,
            space: probe.space,
            len: 0,
            radius: shell.limit,
            bound: shell.limit,
            crowded: shell.wanted,
        };
        probe.walk::<S, AXES, _>(simd, &mut collector);
        collector.drop_beyond_radius(simd);
        let Gatherer { squared, slots, hits, starts, .. } = collector.buffers;
        hits.clear();
        hits.try_reserve(collector.len).ok()?;
        counting::sort(simd, squared, &slots[..collector.len], hits, starts);
        (collector.radius >= 0.0).then_some(collector.radius)
    }
}

/// The sites found so far, in no order, some perhaps beyond the radius.
struct Collector<'a> {
    buffers: &'a mut Gatherer,
    shell: Shell,
    space: Space,
    len: usize,
    radius: f64,
    bound: f64,
    /// The length at which to shrink the radius next.
    crowded: usize,
}

impl Collector<'_> {
    #[inline(always)]
    fn append<S: Simd>(
        &mut self,
        squared: [f64x8<S>; 2],
        slots: u32x16<S>,
        keep: [mask64x8<S>; 2],
    ) {
        let bits = [keep[0].to_bitmask(), keep[1].to_bitmask()];
        let both = mask32x16::from_bitmask(slots.simd, bits[0] | bits[1] << 8);
        slots.compress(both).store_slice(&mut self.buffers.slots[self.len..][..16]);
        for half in 0..2 {
            let to = &mut self.buffers.squared[self.len..][..8];
            squared[half].compress(keep[half]).store_slice(to);
            self.len += bits[half].count_ones() as usize;
        }
    }

    #[inline(always)]
    fn drop_beyond_radius<S: Simd>(&mut self, simd: S) {
        let len = std::mem::take(&mut self.len);
        for start in (0..len).step_by(16) {
            let all = &self.buffers.squared;
            let squared = [counting::load(simd, all, start), counting::load(simd, all, start + 8)];
            let slots = u32x16::from_slice(simd, &self.buffers.slots[start..][..16]);
            let filled = (1u64 << (len - start).min(16)) - 1;
            let keep = [
                squared[0].simd_le(self.radius) & mask64x8::from_bitmask(simd, filled & 0xff),
                squared[1].simd_le(self.radius) & mask64x8::from_bitmask(simd, filled >> 8),
            ];
            self.append(squared, slots, keep);
        }
    }

    #[inline(always)]
    fn shrink_to(&mut self, radius: f64) {
        let radius = self.space.beyond(radius);
        if radius < self.radius {
            self.radius = radius;
            self.bound = radius * self.shell.thoroughness;
        }
    }

    /// Tries 16 of the distances as the radius at once, and takes the least that keeps enough sites.
    #[inline(always)]
    fn thin_out<S: Simd>(&mut self, simd: S) {
        let all = &self.buffers.squared;
        let radii = if self.len <= 48 {
            let start = self.len.saturating_sub(16);
            [counting::load(simd, all, start), counting::load(simd, all, start + 8)]
        } else {
            let spread: [f64; 16] = std::array::from_fn(|i| all[i * self.len / 16]);
            [counting::load(simd, &spread, 0), counting::load(simd, &spread, 8)]
        };
        let counts = counting::count_up_to(simd, &all[..self.len], radii);
        let (wanted, none) = (self.shell.wanted as i64, f64x8::splat(simd, f64::INFINITY));
        let first = counts[0].simd_ge(wanted).select(radii[0], none);
        let second = counts[1].simd_ge(wanted).select(radii[1], none);
        self.shrink_to(first.min(second).reduce_min());
        self.drop_beyond_radius(simd);
        self.crowded = self.len + self.len / 2 + 1;
    }
}

impl<S: Simd> Visitor<S> for Collector<'_> {
    const NEAREST_FIRST: bool = true;

    #[inline(always)]
    fn reads_probabilities(&self) -> bool {
        self.shell.filters()
    }

    #[inline(always)]
    fn bound(&self) -> f64 {
        self.bound
    }

    #[inline(always)]
    fn node(&mut self, simd: S, node: Node, _: (u32, usize)) -> mask64x8<S> {
        if !self.shell.filters() {
            return mask64x8::splat(simd, true);
        }
        node.greatest_p(simd).simd_ge(self.shell.least_p)
    }

    #[inline(always)]
    fn leaf(&mut self, simd: S, leaf: Leaf, first_slot: u32, mut squared: [f64x8<S>; 2]) {
        let Shell { after, least_p, decisive_p, .. } = self.shell;
        let none = f64x8::splat(simd, f64::INFINITY);
        let p = if self.shell.filters() {
            leaf.probabilities(simd)
        } else {
            [f64x8::splat(simd, 0.0); 2]
        };
        for half in 0..2 {
            let fits = squared[half].simd_gt(after) & p[half].simd_ge(least_p);
            squared[half] = fits.select(squared[half], none);
        }
        if decisive_p <= 1.0 {
            let first = p[0].simd_ge(decisive_p).select(squared[0], none);
            let second = p[1].simd_ge(decisive_p).select(squared[1], none);
            self.shrink_to(first.min(second).reduce_min());
        }
        if self.len + LEAF + PADDING > self.buffers.squared.len() && self.buffers.grow().is_none() {
            // Nothing is within a negative radius, so the walk ends.
            (self.radius, self.bound) = (-1.0, -1.0);
            return;
        }
        self.buffers.examined = self.buffers.examined.wrapping_add(LEAF);
        let keep = [squared[0].simd_le(self.radius), squared[1].simd_le(self.radius)];
        self.append(squared, u32x16::from_fn(simd, |lane| lane as u32) + first_slot, keep);
        if self.len > self.crowded {
            self.thin_out(simd);
        }
    }
}
