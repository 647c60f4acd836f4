//! The 1D diagram as the upper envelope of restricted likeliness curves (the paper's Section 4,
//! Lemma 5).
//!
//! A site can win only in its *influence interval*, which ends halfway to the next site of equal or
//! greater p on each side. There its likeliness is a step function that peaks at the site and steps
//! at its midpoints with the sites in between. A sweep over the steps of all curves, left to right,
//! yields the cells one by one and holds only the curves over the current point.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::sorted::Sorted;
use crate::index::error::{Error, Result};
use crate::index::odds::{Absence, tie};
use crate::index::prune::Location;
use crate::index::support::{Interrupt, memory, sort, threads};
use crate::index::tree::Tree;

/// A location on the line.
#[derive(Clone, Copy)]
pub(super) struct LineLocation {
    pub x: f64,
    sites: Location,
    /// How many locations its curve steps over, to the left and to the right.
    steps: [u32; 2],
    /// Where its curve starts and ends.
    span: [f64; 2],
}

/// A curve under the sweep.
struct Curve {
    location: usize,
    likeliness: f64,
    /// The shadows of the steps still to come on the left, the nearest to the location first.
    rising: Vec<f64>,
    /// The shadow of the steps taken on the right, and how many those are.
    falling: (Absence, usize),
    /// Its place in the list of active curves.
    place: usize,
}

/// Where a curve steps next. The order is reversed, so that the heap yields the leftmost.
#[derive(PartialEq)]
struct Step(f64, usize);

impl Eq for Step {}

impl Ord for Step {
    fn cmp(&self, other: &Self) -> Ordering {
        sort::order(other.0, self.0)
    }
}

impl PartialOrd for Step {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub(super) const OVER_BUDGET: Error =
    Error::OverBudget { remedy: "use index=auto or index=pareto" };

pub(crate) struct Envelope {
    pub(super) locations: Vec<LineLocation>,
    /// The locations whose curves have not started, the leftmost last.
    waiting: Vec<u32>,
    curves: Vec<Curve>,
    /// Places in `curves`, in use and free.
    active: Vec<usize>,
    spare: Vec<usize>,
    events: BinaryHeap<Step>,
    /// The least likeliness that can change the winner.
    contending: f64,
    owner: Option<u32>,
    work: usize,
    budget: usize,
    next_check: usize,
}

impl Envelope {
    pub fn new(
        tree: &Tree,
        sorted: &Sorted,
        budget: usize,
        interrupted: Interrupt,
    ) -> Result<Self> {
        let mut rest = &sorted.sites[..];
        let locations = sorted.xs.chunk_by(|a, b| a == b).map(|xs| {
            let here = rest.split_off(..xs.len()).unwrap_or_default();
            let sites = Location::of(tree, here, |site| site.slot);
            LineLocation { x: xs[0], sites, steps: [0; 2], span: [0.0; 2] }
        });
        let mut envelope = Self {
            locations: memory::collect(locations)?,
            waiting: Vec::new(),
            curves: Vec::new(),
            active: Vec::new(),
            spare: Vec::new(),
            events: BinaryHeap::new(),
            contending: 0.0,
            owner: None,
            work: 0,
            budget,
            next_check: 0,
        };
        for location in 0..envelope.locations.len() {
            envelope.restrict(location);
            envelope.check(interrupted)?;
        }
        let start = |location: u32| envelope.locations[location as usize].span[0];
        let mut starts =
            memory::collect((0..envelope.locations.len() as u32).map(|s| (start(s), s)))?;
        starts.sort_unstable_by(|a, b| sort::order(b.0, a.0));
        envelope.waiting = memory::collect(starts.into_iter().map(|(_, location)| location))?;
        Ok(envelope)
    }

    fn check(&mut self, interrupted: Interrupt) -> Result<()> {
        if self.work < self.next_check {
            return Ok(());
        }
        self.next_check = self.work + (1 << 16);
        threads::poll(interrupted)?;
        if self.work > self.budget { Err(OVER_BUDGET) } else { Ok(()) }
    }

    fn restrict(&mut self, at: usize) {
        let (steps, span) = self.influence(at..at + 1);
        (self.locations[at].steps, self.locations[at].span) = (steps, span);
        self.work += 1 + steps[0] as usize + steps[1] as usize;
    }

    /// The influence interval of a run of locations taken as one, and how many others it steps over
    /// on each side. It is cut short where the c locations passed must hold a likelier one: with
    /// absence S, their likelinesses add up to 1 - S.
    pub(super) fn influence(&self, run: Range<usize>) -> ([u32; 2], [f64; 2]) {
        let (left, right) = (&self.locations[..run.start], &self.locations[run.end..]);
        let run = &self.locations[run];
        let p = run.iter().map(|location| location.sites.p).fold(0.0, f64::max);
        let (left, start) = reach(run[0].x, p, left.iter().rev());
        let (right, end) = reach(run[run.len() - 1].x, p, right.iter());
        ([left, right], [start.unwrap_or(f64::NEG_INFINITY), end.unwrap_or(f64::INFINITY)])
    }

    /// The next cell: where it starts, and the number of its owner.
    pub fn next_cell(&mut self, interrupted: Interrupt) -> Result<Option<(f64, u32)>> {
        loop {
            self.check(interrupted)?;
            let x =
                self.next_start().min(self.events.peek().map_or(f64::INFINITY, |event| event.0));
            if x == f64::INFINITY {
                return Ok(None);
            }
            let mut may_change = false;
            while self.next_start() == x {
                may_change |= self.start_curve()? >= self.contending;
            }
            while let Some(&Step(_, curve)) = self.events.peek().filter(|event| event.0 == x) {
                self.events.pop();
                may_change |= self.step(curve) >= self.contending;
            }
            if may_change
                && let Some(owner) = self.owner_after(x)
                && self.owner.replace(owner) != Some(owner)
            {
                return Ok(Some((x, owner)));
            }
        }
    }

    fn next_start(&self) -> f64 {
        self.waiting
            .last()
            .map_or(f64::INFINITY, |&location| self.locations[location as usize].span[0])
    }

    /// Starts the next curve, and returns its likeliness.
    fn start_curve(&mut self) -> Result<f64> {
        let Some(location) = self.waiting.pop().map(|location| location as usize) else {
            return Ok(0.0);
        };
        // Every curve may be active, spare or due for a step.
        self.curves.try_reserve(1)?;
        self.active.try_reserve(1)?;
        self.spare.try_reserve(self.active.len() + 1)?;
        self.events.try_reserve(1)?;
        let falling = (Absence::CERTAIN, 0);
        let place = self.active.len();
        let id = self.spare.pop().unwrap_or_else(|| {
            self.curves.push(Curve {
                location,
                likeliness: 0.0,
                rising: Vec::new(),
                falling,
                place,
            });
            self.curves.len() - 1
        });
        self.active.push(id);
        let curve = &mut self.curves[id];
        (curve.location, curve.falling, curve.place) = (location, falling, place);
        let mut absence = Absence::CERTAIN;
        for other in
            self.locations[..location].iter().rev().take(self.locations[location].steps[0] as usize)
        {
            absence = absence * other.sites.absence;
            memory::push(&mut curve.rising, absence.value())?;
        }
        Ok(self.schedule(id))
    }

    /// Takes a curve's next step, and returns the greater of its likelinesses before and after.
    fn step(&mut self, id: usize) -> f64 {
        self.work += 1;
        let curve = &mut self.curves[id];
        let before = curve.likeliness;
        if curve.rising.pop().is_none() {
            let (absence, taken) = curve.falling;
            if taken == self.locations[curve.location].steps[1] as usize {
                let place = curve.place;
                self.active.swap_remove(place);
                if let Some(&moved) = self.active.get(place) {
                    self.curves[moved].place = place;
                }
                self.spare.push(id);
                return before;
            }
            curve.falling =
                (absence * self.locations[curve.location + taken + 1].sites.absence, taken + 1);
        }
        before.max(self.schedule(id))
    }

    /// Sets a curve's likeliness, which it returns, and queues its next step.
    fn schedule(&mut self, id: usize) -> f64 {
        let curve = &mut self.curves[id];
        let location = &self.locations[curve.location];
        let (absence, other) = match curve.rising.last() {
            Some(&absence) => (absence, curve.location - curve.rising.len()),
            None => (curve.falling.0.value(), curve.location + curve.falling.1 + 1),
        };
        curve.likeliness = location.sites.p * absence;
        if let Some(other) = self.locations.get(other) {
            self.events.push(Step(location.x.midpoint(other.x), id));
        }
        curve.likeliness
    }

    /// The owner just to the right of `x`.
    fn owner_after(&mut self, x: f64) -> Option<u32> {
        self.work += self.active.len() / 8;
        let curves = self.active.iter().map(|&id| &self.curves[id]);
        let precedence =
            |curve: &Curve| Closeness { site: self.locations[curve.location].x, past: x };
        let winner = tie::winner(curves, |curve| curve.likeliness, precedence)?;
        self.contending = tie::floor(winner.likeliness);
        Some(self.locations[winner.location].sites.owner)
    }
}

/// How many of `others` a site at `x` can win from behind, and where it no longer can.
fn reach<'a>(x: f64, p: f64, others: impl Iterator<Item = &'a LineLocation>) -> (u32, Option<f64>) {
    // Each location counts as its likeliest site: the others there shadow this site no less.
    let (mut absence, mut covered, mut steps) = (1.0, 0.0, 0);
    for other in others {
        covered += absence * other.sites.p;
        absence *= 1.0 - other.sites.p;
        if other.sites.p >= p || p * absence * f64::from(steps + 1) < 0.99 * covered {
            return (steps, Some(x.midpoint(other.x)));
        }
        steps += 1;
    }
    (steps, None)
}

/// Orders positions by their distance from a point just to the right of `past`. It compares
/// midpoints, as the events do.
#[derive(PartialEq)]
struct Closeness {
    site: f64,
    past: f64,
}

impl Eq for Closeness {}

impl Ord for Closeness {
    fn cmp(&self, other: &Self) -> Ordering {
        let left_first = sort::order(self.site, other.site);
        if self.past < self.site.midpoint(other.site) { left_first } else { left_first.reverse() }
    }
}

impl PartialOrd for Closeness {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
