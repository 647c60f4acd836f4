//! The seam between the definitions and whatever finds the sites.

use fearless_simd::{Level, dispatch, prelude::*};

use super::absence::Absence;
use super::ranking::{Near, Ranking};
use super::tie;
use super::top_k::Row;
use crate::index::error::Result;
use crate::index::sites::Id;

/// The sites within reach of one point, nearest first. A query reads only as many as it needs, so each
/// takes a fresh stream.
///
/// [`next`](Self::next) and [`id`](Self::id) are enough. The other methods are shortcuts.
pub(crate) trait Outward {
    /// What a row keeps of its site.
    type Site: Copy + Default;

    /// Sums repeat to the last bit if sites at one distance come in an order that their p fixes.
    fn next(&mut self) -> Result<Option<Near<Self::Site>>>;

    /// The same for a product, which any order of the sites at one distance gives alike.
    #[inline(always)]
    fn next_in_any_order(&mut self) -> Result<Option<Near<Self::Site>>> {
        self.next()
    }

    fn id(&self, site: Self::Site) -> Id<'_>;

    /// The distance that users see, where [`Near::distance`] only orders as that does.
    fn reported(&self, distance: f64) -> f64 {
        distance
    }

    /// No site has more. The lower it is, the sooner queries end.
    fn greatest_p(&self) -> f64 {
        1.0
    }

    /// The next site with at least `least_p`, of about `wanted` that will be read. If `least_p` has
    /// risen, sites that were found before may still come.
    fn next_from(&mut self, least_p: f64, _wanted: usize) -> Result<Option<Near<Self::Site>>> {
        loop {
            match self.next()? {
                Some(near) if near.p < least_p => {}
                next => return Ok(next),
            }
        }
    }

    /// Tells that sites will be read until the shadow has fallen by about e to the power `depth`.
    fn expect(&mut self, _depth: f64) {}

    /// A reported distance that no site is beyond, if all are within reach; else infinity.
    fn farthest(&mut self) -> f64 {
        f64::INFINITY
    }

    /// False if the next site is surely farther than the last, which spares finding it.
    fn may_tie(&self) -> bool {
        true
    }

    /// The product over all the sites, if that needs no walk.
    fn absence(&self) -> Option<Absence> {
        None
    }

    /// Shows `ranking` every site that can matter to it.
    #[inline(always)]
    fn feed<S: Simd>(&mut self, ranking: &mut Ranking<S, Self::Site>) -> Result<()> {
        ranking.sweep(|| self.next(), f64::INFINITY, usize::MAX).map(drop)
    }

    /// Makes equal the distances of `rows` that tie, where [`feed`](Self::feed) leaves them unequal. It
    /// keeps them in order of likeliness.
    fn merge_ties(&self, _rows: &mut [Row<Self::Site>]) {}

    /// The vector instructions to rank with.
    fn level(&self) -> Level {
        Level::new()
    }
}

/// Fills `rows` with the `k` likeliest sites, where `k` > 0. They end where none reaches
/// `min_likeliness`. `spare` is only a buffer.
#[inline(always)]
pub(crate) fn rank<O: Outward>(
    sites: &mut O,
    k: usize,
    min_likeliness: f64,
    [rows, spare]: [&mut Vec<Row<O::Site>>; 2],
) -> Result<()> {
    let least = tie::floor(min_likeliness);
    let may_tie = dispatch!(sites.level(), simd => {
        let mut ranking = Ranking::new(simd, k, least, sites.greatest_p(), spare);
        sites.feed(&mut ranking)?;
        ranking.finish(rows)
    })?;
    if may_tie {
        settle_ties(sites, k, rows)?;
    }
    // What is below this was only kept to settle ties above it.
    if least > 0.0 {
        let sure = rows.iter().rposition(|row| row.likeliness >= least);
        rows.truncate(sure.map_or(0, |last| last + 1));
    }
    Ok(())
}

#[inline(never)]
fn settle_ties<O: Outward>(sites: &O, k: usize, rows: &mut Vec<Row<O::Site>>) -> Result<()> {
    let runs = rows.chunk_by_mut(|a, b| b.likeliness >= tie::floor(a.likeliness));
    runs.filter(|run| run.len() > 1).for_each(|run| sites.merge_ties(run));
    tie::rank(rows, k, |row| row.likeliness, |row| (row.distance.to_bits(), sites.id(row.site)))
}
