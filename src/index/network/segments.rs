//! A packed R-tree of the lines' segments, to find the one nearest to a point.
//!
//! It is searched in single precision, 16 lanes at a time, with a margin for that rounding. Only the
//! segments that may be the nearest are then measured exactly.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};

use super::lines::Lines;
use crate::index::error::Result;
use crate::index::support::memory;
use crate::index::support::vector::Vector;

const LANES: usize = 16;
/// Enough for 2^31 segments.
const MAX_HEIGHT: usize = 8;
/// How far a distance may be off, as a share of the coordinates' size.
const ROUNDING: f32 = 16.0 * f32::EPSILON;
/// Where a vacant lane is, and farther than any point counts as being.
const FAR: f32 = 1e18;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Segment {
    pub edge: u32,
    /// Its place in [`Lines::path`].
    pub place: u32,
}

/// Two corners of each child's box, or the ends of each segment, by axis.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Lanes([[[f32; LANES]; 3]; 2]);

#[derive(Debug)]
pub(super) struct SegmentTree {
    /// In the order of the leaves.
    pub segments: Vec<Segment>,
    /// From the leaves up to the root. Child c of node n is 16n + c.
    levels: Vec<Vec<Lanes>>,
    /// For each leaf, how far its arcs stray from their chords.
    bulges: Vec<f32>,
    /// Its coordinates are from -1 to 1 around this.
    centre: Vector,
    scale: f64,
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
        let bounds =
            |leaf: &[Segment]| union(leaf.iter().map(|segment| lines.bounds(segment.place)));
        let mut children = memory::collect(segments.chunks(LANES).map(bounds))?;
        let [low, high] = union(children.iter().copied());
        let centre: Vector = std::array::from_fn(|axis| low[axis].midpoint(high[axis]));
        let scale = (0..3).map(|axis| high[axis] - centre[axis]).fold(1e-300, f64::max).recip();
        let lanes = |len: usize, corners: &dyn Fn(usize) -> [Vector; 2]| {
            let mut lanes = Lanes([[[FAR; LANES]; 3]; 2]);
            for lane in 0..len {
                for (side, corner) in lanes.0.iter_mut().zip(corners(lane)) {
                    (0..3).for_each(|axis| {
                        side[axis][lane] = ((corner[axis] - centre[axis]) * scale) as f32
                    });
                }
            }
            lanes
        };
        let leaf = |leaf: &[Segment]| {
            lanes(leaf.len(), &|lane| lines.ends(leaf[lane].place).map(|end| *end))
        };
        let mut levels = vec![memory::collect(segments.chunks(LANES).map(leaf))?];
        while children.len() > 1 {
            let node = |boxes: &[[Vector; 2]]| lanes(boxes.len(), &|lane| boxes[lane]);
            levels.push(memory::collect(children.chunks(LANES).map(node))?);
            children =
                memory::collect(children.chunks(LANES).map(|boxes| union(boxes.iter().copied())))?;
        }
        let bulge = |leaf: &[Segment]| {
            leaf.iter().map(|own| lines.bulge(own.place) * scale).fold(0.0, f64::max) as f32
        };
        let bulges = memory::collect(segments.chunks(LANES).map(bulge))?;
        Ok(Self { segments, levels, bulges, centre, scale })
    }

    /// Whether `point` is within twice the cube around the lines.
    #[cfg(feature = "sqlite")]
    pub fn is_around(&self, point: &[f64]) -> bool {
        self.centre.iter().zip(point).all(|(centre, x)| (x - centre).abs() * self.scale <= 2.0)
    }

    /// The segment nearest to `point`. Among equally near ones, that of the least `precedence`.
    #[inline]
    pub fn nearest<K: PartialOrd>(
        &self,
        level: Level,
        lines: &Lines,
        point: &Vector,
        precedence: impl Fn(Segment) -> K,
    ) -> Option<Segment> {
        // The last that may be the nearest is not measured until it has a rival.
        let (mut best, mut least, mut waiting) =
            (*self.segments.first()?, f64::MAX, None::<(Segment, f32)>);
        let mut measure = |segment: Segment| {
            let squared = lines.squared_distance(segment.place, point);
            if squared < least || squared == least && precedence(segment) < precedence(best) {
                (best, least) = (segment, squared);
            }
        };
        let mut is_alone = true;
        let reach = dispatch!(level, simd => self.search(simd, point, |place, closest, reach| {
            if let Some((last, _)) = waiting.replace((self.segments[place], closest)).filter(|last| last.1 <= reach) {
                measure(last);
                is_alone = false;
            }
        }));
        match waiting {
            Some((last, _)) if is_alone => return Some(last),
            Some((last, closest)) if closest <= reach => measure(last),
            _ => {}
        }
        Some(best)
    }

    /// Gives `found` the place of each segment that may be the nearest, the least that its distance can
    /// be, and the most that the nearest one's can be so far, which it returns in the end.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        point: &Vector,
        mut found: impl FnMut(usize, f32, f32),
    ) -> f32 {
        let at: [f32; 3] =
            std::array::from_fn(|axis| ((point[axis] - self.centre[axis]) * self.scale) as f32);
        let size = 2.0 + at[0].abs() + at[1].abs() + at[2].abs();
        // From so far away that nothing can be told apart, every segment is measured.
        let (at, margin) = if size < 1e9 { (at, ROUNDING * size) } else { ([0.0; 3], 1e3) };
        let (zero, numbers) = (f32x16::splat(simd, 0.0), u32x16::from_fn(simd, |lane| lane as u32));
        let (mut reach, top) = (1e12, self.levels.len() - 1);
        let (mut keys, mut height, mut node) = ([zero; MAX_HEIGHT], top, 0);
        loop {
            let [from, to] = &self.levels[height][node].0;
            let load = |lanes: &[f32; LANES]| f32x16::load_array_ref(simd, lanes);
            let [mut ahead, mut whole, mut squared] = [zero; 3];
            if height > 0 {
                for axis in 0..3 {
                    let gap = load(&from[axis]).max(load(&to[axis]).min(at[axis])) - at[axis];
                    squared += gap * gap;
                }
                // The lane rides in the low bits, which the margin allows for.
                keys[height] = f32x16::from_bits((squared.to_bits() & !15) | numbers);
            } else {
                for axis in 0..3 {
                    let way = load(&to[axis]) - load(&from[axis]);
                    ahead -= (load(&from[axis]) - at[axis]) * way;
                    whole += way * way;
                }
                let share = (ahead / whole.max(1e-30)).max(0.0).min(1.0);
                for axis in 0..3 {
                    let gap = load(&from[axis]) - at[axis]
                        + share * (load(&to[axis]) - load(&from[axis]));
                    squared += gap * gap;
                }
                let (distances, doubt) = (squared.sqrt(), margin + self.bulges[node]);
                reach = f32::min(reach, distances.reduce_min() + doubt);
                let (mut lanes, distances) =
                    (distances.simd_le(reach + doubt).to_bitmask(), distances.to_array());
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize % LANES;
                    found(node * LANES + lane, distances[lane] - doubt, reach);
                    lanes &= lanes - 1;
                }
                (height, node) = (1, node / LANES);
            }
            loop {
                if height > top {
                    return reach;
                }
                let key = keys[height % MAX_HEIGHT].reduce_min();
                if key <= (reach + 2.0 * margin) * (reach + 2.0 * margin) {
                    let (own, lane) = (&mut keys[height % MAX_HEIGHT], key.to_bits() & 15);
                    *own = numbers.simd_eq(lane).select(f32x16::splat(simd, f32::MAX), *own);
                    (height, node) = (height - 1, node * LANES + lane as usize);
                    break;
                }
                (height, node) = (height + 1, node / LANES);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let levels = self.levels.iter().map(|level| size_of_val(&level[..]));
        size_of_val(&self.segments[..]) + size_of_val(&self.bulges[..]) + levels.sum::<usize>()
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
    if centres.len() > LANES {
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
