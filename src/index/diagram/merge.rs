//! From the borders of the whole box to each owner's region.

use std::collections::{BTreeMap, BTreeSet};

use geo::{Area, Coord, MultiPolygon};

use super::budget::{Budget, Meter};
use super::cut::{Border, OUTSIDE, Owner};
use super::polygons::Assembler;
use super::rings::{OwnBorder, Tracer};
use super::surface::Surface;
use crate::index::error::Result;
use crate::index::support::{Interrupt, memory, threads};

/// How many owners make one job.
const JOB_OWNERS: usize = 64;
/// A bound on what tracing or assembling takes for each vertex. The overlay engine would abort
/// without it.
const BYTES_A_VERTEX: usize = 1024;

pub(super) struct Merged {
    pub owner: Owner,
    pub geometry: MultiPolygon,
    pub area: f64,
    folded: bool,
}

/// One side of a border.
#[derive(Clone, Copy)]
struct HalfBorder<'a> {
    owner: Owner,
    neighbour: Owner,
    border: &'a Border,
}

impl HalfBorder<'_> {
    fn edge(&self) -> OwnBorder {
        let (ends, side) = (self.border.ends, usize::from(self.border.owners[0] != self.owner));
        OwnBorder { from: ends[side], to: ends[1 - side], neighbour: self.neighbour }
    }
}

/// The region of each owner, some perhaps empty.
pub(super) fn regions<S: Surface>(
    surface: &S,
    borders: &[Vec<Border>],
    budget: &Budget,
    interrupted: Interrupt,
) -> Result<Vec<Merged>> {
    let mut halves = memory::with_capacity(2 * borders.iter().map(Vec::len).sum::<usize>())?;
    for border in borders.iter().flatten() {
        let [left, right] = border.owners;
        let both = [(left, right), (right, left)].into_iter().filter(|pair| pair.0 < OUTSIDE[0]);
        halves.extend(both.map(|(owner, neighbour)| HalfBorder { owner, neighbour, border }));
    }
    halves.sort_unstable_by_key(|half| half.owner);
    let owners = memory::collect(halves.chunk_by(|a, b| a.owner == b.owner))?;

    let threads = threads::threads_for(halves.len(), 2048);
    let merge =
        |owners: &[&[HalfBorder]], refinements: &BTreeMap<Owner, u8>| -> Result<Vec<Merged>> {
            let job = |owners, meter: &mut Meter| merge_each(surface, owners, refinements, meter);
            let batches = budget.map(threads, owners.chunks(JOB_OWNERS), interrupted, job)?;
            memory::collect(batches.into_iter().flatten())
        };
    let mut refinements = BTreeMap::new();
    let mut regions = merge(&owners, &refinements)?;

    // Curved edges are drawn as chords, which can cross in a thin region. Its neighbours would then
    // overlap, so its edges are drawn again more finely, for them too.
    for _ in 0..S::REFINEMENTS {
        let place =
            |owner: Owner| owners.binary_search_by_key(&owner, |halves| halves[0].owner).ok();
        let mut again = BTreeSet::new();
        for (i, region) in regions.iter().enumerate().filter(|(_, region)| region.folded) {
            *refinements.entry(region.owner).or_default() += 1;
            again.extend(owners[i].iter().filter_map(|half| place(half.neighbour)).chain([i]));
        }
        let chosen: Vec<_> = again.iter().map(|&i| owners[i]).collect();
        for (i, region) in again.into_iter().zip(merge(&chosen, &refinements)?) {
            regions[i] = region;
        }
    }
    Ok(regions)
}

fn merge_each(
    surface: &impl Surface,
    owners: &[&[HalfBorder]],
    refinements: &BTreeMap<Owner, u8>,
    meter: &mut Meter,
) -> Result<Vec<Merged>> {
    let (mut tracer, mut assembler) = (Tracer::default(), Assembler::new(&surface.sides()));
    let mut edges = Vec::new();
    let merge = |halves: &&[HalfBorder]| {
        let owner = halves[0].owner;
        memory::check_room(BYTES_A_VERTEX * halves.len())?;
        edges.clear();
        edges.extend(halves.iter().map(HalfBorder::edge));
        let refinement = |of: Owner| refinements.get(&of).copied().unwrap_or(0);
        let finer = |neighbour: Owner| refinement(owner).max(refinement(neighbour));
        let (mut vertices, mut true_area) = (0, None);
        tracer.trace(surface, (owner, &mut edges), finer, |ring| {
            vertices += ring.len();
            true_area = surface.true_area(ring).map(|area| area + true_area.unwrap_or(0.0));
            assembler.add(ring);
        });
        meter.spend(0, vertices * size_of::<Coord>())?;
        memory::check_room(BYTES_A_VERTEX * vertices)?;
        let (mut geometry, folded) = assembler.assemble();
        surface.finish(&mut geometry);
        let area = true_area
            .filter(|_| !geometry.0.is_empty())
            .unwrap_or_else(|| geometry.unsigned_area());
        Ok(Merged { owner, geometry, area, folded })
    };
    owners.iter().map(merge).collect()
}
