//! The sites at one position. They never shadow each other, so in a diagram they act as one.

use super::absence::Absence;
use super::{Index, tie};

#[derive(Clone, Copy)]
pub(super) struct Station {
    /// The greatest probability.
    pub p: f64,
    pub absence: Absence,
    /// The number of the site that wins among them.
    pub owner: u32,
}

impl Index {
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
