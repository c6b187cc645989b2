//! Cross-entropy against an index, and entropy, for rows of logits.
//!
//! The plain algorithm shifts a row by its highest logit, so that no exponential overflows:
//!
//! ```text
//! top  = max(logits)
//! sum  = Σ exp(logit - top)
//! loss = top - logits[class] + ln(sum)
//! ```
//!
//! That reads the row twice, and it rounds a tiny loss to 0, because the sum holds a 1 beside which the
//! small terms vanish. The kernels here depart from it in these ways:
//!
//! - `IndexLogits` shifts by the true class's logit and leaves that class out of the sum, so the loss is
//!   ln(1 + sum). This takes one pass, and a loss of 1e-20 keeps all its digits.
//! - That sum overflows where the true class is far below the highest. Such a *far* row is summed again
//!   by the plain algorithm, which is accurate there because the loss is large. Far rows come in crowds,
//!   so after the first in a block every row is searched for its highest logit beforehand. Which shift a
//!   row gets never depends on its neighbours.
//! - No logit is checked by itself. NaN and +inf spoil the sum, and a finite logit that overflows `exp`
//!   shows in the marks that `exp` leaves, so one test at the end of the row finds them all.
//! - A wide float32 row takes the quicker exponential of `Shifted`, unless it is far or its logits are huge.
//! - The logarithm waits for `finish`, which has a row in every lane. A wide row would use one lane of
//!   it.
//! - Where every class needs its cost, `Partition` does shift by the highest logit, but it counts the
//!   terms that are exactly 1 apart from the others, which keeps the small ones.

use fearless_simd::prelude::*;

use crate::simd::{
    Backend, Exponential, Mask, Real, Shifted, Vector, dispatch, exp, exp_with, gather_max, gather_or, keep,
    ln, ln_1p,
};
use crate::sweep::{Fetch, Figures, Kernel, Pass, SCORES, Sweep, UNIFORM_SCALE, vouch};

pub const MASKED: f64 = f64::NEG_INFINITY;

/// The highest logit of each row.
#[inline(always)]
pub fn maximum<S: Simd, T: Real>(rows: &mut impl Sweep<S, T>, operand: usize) -> Vector<S, T> {
    let mut top = rows.splat(MASKED);
    rows.sum::<1, 0>(
        Pass::over([(operand, MASKED)], Fetch::Nothing),
        #[inline(always)]
        |_, [logit]| {
            top = top.max(logit);
        },
    );
    rows.largest(top)
}

/// Adds exp(`shifted`) to `others`, or to `ties` if it is the 1 of a highest logit. Tiny terms would be
/// rounded away in a sum that held those 1s.
#[inline(always)]
fn add_apart<S: Simd, T: Real>(
    shifted: Vector<S, T>,
    others: &mut Vector<S, T>,
    ties: &mut Vector<S, T>,
) -> Exponential<S, T> {
    let term = exp::<S, T>(shifted);
    *others = term.fraction.mul_add(keep::<S, T>(shifted.simd_lt(T::of(0.0)), term.power), *others);
    *ties += keep::<S, T>(shifted.simd_eq(T::of(0.0)), term.power);
    term
}

/// ln Σ exp(logit) = `top` + `excess`.
#[derive(Clone, Copy)]
pub struct Partition<S: Simd, T: Real> {
    top: Vector<S, T>,
    excess: Vector<S, T>,
    /// NaN, +inf and a row with no finite logit all make the sum NaN.
    pub sound: Mask<S, T>,
}

impl<S: Simd, T: Real> Partition<S, T> {
    #[inline(always)]
    pub fn of(rows: &mut impl Sweep<S, T>) -> Self {
        let top = maximum(rows, SCORES);
        let pass = Pass::over([(SCORES, MASKED)], Fetch::Next);
        let [others, ties] = rows.sum(
            pass,
            #[inline(always)]
            |[others, ties], [logit]| {
                add_apart::<S, T>(logit - top, others, ties);
            },
        );
        let rest = others + (ties - T::of(1.0));
        Self { top, excess: ln_1p::<S, T>(rest), sound: rest.simd_ge(T::of(0.0)) }
    }

    /// -ln softmax. It is also infinite where a finite difference overflows.
    #[inline(always)]
    pub fn cost(self, logit: Vector<S, T>) -> Vector<S, T> {
        (self.top - logit) + self.excess
    }
}

/// A row is far if Σ exp(logit - true logit) reaches this. Its true class is then masked, or has a
/// probability too small to show in the sum, and the highest logit makes the better shift.
pub(super) const FAR_SUM: f64 = 1e30;
/// A true class this far below the highest logit is sure to make its row far.
pub(super) const FAR_GAP: f64 = 70.0;

/// Cross-entropy against an index: ln(1 + Σ exp(logit - true logit)) over the other classes, in one pass.
#[derive(Clone, Copy)]
pub struct IndexLogits<const DECIDES: bool> {
    cap: f64,
    /// Looking for far rows beforehand is cheaper than summing them twice.
    met_far_row: bool,
}

/// Σ exp(logit - `shift`) over the classes other than the true one.
struct Others<S: Simd, T: Real> {
    sum: Vector<S, T>,
    /// The true logit, or the highest in a far row.
    shift: Vector<S, T>,
    far: Mask<S, T>,
    sound: Mask<S, T>,
    /// The highest of their logits.
    top: Vector<S, T>,
}

impl<S: Simd, T: Real> Others<S, T> {
    #[inline(always)]
    fn sum(rows: &mut impl Sweep<S, T>, shift: Vector<S, T>, far: Mask<S, T>, fetch: Fetch) -> Self {
        let (mut marks, mut top) = (rows.no_bits(), rows.splat(MASKED));
        let [sum] = rows.sum(
            Pass { without_true_class: true, ..Pass::over([(SCORES, MASKED)], fetch) },
            #[inline(always)]
            |[sum], [logit]| {
                top = top.max(logit);
                let term = exp_with::<S, T, true>(logit - shift);
                marks |= term.marks;
                *sum = term.add_to(*sum);
            },
        );
        let in_domain = rows.everywhere(Exponential::<S, T>::in_domain(marks));
        let sound = in_domain & sum.simd_lt(T::of(FAR_SUM)) & shift.is_finite();
        Self { sum, shift, far, sound, top: rows.largest(top) }
    }

    #[inline(always)]
    fn sum_quickly<const DECIDES: bool>(rows: &mut impl Sweep<S, T>) -> Self {
        let (shift, mut marks, mut top) = (rows.picked(), rows.no_bits(), rows.splat(MASKED));
        let shifted = Shifted::<S, T>::by(shift);
        let [sum] = rows.sum_unrolled(
            quick_pass([(SCORES, MASKED)]),
            #[inline(always)]
            |[sum], [logit]| {
                top = if DECIDES { gather_max::<S, T>(top, logit) } else { top };
                let term = shifted.exp(logit);
                marks = gather_or::<S, T>(marks, term.marks);
                *sum = term.add_to(*sum);
            },
        );
        let (sum, sound) = quick_odds::<S, T>(sum, shift);
        let sound = sound & rows.everywhere(Shifted::<S, T>::in_domain(marks));
        Self { sum, shift, far: Mask::<S, T>::splat(rows.simd(), false), sound, top: rows.largest(top) }
    }
}

/// The pass of a wide float32 row, which `paired` and `tall_logits` repeat bit for bit.
#[inline(always)]
pub(super) fn quick_pass<const N: usize>(operands: [(usize, f64); N]) -> Pass<N> {
    Pass { without_true_class: true, tight: true, ..Pass::over(operands, Fetch::Ahead) }
}

/// From the sum of the other classes' terms: the odds against the true class, and whether they can be used.
#[inline(always)]
pub(super) fn quick_odds<S: Simd, T: Real>(
    others: Vector<S, T>,
    picked: Vector<S, T>,
) -> (Vector<S, T>, Mask<S, T>) {
    let odds = others / Shifted::<S, T>::by(picked).exp(picked).value();
    (odds, odds.simd_lt(T::of(FAR_SUM)) & Shifted::<S, T>::takes(picked))
}

impl<const DECIDES: bool> IndexLogits<DECIDES> {
    pub fn new(cap: f64) -> Self {
        Self { cap, met_far_row: false }
    }

    #[inline(always)]
    fn others<S: Simd, T: Real, R: Sweep<S, T>>(&mut self, rows: &mut R) -> Others<S, T> {
        let (picked, mut far) = (rows.picked(), Mask::<S, T>::splat(rows.simd(), false));
        let mut highest = None;
        if const { R::IS_WIDE && Shifted::<S, T>::IS_AVAILABLE } {
            if self.met_far_row {
                highest = Some(maximum(rows, SCORES));
            }
            if highest.is_none_or(|highest| highest[0].into() - picked[0].into() <= FAR_GAP) {
                let others = Others::sum_quickly::<DECIDES>(rows);
                if others.sound.all_true() {
                    return others;
                }
            }
        } else if !self.met_far_row {
            // The usual case has a pass of its own, which then has the registers to itself.
            let others = Others::sum(rows, picked, far, Fetch::Ahead);
            if others.sound.all_true() {
                return others;
            }
            far = !others.sound;
        }
        self.met_far_row = true;
        let highest = if let Some(highest) = highest { highest } else { maximum(rows, SCORES) };
        far |= (highest - picked).simd_gt(T::of(FAR_GAP));
        loop {
            let others = Others::sum(rows, far.select(highest, picked), far, Fetch::Next);
            // A far row is unsound only with its first shift. An invalid row is unsound with both.
            if (others.sound | far).all_true() {
                let overflows = (others.shift - picked).simd_eq(T::of(f64::INFINITY)) & picked.is_finite();
                return Others { sound: others.sound & !overflows, ..others };
            }
            far |= !others.sound;
        }
    }
}

impl<const DECIDES: bool> Kernel for IndexLogits<DECIDES> {
    const DECIDES: bool = DECIDES;
    const PICKS: bool = true;
    const OMITS_TRUE_CLASS: bool = true;
    const READS_IN_PLACE: bool = true;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let Others { mut sum, shift, far, sound, top } = self.others(rows);
        if self.met_far_row {
            // A far row's loss is complete here, while the others still need their logarithm. No sum
            // is negative, so the loss is handed on negated, which tells `finish` to leave it alone.
            sum = far.select((rows.picked() - shift) - ln::<S, T>(sum), sum);
        }
        let mut figures = Figures::new(sum, sound);
        if DECIDES {
            figures.highest = rows.column_of(top.max(rows.picked()));
        }
        figures
    }

    fn finish<T: Real>(self, backend: Backend, losses: &mut [T]) {
        dispatch!(backend, simd => for lanes in losses.chunks_exact_mut(T::LANES) {
            let result = Vector::<_, T>::from_slice(simd, lanes);
            let loss = result.simd_lt(T::of(0.0)).select(-result, ln_1p::<_, T>(result));
            vouch::<_, T>(loss.min(T::of(self.cap)), !result.is_nan()).store_slice(lanes);
        });
    }
}

/// Label smoothing with no other option. Each class costs shift - logit + ln Σ exp(logit - shift), so
/// the uniform part needs only one cheap pass more than `IndexLogits`, to add up shift - logit.
#[derive(Clone, Copy)]
pub struct SmoothedLogits {
    index: IndexLogits<false>,
    width: usize,
}

impl SmoothedLogits {
    /// The two parts of a cost can cancel, with an error in proportion to the true class's loss. That is
    /// harmless only while the true class keeps at least half of the weight.
    pub const MAX_SMOOTHING: f64 = 0.5;

    pub fn new(width: usize) -> Self {
        Self { index: IndexLogits::new(f64::INFINITY), width }
    }
}

impl Kernel for SmoothedLogits {
    const WEIGHS_EVERY_CLASS: bool = true;
    const PICKS: bool = true;

    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let Others { sum, shift, far, sound, .. } = self.index.others(rows);
        let excess = ln_1p::<S, T>(far.select(sum - T::of(1.0), sum));
        let [gaps] = rows.sum(
            Pass::over([(SCORES, shift[0].into())], Fetch::Nothing),
            #[inline(always)]
            |[gaps], [logit]| *gaps = (shift - logit).mul_add(T::of(UNIFORM_SCALE), *gaps),
        );
        // Below a huge shift no gap can overflow, so an infinite sum means a masked class.
        let sound = sound & (gaps.is_finite() | shift.simd_lt(T::of(1e20)));
        Figures {
            uniform: excess.mul_add(T::of(self.width as f64 * UNIFORM_SCALE), gaps),
            ..Figures::new((shift - rows.picked()) + excess, sound)
        }
    }
}

/// With d = logit - top and Z = Σ exp d: H = ln Z + Σ -d exp(d) / Z, where no term is negative.
#[derive(Clone, Copy)]
pub struct LogitEntropy {
    pub width: usize,
}

impl Kernel for LogitEntropy {
    #[inline(always)]
    fn run<S: Simd, T: Real>(&mut self, rows: &mut impl Sweep<S, T>) -> Figures<S, T> {
        let top = maximum(rows, SCORES);
        let pass = Pass::over([(SCORES, MASKED)], Fetch::Next);
        let [others, ties, moment] = rows.sum(
            pass,
            #[inline(always)]
            |[others, ties, moment], [logit]| {
                let term = add_apart::<S, T>(logit - top, others, ties);
                *moment = (term.fraction * term.argument).mul_add(term.power, *moment);
            },
        );
        let rest = others + (ties - T::of(1.0));
        let entropy = ln_1p::<S, T>(rest) - moment / (others + ties);
        // `exp` flushes tiny terms to 0. In a very long row they could add up to more than the absolute
        // error allowed, so there a row whose other terms are tiny too is left to the scalar path.
        let floor = match size_of::<T>() {
            4 if self.width > 1 << 20 => 1e-20,
            8 if self.width > 1 << 15 => 1e-280,
            _ => 0.0,
        };
        Figures::new(entropy, rest.simd_ge(T::of(floor)))
    }
}
