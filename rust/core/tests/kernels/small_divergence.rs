//! The divergence of rows that nearly agree, which has a tighter bound, and for logits a path of its own.

use infometrics_core::simd::Backend;

use crate::cases::{Case, Float, Layout, Quantity, Variant, variants};
use crate::{bits, check};

/// Rows of every kind in `cases`. The q of each is its p, plus `shift` and up to `noise(row)`.
fn nearby<E: Float>(width: usize, shift: f64, noise: impl Fn(usize) -> f64) -> Case<E> {
    let variant = variants().into_iter().rfind(|variant| variant.quantity == Quantity::Divergence).unwrap();
    assert!(variant.from_logits);
    let (mut case, mut random) = (Case::<E>::new(variant, 50, width), fastrand::Rng::with_seed(1));
    case.targets = case.scores.clone();
    for (cell, score) in case.scores.iter_mut().enumerate() {
        *score = E::round(score.value() + shift + noise(cell / width) * (2.0 * random.f64() - 1.0));
    }
    case
}

fn check_with_each_row_alone<E: Float>(case: &Case<E>) {
    check(case);
    for backend in Backend::available() {
        for (row, term) in bits(&case.terms(backend, Layout::Rows).unwrap()).into_iter().enumerate() {
            assert_eq!(bits(&case.row(row).terms(backend, Layout::Rows).unwrap()), [term], "row {row}");
        }
    }
}

#[test]
fn a_small_divergence_has_three_digits_whatever_the_shift() {
    for width in [2, 3, 10, 65, 193, 1039] {
        for shift in [0.0, 0.3, -11.0, 1e3, 3e6] {
            for noise in [0.0, 1e-6, 1e-4, 1e-2] {
                check(&nearby::<f32>(width, shift, |_| noise));
            }
        }
        check(&nearby::<half::f16>(width, 0.0, |_| 1e-3));
        check(&nearby::<half::bf16>(width, 0.0, |_| 1e-2));
    }
}

/// Uniform noise of up to 0.122 gives a divergence of about 0.0025, where the paths meet.
#[test]
fn a_row_near_the_hand_over_has_one_divergence_whatever_came_before() {
    for width in [2, 10, 192, 1039] {
        check_with_each_row_alone(&nearby::<f32>(width, 0.0, |row| match row {
            _ if row < 16 || row % 3 == 0 => 1e-3,
            _ => 0.11 + 0.0004 * row as f64,
        }));
    }
}

/// The rows agree but for one unlikely class, which either of them may mask in its own way.
#[test]
fn one_unlikely_class_can_hold_the_whole_divergence() {
    let logits = [-8.0, -14.0, -25.0, -45.0, -95.0, -1e4, -1e9, f32::MIN, f32::NEG_INFINITY];
    for width in [3, 200] {
        for (shift, in_q) in [0.0, -30.0].into_iter().flat_map(|shift| logits.map(|logit| (shift, logit))) {
            let mut case = nearby::<f32>(width, 0.0, |_| 0.0);
            case.targets.fill(0.5);
            case.scores.fill(0.5 + shift);
            for (row, in_p) in (0..50).step_by(2).zip(logits.into_iter().cycle()) {
                (case.targets[row * width + 1], case.scores[row * width + 1]) = (in_p, in_q + shift);
            }
            if in_q == f32::NEG_INFINITY {
                // The naive loop makes NaN of a probability that underflows, times an infinite cost.
                case.targets.iter_mut().filter(|p| **p < -100.0).for_each(|p| *p = in_q);
            }
            check_with_each_row_alone(&case);
        }
    }
}

#[test]
fn a_small_divergence_of_probabilities_has_three_digits() {
    let is_wanted = |variant: &Variant| variant.quantity == Quantity::Divergence && !variant.from_logits;
    let variant = variants().into_iter().find(is_wanted).unwrap();
    for (width, noise) in
        [2, 3, 10, 65, 193, 1039].into_iter().flat_map(|width| [1e-6, 1e-4, 0.1].map(|noise| (width, noise)))
    {
        let (mut case, mut random) = (Case::<f32>::new(variant, 20, width), fastrand::Rng::with_seed(1));
        for (p, q) in case.targets.chunks_mut(width).zip(case.scores.chunks_mut(width)) {
            let mut powers: Vec<f64> = (0..width).map(|_| (8.0 * random.f64()).exp()).collect();
            for row in [p, q] {
                let total: f64 = powers.iter().sum();
                row.iter_mut().zip(&powers).for_each(|(entry, power)| *entry = (power / total) as f32);
                powers.iter_mut().for_each(|power| *power *= 1.0 + noise * random.f64());
            }
        }
        check_with_each_row_alone(&case);
        let term = |(&p, &q): (&f32, &f32)| {
            let (p, q) = (f64::from(p), f64::from(q));
            p * ((p - q) / q).ln_1p() - (p - q)
        };
        let rows = case.targets.chunks(width).zip(case.scores.chunks(width));
        let exact: Vec<f64> = rows.map(|(p, q)| p.iter().zip(q).map(term).sum()).collect();
        for backend in Backend::available() {
            for (found, exact) in case.terms(backend, Layout::Rows).unwrap().into_iter().zip(&exact) {
                assert!(
                    (found - exact).abs() <= 1e-3 * exact + 1e-20,
                    "width {width}: {found:e}, not {exact:e}"
                );
            }
        }
    }
}
