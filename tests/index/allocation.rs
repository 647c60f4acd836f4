//! Queries reuse their thread's buffers.

use std::alloc::{GlobalAlloc, Layout as Memory, System};
use std::cell::Cell;

use lnn::{Index, Query};

use crate::SPACES;
use crate::common::workloads::{Layout, Odds, Workload};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Memory) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are those of this function.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Memory) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_top_1_query_allocates_nothing_once_its_thread_has_buffers() {
    for space in SPACES {
        for odds in [Odds::Uniform, Odds::Quarters, Odds::Mixed(100)] {
            let mut workload = Workload::new(space, Layout::Gridded, odds, 1000, 1);
            let index = Index::new(workload.sites()).unwrap();
            let points: Vec<_> = (0..200).map(|_| workload.point()).collect();
            let allocations = || {
                let before = ALLOCATIONS.get();
                for point in &points {
                    let best = index.search(point, &Query::top(1)).unwrap().next();
                    assert_eq!(index.lnn(point).unwrap(), best.map(|row| row.id));
                }
                ALLOCATIONS.get() - before
            };
            allocations();
            assert_eq!(allocations(), 0, "{space:?} {odds:?}");
        }
    }
}
