//! Each node's nearest few sites, which do not depend on p.
//!
//! A site that is closer to a node on the way to another site is also closer to every node behind
//! that one. So one search from all sites at once can stop at each node whose list is full.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::graph::Joined;
use super::placement::Placement;
use crate::index::error::Result;
use crate::index::support::{Interrupt, codec, memory, threads};
use crate::index::tree::{NONE, Tree};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(super) struct Listed {
    pub cost: f64,
    pub site: u32,
}

/// Fills up a list that holds every site within reach.
const END: Listed = Listed { cost: f64::INFINITY, site: NONE };

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lists {
    length: usize,
    #[serde(with = "codec::block")]
    entries: Vec<Listed>,
}

impl Lists {
    pub(super) fn build(
        graph: &Joined,
        placement: &Placement,
        tree: &Tree,
        interrupted: Interrupt,
    ) -> Result<Self> {
        // The less likely the sites, the more of them a query reads.
        let mean_p = tree.occupied().map(|slot| tree.probability(slot)).sum::<f64>()
            / tree.counts.sites as f64;
        let wanted = if mean_p >= 0.2 {
            8
        } else if mean_p >= 0.02 {
            16
        } else {
            32
        };
        let length = wanted.min(tree.counts.sites + 1);
        let mut entries = memory::collect(std::iter::repeat_n(END, length * graph.facts.nodes))?;
        let has_room = |list: &[Listed], site| {
            list[length - 1].site == NONE && list.iter().all(|listed| { listed.site } != site)
        };

        let mut queue = RadixHeap::default();
        for &(node, (site, cost)) in &placement.by_node.entries {
            queue.push((cost.to_bits(), node, site))?;
        }
        for turn in 0usize.. {
            let Some((bits, node, site)) = queue.pop()? else { break };
            if turn % (1 << 14) == 0 {
                threads::poll(interrupted)?;
            }
            let (list, cost) =
                (&mut entries[node as usize * length..][..length], f64::from_bits(bits));
            if !has_room(list, site) {
                continue;
            }
            list[list.iter().filter(|listed| listed.site != NONE).count()] = Listed { cost, site };
            for (behind, [_, step]) in graph.neighbours(node) {
                if step < f64::INFINITY
                    && has_room(&entries[behind as usize * length..][..length], site)
                {
                    queue.push(((cost + step).to_bits(), behind, site))?;
                }
            }
        }
        Ok(Self { length, entries })
    }

    /// Checks decoded lists.
    #[cfg(feature = "sqlite")]
    pub(super) fn validate(&self, nodes: usize, sites: usize) -> Result<()> {
        let fits = |&Listed { cost, site }| cost == f64::INFINITY || (site as usize) < sites;
        let is_whole =
            self.length > 0 && self.length.checked_mul(nodes) == Some(self.entries.len());
        crate::index::error::ensure_intact(
            is_whole && self.entries.iter().all(fits),
            "lists of sites",
        )
    }

    /// Nearest first. It holds every site that is closer than its last.
    #[inline(always)]
    pub(super) fn of(&self, node: u32) -> &[Listed] {
        &self.entries[node as usize * self.length..][..self.length]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }
}

/// The bits of a cost, which order as it does; a node; and a site.
type Arrival = (u64, u32, u32);

/// A queue whose least key never falls. Unlike a binary heap, it goes through memory in order.
struct RadixHeap {
    last: u64,
    /// By the highest bit in which a key differs from the last.
    buckets: [Vec<Arrival>; 65],
}

impl Default for RadixHeap {
    fn default() -> Self {
        Self { last: 0, buckets: [const { vec![] }; 65] }
    }
}

impl RadixHeap {
    #[inline(always)]
    fn push(&mut self, label: Arrival) -> Result<()> {
        memory::push(&mut self.buckets[64 - (label.0 ^ self.last).leading_zeros() as usize], label)
    }

    #[inline(always)]
    fn pop(&mut self) -> Result<Option<Arrival>> {
        if let Some(first @ 1..) = self.buckets.iter().position(|bucket| !bucket.is_empty()) {
            let mut labels = std::mem::take(&mut self.buckets[first]);
            self.last = labels.iter().fold(u64::MAX, |least, label| least.min(label.0));
            labels.drain(..).try_for_each(|label| self.push(label))?;
            self.buckets[first] = labels;
        }
        Ok(self.buckets[0].pop())
    }
}
