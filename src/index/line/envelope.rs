//! The 1D diagram as the upper envelope of restricted likeliness curves (the paper's Section 4).
//!
//! A site can win only in its *influence interval*, which ends halfway to the next site of equal or
//! greater p on each side. There its likeliness is a step function that peaks at the site and steps
//! at its midpoints with the sites in between. A sweep over the steps of all curves, left to right,
//! yields the cells one by one and holds only the curves over the current point.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::sorted::Sorted;
use crate::index::absence::Absence;
use crate::index::station::Station;
use crate::index::{Index, sort, tie};

/// A station on the line.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub x: f64,
    sites: Station,
    /// How many stations its curve steps over, to the left and to the right.
    steps: [u32; 2],
    /// Where its curve starts and ends.
    span: [f64; 2],
}

/// A curve under the sweep.
struct Curve {
    station: usize,
    likeliness: f64,
    /// The shadows of the steps still to come on the left, the nearest to the station first.
    rising: Vec<f64>,
    /// The shadow of the steps taken on the right, and how many those are.
    falling: (Absence, usize),
    /// Its place in the list of active curves.
    place: usize,
}

/// Where a curve steps next. The order is reversed, so that the heap yields the leftmost.
#[derive(PartialEq)]
struct Event(f64, usize);

impl Eq for Event {}

impl Ord for Event {
    fn cmp(&self, other: &Self) -> Ordering {
        sort::order(other.0, self.0)
    }
}

impl PartialOrd for Event {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The work of a sweep has passed its budget, or was interrupted.
pub(in crate::index) struct Halted;

/// Asked now and then, with the work done so far, whether to go on.
pub(in crate::index) type Allowance<'a> = &'a dyn Fn(usize) -> bool;

pub(in crate::index) struct Envelope {
    pub(super) stations: Vec<Stop>,
    /// The stations whose curves have not started, the leftmost last.
    waiting: Vec<u32>,
    curves: Vec<Curve>,
    /// Places in `curves`, in use and free.
    active: Vec<usize>,
    spare: Vec<usize>,
    events: BinaryHeap<Event>,
    /// The least likeliness that can change the winner.
    contending: f64,
    owner: Option<u32>,
    work: usize,
    next_check: usize,
}

impl Envelope {
    pub fn new(index: &Index, sorted: &Sorted, allowed: Allowance) -> Result<Self, Halted> {
        let mut slots = sorted.sites.iter().map(|site| site.slot);
        let stations = sorted.xs.chunk_by(|a, b| a == b).map(|xs| {
            let sites = index.station(slots.clone().take(xs.len()));
            slots.nth(xs.len() - 1);
            Stop { x: xs[0], sites, steps: [0; 2], span: [0.0; 2] }
        });
        let mut envelope = Self {
            stations: stations.collect(),
            waiting: Vec::new(),
            curves: Vec::new(),
            active: Vec::new(),
            spare: Vec::new(),
            events: BinaryHeap::new(),
            contending: 0.0,
            owner: None,
            work: 0,
            next_check: 0,
        };
        for station in 0..envelope.stations.len() {
            envelope.restrict(station);
            envelope.check(allowed)?;
        }
        let start = |station: u32| envelope.stations[station as usize].span[0];
        let mut starts: Vec<_> =
            (0..envelope.stations.len() as u32).map(|s| (start(s), s)).collect();
        starts.sort_unstable_by(|a, b| sort::order(b.0, a.0));
        envelope.waiting = starts.into_iter().map(|(_, station)| station).collect();
        Ok(envelope)
    }

    fn check(&mut self, allowed: Allowance) -> Result<(), Halted> {
        if self.work < self.next_check {
            return Ok(());
        }
        self.next_check = self.work + (1 << 16);
        if allowed(self.work) { Ok(()) } else { Err(Halted) }
    }

    fn restrict(&mut self, at: usize) {
        let (steps, span) = self.influence(at..at + 1);
        (self.stations[at].steps, self.stations[at].span) = (steps, span);
        self.work += 1 + steps[0] as usize + steps[1] as usize;
    }

    /// The influence interval of a run of stations taken as one, and how many others it steps over
    /// on each side. It is cut short where the c stations passed must hold a likelier one: with
    /// absence S, their likelinesses add up to 1 - S.
    pub(super) fn influence(&self, run: Range<usize>) -> ([u32; 2], [f64; 2]) {
        let (left, right) = (&self.stations[..run.start], &self.stations[run.end..]);
        let run = &self.stations[run];
        let p = run.iter().map(|station| station.sites.p).fold(0.0, f64::max);
        let (left, start) = reach(run[0].x, p, left.iter().rev());
        let (right, end) = reach(run[run.len() - 1].x, p, right.iter());
        ([left, right], [start.unwrap_or(f64::NEG_INFINITY), end.unwrap_or(f64::INFINITY)])
    }

    /// The next cell: where it starts, and the number of its owner.
    pub fn next_cell(&mut self, allowed: Allowance) -> Result<Option<(f64, u32)>, Halted> {
        loop {
            self.check(allowed)?;
            let x =
                self.next_start().min(self.events.peek().map_or(f64::INFINITY, |event| event.0));
            if x == f64::INFINITY {
                return Ok(None);
            }
            let mut contested = false;
            while self.next_start() == x {
                contested |= self.start_curve() >= self.contending;
            }
            while let Some(&Event(_, curve)) = self.events.peek().filter(|event| event.0 == x) {
                self.events.pop();
                contested |= self.step(curve) >= self.contending;
            }
            if contested
                && let Some(owner) = self.elect(x)
                && self.owner.replace(owner) != Some(owner)
            {
                return Ok(Some((x, owner)));
            }
        }
    }

    fn next_start(&self) -> f64 {
        self.waiting
            .last()
            .map_or(f64::INFINITY, |&station| self.stations[station as usize].span[0])
    }

    /// Starts the next curve, and returns its likeliness.
    fn start_curve(&mut self) -> f64 {
        let Some(station) = self.waiting.pop().map(|station| station as usize) else { return 0.0 };
        let falling = (Absence::CERTAIN, 0);
        let place = self.active.len();
        let id = self.spare.pop().unwrap_or_else(|| {
            self.curves.push(Curve {
                station,
                likeliness: 0.0,
                rising: Vec::new(),
                falling,
                place,
            });
            self.curves.len() - 1
        });
        self.active.push(id);
        let curve = &mut self.curves[id];
        (curve.station, curve.falling, curve.place) = (station, falling, place);
        let mut absence = Absence::CERTAIN;
        for other in
            self.stations[..station].iter().rev().take(self.stations[station].steps[0] as usize)
        {
            absence = absence * other.sites.absence;
            curve.rising.push(absence.value());
        }
        self.schedule(id)
    }

    /// Takes a curve's next step, and returns the greater of its likelinesses before and after.
    fn step(&mut self, id: usize) -> f64 {
        self.work += 1;
        let curve = &mut self.curves[id];
        let before = curve.likeliness;
        if curve.rising.pop().is_none() {
            let (absence, taken) = curve.falling;
            if taken == self.stations[curve.station].steps[1] as usize {
                let place = curve.place;
                self.active.swap_remove(place);
                if let Some(&moved) = self.active.get(place) {
                    self.curves[moved].place = place;
                }
                self.spare.push(id);
                return before;
            }
            curve.falling =
                (absence * self.stations[curve.station + taken + 1].sites.absence, taken + 1);
        }
        before.max(self.schedule(id))
    }

    /// Sets a curve's likeliness, which it returns, and queues its next step.
    fn schedule(&mut self, id: usize) -> f64 {
        let curve = &mut self.curves[id];
        let station = &self.stations[curve.station];
        let (absence, other) = match curve.rising.last() {
            Some(&absence) => (absence, curve.station - curve.rising.len()),
            None => (curve.falling.0.value(), curve.station + curve.falling.1 + 1),
        };
        curve.likeliness = station.sites.p * absence;
        if let Some(other) = self.stations.get(other) {
            self.events.push(Event(station.x.midpoint(other.x), id));
        }
        curve.likeliness
    }

    /// The owner just to the right of `x`.
    fn elect(&mut self, x: f64) -> Option<u32> {
        self.work += self.active.len() / 8;
        let curves = self.active.iter().map(|&id| &self.curves[id]);
        let precedence =
            |curve: &Curve| Closeness { site: self.stations[curve.station].x, past: x };
        let winner = tie::winner(curves, |curve| curve.likeliness, precedence)?;
        self.contending = tie::floor(winner.likeliness);
        Some(self.stations[winner.station].sites.owner)
    }
}

/// How many of `others` a site at `x` can win from behind, and where it no longer can.
fn reach<'a>(x: f64, p: f64, others: impl Iterator<Item = &'a Stop>) -> (u32, Option<f64>) {
    // Each station counts as its likeliest site: the others there shadow this site no less.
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
