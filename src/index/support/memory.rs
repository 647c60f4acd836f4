//! Allocations that grow with the input. Where the standard library's would abort the host, these
//! give [`Error::OutOfMemory`].
//!
//! Large arrays go on huge pages. That spares random look-ups the translation of addresses.

use bytemuck::Zeroable;

use crate::index::error::{Error, Result};

/// An empty vector with room for `capacity` values.
pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(capacity)?;
    Ok(advised(values))
}

/// Zeros whose pages are not touched until they are written.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map(advised).map_err(|()| Error::OutOfMemory)
}

/// [`Iterator::collect`].
pub(crate) fn collect<T>(values: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = values.into_iter();
    let (least, most) = values.size_hint();
    let mut collected = with_capacity(least)?;
    match most == Some(least) {
        true => collected.extend(values),
        false => values.try_for_each(|value| push(&mut collected, value))?,
    }
    Ok(collected)
}

/// [`Vec::push`].
#[inline(always)]
pub(crate) fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    values.try_reserve(1)?;
    values.push(value);
    Ok(())
}

/// [`Vec::extend_from_slice`].
#[inline(always)]
pub(crate) fn extend<T: Clone>(values: &mut Vec<T>, more: &[T]) -> Result<()> {
    values.try_reserve(more.len())?;
    values.extend_from_slice(more);
    Ok(())
}

/// Checks that `bytes` can be had just now, before work that would abort without them. Small
/// amounts are taken on trust, as any small allocation is.
#[inline]
pub(crate) fn check_room(bytes: usize) -> Result<()> {
    if bytes < 32 << 10 {
        return Ok(());
    }
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes)?;
    // The compiler may drop an allocation that nothing uses, and assume that it succeeded.
    std::hint::black_box(&mut trial);
    Ok(())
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

/// Starts to fetch `values` from memory, so that their cache misses overlap.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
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
