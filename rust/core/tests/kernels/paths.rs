//! A kernel takes different paths for different rows and layouts. None may change a row's result.

use infometrics_core::simd::Backend;
use infometrics_core::{Error, Fault};

use crate::cases::{Case, Float, Layout, Quantity, Variant, variants};
use crate::{bits, check};

fn without_weights(quantity: Quantity, from_logits: bool) -> impl Iterator<Item = Variant> {
    variants().into_iter().filter(move |variant| {
        variant.quantity == quantity && variant.from_logits == from_logits && !variant.class_weighted
    })
}

fn soft_targets() -> impl Iterator<Item = Variant> {
    without_weights(Quantity::Soft, false).filter(|variant| variant.smoothing == 0.0)
}

#[test]
fn ordinary_soft_targets_match_at_every_short_width() {
    for variant in soft_targets() {
        for width in (2..=18).chain([193, 208]) {
            for rows in [7, 8, 21, 533] {
                check(&Case::<f32>::with_ordinary_start(variant, rows, width, rows));
            }
            check(&Case::<f64>::with_ordinary_start(variant, 21, width, 21));
        }
    }
}

/// One awkward entry among ordinary rows must be noticed, and must leave the other rows' bits alone.
#[test]
fn one_awkward_soft_row_changes_no_other() {
    for variant in soft_targets() {
        for width in [4, 7, 10, 13, 16, 200] {
            let mut clean = Case::<f32>::with_ordinary_start(variant, 21, width, 21);
            let uniform = 1.0 / width as f32;
            clean.scores.iter_mut().for_each(|score| *score = 0.5 * (*score + uniform));
            for (row, column) in (0..width.min(21)).map(|step| (20 - step, width - 1 - step)) {
                for (in_targets, value) in
                    [(false, 0.0), (false, 1e-42), (false, 1e-4), (false, -5e-5), (true, -5e-5)]
                {
                    let mut case = clean.clone();
                    let values = if in_targets { &mut case.targets } else { &mut case.scores };
                    let cells = &mut values[row * width..][..width];
                    cells[(column + 1) % width] += std::mem::replace(&mut cells[column], value) - value;
                    let mut as_read = case.clone();
                    for value in as_read.scores.iter_mut().chain(&mut as_read.targets) {
                        *value = value.clamp(0.0, 1.0);
                    }
                    check(&as_read);
                    for backend in Backend::available() {
                        let [mut before, expected, found] = [&clean, &as_read, &case]
                            .map(|case| bits(&case.terms(backend, Layout::Rows).unwrap()));
                        before[row] = expected[row];
                        assert!(found == before, "{variant:?}, width {width}, row {row}, {value}");
                    }
                }
            }
        }
    }
}

#[test]
fn one_bad_soft_row_among_ordinary_ones_is_refused() {
    let variant = soft_targets().next().unwrap();
    for width in (4..=17).chain([200]) {
        for (row, column) in (0..width.min(21)).map(|step| (20 - step, width - 1 - step)) {
            for (in_targets, added, expected) in [
                (false, f32::NAN, Fault::Score(infometrics_core::Lookalike::Amounts)),
                (true, f32::NAN, Fault::Target),
                (false, 0.051, Fault::ScoreSum),
                (true, 0.051, Fault::TargetSum),
            ] {
                let mut case = Case::<f32>::with_ordinary_start(variant, 21, width, 21);
                (if in_targets { &mut case.targets } else { &mut case.scores })[row * width + column] +=
                    added;
                for backend in Backend::available() {
                    let error = case.terms(backend, Layout::Rows).unwrap_err();
                    assert!(
                        matches!(error, Error::Value { row: at, fault, .. } if at == row && fault == expected),
                        "width {width}: {error}"
                    );
                }
            }
        }
    }
}

fn check_one_awkward_binary_score<E: Float>() {
    for variant in without_weights(Quantity::Binary, false) {
        let clean = Case::<E>::with_ordinary_start(variant, 20, 3, 20);
        for (row, value) in [0.0, -0.0, 1e-42, 9e-21, 1e-20, 1.0, 1.00005, -5e-5].into_iter().enumerate() {
            let mut case = clean.clone();
            case.scores[7 * row] = E::round(value);
            let mut as_read = case.clone();
            as_read.scores[7 * row] = E::round(value.clamp(0.0, 1.0));
            check(&as_read);
            for backend in Backend::available() {
                let [mut before, expected, found] =
                    [&clean, &as_read, &case].map(|case| bits(&case.terms(backend, Layout::Rows).unwrap()));
                before[7 * row] = expected[7 * row];
                assert!(found == before, "{variant:?}, {value}");
            }
        }
    }
}

#[test]
fn one_awkward_binary_score_changes_no_other_row() {
    check_one_awkward_binary_score::<f32>();
    check_one_awkward_binary_score::<f64>();
}

fn check_true_class_far_behind<E: Float>(lowest: f64) {
    let gaps = [60.0, 64.0, 66.0, 68.0, 69.0, 69.5, 70.5, 88.0, 89.0, 720.0, 1e9, -lowest, f64::INFINITY];
    for variant in without_weights(Quantity::Index, true) {
        for width in [2, 10, 200] {
            let mut case = Case::<E>::with_ordinary_start(variant, 40, width, 40);
            case.labels.iter_mut().for_each(|label| *label = (*label).max(0));
            // Each far row comes both before and after the row that makes the kernel look for them.
            for (row, gap) in gaps.iter().chain(gaps.iter().rev()).enumerate() {
                case.scores[row * width..][..width].fill(E::round(0.0));
                case.scores[row * width + case.labels[row] as usize] = E::round(-gap);
            }
            check(&case);
            for backend in Backend::available() {
                let terms = bits(&case.terms(backend, Layout::Rows).unwrap());
                for (row, &term) in terms.iter().enumerate() {
                    assert_eq!(bits(&case.row(row).terms(backend, Layout::Rows).unwrap()), [term]);
                }
            }
        }
    }
}

#[test]
fn a_true_class_far_behind_has_one_loss_whatever_came_before() {
    check_true_class_far_behind::<f32>(f32::MIN.into());
    check_true_class_far_behind::<f64>(-1e300);
    check_true_class_far_behind::<half::bf16>(-1e38);
}

/// These logits are further apart than float32 can hold, which must not read as a mask.
#[test]
fn a_gap_that_overflows_is_still_finite() {
    for variant in variants().into_iter().filter(|variant| variant.from_logits) {
        for width in [3, 200].into_iter().filter(|_| variant.quantity != Quantity::Binary) {
            let mut case = Case::<f32>::with_ordinary_start(variant, 3, width, 3);
            for (row, scores) in case.scores.chunks_mut(width).enumerate() {
                (scores[0], scores[1], case.labels[row]) = (f32::MIN, f32::MAX, row as i64);
            }
            check(&case);
        }
    }
}

/// Models mask with the lowest float32, and the sum of many such costs must not read as a true mask.
#[test]
fn many_lowest_logits_have_a_finite_smoothed_loss() {
    for variant in without_weights(Quantity::Index, true).filter(|variant| variant.smoothing > 0.0) {
        for width in [10, 100_000] {
            let mut case = Case::<f32>::new(variant, 1, width);
            case.scores.fill(f32::MIN);
            case.scores[case.labels[0] as usize] = 0.0;
            check(&case);
        }
    }
}

#[test]
fn column_major_rows_are_gathered_at_any_size() {
    let wanted = |variant: &Variant| variant.from_logits && variant.clip.is_none() && !variant.class_weighted;
    let index = variants().into_iter().find(wanted).unwrap();
    let soft = soft_targets().next().unwrap();
    for (rows, width) in [
        (530, 15),
        (530, 16),
        (530, 21),
        (530, 40),
        (530, 192),
        (530, 193),
        (259, 200),
        (35, 20_000),
        (10, 200_000),
    ] {
        check(&Case::<f32>::new(index, rows, width));
        check(&Case::<f64>::new(soft, rows, width));
    }
    check(&Case::<half::bf16>::new(index, 259, 200));
}

/// A product on the way to these losses is too large or too small for float64, though the loss is not.
#[test]
fn extreme_class_weights_and_masks_keep_their_loss() {
    let smoothed = |variant: &Variant| variant.class_weighted && variant.smoothing > 0.0;
    for variant in variants().into_iter().filter(smoothed) {
        let rows: &[([f64; 3], [f64; 3])] = match variant.from_logits {
            true => &[
                ([0.0, f64::MIN, f64::MIN], [2.0; 3]),
                ([-1e308, 0.0, 0.0], [2.0, 1.0, 1.0]),
                ([f64::NEG_INFINITY, 0.0, f64::MIN], [0.0, 1.0, 7.0]),
                ([0.0, -1e9, 0.0], [1.0, 1e300, 1.0]),
                ([0.0, f64::MIN, 0.0], [1.0, 1e-307, 1.0]),
            ],
            false => &[([0.5, 0.0, 0.5], [1.0, 1e-320, 1.0]), ([0.5, 1e-300, 0.5], [1.0, 1e306, 1.0])],
        };
        for (scores, weights) in rows {
            let (scores, class_weights) = (scores.into(), weights.into());
            let targets = vec![1.0, 0.0, 0.0];
            check(&Case::<f64> { variant, width: 3, labels: vec![0], scores, targets, class_weights });
        }
    }
    for variant in
        variants().into_iter().filter(|variant| variant.quantity == Quantity::Soft && variant.class_weighted)
    {
        let scores = if variant.from_logits { vec![0.0, -1e9] } else { vec![1.0, 1e-300] };
        let (targets, class_weights) =
            (vec![1.0, 1e-20], vec![1.0, if variant.from_logits { 1e300 } else { 1e306 }]);
        check(&Case::<f64> { variant, width: 2, labels: vec![0], scores, targets, class_weights });
    }
}
