//! Queries reuse their thread's buffers, and work that runs out of memory says so.

use std::alloc::{GlobalAlloc, Layout as Memory, System};
use std::cell::Cell;

use lnn::{Cursor, Error, Id, Index, Query, Result, Sites, Space, Strategy};

use crate::SPACES;
use crate::common::workloads::{Layout, Odds, Workload};

/// Smaller allocations are taken on trust, as long as they do not add up.
const LARGE: usize = 32 << 10;
const TRUSTED: isize = 128 << 10;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// The bytes that this thread may still take.
    static ROOM: Cell<isize> = const { Cell::new(isize::MAX / 2) };
}

struct Capped;

fn take(more: isize, size: usize) -> bool {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    let fits = more <= 0 || more <= ROOM.get() + if size < LARGE { TRUSTED } else { 0 };
    // A failed test needs memory for its report.
    let fits = fits || std::thread::panicking();
    ROOM.set(ROOM.get() - if fits { more } else { 0 });
    fits
}

// SAFETY: every call is refused, or passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Memory) -> *mut u8 {
        let fits = take(layout.size() as isize, layout.size());
        // SAFETY: the caller's promises are those of this function.
        if fits { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Memory, size: usize) -> *mut u8 {
        let fits = take(size as isize - layout.size() as isize, size);
        // SAFETY: as above.
        if fits { unsafe { System.realloc(pointer, layout, size) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Memory) {
        ROOM.set(ROOM.get() + layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

/// Raises the cap until `work` is done. It must first fail, and never abort.
fn sweep<T: PartialEq + std::fmt::Debug>(case: &str, mut work: impl FnMut() -> Result<T>) {
    // The cap is this thread's, so it must do all the work.
    #[cfg(target_os = "linux")]
    // SAFETY: the set is whole, and zeros are an empty one.
    unsafe {
        let mut cores = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        libc::sched_setaffinity(0, size_of::<libc::cpu_set_t>(), &cores);
    }
    for (tries, cap) in
        std::iter::successors(Some(0), |cap| Some(cap + cap / 8 + 20_000)).enumerate()
    {
        let before = ROOM.replace(cap);
        let result = work();
        ROOM.set(before);
        if result != Err(Error::OutOfMemory) {
            assert!(tries > 0, "{case} needs no memory");
            return assert_eq!(result, Ok(work().unwrap()), "{case}");
        }
    }
}

#[test]
fn building_and_saving_without_memory_is_an_error() {
    for (space, odds) in
        [(SPACES[0], Odds::Uniform), (SPACES[1], Odds::Below(0.01)), (Space::Sphere, Odds::Uniform)]
    {
        let sites = Workload::new(space, Layout::Clustered, odds, 20_000, 1).oracle.sites;
        let named =
            || sites.iter().map(|site| (format!("site {}", site.id), &site.position, site.p));
        let index = Index::bulk_load(space, named()).unwrap();
        let plain = index.with_cells(Strategy::Pareto, &|| false).unwrap();
        sweep("the tree", || {
            let mut sites = Sites::new(space)?;
            sites.try_extend(named())?;
            Ok(Index::without_cells(sites)?.fingerprint())
        });
        sweep("cells", || Ok(plain.with_cells(Strategy::Auto, &|| false)?.bytes()));
        sweep("encoding", || Ok(index.try_to_bytes()?.len()));
        let bytes = index.to_bytes();
        sweep("decoding", || Ok(Index::from_bytes(&bytes)?.cell_count()));
        sweep("among", || Ok(index.try_among(index.iter().map(|site| site.id))?.len()));
    }
}

#[test]
fn a_change_without_memory_is_an_error_and_changes_nothing() {
    let index = Index::without_cells(
        Workload::new(SPACES[1], Layout::Uniform, Odds::Uniform, 20_000, 1).sites(),
    )
    .unwrap();
    sweep("changes", || {
        let mut copy = index.clone();
        for id in 0..12_000 {
            let before = (copy.fingerprint(), copy.len());
            let changed = match id % 3 {
                0 => copy.try_remove(id).map(drop),
                _ => copy.insert(id * 2, &[id as f64, 0.5], 0.5),
            };
            changed.inspect_err(|_| assert_eq!((copy.fingerprint(), copy.len()), before))?;
        }
        Ok((copy.fingerprint(), copy.try_to_bytes()?.len()))
    });
}

#[test]
fn a_query_without_memory_is_an_error() {
    for space in [SPACES[0], SPACES[1]] {
        let mut workload = Workload::new(space, Layout::Gridded, Odds::Equal(1e-18), 70_000, 1);
        let (index, point) = (Index::without_cells(workload.sites()).unwrap(), workload.point());
        for query in [Query::default(), Query::nearest(usize::MAX)] {
            sweep("a long listing", || {
                let (mut cursor, mut last) = (Cursor::default(), None::<Id>);
                cursor.start(&index, &point, &query)?;
                while cursor.try_advance(&index)? {
                    last = Some(cursor.id(&index));
                }
                Ok(last)
            });
        }
        // Afterwards the thread has buffers for it.
        if space == SPACES[0] {
            sweep("expected distance", || index.expected_distance(1e9, &point));
        }
        let points = point.repeat(5000);
        sweep("a batch", || Ok(index.search_batch(&points, &Query::nearest(20))?.len()));
    }
}

#[test]
fn a_diagram_without_memory_is_an_error() {
    let index = |space, odds, n| {
        Index::without_cells(Workload::new(space, Layout::Uniform, odds, n, 1).sites()).unwrap()
    };
    let line = index(SPACES[0], Odds::Uniform, 20_000);
    sweep("intervals", || {
        Ok(line.intervals(&|| false)?.next_interval(&|| false)?.map(|cell| cell.hi))
    });
    #[cfg(feature = "diagram")]
    for index in [
        index(SPACES[1], Odds::Uniform, 12_000),
        index(SPACES[1], Odds::Below(0.001), 2000),
        index(Space::Sphere, Odds::Uniform, 2000),
    ] {
        sweep("polygons", || Ok(index.regions(None, &|| false)?.len()));
    }
}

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
