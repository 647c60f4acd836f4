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
        for ring in hits.chunk_by_mut(|a, b| a.squared == b.squared).filter(|ring| ring.len() > 1) {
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
    pub(super) fn station(&self, mut slots: impl ExactSizeIterator<Item = u32> + Clone) -> Station {
        match slots.len() {
            1 => slots.next().map(|slot| self.lone_station(slot)),
            _ => self.shared_station(slots),
        }
        .expect("a station has a site")
    }

    #[inline(always)]
    fn lone_station(&self, slot: u32) -> Station {
        let (p, owner) = self.tree.site(slot);
        Station { p, absence: Absence::of(p), owner }
    }

    #[cold]
    fn shared_station(&self, slots: impl Iterator<Item = u32> + Clone) -> Option<Station> {
        let winner =
            tie::winner(slots.clone(), |slot| self.tree.probability(slot), |slot| self.id(slot));
        let owner = self.tree.number(winner?);
        slots.map(|slot| self.lone_station(slot)).reduce(|all, one| Station {
            p: all.p.max(one.p),
            absence: all.absence * one.absence,
            owner,
        })
    }
}
