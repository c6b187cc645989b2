//! Vectors whose size follows the input. `Vec`'s own growth aborts the process when memory runs out,
//! and these give `Error::OutOfMemory`, as `try_reserve` does under `?`.

use crate::Result;

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(capacity)?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(values.spare_capacity_mut());
    Ok(values)
}

/// As NumPy does for its arrays. The first write to each small page can cost more than all the work on it.
#[cfg(target_os = "linux")]
#[inline]
fn prefer_huge_pages<T>(room: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    if size_of_val(room) >= 2 * HUGE_PAGE {
        let skipped = room.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let len = (size_of_val(room) - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the pages lie within `room`, and this advice changes none of their contents.
        unsafe { libc::madvise(room.as_mut_ptr().byte_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = with_capacity(len)?;
    values.resize(len, value);
    Ok(values)
}

/// Fails unless so many bytes could be had now. It comes before many allocations too small to check one by one.
pub fn require_spare(bytes: usize) -> Result<()> {
    // The optimiser may drop an allocation that nothing uses.
    with_capacity::<u8>(bytes).map(|spare| drop(std::hint::black_box(spare)))
}

#[inline]
pub fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    values.try_reserve(1)?;
    values.push(value);
    Ok(())
}

/// The iterator must know the most items that it can give.
pub fn collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut values = with_capacity(items.size_hint().1.expect("the iterator has a known bound"))?;
    values.extend(items);
    Ok(values)
}
