//! The first highest class, rejected below one probability.
//!
//! For logits the plain algorithm is a float64 softmax, its first largest entry, and a comparison. That
//! probability is 1 / (1 + odds), where the odds are the sum of exp(logit - highest) over the other classes.
//! The kernel works the odds out in the logits' own precision, and they decide only where its error cannot
//! change the answer.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::{Scores, UNSURE};
use crate::kernels::check::{Check, as_read};
use crate::kernels::logits::{MASKED, maximum};
use crate::simd::{Real, Shifted, Vector, dispatch, exp, keep};
use crate::sweep::{Fetch, Figures, Kernel, MAX_WIDTH, Outputs, Pass, Pooled, SCORES, Sweep};

/// In float32 a term is off by under 6e-6 of itself, most of it from the subtraction, and the sum by under
/// 4e-6 more.
const RELATIVE_ERROR: f64 = 2e-5;
/// The float64 softmax rounds 1 + odds, and float32 loses terms below 1e-38.
const ABSOLUTE_ERROR: f64 = 1e-13;
/// A logit closer than this to the highest might get the same probability.
const NEAR_TIE: f64 = 1e-12;

/// Its loss is the odds against the highest class.
#[derive(Clone, Copy)]
struct HighestLogit<const NARROW_UP_TO: usize>;

impl<const NARROW_UP_TO: usize> Kernel for HighestLogit<NARROW_UP_TO> {
    const DECIDES: bool = true;
    const READS_IN_PLACE: bool = true;
    const NARROW_UP_TO: usize = NARROW_UP_TO;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (top, one) = (maximum(rows, SCORES), rows.splat(1.0));
        let [others, leaders] = odds_and_leaders(rows, top);
        let mut sound = top.is_finite();
        if leaders.simd_gt(one).any_true() {
            sound &= !rows.any(
                [(SCORES, MASKED)],
                #[inline(always)]
                |[logit]| logit.simd_lt(top) & logit.simd_ge(top - T::of(NEAR_TIE)),
            );
        }
        Figures { highest: rows.column_of(top), ..Figures::new(others + (leaders - one), sound) }
    }
}

/// Σ exp(logit - `top`) over the logits that trail it, and the number of those that do not.
#[inline(always)]
fn odds_and_leaders<S: Simd, T: Real, R: Sweep<S, T>>(rows: &mut R, top: Vector<S, T>) -> [Vector<S, T>; 2] {
    if const { R::IS_WIDE && Shifted::<S, T>::IS_AVAILABLE } && Shifted::<S, T>::takes(top).all_true() {
        let shifted = Shifted::<S, T>::by(top);
        let [others, leaders] = beside_leaders(
            rows,
            top,
            #[inline(always)]
            |logit| {
                let term = shifted.exp(logit);
                [term.fraction, term.power]
            },
        );
        return [others / shifted.exp(top).value(), leaders];
    }
    beside_leaders(
        rows,
        top,
        #[inline(always)]
        |logit| {
            let term = exp::<S, T>(logit - top);
            [term.fraction, term.power]
        },
    )
}

#[inline(always)]
fn beside_leaders<S: Simd, T: Real>(
    rows: &mut impl Sweep<S, T>,
    top: Vector<S, T>,
    fraction_and_power: impl Fn(Vector<S, T>) -> [Vector<S, T>; 2],
) -> [Vector<S, T>; 2] {
    let (one, near) = (rows.splat(1.0), top - T::of(NEAR_TIE));
    // NaN, +inf and a row with no finite logit all make a term NaN.
    rows.sum(
        Pass::over([(SCORES, MASKED)], Fetch::Next),
        #[inline(always)]
        |[others, leaders], [logit]| {
            let ([fraction, power], trails) = (fraction_and_power(logit), logit.simd_lt(near));
            *others = fraction.mul_add(keep::<S, T>(trails, power), *others);
            *leaders = trails.select(*leaders, *leaders + one);
        },
    )
}

/// Its loss is the highest probability.
#[derive(Clone, Copy)]
struct HighestProbability(Check);

impl Kernel for HighestProbability {
    const DECIDES: bool = true;
    // With so little arithmetic, a transpose stops paying at a small width.
    const NARROW_UP_TO: usize = 48;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let (sound, top) = self.0.passes_with_highest(rows);
        Figures { highest: rows.column_of(top), ..Figures::new(as_read::<S, T>(top), sound) }
    }
}

pub(super) fn decide<T: Pooled>(scores: &Scores, least: f64, columns: &mut [u32]) {
    if !scores.from_logits {
        let kernel = HighestProbability(Check::new(scores.all.width(), true));
        return scores.sweep::<T>(kernel, [None; 2], |found| {
            write_columns(scores, found, columns, |p| [p >= least, p < least]);
        });
    }
    let most_odds = match least {
        ..=0.0 => f64::INFINITY,
        ..=1.0 => (1.0 - least) / least,
        _ => -1.0,
    };
    let accepted_below = (most_odds - ABSOLUTE_ERROR) / (1.0 + RELATIVE_ERROR);
    let rejected_above = (most_odds + ABSOLUTE_ERROR) / (1.0 - RELATIVE_ERROR);
    let write = |found: &_| {
        write_columns(scores, found, columns, |odds| [odds < accepted_below, odds > rejected_above]);
    };
    // A lone row would leave all but one of the narrow scheme's lanes idle.
    match scores.rows.len() {
        1 => scores.sweep::<T>(HighestLogit::<24>, [None; 2], write),
        _ => scores.sweep::<T>(HighestLogit::<MAX_WIDTH>, [None; 2], write),
    }
}

/// `verdict` says of a kernel's loss whether its row is surely accepted, and whether it is surely rejected.
#[inline(always)]
fn write_columns<T: Real>(
    scores: &Scores,
    found: &Outputs<T>,
    columns: &mut [u32],
    verdict: impl Fn(f64) -> [bool; 2],
) {
    let (reject, rows) =
        (scores.all.width() as u32, columns.iter_mut().zip(&found.loss.0).zip(&found.highest.0));
    dispatch!(scores.backend, _ => for ((column, &loss), &highest) in rows {
        let [is_accepted, is_rejected] = verdict(loss.into());
        let otherwise = select_unpredictable(is_rejected, reject, UNSURE);
        *column = select_unpredictable(is_accepted, highest.index(reject).0.min(reject - 1), otherwise);
    });
}
