//! The most likely Voronoi diagram on a network: the stretches of line where each site is the LNN.
//!
//! Between two sites of an edge, a site's distance is that by way of one end or the other. The first
//! kind all grow at one rate and the second all shrink, so the order changes only where one of each
//! meet. In between it is that of the middle, as for the paper's intervals on a line.

use geo_types::{LineString, MultiLineString};

use super::anchor::Anchor;
use super::routes::RouteBuffers;
use super::travel::Travel;
use crate::index::diagram::check_bbox;
use crate::index::error::{Error, Result};
use crate::index::odds::{self, Near, Outward, Row};
use crate::index::search::TreeSite;
use crate::index::sites::Id;
use crate::index::support::{Interrupt, memory, threads};
use crate::index::tree::{NONE, Tree};

const EDGES_PER_JOB: u32 = 512;

/// The part of a network where one site is the LNN.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretches<'a> {
    /// The site's id.
    pub id: Id<'a>,
    /// A line for each stretch of a link.
    pub geometry: MultiLineString,
    /// Their total length; metres on the sphere.
    pub length: f64,
}

struct Stretch {
    owner: u32,
    edge: u32,
    shares: [f64; 2],
}

/// For each site that owns any line, in order of id. Lines from which no site can be reached have no owner.
pub(crate) fn stretches<'a>(
    travel: &Travel,
    tree: &'a Tree,
    bbox: Option<[f64; 4]>,
    interrupted: Interrupt,
) -> Result<Vec<Stretches<'a>>> {
    let graph = &*travel.graph.0;
    let (lines, _) =
        graph.lines.as_ref().ok_or(Error::Network("a diagram needs links with lines"))?;
    bbox.into_iter().try_for_each(|bbox| check_bbox(lines.space, bbox))?;
    let (travel, edges) = (&travel.with_lists(tree, interrupted)?, graph.edges.len() as u32);
    let threads = threads::threads_for(edges as usize, EDGES_PER_JOB as usize);
    // Each job has buffers the size of the graph, so there are few.
    let jobs = threads as u32 * 4;
    let found = threads::map(threads, 0..jobs, interrupted, |job, interrupted| {
        let mut divider = Divider {
            travel,
            tree,
            scratch: RouteBuffers::default(),
            rows: Default::default(),
            found: vec![],
        };
        let share = |job: u32| (u64::from(edges) * u64::from(job) / u64::from(jobs)) as u32;
        for edge in (share(job)..share(job + 1)).filter(|&edge| lines.length(edge) > 0.0) {
            threads::poll(interrupted)?;
            for shares in lines.within(edge, bbox) {
                divider.divide(edge, shares)?;
            }
        }
        Ok(divider.found)
    })?;
    let mut all = memory::collect(found.into_iter().flatten())?;
    all.sort_unstable_by_key(|stretch| {
        (tree.ids.id(stretch.owner), stretch.edge, stretch.shares[0].to_bits())
    });
    // The lines are small allocations, which cannot fail one by one.
    memory::check_room(16 * lines.path.len() + 128 * all.len())?;
    memory::collect(all.chunk_by(|a, b| a.owner == b.owner).map(|own| {
        Stretches {
            id: tree.ids.id(own[0].owner),
            geometry: own
                .iter()
                .map(|stretch| LineString::from(lines.part(stretch.edge, stretch.shares)))
                .collect(),
            length: own
                .iter()
                .map(|Stretch { edge, shares, .. }| (shares[1] - shares[0]) * lines.length(*edge))
                .sum(),
        }
    }))
}

struct Divider<'a> {
    travel: &'a Travel,
    tree: &'a Tree,
    scratch: RouteBuffers,
    rows: [Vec<Row<TreeSite>>; 2],
    found: Vec<Stretch>,
}

impl Divider<'_> {
    fn divide(&mut self, edge: u32, [from, to]: [f64; 2]) -> Result<()> {
        let sites = self.travel.placement(self.tree)?.by_edge.get(edge).map(|site| site.share);
        let mut cuts =
            memory::collect(sites.filter(|share| (from..to).contains(share)).chain([from, to]))?;
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        cuts.windows(2).try_for_each(|piece| self.divide_between(edge, piece[0], piece[1]))
    }

    fn divide_between(&mut self, edge: u32, from: f64, to: f64) -> Result<()> {
        let [forward, backward] = self.travel.graph.0.edges[edge as usize].costs;
        let (owner, mut read) = self.owner(edge, from.midpoint(to))?;
        // Where one direction is closed, or neither costs anything, the order never changes.
        let rate = forward + backward;
        if rate == 0.0 || rate == f64::INFINITY {
            return self.add(owner, edge, [from, to]);
        }
        loop {
            let (behind, ahead) =
                (self.nearest(edge, from, read + 1)?, self.nearest(edge, to, read + 1)?);
            let meetings = behind.iter().flat_map(|a| {
                let others = ahead.iter().filter(|b| b.site.number != a.site.number);
                others.map(|b| from + (b.distance + forward * (to - from) - a.distance) / rate)
            });
            // Within a few units of each other, two cuts are one.
            let fine = 4.0 / rate;
            let mut cuts = memory::collect(
                meetings
                    .filter(|&share| from + fine < share && share < to - fine)
                    .chain([from, to]),
            )?;
            cuts.sort_unstable_by(f64::total_cmp);
            cuts.dedup_by(|next, last| *next - *last < fine && *next < to);
            let owners = cuts.windows(2).map(|part| self.owner(edge, part[0].midpoint(part[1])));
            let owners: Vec<_> = owners.collect::<Result<_>>()?;
            match owners.iter().map(|&(_, read)| read).max() {
                Some(more) if more > read + 1 => read = more,
                _ => {
                    return owners.iter().zip(cuts.windows(2)).try_for_each(
                        |(&(owner, _), part)| self.add(owner, edge, [part[0], part[1]]),
                    );
                }
            }
        }
    }

    /// The LNN at a place on `edge`, and how many sites it took to tell.
    fn owner(&mut self, edge: u32, share: f64) -> Result<(Option<u32>, usize)> {
        let anchor = Anchor::Edge { edge, share, step: 0.0 };
        let mut sites = self.travel.routes(self.tree, anchor, f64::MAX, NONE, &mut self.scratch)?;
        odds::rank(&mut sites, 1, 0.0, self.rows.each_mut())?;
        Ok((self.rows[0].first().map(|row| row.site.number), sites.count))
    }

    /// The `count` sites nearest to a place on `edge`, and any that tie with the last.
    fn nearest(&mut self, edge: u32, share: f64, count: usize) -> Result<Vec<Near<TreeSite>>> {
        let anchor = Anchor::Edge { edge, share, step: 0.0 };
        let mut sites = self.travel.routes(self.tree, anchor, f64::MAX, NONE, &mut self.scratch)?;
        let mut nearest: Vec<Near<TreeSite>> = vec![];
        while let Some(near) = sites.next()?
            && (nearest.len() < count || nearest[count - 1].distance == near.distance)
        {
            memory::push(&mut nearest, near)?;
        }
        Ok(nearest)
    }

    fn add(&mut self, owner: Option<u32>, edge: u32, shares: [f64; 2]) -> Result<()> {
        match (owner, self.found.last_mut()) {
            (Some(owner), Some(last))
                if (last.owner, last.edge, last.shares[1]) == (owner, edge, shares[0]) =>
            {
                last.shares[1] = shares[1];
                Ok(())
            }
            (Some(owner), _) => memory::push(&mut self.found, Stretch { owner, edge, shares }),
            (None, _) => Ok(()),
        }
    }
}
