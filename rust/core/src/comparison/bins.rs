//! The rows' KL divergences, in bins that are narrow beside their size.
//!
//! A bin is the leading bits of a float, so it is exact, and needs no logarithm.

use crate::confusion::Cells;
use crate::exact::Exact;
use crate::scores::Totals;

/// This keeps the exponent and six more bits. A bin's middle is then within 1/128 of all that it holds.
const DROPPED_BITS: u32 = 46;
/// Whatever is below this, which is 9.1e-13, is in bin 0 and reads as 0.
const SMALLEST: f64 = 1.0 / (1_u64 << 40) as f64;
const FIRST: u64 = (SMALLEST.to_bits() >> DROPPED_BITS) - 1;
const INFINITE: u32 = bin_of(f64::INFINITY);

#[inline(always)]
pub(super) const fn bin_of(divergence: f64) -> u32 {
    (divergence.abs().to_bits() >> DROPPED_BITS).saturating_sub(FIRST) as u32
}

fn middle_of(bin: u32) -> f64 {
    match bin {
        0 => 0.0,
        INFINITE => f64::INFINITY,
        _ => f64::from_bits((u64::from(bin) + FIRST) << DROPPED_BITS | 1 << (DROPPED_BITS - 1)),
    }
}

/// Whether these could be the bins of the rows that have these totals.
pub(super) fn fit(bins: &Cells, totals: &Totals) -> bool {
    let (mut weight, mut infinite_weight) = (Exact::default(), Exact::default());
    for ((_, bin), amount) in bins.iter() {
        weight.add(&amount);
        if bin == INFINITE {
            infinite_weight = amount;
        }
    }
    bins.len() as u64 <= totals.rows
        && bins.iter().all(|((_, bin), _)| bin <= INFINITE)
        && (weight, infinite_weight) == (totals.weight.clone(), totals.infinite_weight.clone())
}

/// Each bin in use, as its middle and the share of the total `weight` up to its end.
pub(super) fn distribution(bins: &Cells, weight: &Exact) -> Vec<(f64, f64)> {
    let mut so_far = Exact::default();
    let step = |((_, bin), amount): (_, Exact)| {
        so_far.add(&amount);
        (middle_of(bin), so_far.over(weight))
    };
    bins.iter().map(step).collect()
}
