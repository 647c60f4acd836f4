//! Which sites matter in a part of space, for the cells and the polygons alike. It rests on the Pareto
//! argument of the paper's Lemma 2 and Section 5.2: a site loses to any closer one of no less p.

mod horizon;
mod location;
mod shortlist;

pub(super) use self::horizon::within_horizon;
pub(super) use self::location::{Location, locations};
pub(super) use self::shortlist::{Entry, Shortlist, side};
