//! Vectors whose size follows the input. `Vec`'s own growth aborts the process when memory runs out,
//! and these give `Error::OutOfMemory`, as `try_reserve` does under `?`.

use crate::Result;

pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(capacity)?;
    Ok(values)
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
