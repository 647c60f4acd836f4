//! Choosing the cells, within a budget of time and space.
//!
//! The roots are split by counting alone into *zones* of about a hundred sites. Each zone gets its
//! shortlist from the tree, and runs of zones are [explored](super::choice) in parallel, with
//! budgets in proportion to their sites. Queries are taken to fall where the sites are.

use super::chart::Frame;
use super::choice::{Chooser, Costs, Key, MAX_DEPTH, share_out};
use super::list::{MAX_CANDIDATES, OVERHANG, SHARED};
use super::roots::Roots;
use super::trie::{self, TrieNode, Voxel};
use crate::index::error::Result;
use crate::index::odds::POSSIBLE;
use crate::index::prune::{Entry, Shortlist, locations, within_horizon};
use crate::index::sites::Point;
use crate::index::support::{Interrupt, memory, threads};
use crate::index::tree::{Gatherer, Shell, Tree};

/// Past this many sites the cells outgrow the CPU's caches, where fewer, longer lists are faster.
pub(crate) const CACHED_SITES: usize = 150_000;
/// The sites of one job, whose zones share their budgets.
const JOB_SITES: usize = 2048;
/// In the units of [`Shortlist::work`], about 10 microseconds. Uniform probabilities need a tenth.
const WORK_PER_SITE: isize = 4000;
/// In the plane and on the sphere, for the whole index, unless its ids are long. 3D gets twice the
/// cells.
const BYTES_PER_SITE: usize = 124;
const LEAST_CELL_BYTES: usize = 72;
/// Bounds the memory of a job, where tiny probabilities put the horizon far away.
const LONGEST_LIST: usize = 400_000;

struct Zone<'a, const K: usize> {
    frame: Frame<K>,
    depth: u32,
    sites: &'a mut [Key<K>],
}

/// How the roots are split down to their zones.
enum ZoneTree {
    Zone,
    Split(Vec<ZoneTree>),
}

/// The voxels, the words of their lists, and the number of cells.
pub(super) fn build<const K: usize>(
    tree: &Tree,
    roots: Roots,
    interrupted: Interrupt,
) -> Result<(Vec<u64>, Vec<u32>, usize)> {
    let mut keys = keys::<K>(tree, &roots)?;
    let horizon = usual_horizon(tree, interrupted)?;
    // Zones grow with the horizon, so that their shortlists overlap by a constant factor.
    let zone_sites = horizon.max(32) << K;
    // The outlines are many small allocations.
    memory::check_room(8 * tree.counts.possible)?;
    let mut zones = Vec::new();
    let outline = |(root, sites): (usize, _)| {
        outline(Zone { frame: roots.frame(root), depth: 0, sites }, zone_sites, &mut zones)
    };
    let outlines: Vec<_> =
        keys.iter_mut().map(Vec::as_mut_slice).enumerate().map(outline).collect::<Result<_>>()?;

    let mut sites = 0;
    let jobs: Vec<_> = zones
        .chunk_by_mut(|zone, _| {
            sites += zone.sites.len();
            sites < JOB_SITES || std::mem::take(&mut sites) == 0
        })
        .collect();
    let costs = costs::<K>(tree, horizon);
    let spare_bytes = BYTES_PER_SITE.saturating_sub(tree.bytes() / tree.counts.sites.max(1));
    let bytes_per_site = spare_bytes.max(LEAST_CELL_BYTES) * (K - 1);
    let threads = threads::threads_for(jobs.len(), 1);
    let done = threads::map(threads, jobs, interrupted, |zones, stopped| {
        let sites = zones.iter().map(|zone| zone.sites.len()).sum::<usize>();
        memory::check_room(256 * sites.min(JOB_SITES))?;
        let (mut chooser, mut work) = (Chooser::new(costs, stopped), 0);
        for Zone { frame, depth, sites } in zones {
            let most = ((16 << K) * (sites.len() + zone_sites / 2)).min(LONGEST_LIST);
            work += WORK_PER_SITE * (sites.len() as isize + 1);
            let list = match rises_smoothly(tree, &frame.embed().centre)? {
                true => None,
                false => first_shortlist(tree, frame, roots.magnitude(), most)?,
            };
            chooser.add_zone(list, *depth, sites, &mut work)?;
        }
        chooser.choose((bytes_per_site * sites) as f32)
    })?;

    let mut words =
        memory::with_capacity(done.iter().map(|job| job.1.len()).sum::<usize>() + OVERHANG)?;
    memory::check_room(64 * zones.len())?;
    let mut nodes = done.into_iter().flat_map(|(mut nodes, more)| {
        nodes.iter_mut().for_each(|node| move_lists(node, words.len()));
        words.extend_from_slice(&more);
        nodes
    });
    let nodes: Vec<_> = outlines.iter().map(|outline| graft(outline, &mut nodes)).collect();
    words.extend([0; OVERHANG]);
    let cells = nodes.iter().map(TrieNode::leaves).sum();
    Ok((trie::flatten::<K>(&nodes)?, words, cells))
}

/// The pruned shortlist of `frame`, unless more than `most` sites lie within its horizon. The
/// frame's place may be off by the rounding of numbers as large as `magnitude`.
fn first_shortlist<const K: usize>(
    tree: &Tree,
    frame: &Frame<K>,
    magnitude: f64,
    most: usize,
) -> Result<Option<Shortlist<K>>> {
    let frame = frame.embed();
    let radius = frame.radius + 16.0 * f64::EPSILON * magnitude;
    let Some(mut hits) = within_horizon(tree, &frame.centre, radius, most)? else {
        return Ok(None);
    };
    let reach = hits.last().map_or(0.0, |hit| hit.squared.sqrt()) + radius;
    let rounding = f64::EPSILON * reach * (256.0 * reach + 64.0 * magnitude) + 1e-300;
    // Sites whose distances may tie are in no sure order.
    let slack = rounding + 4.0 * reach * tree.space.resolution();
    let mut list = Shortlist::with_capacity(hits.len(), slack, tree.level)?;
    locations(tree, &mut hits, 0.0, |hit, location| {
        list.push(Entry {
            value: hit.squared,
            slopes: frame.slopes(|axis| tree.coordinate(hit.slot, axis)),
            absence: location.absence.value(),
            weight: location.p,
            number: location.owner | if location.is_shared { SHARED } else { 0 },
        });
    });
    list.work = 8 * hits.len();
    // A frame with many candidates is about to be split, and its children prune for themselves.
    list.prune_with(100);
    Ok(Some(list))
}

/// For each root, where its sites with p > 0 lie.
fn keys<const K: usize>(tree: &Tree, roots: &Roots) -> Result<Vec<Vec<Key<K>>>> {
    let mut keys = vec![Vec::new(); roots.len()];
    for slot in tree.occupied().filter(|&slot| tree.probability(slot) > 0.0) {
        if let Some((root, at)) = roots.fix::<K>(tree.vector(slot)) {
            memory::push(&mut keys[root], at.map(|x| (x >> 32) as u32))?;
        }
    }
    Ok(keys)
}

fn costs<const K: usize>(tree: &Tree, horizon: usize) -> Costs {
    let tree_search = (200 + 16 * horizon).min(3000) as f32;
    let long = if K == 2 { 80 } else { MAX_CANDIDATES };
    match tree.counts.possible > CACHED_SITES {
        false => Costs { tree_search, word: 0.0, byte: 0.001, short: 16, long },
        true => Costs { tree_search: 2.5 * tree_search, word: 0.15, byte: 3.0, short: 64, long },
    }
}

/// How many sites matter at a point, as the median of a few.
fn usual_horizon(tree: &Tree, interrupted: Interrupt) -> Result<usize> {
    const SAMPLES: usize = 9;
    let (sites, mut sizes) = (tree.counts.sites, [0; SAMPLES]);
    for (sample, size) in sizes.iter_mut().enumerate().filter(|_| sites > 256) {
        let Some(slot) = tree.slot((sample * sites / SAMPLES) as u32) else { continue };
        if !rises_smoothly(tree, &tree.point(slot))? {
            let hits = within_horizon(tree, &tree.point(slot), 0.0, LONGEST_LIST)?;
            *size = hits.map_or(LONGEST_LIST, |hits| hits.len());
        }
        threads::poll(interrupted)?;
    }
    sizes.sort_unstable();
    Ok(sizes[SAMPLES / 2])
}

/// Whether the horizon of `point` is far and p rises steadily towards it. So many sites then nearly tie
/// that no list gets short within the budget, and the search is quicker.
fn rises_smoothly(tree: &Tree, point: &Point) -> Result<bool> {
    const SITES: usize = 160;
    /// Random probabilities give a Pareto set of 6 among so many, and a slope one of 23.
    const PARETO_SITES: usize = 15;
    if within_horizon(tree, point, 0.0, SITES / 2)?.is_some() {
        return Ok(false);
    }
    let mut gatherer = Gatherer::default();
    gatherer.gather(&tree.plain_probe(point), &Shell::nearest(SITES, POSSIBLE, f64::MAX))?;
    let probabilities = gatherer.hits.iter().take(SITES).map(|hit| tree.probability(hit.slot));
    let (pareto, _) = probabilities.fold((0, 0.0), |(count, greatest), p| {
        (count + usize::from(p > greatest), p.max(greatest))
    });
    Ok(pareto >= PARETO_SITES)
}

fn outline<'a, const K: usize>(
    zone: Zone<'a, K>,
    most: usize,
    zones: &mut Vec<Zone<'a, K>>,
) -> Result<ZoneTree> {
    if zone.sites.len() <= most || zone.depth == MAX_DEPTH {
        return memory::push(zones, zone).map(|()| ZoneTree::Zone);
    }
    let children = share_out(zone.sites, zone.depth).enumerate().map(|(child, sites)| {
        outline(Zone { frame: zone.frame.child(child), depth: zone.depth + 1, sites }, most, zones)
    });
    children.collect::<Result<_>>().map(ZoneTree::Split)
}

fn graft(outline: &ZoneTree, zones: &mut impl Iterator<Item = TrieNode>) -> TrieNode {
    match outline {
        ZoneTree::Zone => zones.next().expect("each zone has a node"),
        ZoneTree::Split(children) => {
            TrieNode::Split(children.iter().map(|child| graft(child, zones)).collect())
        }
    }
}

fn move_lists(node: &mut TrieNode, by: usize) {
    match node {
        TrieNode::Leaf(Voxel::List { start, .. }) => *start += by,
        TrieNode::Leaf(_) => {}
        TrieNode::Split(children) => children.iter_mut().for_each(|child| move_lists(child, by)),
    }
}
