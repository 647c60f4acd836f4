//! Choosing the cells, within a budget of time and space.
//!
//! The root is split by counting alone into *plots* of a few dozen sites. Each plot gets its shortlist
//! from the tree and a budget in proportion to its sites, which it spends on splitting the cells where
//! most time would be saved. Queries are taken to fall where the sites are.

use std::collections::BinaryHeap;

use super::chart::Frame;
use super::horizon::within_horizon;
use super::list::{self, OVERHANG, Shape};
use super::shortlist::Shortlist;
use super::trie::{self, Node, Voxel};
use super::{Grid, Roots};
use crate::index::error::Result;
use crate::index::parallel::{self, Interrupt};
use crate::index::tree::NONE;
use crate::index::{Index, pages};

const MAX_DEPTH: u32 = 32;
/// The sites of one job, whose plots pass on what they leave of their budgets.
const JOB_SITES: usize = 2048;
/// What a cell takes in the grids, on average.
const VOXEL_BYTES: usize = 24;

/// The upper bits of a position in its root frame.
type Key<const K: usize> = [u32; K];

/// What is left to spend. Work is counted as [`Shortlist::work`] is.
#[derive(Clone, Copy, Default)]
struct Budget {
    bytes: isize,
    work: isize,
}

impl Budget {
    /// With the tree, the bytes keep a plane's index below 128 a site.
    fn for_sites<const K: usize>(sites: usize) -> Self {
        let (bytes, work) = if K == 2 { (80, 1500) } else { (160, 3000) };
        Self { bytes: (bytes * sites) as isize, work: (work * sites) as isize }
    }

    fn add(&mut self, more: Self) {
        *self = Self { bytes: self.bytes + more.bytes, work: self.work + more.work };
    }
}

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
    let tree = &*index.tree;
    let mut keys = vec![Vec::new(); roots.len()];
    for slot in tree.occupied().filter(|&slot| tree.probability(slot) > 0.0) {
        let point = std::array::from_fn(|axis| tree.coordinate(slot, axis.min(tree.axes() - 1)));
        if let Some((root, at)) = roots.fix::<K>(point) {
            keys[root].push(at.map(|x| (x >> 32) as u32));
        }
    }
    let plot_sites = plot_sites::<K>(index);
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
    let threads = parallel::threads_for(jobs.len(), 1);
    let done = parallel::map(threads, jobs, interrupted, |plots| {
        let mut job = Job { budget: Budget::for_sites::<K>(8), words: Vec::new() };
        let most = |plot: &Plot<K>| (16 << K) * (plot.sites.len() + plot_sites / 2);
        let nodes = plots.iter_mut().map(|plot| {
            job.budget.add(Budget::for_sites::<K>(plot.sites.len()));
            job.divide(
                Shortlist::from_tree(index, &plot.frame, roots.magnitude(), most(plot)),
                plot,
            )
        });
        (nodes.collect::<Vec<_>>(), job.words.into_boxed_slice())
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

/// The most sites in a plot. It grows with the number that matter at a point, so that the shortlists
/// of neighbouring plots overlap by no more than a constant factor.
fn plot_sites<const K: usize>(index: &Index) -> usize {
    const SAMPLES: usize = 9;
    let tree = &*index.tree;
    let horizon = |sample: usize| {
        let slot = tree.slot((sample * index.len() / SAMPLES) as u32)?;
        Some(within_horizon(index, &tree.point(slot), 0.0, index.len())?.len())
    };
    let samples = (0..SAMPLES).take(if index.len() > 256 { SAMPLES } else { 0 });
    let mut sizes: Vec<usize> = samples.filter_map(horizon).collect();
    sizes.sort_unstable();
    (sizes.get(SAMPLES / 2).unwrap_or(&0) << K).max(32 << K)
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

/// The sites of each child of a frame at `depth`.
fn share_out<const K: usize>(
    mut sites: &mut [Key<K>],
    depth: u32,
) -> impl Iterator<Item = &mut [Key<K>]> {
    let child_of =
        move |key: &Key<K>| (0..K).map(|axis| (key[axis] << depth >> 31) << axis).sum::<u32>();
    sites.sort_unstable_by_key(child_of);
    (0..1 << K).filter_map(move |child| {
        sites.split_off_mut(..sites.partition_point(|key| child_of(key) == child))
    })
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

/// A cell of a plot that is being divided.
struct Cell<'a, const K: usize> {
    /// `None` once it is split.
    list: Option<Shortlist<K>>,
    first_child: usize,
    depth: u32,
    sites: &'a mut [Key<K>],
    /// The share of the queries that it is expected to get, in sites.
    demand: f32,
}

impl<const K: usize> Cell<'_, K> {
    /// The shape of its list, if it needs one and is worth it.
    fn shape(&self) -> Option<Shape> {
        let worth = |shape: &Shape| shape.words(K) as f32 <= 40.0 + 160.0 * self.demand;
        self.list.as_ref().and_then(Shape::of).filter(|shape| shape.candidates > 1).filter(worth)
    }

    fn bytes(&self) -> isize {
        (VOXEL_BYTES + 4 * self.shape().map_or(0, |shape| shape.words(K))) as isize
    }

    /// How much a split would gain, or `None` if too little.
    fn urgency(&self) -> Option<u32> {
        let list =
            self.list.as_ref().filter(|list| list.candidates() > 1 && self.depth < MAX_DEPTH)?;
        let urgency = match self.shape() {
            Some(_) if list.len() <= 16 => return None,
            Some(_) => self.demand,
            None => self.demand * 4.0,
        };
        (urgency > 4.0).then_some(urgency.to_bits())
    }
}

struct Job {
    budget: Budget,
    words: Vec<u32>,
}

impl Job {
    fn divide<const K: usize>(&mut self, list: Option<Shortlist<K>>, plot: &mut Plot<K>) -> Node {
        let Some(list) = list else { return Node::Leaf(Voxel::Owner(NONE)) };
        self.budget.work -= list.work as isize;
        let demand = plot.sites.len() as f32 + 1.0;
        let root =
            Cell { list: Some(list), first_child: 0, depth: plot.depth, sites: plot.sites, demand };
        let mut queue: BinaryHeap<_> =
            root.urgency().map(|urgency| (urgency, 0)).into_iter().collect();
        let (mut bytes, mut cells) = (root.bytes(), vec![root]);
        while let Some((_, parent)) = queue.pop().filter(|_| self.budget.work > 0) {
            let (first_child, freed) = (cells.len(), cells[parent].bytes());
            let Cell { list, depth, sites, demand, .. } = &mut cells[parent];
            let (Some(list), depth, demand) = (list.take(), *depth, *demand) else { continue };
            let (count, sites) = (sites.len() as f32, std::mem::take(sites));
            cells.extend(share_out(sites, depth).enumerate().map(|(child, sites)| Cell {
                list: Some(list.child(child)),
                first_child: 0,
                depth: depth + 1,
                // Few sites say little about where queries fall, so each child is granted one more.
                demand: demand * (sites.len() as f32 + 1.0) / (count + (1 << K) as f32),
                sites,
            }));
            let children = &cells[first_child..];
            let work =
                children.iter().flat_map(|cell| &cell.list).map(|list| list.work).sum::<usize>();
            let after = bytes - freed + children.iter().map(Cell::bytes).sum::<isize>();
            self.budget.work -= work as isize;
            if after > self.budget.bytes && after > bytes {
                cells.truncate(first_child);
                cells[parent].list = Some(list);
                break;
            }
            (bytes, cells[parent].first_child) = (after, first_child);
            queue.extend((first_child..cells.len()).filter_map(|i| Some((cells[i].urgency()?, i))));
        }
        self.finish(&cells, 0)
    }

    fn finish<const K: usize>(&mut self, cells: &[Cell<K>], at: usize) -> Node {
        let cell = &cells[at];
        let Some(list) = &cell.list else {
            return Node::Split(
                (0..1 << K).map(|child| self.finish(cells, cell.first_child + child)).collect(),
            );
        };
        let start = self.words.len();
        let affordable = cell.shape().is_some() && cell.bytes() <= self.budget.bytes;
        let voxel = match affordable.then(|| list::pack(list, &mut self.words)).flatten() {
            Some(shape) => Voxel::List { start, shape, depth: cell.depth },
            None => {
                let owner = list
                    .entries()
                    .find(|entry| entry.weight > 0.0)
                    .filter(|_| list.candidates() == 1);
                Voxel::Owner(owner.map_or(NONE, |entry| entry.number))
            }
        };
        self.budget.bytes -= (VOXEL_BYTES + 4 * (self.words.len() - start)) as isize;
        Node::Leaf(voxel)
    }
}
