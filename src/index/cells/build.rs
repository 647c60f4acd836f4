//! Choosing the cells, within a budget of time and space.
//!
//! The roots are split by counting alone into *plots* of about a hundred sites. Each plot gets its
//! shortlist from the tree, and runs of plots are [surveyed](super::survey) in parallel, with budgets in
//! proportion to their sites. Queries are taken to fall where the sites are.

use super::chart::Frame;
use super::horizon::within_horizon;
use super::list::{MAX_CANDIDATES, OVERHANG};
use super::shortlist::Shortlist;
use super::survey::{Costs, Key, MAX_DEPTH, Survey, share_out};
use super::trie::{self, Node, Voxel};
use super::{CACHED_SITES, Grid, Roots};
use crate::index::error::Result;
use crate::index::parallel::{self, Interrupt};
use crate::index::{Index, pages};

/// The sites of one job, whose plots share their budgets.
const JOB_SITES: usize = 2048;
/// In the units of [`Shortlist::work`], about 10 microseconds. Uniform probabilities need a tenth.
const WORK_PER_SITE: isize = 4000;
/// In the plane and on the sphere, for the whole index, unless its ids are long. 3D gets twice the cells.
const BYTES_PER_SITE: usize = 124;
const LEAST_CELL_BYTES: usize = 72;
/// Bounds the memory of a job, where tiny probabilities put the horizon far away.
const LONGEST_LIST: usize = 400_000;

struct Plot<'a, const K: usize> {
    frame: Frame<K>,
    depth: u32,
    sites: &'a mut [Key<K>],
}

/// How the roots are split down to their plots.
enum Outline {
    Plot,
    Split(Vec<Outline>),
}

pub(super) fn build<const K: usize>(
    index: &Index,
    roots: Roots,
    interrupted: Interrupt,
) -> Result<Grid> {
    let mut keys = keys::<K>(index, &roots);
    let horizon = usual_horizon(index);
    // Plots grow with the horizon, so that their shortlists overlap by a constant factor.
    let plot_sites = horizon.max(32) << K;
    let mut plots = Vec::new();
    let outline = |(root, sites): (usize, _)| {
        outline(Plot { frame: roots.frame(root), depth: 0, sites }, plot_sites, &mut plots)
    };
    let outlines: Vec<_> =
        keys.iter_mut().map(Vec::as_mut_slice).enumerate().map(outline).collect();

    let mut sites = 0;
    let jobs: Vec<_> = plots
        .chunk_by_mut(|plot, _| {
            sites += plot.sites.len();
            sites < JOB_SITES || std::mem::take(&mut sites) == 0
        })
        .collect();
    let costs = costs::<K>(index, horizon);
    let spare_bytes = BYTES_PER_SITE.saturating_sub(index.bytes() / index.len().max(1));
    let bytes_per_site = spare_bytes.max(LEAST_CELL_BYTES) * (K - 1);
    let threads = parallel::threads_for(jobs.len(), 1);
    let done = parallel::map_polling(threads, jobs, interrupted, |plots, stopped| {
        let sites = plots.iter().map(|plot| plot.sites.len()).sum::<usize>();
        let (mut survey, mut work) = (Survey::new(costs, stopped), 0);
        for Plot { frame, depth, sites } in plots {
            let most = ((16 << K) * (sites.len() + plot_sites / 2)).min(LONGEST_LIST);
            work += WORK_PER_SITE * (sites.len() as isize + 1);
            let list = Shortlist::from_tree(index, frame, roots.magnitude(), most);
            survey.add_plot(list, *depth, sites, &mut work);
        }
        survey.choose((bytes_per_site * sites) as f32)
    })?;

    let mut words =
        pages::vec_with_capacity(done.iter().map(|job| job.1.len()).sum::<usize>() + OVERHANG);
    let mut nodes = done.into_iter().flat_map(|(mut nodes, more)| {
        nodes.iter_mut().for_each(|node| move_lists(node, words.len()));
        words.extend_from_slice(&more);
        nodes
    });
    let nodes: Vec<_> = outlines.iter().map(|outline| graft(outline, &mut nodes)).collect();
    words.extend([0; OVERHANG]);
    let cells = nodes.iter().map(Node::leaves).sum();
    Ok(Grid { roots, voxels: trie::flatten::<K>(&nodes), words, cells })
}

/// For each root, where its sites with p > 0 lie.
fn keys<const K: usize>(index: &Index, roots: &Roots) -> Vec<Vec<Key<K>>> {
    let (tree, mut keys) = (&*index.tree, vec![Vec::new(); roots.len()]);
    for slot in tree.occupied().filter(|&slot| tree.probability(slot) > 0.0) {
        if let Some((root, at)) = roots.fix::<K>(index.position(slot)) {
            keys[root].push(at.map(|x| (x >> 32) as u32));
        }
    }
    keys
}

fn costs<const K: usize>(index: &Index, horizon: usize) -> Costs {
    let tree_search = (200 + 16 * horizon).min(3000) as f32;
    let long = if K == 2 { 80 } else { MAX_CANDIDATES };
    match index.tree.census().possible > CACHED_SITES {
        false => Costs { tree_search, word: 0.0, byte: 0.001, short: 16, long },
        true => Costs { tree_search: 2.5 * tree_search, word: 0.15, byte: 3.0, short: 64, long },
    }
}

/// How many sites matter at a point, as the median of a few.
fn usual_horizon(index: &Index) -> usize {
    const SAMPLES: usize = 9;
    let tree = &*index.tree;
    let horizon = |sample: usize| {
        let slot = tree.slot((sample * index.len() / SAMPLES) as u32)?;
        Some(
            within_horizon(index, &tree.point(slot), 0.0, LONGEST_LIST)
                .map_or(LONGEST_LIST, |hits| hits.len()),
        )
    };
    let samples = (0..SAMPLES).take(if index.len() > 256 { SAMPLES } else { 0 });
    let mut sizes: Vec<usize> = samples.filter_map(horizon).collect();
    sizes.sort_unstable();
    sizes.get(SAMPLES / 2).copied().unwrap_or(0)
}

fn outline<'a, const K: usize>(
    plot: Plot<'a, K>,
    most: usize,
    plots: &mut Vec<Plot<'a, K>>,
) -> Outline {
    if plot.sites.len() <= most || plot.depth == MAX_DEPTH {
        plots.push(plot);
        return Outline::Plot;
    }
    let children = share_out(plot.sites, plot.depth).enumerate().map(|(child, sites)| {
        outline(Plot { frame: plot.frame.child(child), depth: plot.depth + 1, sites }, most, plots)
    });
    Outline::Split(children.collect())
}

fn graft(outline: &Outline, plots: &mut impl Iterator<Item = Node>) -> Node {
    match outline {
        Outline::Plot => plots.next().expect("each plot has a node"),
        Outline::Split(children) => {
            Node::Split(children.iter().map(|child| graft(child, plots)).collect())
        }
    }
}

fn move_lists(node: &mut Node, by: usize) {
    match node {
        Node::Leaf(Voxel::List { start, .. }) => *start += by,
        Node::Leaf(_) => {}
        Node::Split(children) => children.iter_mut().for_each(|child| move_lists(child, by)),
    }
}
