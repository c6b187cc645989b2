//! A shortcut for `SoftProbabilities::plain` on float32 rows of 4 to 16 columns in C order.
//!
//! The ordinary way transposes the scores and the targets into two tiles, and reads them back in two
//! passes. With so few columns, that copying costs as much as the arithmetic. Here instead:
//!
//! - Four columns of eight rows are transposed in registers and used at once, so nothing is stored but
//!   the losses.
//! - The code is compiled for each width, which makes every address a constant offset from one pointer.
//! - The terms are added in the order that `narrow` uses within one run, so the bits are the same.
//! - At the first row that is not plain it gives up, and the whole block takes the ordinary way.

use fearless_simd::{Avx2, f32x8, prelude::*, u32x8};

use super::soft::SoftProbabilities;
use crate::simd::{four_columns, half_ln_of_normal, prefetch};
use crate::sweep::{Block, RUN, SCORES, TARGETS};

const ROWS: usize = 8;
const BYTES_AHEAD: usize = 2560;

/// Writes the block's losses, or gives up if its layout or any of its rows is not plain.
pub fn try_score(kernel: SoftProbabilities, block: &Block, losses: &mut [f32]) -> bool {
    let count = block.rows.len();
    let cells = |operand: usize| {
        let rest = block.operands[operand]?.grid_from(block.rows.start).flat()?.as_reals::<f32>()?;
        rest.get(..count * block.width())
    };
    let (Some(avx2), Some(scores), Some(targets), ROWS..) =
        (block.backend.avx2(), cells(SCORES), cells(TARGETS), count)
    else {
        return false;
    };
    // With the width known, the rows' addresses take no registers.
    macro_rules! by_width {
        ($($width:literal)*) => {
            match block.width() {
                $($width => avx2.vectorize(#[inline(always)] || score::<$width>(avx2, kernel, scores, targets, &mut losses[..count])),)*
                _ => false,
            }
        };
    }
    by_width!(4 5 6 7 8 9 10 11 12 13 14 15 16)
}

#[inline(always)]
fn score<const WIDTH: usize>(
    avx2: Avx2,
    kernel: SoftProbabilities,
    scores: &[f32],
    targets: &[f32],
    losses: &mut [f32],
) -> bool {
    const { assert!(WIDTH >= 4 && WIDTH <= RUN) };
    let (zero, slack, floor) = (f32x8::splat(avx2, 0.0), kernel.check.slack as f32, kernel.floor::<f32>());
    for group in 0..losses.len().div_ceil(ROWS) {
        // The last group overlaps the one before it.
        let first = (group * ROWS).min(losses.len() - ROWS);
        let cells = first * WIDTH..(first + ROWS) * WIDTH;
        let (scores, targets) = (&scores[cells.clone()], &targets[cells]);
        let mut sums =
            Sums { top: zero.to_bits(), bottom: zero + 1.0, scores: zero, targets: zero, half_log: zero };
        // Written out, because the optimiser would not unroll a loop this long.
        sums.add_band::<WIDTH>(scores, targets, 0);
        sums.add_band::<WIDTH>(scores, targets, 4);
        sums.add_band::<WIDTH>(scores, targets, 8);
        sums.add_band::<WIDTH>(scores, targets, 12);
        let in_range = sums.top.simd_le(1_f32.to_bits()) & sums.bottom.simd_gt(floor);
        let off_by = (sums.scores - 1.0).abs().max((sums.targets - 1.0).abs());
        if (in_range & off_by.simd_le(slack)).any_false() {
            return false;
        }
        // With the store after the check, the compiler puts all the loads before the logarithms, which
        // is much quicker.
        (sums.half_log + sums.half_log).abs().store_slice(&mut losses[first..first + ROWS]);
    }
    true
}

struct Sums {
    top: u32x8<Avx2>,
    bottom: f32x8<Avx2>,
    scores: f32x8<Avx2>,
    targets: f32x8<Avx2>,
    half_log: f32x8<Avx2>,
}

impl Sums {
    /// Adds a group's columns from `next` on, up to four of them.
    #[inline(always)]
    fn add_band<const WIDTH: usize>(&mut self, scores: &[f32], targets: &[f32], next: usize) {
        if next >= WIDTH {
            return;
        }
        let (avx2, start) = (self.top.token(), next.min(WIDTH - 4));
        let (p, t) = (band::<WIDTH>(avx2, scores, start), band::<WIDTH>(avx2, targets, start));
        let (a, b) = half_ln_of_normal::<_, f32>(p[0].combine(p[1])).split();
        let (c, d) = half_ln_of_normal::<_, f32>(p[2].combine(p[3])).split();
        for column in next - start..4 {
            self.top = self.top.max(p[column].to_bits().max(t[column].to_bits()));
            self.bottom = self.bottom.min(p[column]);
            self.scores += p[column];
            self.targets += t[column];
            self.half_log = t[column].mul_add([a, b, c, d][column], self.half_log);
        }
    }
}

/// The four columns of a group from `start` on.
#[inline(always)]
fn band<const WIDTH: usize>(avx2: Avx2, group: &[f32], start: usize) -> [f32x8<Avx2>; 4] {
    assert!(group.len() == ROWS * WIDTH && start + 4 <= WIDTH);
    // A band's share of the group is two cache lines.
    let ahead = group[ROWS * start..].as_ptr().cast::<u8>().wrapping_add(BYTES_AHEAD);
    prefetch(ahead);
    prefetch(ahead.wrapping_add(64));
    // SAFETY: by the assertion, each of the rows has these columns.
    unsafe { four_columns(avx2, group.as_ptr().add(start).cast(), size_of::<[f32; WIDTH]>() as isize) }
}
