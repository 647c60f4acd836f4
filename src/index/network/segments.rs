//! A packed R-tree of the lines' segments, to find the one nearest to a point.

use bytemuck::{Pod, Zeroable};

use super::lines::{Lines, Vector};
use crate::index::error::Result;
use crate::index::support::memory;

const FANOUT: usize = 8;
const LEAF: usize = 4;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Segment {
    pub edge: u32,
    /// Its place in [`Lines::path`].
    pub place: u32,
}

/// The boxes of a node's children, by axis. A vacant one is inside out.
#[derive(Clone, Copy, Debug)]
struct Boxes {
    low: [[f64; FANOUT]; 3],
    high: [[f64; FANOUT]; 3],
}

#[derive(Debug)]
pub(super) struct SegmentTree {
    /// In the order of the leaves.
    pub segments: Vec<Segment>,
    /// From the leaves' parents up to the root. Child c of node n is node or leaf 8n + c.
    levels: Vec<Vec<Boxes>>,
}

impl SegmentTree {
    /// A line without length has no cost for each unit of it, so nothing joins the network there.
    pub fn build(lines: &Lines) -> Result<Self> {
        let edges = (0..lines.starts.len() as u32 - 1).filter(|&edge| lines.length(edge) > 0.0);
        let segments =
            edges.flat_map(|edge| lines.segments(edge).map(move |place| Segment { edge, place }));
        let centre = |segment: Segment| {
            let [a, b] = lines.ends(segment.place);
            (std::array::from_fn(|axis| a[axis] + b[axis]), segment)
        };
        let mut centres = memory::collect(segments.map(centre))?;
        split(&mut centres);
        Self::of_ordered(lines, memory::collect(centres.iter().map(|&(_, segment)| segment))?)
    }

    pub fn of_ordered(lines: &Lines, segments: Vec<Segment>) -> Result<Self> {
        let leaves = segments
            .chunks(LEAF)
            .map(|leaf| union(leaf.iter().map(|segment| lines.bounds(segment.place))));
        let (mut children, mut levels) = (memory::collect(leaves)?, vec![]);
        while levels.is_empty() || children.len() > 1 {
            let node = |children: &[[Vector; 2]]| {
                let side = |side: usize, axis: usize| {
                    std::array::from_fn(|lane| children.get(lane).unwrap_or(&NOTHING)[side][axis])
                };
                Boxes {
                    low: [0, 1, 2].map(|axis| side(0, axis)),
                    high: [0, 1, 2].map(|axis| side(1, axis)),
                }
            };
            levels.push(memory::collect(children.chunks(FANOUT).map(node))?);
            children =
                memory::collect(children.chunks(FANOUT).map(|boxes| union(boxes.iter().copied())))?;
        }
        Ok(Self { segments, levels })
    }

    /// The segment nearest to `point`. Among equally near ones, that of the least `precedence`.
    #[inline]
    pub fn nearest<K: PartialOrd>(
        &self,
        lines: &Lines,
        point: &Vector,
        precedence: impl Fn(Segment) -> K,
    ) -> Option<Segment> {
        let (mut best, mut least) = (*self.segments.first()?, f64::MAX);
        let mut search_leaf = |leaf: usize| {
            for &segment in self.segments[leaf * LEAF..].iter().take(LEAF) {
                let squared = lines.squared_distance(segment.place, point);
                if squared < least || squared == least && precedence(segment) < precedence(best) {
                    (best, least) = (segment, squared);
                }
            }
            least
        };
        self.search(self.levels.len() - 1, 0, point, f64::MAX, &mut search_leaf);
        Some(best)
    }

    /// Visits the children of `node` within the squared distance `least`, nearest first, and gives that anew.
    fn search(
        &self,
        level: usize,
        node: usize,
        point: &Vector,
        mut least: f64,
        search_leaf: &mut impl FnMut(usize) -> f64,
    ) -> f64 {
        let Boxes { low, high } = &self.levels[level][node];
        // Unlike `f64::max` and `min`, these are single vector instructions.
        let (greater, lesser) = (
            |a: f64, b: f64| if a > b { a } else { b },
            |a: f64, b: f64| if a < b { a } else { b },
        );
        // The lane goes in the lowest bits, which can only lower a bound or raise it by less than rounding.
        let mut keys: [f64; FANOUT] = std::array::from_fn(|lane| {
            let gap = |axis: usize| {
                greater(greater(low[axis][lane] - point[axis], point[axis] - high[axis][lane]), 0.0)
            };
            let squared = lesser(
                (gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2)) * (1.0 - 1e-14),
                f64::MAX,
            );
            f64::from_bits(squared.to_bits() & !7 | lane as u64)
        });
        loop {
            let [a, b, c, d] = std::array::from_fn(|lane| lesser(keys[lane], keys[lane + 4]));
            let key = lesser(lesser(a, b), lesser(c, d)).to_bits();
            if f64::from_bits(key & !7) > lesser(least, 1e300) {
                return least;
            }
            let lane = key as usize & 7;
            keys[lane] = f64::MAX;
            least = match level {
                0 => search_leaf(node * FANOUT + lane),
                _ => self.search(level - 1, node * FANOUT + lane, point, least, search_leaf),
            };
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.segments[..])
            + self.levels.iter().map(|level| size_of_val(&level[..])).sum::<usize>()
    }
}

const NOTHING: [Vector; 2] = [[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]];

fn union(boxes: impl Iterator<Item = [Vector; 2]>) -> [Vector; 2] {
    boxes.fold(NOTHING, |[low, high], [a, b]| {
        [
            std::array::from_fn(|axis| low[axis].min(a[axis])),
            std::array::from_fn(|axis| high[axis].max(b[axis])),
        ]
    })
}

/// Orders `centres` by halving them along their longest side, at a power of two so that nodes are full.
fn split(centres: &mut [(Vector, Segment)]) {
    if centres.len() > LEAF {
        let sample = centres.iter().step_by(centres.len().div_ceil(32));
        let [low, high] = union(sample.map(|&(centre, _)| [centre; 2]));
        let extent = |axis: &usize| high[*axis] - low[*axis];
        let axis = (0..3).max_by(|a, b| extent(a).total_cmp(&extent(b))).unwrap_or_default();
        let middle = centres.len().next_power_of_two() / 2;
        centres.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
        let (left, right) = centres.split_at_mut(middle);
        split(left);
        split(right);
    }
}
