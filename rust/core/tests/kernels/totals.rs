//! From the rows' losses to weighted terms, sums, means and running totals.

use std::sync::Arc;

use infometrics_core::array::View;
use infometrics_core::evaluator::{Settings, State, Update};
use infometrics_core::exact::Exact;
use infometrics_core::labels::Codebook;
use infometrics_core::parallel::Machine;
use infometrics_core::scores::Totals;
use infometrics_core::simd::Backend;

use crate::cases::{Case, IGNORE, Layout, Quantity, variants};

const ROWS: usize = 531;

fn machine() -> Machine {
    Machine { backend: Backend::available()[0], threads: 1 }
}

fn exact_sum(values: impl Iterator<Item = f64>) -> Exact {
    values.map(Exact::from).collect::<Vec<_>>().iter().sum()
}

fn assert_close(found: f64, exact: f64, relative: f64) {
    assert!(found == exact || (found / exact - 1.0).abs() < relative, "{found:e} is not {exact:e}");
}

/// A row's share of the mean's denominator, before its sample weight.
fn mass(case: &Case<f32>, row: usize) -> f64 {
    let targets = &case.targets[row * case.width..][..case.width];
    match (case.variant.quantity, case.labels[row]) {
        (Quantity::Index, IGNORE) => 0.0,
        _ if !case.variant.class_weighted => 1.0,
        (Quantity::Index, class) => case.class_weights[class as usize],
        _ => {
            targets.iter().zip(&case.class_weights).map(|(&target, weight)| f64::from(target) * weight).sum()
        }
    }
}

#[test]
fn terms_sums_and_means_follow_from_the_losses() {
    let uneven: Vec<f64> = (0..ROWS).map(|row| [1.0, 0.0, 0.3, 1e6, 7.0][row % 5]).collect();
    for variant in variants().into_iter().filter(|variant| variant.quantity != Quantity::Binary) {
        // With awkward rows some losses are infinite.
        for (ordinary, weights) in
            [(ROWS, None), (ROWS, Some(&uneven[..])), (1, None), (1, Some(&uneven[..]))]
        {
            let case = Case::<f32>::with_ordinary_start(variant, ROWS, 5, ordinary);
            let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
            let losses = case.terms(machine().backend, Layout::Rows).unwrap();
            let terms: Vec<f64> = (0..ROWS)
                .map(|row| if weight(row) > 0.0 { weight(row) * losses[row] } else { 0.0 })
                .collect();
            let is_finite = terms.iter().all(|term| term.is_finite());
            let sum = if is_finite { exact_sum(terms.iter().copied()).to_f64() } else { f64::INFINITY };
            let denominator: f64 = (0..ROWS).map(|row| weight(row) * mass(&case, row)).sum();
            let checked = case.with_weighted_plan(Layout::Rows, weights, |mut plan| {
                let mut halved = vec![f64::NAN; ROWS];
                plan.terms(machine(), 2.0, &mut halved)?;
                assert!(halved.iter().zip(&terms).all(|(half, &term)| 2.0 * half == term), "{variant:?}");
                assert_eq!(plan.sum(machine())?, sum, "{variant:?}");
                plan.mean(machine()).map(|mean| assert_close(mean, sum / denominator, 1e-6))
            });
            checked.unwrap();
        }
    }
}

#[test]
fn a_mean_is_the_same_at_any_scale_of_the_weights() {
    let case = Case::<f64>::with_ordinary_start(variants()[0], ROWS, 5, ROWS);
    let mean = |scale: f64| {
        let weights: Vec<f64> = (0..ROWS).map(|row| scale * [1.0, 3.0, 7.0][row % 3]).collect();
        case.with_weighted_plan(Layout::Rows, Some(&weights), |mut plan| plan.mean(machine())).unwrap()
    };
    for scale in [5e-324, f64::MIN_POSITIVE / 64.0, 1021_f64.exp2()] {
        assert_eq!(mean(scale), mean(1.0), "at {scale:e}");
    }
}

/// The totals of rows of two classes whose true class has these probabilities.
fn totals(probabilities: &[f64], weights: Option<&[f64]>) -> Totals {
    let (rows, settings, codebook) = ([probabilities.len()], Settings::new(2).unwrap(), Codebook::indices(2));
    let labels = vec![1_i64; rows[0]];
    let (labels, scores) =
        (View::from_slice("y_true", &labels, &rows), View::from_slice("y_score", probabilities, &rows));
    let weights = weights.map(|weights| View::from_slice("sample_weight", weights, &rows));
    let update = Update::new(&settings, (&labels, &codebook), Some(&scores), None, weights.as_ref()).unwrap();
    let mut state = State::new(Arc::new(settings), false);
    state.add(&update.score(machine(), false).unwrap()).unwrap();
    state.counts().scored.clone()
}

#[test]
fn infinite_rows_are_counted_apart_and_can_be_taken_back() {
    let (probabilities, weights) = ([0.5, 0.0, 0.25, 0.0, 0.0], [1.0, 10.0, 3.0, 100.0, 0.0]);
    for (weights, counts, bits) in [(None, (5, 3), 1.5), (Some(&weights[..]), (4, 2), 1.75)] {
        let all = totals(&probabilities, weights);
        assert_eq!(((all.rows, all.infinite_rows), all.mean()), (counts, Some(f64::INFINITY)));
        assert_close(all.finite_mean().unwrap(), bits * 2_f64.ln(), 1e-15);
        let mut first = totals(&probabilities[..2], weights.map(|weights| &weights[..2]));
        let rest = totals(&probabilities[2..], weights.map(|weights| &weights[2..]));
        assert_eq!((all.checked_sub(&rest), first.checked_sub(&all)), (Some(first.clone()), None));
        first.add(&rest);
        assert_eq!(first, all);
    }
    assert_eq!((totals(&[0.0], None).finite_mean(), totals(&[0.5], Some(&[0.0])).mean()), (None, None));
}
