//! The sites in order of travel cost from an anchor: from the lists of the nodes beside it for as far as
//! those are sure, and then by Dijkstra's search. Distances are in the graph's units.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{Level, prelude::*};

use super::anchor::{Anchor, cost_along};
use super::graph::Joined;
use super::lists::{Listed, Lists};
use super::placement::Placement;
use crate::index::error::Result;
use crate::index::odds::{Near, Outward, Ranking};
use crate::index::search::TreeSite;
use crate::index::sites::Id;
use crate::index::support::memory;
use crate::index::tree::Tree;

/// Marks an item of the queue as a site's number and not a node's. At one cost, nodes come first.
const SITE: u32 = 1 << 31;

/// Buffers for one search after another. An entry counts only if it bears the current search's number,
/// so nothing is cleared.
#[derive(Debug, Default)]
pub(crate) struct RouteBuffers {
    search: u32,
    has_met: Vec<u32>,
    /// The search, and the least cost so far.
    nodes: Vec<(u32, f64)>,
    /// The bits of a cost, which order as it does, and a node or a site.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    /// How many items have left the queue, as a measure of work.
    pub settled: usize,
}

pub(crate) struct Routes<'a> {
    graph: &'a Joined,
    placement: &'a Placement,
    tree: &'a Tree,
    scratch: &'a mut RouteBuffers,
    /// The nodes beside the anchor, each with the cost of getting there.
    starts: [(u32, f64); 2],
    /// What is left of their lists.
    lists: [&'a [Listed]; 2],
    /// The lists hold every site that is closer. It is below 0 once the search has begun.
    horizon: f64,
    limit: f64,
    excluded: u32,
    /// How many sites have come.
    pub(super) count: usize,
    /// The distance of the last.
    last: f64,
}

impl<'a> Routes<'a> {
    /// The sites within `limit` of `anchor`, but for the one in the slot `excluded`.
    #[inline(always)]
    pub(super) fn new(
        (graph, placement, lists, tree): (&'a Joined, &'a Placement, Option<&'a Lists>, &'a Tree),
        anchor: Anchor,
        limit: f64,
        excluded: u32,
        scratch: &'a mut RouteBuffers,
    ) -> Result<Self> {
        if scratch.has_met.len() < placement.numbers || scratch.search == u32::MAX {
            *scratch = RouteBuffers {
                has_met: memory::zeroed(placement.numbers)?,
                ..RouteBuffers::default()
            };
        }
        scratch.search += 1;
        scratch.queue.clear();
        let (starts, mut horizon) = (anchor.nodes(graph, true), f64::INFINITY);
        let (all, mut lists) = (lists, [&[][..]; 2]);
        for (list, (node, cost)) in lists.iter_mut().zip(starts) {
            *list = all.filter(|_| cost < f64::INFINITY).map_or(&[][..], |all| all.of(node));
            horizon = horizon.min(cost + list.last().map_or(0.0, |last| last.cost));
        }
        let mut routes = Self {
            graph,
            placement,
            tree,
            scratch,
            starts,
            lists,
            horizon,
            limit,
            excluded,
            count: 0,
            last: -1.0,
        };
        if let Anchor::Edge { edge, share, step } = anchor {
            for on_edge in placement.by_edge.get(edge) {
                routes.enqueue(
                    step + cost_along(graph, edge, [share, on_edge.share]) + on_edge.step,
                    SITE | on_edge.site,
                )?;
            }
        }
        Ok(routes)
    }

    /// The distance of the next site in one of the lists.
    #[inline(always)]
    fn head(&self, end: usize) -> f64 {
        self.lists[end].first().map_or(f64::INFINITY, |listed| self.starts[end].1 + listed.cost)
    }

    /// The next site that is closer than the horizon.
    #[inline(always)]
    fn next_listed(&mut self) -> Option<Near<TreeSite>> {
        loop {
            let head = |end| self.head(end);
            let end = usize::from(head(1) < head(0));
            let (cost, site) = match (head(end), self.scratch.queue.peek()) {
                (listed, Some(&Reverse((bits, item))))
                    if f64::from_bits(bits) < listed.min(self.horizon) =>
                {
                    self.scratch.queue.pop();
                    (f64::from_bits(bits), item & !SITE)
                }
                (listed, _) if listed < self.horizon && listed <= self.limit => {
                    (listed, self.lists[end].split_off_first()?.site)
                }
                _ => return None,
            };
            if let Some(near) = self.meet(cost, site) {
                return Some(near);
            }
        }
    }

    /// The next site by Dijkstra's search, which passes over those that the lists have given.
    #[inline(never)]
    fn next_searched(&mut self) -> Result<Option<Near<TreeSite>>> {
        if self.horizon > self.limit || self.count == self.tree.counts.sites {
            return Ok(None);
        }
        if self.horizon >= 0.0 {
            if self.scratch.nodes.len() < self.graph.facts.nodes {
                self.scratch.nodes = memory::zeroed(self.graph.facts.nodes)?;
            }
            self.horizon = -1.0;
            self.starts.into_iter().try_for_each(|(node, cost)| self.reach(node, cost))?;
        }
        let (graph, placement) = (self.graph, self.placement);
        while let Some(Reverse((bits, item))) = self.scratch.queue.pop() {
            let cost = f64::from_bits(bits);
            self.scratch.settled = (self.scratch.settled + 1).min(1 << 20);
            if item & SITE != 0 {
                if let near @ Some(_) = self.meet(cost, item & !SITE) {
                    return Ok(near);
                }
            } else if self.scratch.nodes[item as usize].1 == cost {
                placement
                    .by_node
                    .get(item)
                    .try_for_each(|&(site, rest)| self.enqueue(cost + rest, SITE | site))?;
                graph
                    .neighbours(item)
                    .try_for_each(|(node, [step, _])| self.reach(node, cost + step))?;
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn reach(&mut self, node: u32, cost: f64) -> Result<()> {
        if cost > self.limit {
            return Ok(());
        }
        match &mut self.scratch.nodes[node as usize] {
            (search, least) if *search == self.scratch.search && *least <= cost => Ok(()),
            known => {
                *known = (self.scratch.search, cost);
                self.enqueue(cost, node)
            }
        }
    }

    #[inline(always)]
    fn enqueue(&mut self, cost: f64, item: u32) -> Result<()> {
        if cost <= self.limit {
            self.scratch.queue.try_reserve(1)?;
            self.scratch.queue.push(Reverse((cost.to_bits(), item)));
        }
        Ok(())
    }

    /// The site, unless it has come already by a shorter way or is excluded.
    #[inline(always)]
    fn meet(&mut self, distance: f64, number: u32) -> Option<Near<TreeSite>> {
        if std::mem::replace(&mut self.scratch.has_met[number as usize], self.scratch.search)
            == self.scratch.search
        {
            return None;
        }
        (self.count, self.last) = (self.count + 1, distance);
        let slot = self.tree.slot(number).filter(|&slot| slot != self.excluded)?;
        Some(Near { distance, site: TreeSite { slot, number }, p: self.tree.probability(slot) })
    }
}

impl Outward for Routes<'_> {
    type Site = TreeSite;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<Near<TreeSite>>> {
        self.next_listed().map_or_else(|| self.next_searched(), |near| Ok(Some(near)))
    }

    fn id(&self, site: TreeSite) -> Id<'_> {
        self.tree.ids.id(site.number)
    }

    #[inline]
    fn reported(&self, units: f64) -> f64 {
        units / self.graph.facts.scale
    }

    #[inline(always)]
    fn greatest_p(&self) -> f64 {
        self.tree.greatest_p()
    }

    fn may_tie(&self) -> bool {
        let queued = self.scratch.queue.peek().map(|&Reverse((bits, _))| f64::from_bits(bits));
        [self.head(0), self.head(1)].into_iter().chain(queued).any(|distance| distance == self.last)
    }

    /// Asks whether the lists were enough before it begins a search.
    #[inline(always)]
    fn feed<S: Simd>(&mut self, ranking: &mut Ranking<S, TreeSite>) -> Result<()> {
        ranking.sweep(|| Ok(self.next_listed()), f64::MAX, usize::MAX)?;
        if !ranking.is_over() {
            ranking.sweep(|| self.next_searched(), f64::MAX, usize::MAX)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn level(&self) -> Level {
        self.tree.level
    }
}
