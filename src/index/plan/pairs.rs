//! The pairs of a point and a candidate in its reach, by point and by candidate.

use std::collections::HashMap;
use std::ops::Range;

use crate::index::error::Result;
use crate::index::support::{memory, sort};

/// Lists of pairs, end to end.
#[derive(Debug)]
pub(super) struct PairLists {
    starts: Vec<u32>,
    /// The other side of each pair.
    others: Vec<u32>,
    /// Empty where every pair costs nothing.
    costs: Vec<f64>,
}

impl PairLists {
    fn new() -> Self {
        Self { starts: vec![0], others: vec![], costs: vec![] }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    fn range(&self, list: usize) -> Range<usize> {
        self.starts[list] as usize..self.starts[list + 1] as usize
    }

    #[inline(always)]
    pub fn others(&self, list: usize) -> &[u32] {
        &self.others[self.range(list)]
    }

    #[inline(always)]
    pub fn costs(&self, list: usize) -> &[f64] {
        self.costs.get(self.range(list)).unwrap_or_default()
    }

    /// The other side and the cost of each pair.
    pub fn pairs(&self, list: usize) -> impl Iterator<Item = (usize, f64)> {
        let costs = self.costs(list).iter().copied().chain(std::iter::repeat(0.0));
        self.others(list).iter().map(|&other| other as usize).zip(costs)
    }

    fn push(&mut self, others: &[u32], costs: &[f64]) -> Result<()> {
        memory::extend(&mut self.others, others)?;
        memory::extend(&mut self.costs, costs)?;
        memory::push(&mut self.starts, self.others.len() as u32)
    }

    /// The same pairs, listed by their other side, of which there are `len`.
    fn transposed(&self, len: usize) -> Result<Self> {
        let mut starts: Vec<u32> = memory::zeroed(len + 1)?;
        self.others.iter().for_each(|&other| starts[other as usize + 1] += 1);
        (0..len).for_each(|list| starts[list + 1] += starts[list]);
        let mut next = memory::collect(starts.iter().copied())?;
        let (mut others, mut costs) =
            (memory::zeroed(self.others.len())?, memory::zeroed(self.costs.len())?);
        for list in 0..self.len() {
            for (other, cost) in self.pairs(list) {
                let place = next[other] as usize;
                (others[place], next[other]) = (list as u32, next[other] + 1);
                costs.get_mut(place).into_iter().for_each(|own| *own = cost);
            }
        }
        Ok(Self { starts, others, costs })
    }
}

/// Some points, each with its cap and its candidates, cheapest first.
#[derive(Debug)]
pub(crate) struct PointRows {
    caps: Vec<f64>,
    lists: PairLists,
    has_costs: bool,
}

impl PointRows {
    pub fn new(has_costs: bool) -> Self {
        Self { caps: vec![], lists: PairLists::new(), has_costs }
    }

    /// Adds a point, given each of its candidates' cost and number.
    pub fn push(&mut self, cap: f64, pairs: &mut [(f64, u32)]) -> Result<()> {
        pairs.sort_unstable_by_key(|&(cost, candidate)| (cost.to_bits(), candidate));
        let PairLists { starts, others, costs } = &mut self.lists;
        others.try_reserve(pairs.len())?;
        others.extend(pairs.iter().map(|pair| pair.1));
        if self.has_costs {
            costs.try_reserve(pairs.len())?;
            costs.extend(pairs.iter().map(|pair| pair.0));
        }
        memory::push(starts, others.len() as u32)?;
        memory::push(&mut self.caps, cap)
    }
}

#[derive(Debug)]
pub(crate) struct Pairs {
    pub(super) caps: Vec<f64>,
    pub(super) by_point: PairLists,
    pub(super) by_candidate: PairLists,
    pub(super) has_costs: bool,
    /// Here candidates are numbered by what they would save alone, the most first. These are their p,
    pub(super) p: Vec<f64>,
    /// and the numbers that they came with.
    pub numbers: Vec<u32>,
}

impl Pairs {
    /// Joins the points of `parts`, whose candidates have the probabilities `p`.
    pub fn new(parts: Vec<PointRows>, p: &[f64]) -> Result<Self> {
        let has_costs = parts.iter().any(|part| part.has_costs);
        let (mut caps, mut by_point) = (vec![], PairLists::new());
        if has_costs {
            for PointRows { caps: own, lists, .. } in parts {
                memory::extend(&mut caps, &own)?;
                (0..own.len()).try_for_each(|i| by_point.push(lists.others(i), lists.costs(i)))?;
            }
        } else {
            // Points with the same candidates are one.
            let mut places = HashMap::new();
            for PointRows { caps: own, lists, .. } in &parts {
                places.try_reserve(own.len())?;
                for (point, cap) in own.iter().enumerate() {
                    let place = *places.entry(lists.others(point)).or_insert(caps.len());
                    if place == caps.len() {
                        by_point.push(lists.others(point), &[])?;
                        memory::push(&mut caps, 0.0)?;
                    }
                    caps[place] += cap;
                }
            }
        }

        let mut alone: Vec<f64> = memory::zeroed(p.len())?;
        for (point, cap) in caps.iter().enumerate() {
            by_point.pairs(point).for_each(|(other, cost)| alone[other] += p[other] * (cap - cost));
        }
        let mut numbers = memory::collect(0..p.len() as u32)?;
        numbers.sort_unstable_by(|&a, &b| {
            sort::order(alone[b as usize], alone[a as usize]).then(a.cmp(&b))
        });
        let mut places = memory::zeroed(p.len())?;
        numbers.iter().zip(0..).for_each(|(&number, place)| places[number as usize] = place);
        by_point.others.iter_mut().for_each(|other| *other = places[*other as usize]);
        let by_candidate = by_point.transposed(p.len())?;
        let p = memory::collect(numbers.iter().map(|&number| p[number as usize]))?;
        Ok(Self { caps, by_point, by_candidate, has_costs, p, numbers })
    }

    pub(super) fn len(&self) -> usize {
        self.by_point.others.len()
    }

    /// How many candidates the point of a pair has, on average.
    pub(super) fn rivals(&self) -> f64 {
        let squares = (0..self.caps.len()).map(|point| self.by_point.range(point).len().pow(2));
        squares.sum::<usize>() as f64 / self.len().max(1) as f64
    }
}
