//! Every cell that might be worth having, and the best choice among them for a number of bytes.
//!
//! A zone is split until its lists are short or its cells hold few sites. Each cell on the way is an
//! option: to keep its list, to split it, or to ask the tree. Given a price for a byte in nanoseconds,
//! the cheapest choice follows bottom-up, and bisection finds the price that fits the budget.

use super::list::{self, ListSize};
use super::trie::{TrieNode, Voxel};
use crate::index::error::Result;
use crate::index::prune::Shortlist;
use crate::index::support::{Interrupt, memory, threads};
use crate::index::tree::NONE;

pub(super) const MAX_DEPTH: u32 = 32;
/// What a cell takes in the grids, on average.
const VOXEL_BYTES: f32 = 16.0;
/// How often a list of evenly spread sites is too close to call.
const DOUBT: f32 = 0.005;

/// The upper bits of a site's position in its root frame.
pub(super) type Key<const K: usize> = [u32; K];

/// The sites of each child of a frame at `depth`.
pub(super) fn share_out<const K: usize>(
    mut sites: &mut [Key<K>],
    depth: u32,
) -> impl Iterator<Item = &mut [Key<K>]> {
    let child_of =
        move |key: &Key<K>| (0..K).map(|axis| (key[axis] << depth >> 31) << axis).sum::<u32>();
    sites.sort_unstable_by_key(child_of);
    (0..1 << K).filter_map(move |child| {
        sites.split_off_mut(..sites.partition_point(|key| child_of(key) == child))
    })
}

/// The share of a cell's queries that falls in each child, from their numbers of sites. It is drawn
/// towards even shares as far as chance explains the differences (the James-Stein estimate).
fn shares(counts: impl ExactSizeIterator<Item = f32> + Clone) -> Vec<f32> {
    let (parts, total) = (counts.len() as f32, counts.clone().sum::<f32>().max(1.0));
    let chi_squared =
        counts.clone().map(|count| (count - total / parts).powi(2)).sum::<f32>() * parts / total;
    let even = (1.5 * parts / chi_squared).min(1.0);
    counts.map(|count| even / parts + (1.0 - even) * count / total).collect()
}

/// A model of what queries cost, in nanoseconds. It steers the choice of cells and no answer.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    pub tree_search: f32,
    /// Fetching a word of a list, which is free while the cells fit in the CPU's caches.
    pub word: f32,
    /// The least price of a byte, for the room that it takes in those caches.
    pub byte: f32,
    /// A list this short gains nothing from a split.
    pub short: usize,
    /// A list with more candidates is never chosen over its children, so it is not packed.
    pub long: usize,
}

impl Costs {
    fn list(&self, shape: ListSize, axes: usize) -> f32 {
        let (candidates, entries) = (shape.candidates as f32, shape.entries as f32);
        let rounds = 1.4 + 0.5 * candidates.ln() * (1.0 - candidates / entries);
        let round = 20.0 + 3.0 * (candidates / 16.0).ceil() + 1.5 * (entries / 16.0).ceil();
        rounds * round + self.word * shape.searched(axes) as f32
    }
}

#[derive(Clone, Copy)]
struct Cell {
    /// Its own answer, with the list's place in the chooser.
    voxel: Voxel,
    /// The share of the queries that it is expected to get, in sites.
    demand: f32,
    time: f32,
    doubt: f32,
    /// Its children follow one another from here; 0 if it has none.
    children: usize,
}

/// What the cheapest choice for a cell costs in all, and takes in bytes.
#[derive(Clone, Copy, Default)]
struct Cheapest {
    cost: f32,
    bytes: f32,
    split: bool,
    kept: bool,
}

pub(super) struct Chooser<'a, const K: usize> {
    stopped: Interrupt<'a>,
    costs: Costs,
    /// Each cell comes before its children.
    cells: Vec<Cell>,
    zones: Vec<usize>,
    words: Vec<u32>,
}

impl<'a, const K: usize> Chooser<'a, K> {
    pub fn new(costs: Costs, stopped: Interrupt<'a>) -> Self {
        Self { stopped, costs, cells: Vec::new(), zones: Vec::new(), words: Vec::new() }
    }

    /// Explores a zone, spending `work` as [`Shortlist::work`] counts it.
    pub fn add_zone(
        &mut self,
        list: Option<Shortlist<K>>,
        depth: u32,
        sites: &mut [Key<K>],
        work: &mut isize,
    ) -> Result<()> {
        let zone = self.cells.len();
        memory::push(&mut self.zones, zone)?;
        self.add_cell(sites.len() as f32 + 1.0)?;
        list.map_or(Ok(()), |list| self.explore(zone, list, depth, sites, work, &mut Vec::new()))
    }

    fn add_cell(&mut self, demand: f32) -> Result<()> {
        let (voxel, time) = (Voxel::Owner(NONE), self.costs.tree_search);
        memory::push(&mut self.cells, Cell { voxel, demand, time, doubt: DOUBT, children: 0 })
    }

    /// Fills in a cell and those below it, and appends the numbers of its candidates to `winners`.
    fn explore(
        &mut self,
        at: usize,
        mut list: Shortlist<K>,
        depth: u32,
        sites: &mut [Key<K>],
        work: &mut isize,
        winners: &mut Vec<u32>,
    ) -> Result<()> {
        *work -= list.work as isize;
        // Short lists make short jobs, which are interrupted between.
        if list.len() > list::MAX_ENTRIES {
            threads::poll(self.stopped)?;
        }
        let (demand, first_winner) = (self.cells[at].demand, winners.len());
        // Sites huddled in a corner are hard for 16 bits to tell apart.
        let huddled = depth < MAX_DEPTH
            && sites.len() > 2
            && sites
                .iter()
                .all(|key| (0..K).all(|axis| (key[axis] ^ sites[0][axis]) << depth >> 31 == 0));
        let wanted = match ListSize::of(&list) {
            Some(shape) if shape.entries > 1024 && shape.candidates < 64 => demand > 1.0,
            Some(shape) => demand > 4.0 && (shape.entries > self.costs.short || huddled),
            None => demand > 1.0,
        };
        if wanted && list.candidates() > 1 && depth < MAX_DEPTH && *work > 0 {
            let parts: Vec<_> = share_out(sites, depth).collect();
            let shares = shares(parts.iter().map(|part| part.len() as f32));
            let (children, mut demand_left, mut doubt) = (self.cells.len(), demand, 0.0);
            (0..1 << K).try_for_each(|_| self.add_cell(0.0))?;
            for (child, (sites, share)) in parts.into_iter().zip(shares).enumerate() {
                self.cells[children + child].demand = demand * share;
                // A child may spend twice its share of what is left, since most need less.
                let granted =
                    (*work as f32 * (2.0 * demand * share / demand_left).min(1.0)) as isize;
                let mut left = granted;
                self.explore(
                    children + child,
                    list.child(child)?,
                    depth + 1,
                    sites,
                    &mut left,
                    winners,
                )?;
                *work -= granted - left;
                demand_left -= demand * share;
                doubt += share * self.cells[children + child].doubt * share * (1 << K) as f32;
            }
            (self.cells[at].children, self.cells[at].doubt) = (children, doubt.min(1.0));
            // Bounds are tighter in smaller cells, and fewer candidates need fewer shadows.
            let mut found = memory::collect(winners.drain(first_winner..))?;
            found.sort_unstable();
            found.dedup();
            if list.len() > 2 * found.len() && found.len() <= self.costs.long {
                list.keep_candidates(|number| found.binary_search(&number).is_ok())?;
            }
            winners.append(&mut found);
        } else {
            winners.try_reserve(list.candidates())?;
            winners.extend(
                list.entries().filter(|entry| entry.weight > 0.0).map(|entry| entry.number),
            );
        }

        let (cell, start) = (&mut self.cells[at], self.words.len());
        if let [owner] = winners[first_winner..] {
            (cell.voxel, cell.time) = (Voxel::Owner(owner & !list::SHARED), 0.0);
        } else if cell.doubt < 0.25
            && (cell.children == 0 || list.candidates() <= self.costs.long)
            && let Some(shape) = list::pack(&list, &mut self.words)?
        {
            cell.voxel = Voxel::List { start, shape, depth };
            cell.time = self.costs.list(shape, K) + cell.doubt * self.costs.tree_search;
        }
        Ok(())
    }

    /// The quickest cells within `bytes`: a tree for each zone, and the words of their lists.
    pub fn choose(&self, bytes: f32) -> Result<(Vec<TrieNode>, Vec<u32>)> {
        let mut choices =
            memory::collect(std::iter::repeat_n(Cheapest::default(), self.cells.len()))?;
        let (mut cheap, mut dear) = (self.costs.byte, 100.0);
        if self.price(cheap, &mut choices) > bytes {
            for _ in 0..10 {
                let price = (cheap * dear).sqrt();
                *(if self.price(price, &mut choices) > bytes { &mut cheap } else { &mut dear }) =
                    price;
            }
            self.price(dear, &mut choices);
        }
        let mut words = memory::with_capacity(self.words.len())?;
        memory::check_room(64 * self.cells.len())?;
        let nodes =
            self.zones.iter().map(|&zone| self.extract(zone, &choices, &mut words)).collect();
        words.shrink_to_fit();
        Ok((nodes, words))
    }

    /// Makes the cheapest choices when a byte costs `price`, and returns the bytes that they take.
    fn price(&self, price: f32, choices: &mut [Cheapest]) -> f32 {
        for (at, cell) in self.cells.iter().enumerate().rev() {
            let leaf = |time: f32, bytes: f32, kept| Cheapest {
                cost: cell.demand * time + price * bytes,
                bytes,
                split: false,
                kept,
            };
            let words = if let Voxel::List { shape, .. } = cell.voxel { shape.words(K) } else { 0 };
            let keep = leaf(cell.time, VOXEL_BYTES + 4.0 * words as f32, true);
            let ask = leaf(self.costs.tree_search, VOXEL_BYTES, false);
            let mut best = if keep.cost < ask.cost { keep } else { ask };
            if cell.children != 0 {
                let children = choices[cell.children..][..1 << K].iter();
                let (cost, bytes) = children
                    .fold((0.0, 0.0), |sum, child| (sum.0 + child.cost, sum.1 + child.bytes));
                if cost < best.cost {
                    best = Cheapest { cost, bytes, split: true, kept: false };
                }
            }
            choices[at] = best;
        }
        self.zones.iter().map(|&zone| choices[zone].bytes).sum()
    }

    fn extract(&self, at: usize, choices: &[Cheapest], words: &mut Vec<u32>) -> TrieNode {
        let cell = self.cells[at];
        if choices[at].split {
            return TrieNode::Split(
                (0..1 << K)
                    .map(|child| self.extract(cell.children + child, choices, words))
                    .collect(),
            );
        }
        TrieNode::Leaf(match cell.voxel {
            _ if !choices[at].kept => Voxel::Owner(NONE),
            Voxel::List { start, shape, depth } => {
                words.extend_from_slice(&self.words[start..][..shape.words(K)]);
                Voxel::List { start: words.len() - shape.words(K), shape, depth }
            }
            owner => owner,
        })
    }
}
