//! From one owner's borders to closed rings of output coordinates.
//!
//! Borders are chained, and the vertices that the cuts left in the middle of straight edges are
//! dropped. Each *run* of borders with one neighbour is treated in the same direction by both of its
//! owners, so they agree on every coordinate.

use geo::Coord;

use super::cut::Owner;
use super::surface::Surface;
use super::vector::{self, Vector, cross, dot, minus};

/// A border with its owner on the left.
#[derive(Clone, Copy, Debug)]
pub(super) struct OwnBorder {
    pub from: Vector,
    pub to: Vector,
    pub neighbour: Owner,
}

/// Buffers that serve one owner after another.
#[derive(Debug, Default)]
pub(super) struct Tracer {
    used: Vec<bool>,
    ring: Vec<OwnBorder>,
    run: Vec<Vector>,
    corners: Vec<Vector>,
    pending: Vec<usize>,
    coordinates: Vec<Coord>,
}

impl Tracer {
    /// Gives `emit` each ring of `edges`. `refinement` tells how finely to draw those with a neighbour.
    pub fn trace(
        &mut self,
        surface: &impl Surface,
        (owner, edges): (Owner, &mut [OwnBorder]),
        refinement: impl Fn(Owner) -> u8,
        mut emit: impl FnMut(&[Coord]),
    ) {
        edges.sort_unstable_by_key(|edge| vector::key(edge.from));
        self.used.clear();
        self.used.resize(edges.len(), false);
        for first in 0..edges.len() {
            if self.used[first] {
                continue;
            }
            self.chain(edges, first);
            self.coordinates.clear();
            let ring = std::mem::take(&mut self.ring);
            for run in ring.chunk_by(|a, b| a.neighbour == b.neighbour) {
                let (neighbour, start) = (run[0].neighbour, self.coordinates.len());
                self.run.clear();
                self.run.extend([run[0].from].into_iter().chain(run.iter().map(|edge| edge.to)));
                if neighbour < owner {
                    self.run.reverse();
                }
                self.straighten(surface);
                surface.draw(&self.corners, refinement(neighbour), &mut self.coordinates);
                if neighbour < owner {
                    self.coordinates[start..].reverse();
                }
            }
            self.ring = ring;
            emit(&self.coordinates);
        }
    }

    /// Follows the sorted `edges` from `first` until they return. The ring starts where a run does,
    /// or if it is one run, at its least vertex.
    fn chain(&mut self, edges: &[OwnBorder], first: usize) {
        self.ring.clear();
        let mut next = Some(first);
        while let Some(i) = next {
            self.used[i] = true;
            self.ring.push(edges[i]);
            let end = vector::key(edges[i].to);
            let onward = edges.partition_point(|edge| vector::key(edge.from) < end)..edges.len();
            next = onward
                .take_while(|&j| vector::key(edges[j].from) == end)
                .filter(|&j| !self.used[j])
                .min_by_key(|&j| edges[j].neighbour != edges[i].neighbour);
        }
        let last = self.ring[self.ring.len() - 1].neighbour;
        let start = self.ring.iter().position(|edge| edge.neighbour != last);
        self.ring.rotate_left(start.unwrap_or(0));
    }

    /// Keeps the corners of the run, by Douglas and Peucker's method at the scale of rounding.
    fn straighten(&mut self, surface: &impl Surface) {
        let Self { run, corners, pending, .. } = self;
        let slack = (4.0 * surface.grain()).powi(2);
        corners.clear();
        corners.push(run[0]);
        pending.push(run.len() - 1);
        let mut start = 0;
        while let Some(&end) = pending.last() {
            let (from, to) = (run[start], run[end]);
            let normal = cross(from, minus(to, from));
            let scale = dot(normal, normal);
            let stray = |via: Vector| match scale > 0.0 {
                true => dot(normal, minus(via, from)).powi(2) / scale,
                false => vector::squared_gap(via, from),
            };
            let strays = (start + 1..end).map(|i| (stray(run[i]), i));
            let corner = strays.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|most| most.0 > slack);
            let needed = || (start + 1..end).find(|&i| !surface.may_skip(from, run[i], to));
            match corner.map(|(_, i)| i).or_else(needed) {
                Some(i) => pending.push(i),
                None => {
                    corners.push(to);
                    pending.pop();
                    start = end;
                }
            }
        }
    }
}
