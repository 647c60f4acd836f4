//! Large arrays on huge pages. A random look-up in a million sites otherwise spends a third of its
//! time translating addresses, and a build as much in page faults.

/// An empty vector with room for `capacity` values.
pub(super) fn vec_with_capacity<T>(capacity: usize) -> Vec<T> {
    advised(Vec::with_capacity(capacity))
}

/// Zeros whose pages are not touched until they are written.
#[cfg(feature = "sqlite")]
pub(crate) fn zeroed_bytes(len: usize) -> Vec<u8> {
    advised(vec![0; len])
}

fn advised<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_ptr().cast::<u8>();
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let len =
            (values.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: the range lies inside the vector's allocation, and this advice changes no
            // contents. If the kernel refuses it, nothing is lost but speed.
            unsafe {
                libc::madvise(start.add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE)
            };
        }
    }
    values
}

/// Collects `len` values.
pub(super) fn collect<T>(len: usize, values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut collected = vec_with_capacity(len);
    collected.extend(values);
    collected
}

/// Starts to fetch `values` from memory, so that their cache misses overlap.
#[inline(always)]
pub(super) fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..(size_of_val(values) + 64 - align_of::<T>().min(64)).div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has this instruction, and it accepts any address.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().wrapping_add(64 * line))
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}
