//! Long loops and sorts that can be interrupted.

use std::cmp::Ordering;

use crate::{Result, interrupt, memory};

/// Work is counted in rows or limits looked at.
const WORK_PER_CHECK: usize = 4096;
/// The standard sort gets runs up to this long, which take it a few milliseconds.
const SHORT_RUN: usize = 1 << 16;
/// A pivot is the median of this many items.
const SAMPLE: usize = 31;

/// Looks for an interrupt whenever enough work has been done.
#[derive(Default)]
pub struct Pace(usize);

impl Pace {
    #[inline]
    pub fn did(&mut self, work: usize) -> Result<()> {
        self.0 += work;
        if self.0 < WORK_PER_CHECK {
            return Ok(());
        }
        self.0 = 0;
        interrupt::check()
    }
}

/// The iterator must know the most items that it can give.
pub fn collect<T>(mut items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let most = items.size_hint().1.expect("the iterator has a known bound");
    let mut values = memory::with_capacity(most)?;
    for _ in 0..most.div_ceil(WORK_PER_CHECK) {
        interrupt::check()?;
        values.extend(items.by_ref().take(WORK_PER_CHECK));
    }
    Ok(values)
}

/// An unstable sort: quicksort's partitions, until the runs are short enough to sort in one go.
pub fn sort<T: Copy>(mut items: &mut [T], order: &impl Fn(&T, &T) -> Ordering) -> Result<()> {
    while items.len() > SHORT_RUN {
        // Places that follow no period, so that no regular input makes the pivots poor.
        let place = |draw: usize| (draw as f64 * std::f64::consts::SQRT_2).fract() * items.len() as f64;
        let mut sample: [T; SAMPLE] = std::array::from_fn(|draw| items[place(draw) as usize]);
        sample.sort_unstable_by(order);
        let pivot = sample[SAMPLE / 2];
        let lower = partition(items, |item| order(item, &pivot).is_lt())?;
        if lower == 0 {
            let tied = partition(items, |item| order(item, &pivot).is_le())?;
            items = &mut items[tied.max(1)..];
            continue;
        }
        let (left, right) = items.split_at_mut(lower);
        let (shorter, longer) = if left.len() < right.len() { (left, right) } else { (right, left) };
        sort(shorter, order)?;
        items = longer;
    }
    items.sort_unstable_by(order);
    if items.len() < WORK_PER_CHECK { Ok(()) } else { interrupt::check() }
}

/// Moves the chosen items to the front, without a branch on each, and counts them.
fn partition<T>(items: &mut [T], is_chosen: impl Fn(&T) -> bool) -> Result<usize> {
    let mut chosen = 0;
    for start in (0..items.len()).step_by(WORK_PER_CHECK) {
        interrupt::check()?;
        for index in start..items.len().min(start + WORK_PER_CHECK) {
            let goes_first = is_chosen(&items[index]);
            items.swap(index, chosen);
            chosen += usize::from(goes_first);
        }
    }
    Ok(chosen)
}
