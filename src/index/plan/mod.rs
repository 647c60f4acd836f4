//! Choosing the candidates that together save the most.
//!
//! Both objectives are the mean of a least cost: each point pays that of its cheapest present site, or
//! its *cap* if it has none. For coverage, every site in reach costs nothing. The existing sites only
//! change the costs, so they are folded into the [`pairs`] once. [`gains`] keeps what each candidate
//! would save, [`search`] anneals on that, and [`ranks`] orders and values its choice exactly.

mod gains;
mod pairs;
mod ranks;
mod search;

pub(super) use self::pairs::{Pairs, PointRows};
pub(super) use self::ranks::{cost_left, in_order_of_gain};
pub(super) use self::search::search;
