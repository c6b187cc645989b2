//! The second of two classes' score, from one column or both, and the bands that it falls in.

use fearless_simd::prelude::*;

use super::{Form, Scores, UNSURE};
use crate::kernels::check::{Check, as_probability, logit_or_infinity};
use crate::simd::{Real, dispatch};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep};

/// Its loss is the second probability, or the second logit less the first.
#[derive(Clone, Copy)]
struct SecondClass {
    from_logits: bool,
}

impl Kernel for SecondClass {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        // So few columns lie across the lanes, and come in order.
        let [mut first, mut second] = [rows.splat(0.0); 2];
        rows.sum::<1, 0>(
            Pass::over([(SCORES, 0.0)], Fetch::Ahead),
            #[inline(always)]
            |_, [score]| [first, second] = [second, score],
        );
        if !self.from_logits {
            return Figures::new(second, Check::new(2, true).passes(rows, SCORES));
        }
        let top = logit_or_infinity::<S, T>(first).max(logit_or_infinity::<S, T>(second));
        Figures::new(second - first, top.is_finite())
    }
}

/// Gives `read` the scores, and whether they are probabilities that `as_probability` has yet to see.
pub(super) fn with_second_class(scores: &Scores, form: Form, read: impl FnOnce(&[f64], bool)) {
    let from_logits = scores.from_logits;
    if scores.all.width() == 1 {
        return scores.with_singles(|values| read(values, !from_logits && form != Form::Score));
    }
    scores.sweep::<f64>(SecondClass { from_logits }, [None; 2], |found| {
        read(&found.loss.0[..scores.rows.len()], !from_logits);
    });
}

pub(super) fn bands(scores: &Scores, form: Form, [low, high]: [f64; 2], columns: &mut [u32]) {
    with_second_class(scores, form, |values, are_probabilities| {
        let rows = columns.iter_mut().zip(values);
        dispatch!(scores.backend, _simd => for (column, &value) in rows {
            let score = if are_probabilities { as_probability(value).unwrap_or(f64::NAN) } else { value };
            // 0 below both thresholds, 2 between them and 2 - 1 above both.
            let band = 2 * u32::from(score >= low) - u32::from(score >= high);
            *column = if score.is_nan() { UNSURE } else { band };
        });
    });
}
