//! Wide float32 logits, on rows that strain their own exponential and their one pass.

use infometrics_core::Error;
use infometrics_core::simd::Backend;

use crate::cases::{Case, Layout, Quantity, variants};
use crate::check;

fn plain(quantity: Quantity, rows: usize, width: usize) -> Case<f32> {
    let variant = variants().into_iter().find(|variant| variant.quantity == quantity && variant.from_logits);
    Case::with_ordinary_start(variant.unwrap(), rows, width, rows)
}

#[test]
fn a_shift_of_any_size_keeps_the_loss() {
    for shift in [-1e30, -3e6, -100_001.0, -99_990.0, -300.0, 88.0, 99_990.0, 100_001.0, 1e9] {
        for quantity in [Quantity::Index, Quantity::Divergence] {
            let mut case = plain(quantity, 19, 300);
            case.scores.iter_mut().for_each(|score| *score += shift);
            check(&case);
        }
    }
}

/// Such terms all round the same way, and are lost beside a large one that comes before them in its lane.
#[test]
fn equal_terms_beside_a_large_one_stay_within_the_bound() {
    let (rows, width, mut random) = (400, 4111, fastrand::Rng::with_seed(1));
    for quantity in [Quantity::Index, Quantity::Divergence] {
        let mut case = plain(quantity, rows, width);
        for (p, q) in case.targets.chunks_mut(width).zip(case.scores.chunks_mut(width)) {
            let (column, lead) = (128 * random.usize(0..2) + random.usize(0..16), 6.0 + 12.0 * random.f32());
            for row in [p, q] {
                row.fill(4.0 * random.f32());
                row[column] = row[0] + lead + 3.0 * random.f32();
            }
        }
        check(&case);
    }
}

#[test]
fn a_logit_past_the_exponentials_domain_is_noticed_in_every_layout() {
    for (column, logit) in [(0, 95.0), (130, 180.0), (287, 3e6), (299, 1e30), (140, f32::MAX)] {
        for quantity in [Quantity::Index, Quantity::Divergence] {
            let mut case = plain(quantity, 35, 300);
            (case.scores[20 * 300 + column], case.targets[30 * 300 + column]) = (logit, logit);
            check(&case);
        }
    }
}

#[test]
fn a_bad_logit_is_found_in_every_column_of_tall_rows() {
    let clean = plain(Quantity::Index, 17, 203);
    for (column, bad) in (0..203).zip([f32::NAN, f32::INFINITY, -f32::NAN].into_iter().cycle()) {
        for label in [0, column] {
            let mut case = clean.clone();
            (case.scores[16 * 203 + column], case.labels[16]) = (bad, label as i64);
            for backend in Backend::available() {
                let error = case.terms(backend, Layout::Columns).unwrap_err();
                assert!(
                    matches!(error, Error::Value { row: 16, column: Some(at), .. } if at == column),
                    "{error}"
                );
            }
        }
    }
}
