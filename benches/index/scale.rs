//! Time and memory of a build in the plane, as the number of sites grows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use lnn::{Index, Sites, Space, Strategy};

use crate::common::{Target, median, report, timed};

/// Counting is off for the other benchmarks, where it would slow the peers that allocate.
static COUNTING: AtomicBool = AtomicBool::new(false);
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

struct Counting;

fn count(bytes: isize) {
    if COUNTING.load(Relaxed) {
        PEAK.fetch_max(HELD.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are those of this function.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The result of `work`, the bytes that it holds, and the most that was held on the way.
fn weighed<R>(work: impl FnOnce() -> R) -> (R, f64, f64) {
    HELD.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    let result = work();
    COUNTING.store(false, Relaxed);
    (result, HELD.load(Relaxed) as f64, PEAK.load(Relaxed) as f64)
}

fn sites(n: usize) -> Sites {
    let (mut sites, mut rng) =
        (Sites::new(Space::Euclidean(2)).unwrap(), fastrand::Rng::with_seed(1));
    (0..n as i64).for_each(|id| sites.push(3 * id, &[rng.f64(), rng.f64()], rng.f64()).unwrap());
    sites
}

pub fn run() {
    let [small, large] = [1_000_000, 10_000_000].map(|n| {
        let input = sites(n);
        let [tree_seconds, seconds] = [Strategy::Pareto, Strategy::Auto].map(|strategy| {
            let build = |sites| timed(|| Index::build(sites, strategy, &|| false).unwrap()).1;
            median((0..3).map(|_| build(input.clone())).collect())
        });
        let (index, held, peak) = weighed(|| Index::new(sites(n)).unwrap());
        let bytes = index.to_bytes();
        drop(index);
        let ((_, load_seconds), _, load_peak) = weighed(|| timed(|| Index::from_bytes(&bytes).unwrap()));
        println!("{n} sites: tree {tree_seconds:.3} s, with cells {seconds:.3} s, from bytes {load_seconds:.3} s");
        let per_site = |measure: &str, bytes: f64, most: f64| {
            report(&format!("{n} sites, bytes a site {measure}"), bytes / n as f64, Target::AtMost(most));
        };
        per_site("held", held, 128.0);
        per_site("at the peak of a build, its input included", peak, 256.0);
        per_site("at the peak of a load, its input included", load_peak + bytes.len() as f64, 256.0);
        (seconds, held)
    });
    report("10 million against 1 million, build time", large.0 / small.0, Target::AtMost(13.0));
    report("10 million against 1 million, memory", large.1 / small.1, Target::AtMost(11.0));
}
