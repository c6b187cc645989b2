//! Puts cells in row-major order, by a radix sort on as many bits as their numbers have.

use crate::{Result, interrupt, memory};

/// A true class and a decision. The decision `classes` is the reject column.
pub type Cell = (u32, u32);

/// A pass deals the cells into at most 2^this heaps, whose ends all stay in the cache.
const MOST_DIGIT_BITS: u32 = 11;
/// Below this many cells, comparing them is quicker than counting digits.
const FEWEST_TO_DEAL: usize = 1024;

#[inline(always)]
pub(super) fn place((row, column): Cell) -> u64 {
    u64::from(row) << 32 | u64::from(column)
}

pub(super) fn sort(items: &mut Vec<(Cell, u64)>) -> Result<()> {
    if items.len() < FEWEST_TO_DEAL {
        items.sort_unstable_by_key(|item| place(item.0));
    }
    if items.is_sorted_by_key(|item| place(item.0)) {
        return Ok(());
    }
    let all = items.iter().fold((0, 0), |all, &((row, column), _)| (all.0 | row, all.1 | column));
    let [row_bits, column_bits] = [all.0, all.1].map(|all: u32| u32::BITS - all.leading_zeros());
    let passes = (row_bits + column_bits).div_ceil(MOST_DIGIT_BITS);
    let digit_bits = (row_bits + column_bits).div_ceil(passes);
    let mut dealt = memory::filled(((0, 0), 0), items.len())?;
    for pass in 0..passes {
        let digit = |(row, column): Cell| {
            let key = u64::from(row) << column_bits | u64::from(column);
            (key >> (pass * digit_bits)) as usize & ((1 << digit_bits) - 1)
        };
        let mut next = vec![0; 1 << digit_bits];
        interrupt::for_each(&*items, |item| next[digit(item.0)] += 1)?;
        next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        interrupt::for_each(&*items, |&item| {
            let heap = &mut next[digit(item.0)];
            dealt[*heap] = item;
            *heap += 1;
        })?;
        std::mem::swap(items, &mut dealt);
    }
    Ok(())
}
