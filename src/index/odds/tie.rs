//! The tie rule: among the sites within a relative 1e-12 of the greatest likeliness, the closest
//! wins, then the smallest id. A ranking repeats that choice on the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::index::error::Result;
use crate::index::support::memory;

const WINDOW: f64 = 1e-12;
/// A closer site with this share of another's likeliness wins, with half the window left for rounding.
pub(crate) const SURE_TIE: f64 = (1.0 - WINDOW).midpoint(1.0);

/// The least value that ties with `greatest`.
#[inline(always)]
pub(crate) fn floor(greatest: f64) -> f64 {
    greatest * (1.0 - WINDOW)
}

/// The winner among `items`. `precedence` must order them by distance, then by id.
#[inline]
pub(crate) fn winner<T: Copy, K: Ord>(
    items: impl Iterator<Item = T> + Clone,
    likeliness: impl Fn(T) -> f64,
    precedence: impl Fn(T) -> K,
) -> Option<T> {
    let least = floor(items.clone().map(&likeliness).fold(0.0, f64::max));
    items.filter(|&item| likeliness(item) >= least).min_by_key(|&item| precedence(item))
}

/// Turns `items`, in order of falling likeliness, into the first `k` of their ranking.
#[inline]
pub(crate) fn rank<T: Copy, K: Ord>(
    items: &mut Vec<T>,
    k: usize,
    likeliness: impl Fn(T) -> f64,
    precedence: impl Fn(T) -> K,
) -> Result<()> {
    /// A longer run of ties is not worth sorting in full.
    const SHORT_RUN: usize = 32;
    let mut start = 0;
    while start < k.min(items.len()) {
        let least = floor(likeliness(items[start]));
        let end =
            start + items[start..].iter().take_while(|&&item| likeliness(item) >= least).count();
        // Most runs tie among themselves and with nothing after them, and then precedence alone decides.
        let is_closed =
            items.get(end).is_none_or(|&next| likeliness(next) < floor(likeliness(items[end - 1])));
        if k == 1 {
            items[0] = items[..end]
                .iter()
                .copied()
                .min_by_key(|&item| precedence(item))
                .unwrap_or(items[0]);
        } else if is_closed && end - start <= SHORT_RUN {
            items[start..end].sort_unstable_by_key(|&item| precedence(item));
        } else {
            let rest = repeat_choice(&items[start..], k - start, &likeliness, &precedence)?;
            items[start..][..rest.len()].copy_from_slice(&rest);
            break;
        }
        start = end;
    }
    items.truncate(k);
    Ok(())
}

/// The window only slides down, so each item enters the heap of tied items once.
#[cold]
fn repeat_choice<T: Copy, K: Ord>(
    items: &[T],
    k: usize,
    likeliness: impl Fn(T) -> f64,
    precedence: impl Fn(T) -> K,
) -> Result<Vec<T>> {
    let mut ranking = memory::with_capacity(k.min(items.len()))?;
    let mut taken = memory::zeroed::<bool>(items.len())?;
    let (mut tied, mut greatest, mut entered) = (BinaryHeap::new(), 0, 0);
    while ranking.len() < k.min(items.len()) {
        while taken[greatest] {
            greatest += 1;
        }
        let least = floor(likeliness(items[greatest]));
        while entered < items.len() && likeliness(items[entered]) >= least {
            tied.try_reserve(1)?;
            tied.push(Reverse((precedence(items[entered]), entered)));
            entered += 1;
        }
        let Some(Reverse((_, chosen))) = tied.pop() else { break };
        taken[chosen] = true;
        ranking.push(items[chosen]);
    }
    Ok(ranking)
}
