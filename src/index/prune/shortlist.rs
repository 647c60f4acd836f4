//! The sites that matter in a frame: *candidates*, which may win somewhere in it, and the others
//! that may shadow them there.
//!
//! At any point of the frame, the LNN is the candidate with the greatest product of its weight and
//! the absences of the listed sites that are strictly closer. Pruning keeps that true:
//!
//! - A candidate is demoted if a surely closer one beats it wherever they are (the paper's Pareto
//!   argument), or if its upper bound is below another's lower bound.
//! - A site is dropped if even the best candidate would be beaten in its place, since whatever it
//!   shadows has lost already.
//! - A site whose order against each candidate is sure is folded into the weights of those behind it.

use fearless_simd::{Level, dispatch, f64x8, mask64x8, prelude::*, u64x8};

use crate::index::error::Result;
use crate::index::odds::tie;
use crate::index::support::memory;

/// A relative margin on bounds, far above their rounding and the tie window.
const MARGIN: f64 = 1e-9;
/// With more candidates than this, comparing each with every site costs more than it prunes.
const FEW_CANDIDATES: usize = 400;
/// With fewer sites than this, a first pruning by the Pareto set costs more than it saves.
const MANY_SITES: usize = 96;
/// That pruning takes at most this many members of the set,
const PIVOTS: usize = 48;
/// which for random probabilities seldom has more than this.
const RANDOM_PIVOTS: usize = 10;

/// The sites at one position, as seen in a frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<const K: usize> {
    /// Its affine function, at the frame's centre and along axes that run from -1 to 1.
    pub value: f64,
    pub slopes: [f64; K],
    pub absence: f64,
    /// Its p times the absences folded into it; 0 unless it is a candidate.
    pub weight: f64,
    pub number: u32,
}

/// Eight entries. A vacant lane is infinitely far.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Group<const K: usize> {
    value: [f64; 8],
    slopes: [[f64; 8]; K],
    absence: [f64; 8],
    weight: [f64; 8],
    /// While pruning: the greatest weight over absence of a surely closer candidate,
    guard: [f64; 8],
    /// and the product of the absences of those.
    shade: [f64; 8],
    number: [u32; 8],
}

impl<const K: usize> Group<K> {
    const VACANT: Self = Self {
        value: [f64::INFINITY; 8],
        slopes: [[0.0; 8]; K],
        absence: [1.0; 8],
        weight: [0.0; 8],
        guard: [0.0; 8],
        shade: [1.0; 8],
        number: [0; 8],
    };

    #[inline(always)]
    fn entry(&self, lane: usize) -> Entry<K> {
        let mut slopes = [0.0; K];
        for (slope, lanes) in slopes.iter_mut().zip(&self.slopes) {
            *slope = lanes[lane];
        }
        Entry {
            value: self.value[lane],
            slopes,
            absence: self.absence[lane],
            weight: self.weight[lane],
            number: self.number[lane],
        }
    }

    /// The lanes that are surely closer than `other`, and those surely farther, all over the frame.
    #[inline(always)]
    fn compare<S: Simd>(&self, simd: S, other: &Entry<K>, slack: f64) -> [mask64x8<S>; 2] {
        let mut doubt = f64x8::splat(simd, slack);
        for axis in 0..K {
            doubt += (load(simd, &self.slopes[axis]) - other.slopes[axis]).abs();
        }
        let lead = load(simd, &self.value) - other.value;
        [(-lead).simd_gt(doubt), lead.simd_gt(doubt)]
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &[f64; 8]) -> f64x8<S> {
    f64x8::load_array_ref(simd, lanes)
}

/// The places of the bits that are set.
#[inline(always)]
fn lanes(mut bits: u64) -> impl Iterator<Item = usize> {
    (0..bits.count_ones()).map(move |_| {
        let lane = bits.trailing_zeros() as usize % 8;
        bits &= bits.wrapping_sub(1);
        lane
    })
}

#[derive(Clone)]
pub(crate) struct Shortlist<const K: usize> {
    groups: Vec<Group<K>>,
    len: usize,
    candidates: usize,
    /// Functions that differ by more than this are in the order of the rounded distances.
    pub slack: f64,
    /// A bound on the relative rounding of the weights.
    pub drift: f64,
    /// Whether a site that is not listed may be closer than the winner.
    pub hides_shadows: bool,
    /// What making this list cost, in passes over eight entries.
    pub work: usize,
    level: Level,
}

impl<const K: usize> Shortlist<K> {
    pub fn with_capacity(capacity: usize, slack: f64, level: Level) -> Result<Self> {
        Self::check_room(capacity)?;
        let groups = Vec::with_capacity(capacity.div_ceil(8));
        Ok(Self {
            groups,
            len: 0,
            candidates: 0,
            slack,
            drift: 0.0,
            hides_shadows: false,
            work: 0,
            level,
        })
    }

    /// Checks for the memory that making and pruning a list of `len` entries takes.
    fn check_room(len: usize) -> Result<()> {
        memory::check_room(len * size_of::<Group<K>>() / 2)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn candidates(&self) -> usize {
        self.candidates
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<K>> + Clone + '_ {
        (0..self.len).map(|i| self.entry(i))
    }

    #[inline(always)]
    fn entry(&self, i: usize) -> Entry<K> {
        self.groups[i / 8].entry(i % 8)
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry<K>) {
        if self.len == 8 * self.groups.len() {
            self.groups.push(Group::VACANT);
        }
        let (group, lane) = (&mut self.groups[self.len / 8], self.len % 8);
        group.value[lane] = entry.value;
        (0..K).for_each(|axis| group.slopes[axis][lane] = entry.slopes[axis]);
        (group.absence[lane], group.weight[lane]) = (entry.absence, entry.weight);
        group.number[lane] = entry.number;
        self.len += 1;
        self.candidates += usize::from(entry.weight > 0.0);
    }

    /// The shortlist of the part of the frame on the upper side of each axis whose bit is set.
    pub fn child(&self, child: usize) -> Result<Self> {
        Self::check_room(self.len)?;
        let mut list = Self { work: 2 * self.groups.len(), ..self.clone() };
        for group in &mut list.groups {
            for (axis, slopes) in group.slopes.iter_mut().enumerate() {
                for (value, slope) in group.value.iter_mut().zip(slopes) {
                    *slope *= 0.5;
                    *value += side(child, axis) * *slope;
                }
            }
        }
        list.prune();
        Ok(list)
    }

    /// Demotes the candidates whose numbers `may_win` rejects, and prunes again.
    pub(crate) fn keep_candidates(&mut self, may_win: impl Fn(u32) -> bool) -> Result<()> {
        Self::check_room(self.len)?;
        for group in &mut self.groups {
            for (weight, &number) in group.weight.iter_mut().zip(&group.number) {
                if *weight > 0.0 && !may_win(number) {
                    (*weight, self.candidates) = (0.0, self.candidates - 1);
                }
            }
        }
        self.prune();
        Ok(())
    }

    pub fn prune(&mut self) {
        self.prune_with(FEW_CANDIDATES);
    }

    /// Compares every candidate with every site only if at most `few` are left by the Pareto set.
    pub(crate) fn prune_with(&mut self, few: usize) {
        dispatch!(self.level, simd => {
            if self.len >= MANY_SITES {
                self.prune_by_pareto_set(simd);
            }
            if self.candidates <= few {
                self.prune_by_all(simd);
            }
        });
    }

    /// Uses only the Pareto set of the frame's centre, which is about ln n of the candidates.
    #[inline(always)]
    fn prune_by_pareto_set<S: Simd>(&mut self, simd: S) {
        let (mut bar, mut assured, greatest) = (0.0, 0.0f64, self.greatest_weight(simd));
        for turn in 0..PIVOTS {
            let Some(place) = self.nearest_above(simd, bar) else { break };
            let (pivot, [least, most]) = (self.entry(place), self.examine(simd, place));
            (assured, bar) = (assured.max(least), pivot.weight / pivot.absence);
            // Rising probabilities make the set large. A sample of it will do, if each member casts
            // the shadow of all before it.
            if turn >= RANDOM_PIVOTS && most > 1e-300 {
                self.cast(simd, &pivot, most / pivot.weight * pivot.absence);
                bar *= libm::pow(greatest / bar, 1.0 / (PIVOTS - turn) as f64);
            }
            if bar >= greatest {
                break;
            }
        }
        let greatest = self.demote(simd, assured);
        let mut kept = Vec::with_capacity(self.groups.len());
        for group in &self.groups {
            kept.push((!self.hopeless(simd, group, greatest, assured)).to_bitmask() as u8);
        }
        self.retain(&kept);
    }

    #[inline(always)]
    fn prune_by_all<S: Simd>(&mut self, simd: S) {
        let (mut assured, leniency) = (0.0f64, self.leniency());
        let mut examined = Vec::with_capacity(self.candidates);
        for at in 0..self.groups.len() {
            for lane in lanes(load(simd, &self.groups[at].weight).simd_gt(0.0).to_bitmask()) {
                let weight = f64x8::splat(simd, self.groups[at].weight[lane]);
                if !self.beaten(&self.groups[at], weight, assured).test(lane) {
                    let [least, most] = self.examine(simd, 8 * at + lane);
                    assured = assured.max(least);
                    examined.push((8 * at + lane, most));
                }
            }
        }
        for &(i, most) in &examined {
            if most * (1.0 + MARGIN) < assured {
                self.groups[i / 8].weight[i % 8] = 0.0;
            }
        }
        let greatest = self.demote(simd, assured);
        let candidates = examined.iter().map(|&(i, _)| i);
        let mut candidates: Vec<_> = candidates.map(|i| (i, self.entry(i))).collect();
        candidates.retain(|(_, entry)| entry.weight > 0.0);

        // Where no candidate can win from behind another, no shadow matters.
        let nearest_wins =
            candidates.iter().all(|(_, c)| c.weight >= greatest * c.absence * leniency);
        let (mut kept, mut folded) = (Vec::with_capacity(self.groups.len()), Vec::new());
        for (at, group) in self.groups.iter().enumerate() {
            let candidate = load(simd, &group.weight).simd_gt(0.0);
            let others = !candidate & !self.hopeless(simd, group, greatest, assured);
            let mut settled = others & mask64x8::splat(simd, !nearest_wins);
            let shadowing = settled;
            self.hides_shadows |= nearest_wins && others.any_true();
            for (_, entry) in &candidates {
                if settled.all_false() {
                    break;
                }
                let [closer, farther] = group.compare(simd, entry, self.slack);
                settled &= closer | farther;
            }
            kept.push((candidate | (shadowing & !settled)).to_bitmask() as u8);
            if settled.any_true() {
                folded.push((at, settled));
            }
        }
        self.work += candidates.len() * (self.groups.len() / 2 + folded.len());
        if !folded.is_empty() {
            for (i, entry) in &candidates {
                let mut shadow = f64x8::splat(simd, 1.0);
                for &(at, settled) in &folded {
                    let group = &self.groups[at];
                    let closer = group.compare(simd, entry, self.slack)[0] & settled;
                    self.hides_shadows |= closer.any_true();
                    shadow = closer.select(shadow * load(simd, &group.absence), shadow);
                }
                self.groups[i / 8].weight[i % 8] *= shadow.reduce_product();
            }
            self.drift += (8 * folded.len() + 8) as f64 * f64::EPSILON;
        }
        self.retain(&kept);
    }

    /// A closer candidate wins a tie, so it may fall short by half the window, less the drift.
    #[inline(always)]
    fn leniency(&self) -> f64 {
        tie::SURE_TIE + 2.0 * self.drift
    }

    /// Compares a candidate with every site. Returns its least and greatest likeliness in the frame,
    /// and notes its shadow on the sites surely behind it.
    #[inline(always)]
    fn examine<S: Simd>(&mut self, simd: S, candidate: usize) -> [f64; 2] {
        let pivot = self.entry(candidate);
        let odds = pivot.weight / pivot.absence;
        let (mut least, mut most) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 1.0));
        let mut places = u64x8::from_fn(simd, |lane| lane as u64);
        for group in &mut self.groups {
            let [closer, farther] = group.compare(simd, &pivot, self.slack);
            let absence = load(simd, &group.absence);
            most = closer.select(most * absence, most);
            least = (farther | places.simd_eq(candidate as u64)).select(least, least * absence);
            let (guard, shade) = (load(simd, &group.guard), load(simd, &group.shade));
            farther.select(guard.max(odds), guard).store_array(&mut group.guard);
            farther.select(shade * pivot.absence, shade).store_array(&mut group.shade);
            places += 8;
        }
        self.work += self.groups.len() + 3;
        // Products of tiny numbers lose their digits, and then bound nothing.
        let least = pivot.weight * least.reduce_product();
        [if least > 1e-300 { least } else { 0.0 }, pivot.weight * most.reduce_product()]
    }

    /// Notes that the sites surely behind `pivot` lie in `shadow`. No later pivot may be closer, or it
    /// would count twice.
    #[inline(always)]
    fn cast<S: Simd>(&mut self, simd: S, pivot: &Entry<K>, shadow: f64) {
        for group in &mut self.groups {
            let (farther, shade) =
                (group.compare(simd, pivot, self.slack)[1], load(simd, &group.shade));
            farther.select(shade.min(shadow), shade).store_array(&mut group.shade);
        }
        self.work += self.groups.len();
    }

    /// The lanes in whose place a candidate of `weight` loses, given that the winner has `assured`.
    #[inline(always)]
    fn beaten<S: Simd>(&self, group: &Group<K>, weight: f64x8<S>, assured: f64) -> mask64x8<S> {
        let (guard, shade) = (load(weight.simd, &group.guard), load(weight.simd, &group.shade));
        guard.simd_ge(weight * self.leniency()) | (weight * shade * (1.0 + MARGIN)).simd_lt(assured)
    }

    #[inline(always)]
    fn hopeless<S: Simd>(
        &self,
        simd: S,
        group: &Group<K>,
        greatest: f64,
        assured: f64,
    ) -> mask64x8<S> {
        self.beaten(group, f64x8::splat(simd, greatest), assured)
            | load(simd, &group.value).simd_eq(f64::INFINITY)
    }

    /// Demotes the beaten candidates, and returns the greatest weight left.
    #[inline(always)]
    fn demote<S: Simd>(&mut self, simd: S, assured: f64) -> f64 {
        for at in 0..self.groups.len() {
            let weight = load(simd, &self.groups[at].weight);
            let beaten = self.beaten(&self.groups[at], weight, assured);
            beaten.select(f64x8::splat(simd, 0.0), weight).store_array(&mut self.groups[at].weight);
        }
        self.greatest_weight(simd)
    }

    #[inline(always)]
    fn greatest_weight<S: Simd>(&self, simd: S) -> f64 {
        let mut greatest = f64x8::splat(simd, 0.0);
        for group in &self.groups {
            greatest = greatest.max(load(simd, &group.weight));
        }
        greatest.reduce_max()
    }

    /// The candidate nearest to the centre with a weight above `bar`.
    #[inline(always)]
    fn nearest_above<S: Simd>(&mut self, simd: S, bar: f64) -> Option<usize> {
        let (mut least, mut places) = (f64x8::splat(simd, f64::INFINITY), u64x8::splat(simd, 0));
        for (at, group) in self.groups.iter().enumerate() {
            let value = load(simd, &group.value);
            let nearer = load(simd, &group.weight).simd_gt(bar) & value.simd_lt(least);
            least = nearer.select(value, least);
            places = nearer.select(u64x8::splat(simd, at as u64), places);
        }
        self.work += self.groups.len() / 2;
        let value = least.reduce_min();
        let lane = least.simd_eq(value).to_bitmask().trailing_zeros() as usize;
        (value < f64::INFINITY).then(|| 8 * places[lane] as usize + lane)
    }

    /// Keeps the lanes whose bits are set, group by group, and clears the notes on them.
    #[inline(always)]
    fn retain(&mut self, kept: &[u8]) {
        let len = kept.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
        let groups = std::mem::replace(&mut self.groups, Vec::with_capacity(len.div_ceil(8)));
        (self.len, self.candidates, self.work) = (0, 0, self.work + len);
        for (group, &bits) in groups.iter().zip(kept) {
            for lane in lanes(bits.into()) {
                self.push(group.entry(lane));
            }
        }
    }
}

/// -1 or 1: the side of the centre on `axis` that a child lies on.
#[inline(always)]
pub(crate) fn side(child: usize, axis: usize) -> f64 {
    [-1.0, 1.0][child >> axis & 1]
}
