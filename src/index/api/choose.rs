//! Choosing candidates: from indexes and points to the [`plan`]'s pairs, and from its numbers to ids.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::cursor::{Cursor, within};
use super::demand::{Demand, Goal, check_amount};
use super::index::Index;
use crate::index::error::{Error, Result};
use crate::index::limits::{MAX_PAIRS, MAX_UNITS};
use crate::index::odds::{self, CappedDistance, Objective, Outward, POSSIBLE};
use crate::index::plan::{self, Pairs, PointRows};
use crate::index::sites::Id;
use crate::index::support::{Interrupt, memory, threads};

const JOB_POINTS: usize = 2048;
/// So many points are tried first, where the pairs could be too many.
const SAMPLE: usize = 1024;

/// What to choose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// What the choice is judged by.
    pub goal: Goal,
    /// How many units to place.
    pub k: usize,
    /// How many independent units one candidate can take.
    pub most: usize,
    /// Scales the length of the search. At 0 it is greedy, and then swaps until no swap gains.
    pub effort: f64,
}

impl Choice {
    /// `k` different candidates, at the default effort.
    pub fn new(goal: Goal, k: usize) -> Self {
        Self { goal, k, most: 1, effort: 1.0 }
    }

    /// Sets [`most`](#structfield.most).
    #[must_use]
    pub fn most(self, most: usize) -> Self {
        Self { most, ..self }
    }

    /// Sets [`effort`](#structfield.effort).
    #[must_use]
    pub fn effort(self, effort: f64) -> Self {
        Self { effort, ..self }
    }

    fn check(&self) -> Result<()> {
        let (name, expected, found) = match (self.k, self.most) {
            (k, _) if k > MAX_UNITS => ("k", "at most 100000", k as f64),
            (_, 0) => ("most", "1 or more", 0.0),
            _ => return check_amount("effort", self.effort).and(self.goal.check()),
        };
        Err(Error::Parameter { name, expected, found })
    }
}

/// The result of [`Index::choose`].
#[derive(Clone, Debug, PartialEq)]
pub struct Plan<'a> {
    /// The objective with the existing sites alone.
    pub before: f64,
    /// Each has the greatest gain of those left.
    pub units: Vec<NewSite<'a>>,
}

/// A unit at a candidate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NewSite<'a> {
    /// The candidate's id.
    pub id: Id<'a>,
    /// How much it improves the objective, beside the earlier units.
    pub gain: f64,
    /// The objective with it and those.
    pub total: f64,
    /// Its place among the sets of candidates.
    pub(crate) set: usize,
}

/// Points that share their sites.
#[derive(Clone, Copy)]
pub(crate) struct Market<'a> {
    pub demand: &'a Demand,
    pub existing: Option<&'a Index>,
    /// The place of their set of candidates.
    pub set: usize,
}

impl Index {
    /// The sites of this index that together improve the objective most, beside the `existing` ones.
    ///
    /// Gains and totals are exact. The choice is a search and not a proof, and is the same on every run
    /// and machine. More than 100 million pairs of a point and a candidate in its reach are refused.
    ///
    /// ```
    /// use lnn::{Choice, Demand, Goal, Index, Space};
    ///
    /// let lots = [("west", [1.0], 1.0), ("middle", [2.0], 1.0), ("east", [3.0], 1.0)];
    /// let lots = Index::bulk_load(Space::Euclidean(1), lots)?;
    /// let mut homes = Demand::new();
    /// for (x, people) in [(0.5, 30.0), (1.5, 40.0), (2.5, 40.0), (3.5, 20.0)] {
    ///     homes.push(&[x], people)?;
    /// }
    /// // The best single lot is in the middle, but the best two are not.
    /// let plan = lots.choose(None, &homes, Choice::new(Goal::coverage(0.5), 2), &|| false)?;
    /// assert_eq!([plan.units[0].id, plan.units[1].id], ["west".into(), "east".into()]);
    /// assert_eq!(plan.units[1].total, 130.0);
    /// # Ok::<(), lnn::Error>(())
    /// ```
    pub fn choose(
        &self,
        existing: Option<&Self>,
        demand: &Demand,
        choice: Choice,
        interrupted: Interrupt,
    ) -> Result<Plan<'_>> {
        choose(&[self], &[Market { demand, existing, set: 0 }], choice, &|_| {}, interrupted)
    }
}

/// [`Index::choose`] among several `sets` of candidates. `progress` is told the share of the search
/// that is done.
pub(crate) fn choose<'a>(
    sets: &[&'a Index],
    markets: &[Market],
    choice: Choice,
    progress: &dyn Fn(f64),
    interrupted: Interrupt,
) -> Result<Plan<'a>> {
    choice.check()?;
    // Numbering by id keeps the choice from depending on the shape of a tree.
    let (mut candidates, mut numbers) = (vec![], vec![]);
    for (set, index) in sets.iter().enumerate() {
        let tree = &*index.tree;
        let mut slots = memory::collect(tree.occupied())?;
        slots.sort_unstable_by_key(|&slot| tree.id(slot));
        let mut own: Vec<u32> = memory::zeroed(tree.all_slots().len())?;
        for slot in slots {
            own[slot as usize] = candidates.len() as u32;
            memory::push(&mut candidates, (set, slot))?;
        }
        memory::push(&mut numbers, own)?;
    }
    let mut pairers = memory::with_capacity(markets.len())?;
    for &market in markets {
        pairers.push(Pairer::new(market, sets[market.set], &numbers[market.set], choice.goal)?);
    }
    let (fixed, parts) = pair(&pairers, interrupted)?;
    let p = candidates.iter().map(|&(set, slot)| sets[set].tree.probability(slot));
    let pairs = Pairs::new(parts, &memory::collect(p)?)?;

    let most = choice.most.min(choice.k);
    let k = choice.k.min(most.saturating_mul(candidates.len()));
    let chosen = plan::search(&pairs, (k, most as u32), choice.effort, progress, interrupted)?;
    let ranks = plan::in_order_of_gain(&pairs, &chosen, interrupted)?;
    let mut units = memory::collect(ranks.into_iter().map(|(place, gain)| {
        let (set, slot) = candidates[pairs.numbers[place as usize] as usize];
        NewSite { id: sets[set].tree.id(slot), gain, total: 0.0, set }
    }))?;
    // Totals are summed from the end where they are least, so none is a difference.
    let before = match choice.goal.objective {
        Objective::Coverage => {
            units.iter_mut().fold(fixed, |total, unit| {
                unit.total = total + unit.gain;
                unit.total
            });
            fixed
        }
        Objective::Distance => {
            units.iter_mut().rfold(fixed + plan::cost_left(&pairs, &chosen)?, |total, unit| {
                unit.total = total;
                total + unit.gain
            })
        }
    };
    Ok(Plan { before, units })
}

/// The part of the objective that no candidate changes, and the points that have any.
fn pair(pairers: &[Pairer], interrupted: Interrupt) -> Result<(f64, Vec<PointRows>)> {
    let run = |step: usize| {
        let jobs = pairers.iter().flat_map(|pairer| {
            let (len, size) = (pairer.weights.len(), JOB_POINTS.max(step));
            (0..len).step_by(size).map(move |start| (pairer, start..len.min(start + size)))
        });
        let (jobs, count) = (memory::collect(jobs)?, AtomicUsize::new(0));
        // A sample that is twice over the limit is no accident.
        let limit = if step > 1 { 2 * MAX_PAIRS } else { MAX_PAIRS };
        threads::map(threads::threads_for(jobs.len(), 1), jobs, interrupted, |job, interrupted| {
            let (pairer, points) = job;
            pairer.rows(points.clone().step_by(step), interrupted, |point, pairs| {
                let pairs = pairs * step.min(points.end - point);
                match pairs > 0 && count.fetch_add(pairs, Ordering::Relaxed) + pairs > limit {
                    true => Err(Error::TooManyPairs),
                    false => Ok(()),
                }
            })
        })
    };
    let points: usize = pairers.iter().map(|pairer| pairer.weights.len()).sum();
    let most_candidates = pairers.iter().map(|pairer| pairer.candidates.len()).max().unwrap_or(0);
    if points > 16 * SAMPLE && points.saturating_mul(most_candidates) > MAX_PAIRS {
        run(points / SAMPLE)?;
    }
    let parts = run(1)?;
    let fixed = parts.iter().fold(0.0, |sum, part| sum + part.0);
    Ok((fixed, memory::collect(parts.into_iter().map(|part| part.1))?))
}

/// Finds the pairs of one market.
struct Pairer<'a> {
    weights: &'a [f64],
    existing: Option<(&'a Index, Cow<'a, [f64]>)>,
    candidates: &'a Index,
    points: Cow<'a, [f64]>,
    /// For each slot of the candidates' tree.
    numbers: &'a [u32],
    goal: Goal,
}

impl<'a> Pairer<'a> {
    fn new(
        market: Market<'a>,
        candidates: &'a Index,
        numbers: &'a [u32],
        goal: Goal,
    ) -> Result<Self> {
        let Market { demand, existing, .. } = market;
        let kind = |index: &Index| (index.space(), index.graph().is_some());
        if existing.is_some_and(|existing| kind(existing) != kind(candidates)) {
            return Err(Error::OtherDistance);
        }
        let existing = existing.map(|index| demand.points(index).map(|points| (index, points)));
        let (existing, points) = (existing.transpose()?, demand.points(candidates)?);
        Ok(Self { weights: &demand.weights, existing, candidates, points, numbers, goal })
    }

    /// The fixed part and the rows of some points. `count` is told each one's number of pairs.
    fn rows(
        &self,
        points: impl Iterator<Item = usize>,
        interrupted: Interrupt,
        count: impl Fn(usize, usize) -> Result<()>,
    ) -> Result<(f64, PointRows)> {
        let (Goal { objective, radius }, dimensions) =
            (self.goal, self.candidates.space().dimensions());
        let has_costs = objective == Objective::Distance;
        let (mut cursor, mut cost, mut pairs) =
            (Cursor::default(), CappedDistance::default(), vec![]);
        let (mut fixed, mut rows) = (0.0, PointRows::new(has_costs));
        for point in points {
            let (weight, place) =
                (self.weights[point], point * dimensions..(point + 1) * dimensions);
            let (mut cap, mut reach) = (weight, radius);
            if let Some((index, points)) = &self.existing {
                within!(cursor, index, &points[place.clone()], radius, |sites| if has_costs {
                    reach = reach.min(cost.read(sites)?);
                } else {
                    let absence = odds::absence(sites)?;
                    (fixed, cap) = (fixed + weight * absence.coverage(), weight * absence.value());
                });
            }
            cap *= if has_costs { cost.at(radius) } else { 1.0 };
            pairs.clear();
            within!(cursor, self.candidates, &self.points[place], reach, |sites| {
                while cap > 0.0
                    && let Some(near) = sites.next_from(POSSIBLE, 64 + 4 * pairs.len())?
                {
                    let own = match has_costs {
                        true => weight * cost.at(sites.reported(near.distance)),
                        false => 0.0,
                    };
                    if own < cap && near.p > 0.0 {
                        memory::push(&mut pairs, (own, self.numbers[near.site.slot as usize]))?;
                    }
                }
            });
            count(point, pairs.len())?;
            match pairs.is_empty() {
                true => fixed += if has_costs { cap } else { 0.0 },
                false => rows.push(cap, &mut pairs)?,
            }
            cursor.poll(&self.candidates.tree, interrupted)?;
        }
        Ok((fixed, rows))
    }
}
