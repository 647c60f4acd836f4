//! The sites at one position. They never shadow each other, so in a diagram they act as one.

use super::absence::Absence;
use super::tree::Hit;
use super::{Index, sort, tie};

#[derive(Clone, Copy)]
pub(super) struct Station {
    /// The greatest probability.
    pub p: f64,
    pub absence: Absence,
    /// The number of the site that wins among them.
    pub owner: u32,
}

impl Index {
    /// The first three coordinates of the site in `slot`, padded with zeros.
    #[inline]
    pub(super) fn position(&self, slot: u32) -> [f64; 3] {
        let tree = &*self.tree;
        std::array::from_fn(
            |axis| if axis < tree.axes() { tree.coordinate(slot, axis) } else { 0.0 },
        )
    }

    /// The stations of `hits`, which are in order of distance, each after one of its sites.
    #[inline]
    pub(super) fn stations(&self, hits: &mut [Hit]) -> impl Iterator<Item = (Hit, Station)> {
        for ring in hits.chunk_by_mut(|a, b| a.squared == b.squared) {
            ring.sort_unstable_by(|a, b| {
                let axes = self.position(a.slot).into_iter().zip(self.position(b.slot));
                axes.fold(std::cmp::Ordering::Equal, |order, (a, b)| order.then(sort::order(a, b)))
            });
        }
        let together = |a: &Hit, b: &Hit| {
            a.squared == b.squared && self.position(a.slot) == self.position(b.slot)
        };
        let station = |sites: &[Hit]| (sites[0], self.station(sites.iter().map(|hit| hit.slot)));
        hits.chunk_by(together).map(station)
    }

    /// The station of the sites in `slots`, of which there is at least one.
    #[inline]
    pub(super) fn station(&self, slots: impl Iterator<Item = u32> + Clone) -> Station {
        let tree = &*self.tree;
        let of_site = |slot| {
            let p = tree.probability(slot);
            Station { p, absence: Absence::of(p), owner: tree.number(slot) }
        };
        let mut others = slots.clone().map(of_site);
        let first = others.next().expect("a station has a site");
        if others.clone().next().is_none() {
            return first;
        }
        let winner = tie::winner(slots, |slot| tree.probability(slot), |slot| self.id(slot));
        let owner = winner.map_or(first.owner, |slot| tree.number(slot));
        others.fold(first, |all, one| Station {
            p: all.p.max(one.p),
            absence: all.absence * one.absence,
            owner,
        })
    }
}
