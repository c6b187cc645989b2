//! Every kernel against a naive loop, on every back end, at every awkward size and layout.

mod cases;
mod naive;
mod paths;
mod small_divergence;
mod totals;
mod wide_logits;

use std::fmt::Write;
use std::sync::Arc;

use cases::{Case, Float, IGNORE, Laid, Layout, Quantity, Variant, WIDTHS, bounds, variants};
use infometrics_core::array::View;
use infometrics_core::confusion::Table;
use infometrics_core::evaluator::{Settings, State, Update};
use infometrics_core::exact::Exact;
use infometrics_core::labels::{Codebook, Label};
use infometrics_core::parallel::Machine;
use infometrics_core::simd::Backend;
use infometrics_core::{Error, Fault};

/// Past a block where that is cheap, and past a vector of rows everywhere.
fn rows_for(width: usize) -> usize {
    if width <= 5 { 531 } else { 19 }
}

fn bits(terms: &[f64]) -> Vec<u64> {
    terms.iter().map(|term| term.to_bits()).collect()
}

/// Compares with the naive loop on every back end, and the other layouts' bits with C order's.
fn check<E: Float>(case: &Case<E>) {
    let (variant, expected) = (case.variant, naive::terms(case));
    let (relative, absolute) = bounds(E::DTYPE, variant.quantity);
    let has_small_bound =
        variant.quantity == Quantity::Divergence && variant.from_logits && size_of::<E>() < 8;
    for backend in Backend::available() {
        let place = format!("{variant:?}, {:?}, width {}, {}", E::DTYPE, case.width, backend.name());
        let terms = case.terms(backend, Layout::Rows).expect(&place);
        for (row, (&found, &exact)) in terms.iter().zip(&expected).enumerate() {
            let allowed = if has_small_bound { 1e-3 * exact + 1e-14 } else { f64::INFINITY };
            let allowed = allowed.min(relative * exact + absolute);
            let close = found == exact || exact.is_finite() && (found - exact).abs() <= allowed;
            assert!(close && found.is_sign_positive(), "{place}: row {row} is {found:e}, not {exact:e}");
        }
        for layout in [Layout::Columns, Layout::Awkward, Layout::Mixed, Layout::Apart] {
            assert!(
                bits(&case.terms(backend, layout).unwrap()) == bits(&terms),
                "{place}: {layout:?} differs"
            );
        }
    }
}

fn check_against_naive<E: Float>(widths: &[usize]) {
    for variant in variants() {
        for &width in widths.iter().filter(|&&width| variant.quantity != Quantity::Binary || width < 20) {
            check(&Case::<E>::new(variant, rows_for(width), width));
        }
    }
}

#[test]
fn float32_matches_the_naive_loop() {
    check_against_naive::<f32>(&WIDTHS);
}

#[test]
fn float64_matches_the_naive_loop() {
    check_against_naive::<f64>(&WIDTHS);
}

#[test]
fn short_floats_match_the_naive_loop() {
    check_against_naive::<half::f16>(&[2, 9, 193, 1039]);
    check_against_naive::<half::bf16>(&[2, 9, 193, 1039]);
}

fn check_entropy_of_underflowing_terms<E: Float>(width: usize, logit: f64) {
    let variant =
        variants().into_iter().find(|variant| variant.from_logits && variant.quantity == Quantity::Entropy);
    let mut scores = vec![E::round(logit); width];
    scores[0] = E::round(0.0);
    let case = Case {
        variant: variant.unwrap(),
        width,
        labels: vec![0],
        targets: scores.clone(),
        scores,
        class_weights: vec![],
    };
    let exact = (width - 1) as f64 * (1.0 - logit) * logit.exp();
    let found = case.terms(Backend::available()[0], Layout::Rows).unwrap()[0];
    let allowed = bounds(E::DTYPE, Quantity::Entropy).1;
    assert!(exact > allowed && (found - exact).abs() <= allowed, "{found:e} is not {exact:e}");
}

#[test]
fn many_terms_that_underflow_still_count() {
    check_entropy_of_underflowing_terms::<f32>(2_000_000, -87.75);
    check_entropy_of_underflowing_terms::<f64>(1 << 17, -709.0);
}

#[test]
fn a_row_has_the_same_bits_alone() {
    for (backend, variant) in
        every_backend_and_variant().filter(|(_, variant)| variant.quantity != Quantity::Binary)
    {
        for width in [3, 10, 200] {
            let case = Case::<f32>::new(variant, 19, width);
            for (row, term) in case.terms(backend, Layout::Rows).unwrap().into_iter().enumerate() {
                assert_eq!(
                    bits(&case.row(row).terms(backend, Layout::Rows).unwrap()),
                    [term.to_bits()],
                    "{variant:?}"
                );
            }
        }
    }
}

fn every_backend_and_variant() -> impl Iterator<Item = (Backend, Variant)> {
    Backend::available()
        .into_iter()
        .flat_map(|backend| variants().into_iter().map(move |variant| (backend, variant)))
}

#[test]
fn a_bad_score_is_found_in_every_column() {
    for (backend, variant) in every_backend_and_variant().filter(|(_, variant)| variant.validate) {
        let bad: &[f32] = match (variant.from_logits, variant.quantity) {
            (true, Quantity::Binary) => &[f32::NAN, -f32::NAN],
            (true, _) => &[f32::NAN, -f32::NAN, f32::INFINITY],
            (false, _) => &[f32::NAN, -f32::NAN, -2e-4, 1.0002, f32::INFINITY],
        };
        for width in [3, 9, 209] {
            let clean = Case::<f32>::new(variant, 3, width);
            for column in (0..width).filter(|column| column % 16 < 9 && column % 192 < 18) {
                for &value in bad {
                    let mut case = clean.clone();
                    case.scores[width + column] = value;
                    case.labels.iter_mut().for_each(|label| *label = (*label).max(0));
                    let error = case.terms(backend, Layout::Rows).unwrap_err();
                    assert!(
                        matches!(error, Error::Value { row: 1, column: Some(at), .. } if at == column),
                        "{variant:?}: {error}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_bad_probability_is_found_though_its_row_sums_to_one() {
    let reads_rows =
        |variant: &Variant| !variant.from_logits && variant.validate && variant.quantity != Quantity::Binary;
    for (backend, variant) in every_backend_and_variant().filter(|(_, variant)| reads_rows(variant)) {
        for width in [3, 10, 209] {
            for (bad, other, in_targets) in
                [(1.0002, 1e-9, false), (-2e-4, 1.0, false), (1.0002, 0.0, true), (-2e-4, 1.0, true)]
            {
                if in_targets && !matches!(variant.quantity, Quantity::Soft | Quantity::Divergence) {
                    continue;
                }
                let mut case = Case::<f32>::with_ordinary_start(variant, 16, width, 16);
                case.labels.fill(0);
                let row =
                    &mut (if in_targets { &mut case.targets } else { &mut case.scores })[width..2 * width];
                row.fill(1e-9);
                (row[1], row[2]) = (bad, other);
                let error = case.terms(backend, Layout::Rows).unwrap_err();
                assert!(
                    matches!(error, Error::Value { row: 1, column: Some(1), .. }),
                    "{variant:?}: {error}"
                );
            }
        }
    }
}

#[test]
fn values_just_outside_read_as_zero_and_one() {
    for (backend, variant) in every_backend_and_variant().filter(|(_, variant)| !variant.from_logits) {
        for (width, excess) in [(2, 0.0), (2, 9.99e-5), (9, 5e-5), (2100, 5e-5)] {
            let mut clean = Case::<f64>::new(variant, 20, width);
            clean.scores[..width].fill(0.0);
            clean.scores[0] = 1.0;
            let mut rounded = clean.clone();
            for value in rounded.scores.iter_mut().chain(&mut rounded.targets) {
                *value = if *value == 0.0 { -excess } else { *value + excess * value.floor() };
            }
            let [expected, found] = [clean, rounded].map(|case| case.terms(backend, Layout::Rows).unwrap());
            for (exact, found) in expected.into_iter().zip(found) {
                assert!(
                    found == exact || (found / exact - 1.0).abs() < 1e-12,
                    "{variant:?}: {found} is not {exact}"
                );
            }
        }
    }
}

#[test]
fn row_sums_are_judged_at_the_stated_tolerance() {
    for (backend, variant) in every_backend_and_variant() {
        if variant.from_logits || variant.quantity == Quantity::Binary {
            continue;
        }
        for (width, tolerance) in [(2, 0.010_001), (9, 0.045_001), (300, 0.050_001)] {
            for (excess, sign, in_targets) in
                [(-1e-7, 1.0, false), (-1e-7, -1.0, true), (1e-7, 1.0, true), (1e-7, -1.0, false)]
            {
                let mut case = Case::<f64>::new(variant, 1, width);
                let in_targets =
                    in_targets && matches!(variant.quantity, Quantity::Soft | Quantity::Divergence);
                let row = if in_targets { &mut case.targets } else { &mut case.scores };
                row.fill((1.0 + sign * (tolerance + excess)) / width as f64);
                let refused = matches!(
                    case.terms(backend, Layout::Rows),
                    Err(Error::Value { fault: Fault::ScoreSum | Fault::TargetSum, .. })
                );
                assert_eq!(refused, variant.validate && excess > 0.0, "{variant:?}, width {width}");
            }
        }
    }
}

#[test]
fn sums_are_exact_on_any_number_of_threads() {
    for (backend, variant) in every_backend_and_variant().filter(|(_, variant)| variant.clip.is_some()) {
        let case = Case::<f32>::new(variant, 2000, 200);
        let terms: Vec<Exact> =
            case.terms(backend, Layout::Rows).unwrap().into_iter().map(Exact::from).collect();
        for threads in [1, 3] {
            let sum = case.with_plan(Layout::Rows, |plan| plan.sum(Machine { backend, threads })).unwrap();
            assert_eq!(sum, terms.iter().sum::<Exact>().to_f64());
        }
    }
}

fn check_decisions<E: Float>() {
    for (backend, variant) in every_backend_and_variant()
        .filter(|(_, variant)| variant.quantity == Quantity::Index && variant.clip.is_some())
    {
        for width in WIDTHS.into_iter().skip(1) {
            let (rows, classes) = (rows_for(width) + 40, width as u32);
            let case = Case::<E>::new(variant, rows, width);
            let decided =
                naive::widen(&case.scores).chunks(width).map(naive::first_highest).collect::<Vec<_>>();
            let counted = case.labels.iter().zip(decided).filter(|(label, _)| **label != IGNORE);
            let cells =
                counted.map(|(&label, decision)| ((label as u32, decision as u32), Exact::from(1_u64)));
            let mut settings = Settings::new(width).unwrap();
            settings.from_logits = variant.from_logits;
            let codebook = Codebook::indices(classes).ignoring(Some(Label::Whole(IGNORE.into())));
            let labels = View::from_slice("y_true", &case.labels, &[rows]);
            let expected = Table::from_cells(classes, false, cells.collect());
            for layout in [Layout::Rows, Layout::Columns] {
                let laid = Laid::new(&case.scores, [rows, width], layout);
                let scores = laid.view("y_score");
                let update = Update::new(&settings, (&labels, &codebook), Some(&scores), None, None).unwrap();
                let mut state = State::new(Arc::new(settings.clone()), false);
                state.add(&update.score(Machine { backend, threads: 1 }, false).unwrap()).unwrap();
                assert_eq!(state.table(), expected, "width {width}, {layout:?}");
            }
        }
    }
}

#[test]
fn the_first_highest_score_decides() {
    check_decisions::<f32>();
    check_decisions::<f64>();
    check_decisions::<half::f16>();
    check_decisions::<half::bf16>();
}

/// A checksum of the result bits at every width, and the bits of one row, for each variant.
fn result_bits<E: Float>(backend: Backend, out: &mut String) {
    for variant in variants() {
        let terms =
            WIDTHS.map(|width| Case::<E>::new(variant, 19, width).terms(backend, Layout::Rows).unwrap());
        let bytes: Vec<u8> = terms.concat().iter().flat_map(|term| term.to_le_bytes()).collect();
        let Variant { quantity, from_logits, smoothing, class_weighted, clip, .. } = variant;
        let options = format!(
            "logits={from_logits} smoothing={smoothing} class_weight={class_weighted} clip={}",
            clip.is_some()
        );
        writeln!(
            out,
            "{:08x} {:016x} {:?} {quantity:?} {options}",
            crc32fast::hash(&bytes),
            terms[8][0].to_bits(),
            E::DTYPE
        )
        .unwrap();
    }
}

/// After a deliberate change to the arithmetic, run this with `INFOMETRICS_WRITE_GOLDEN=1`.
#[test]
fn every_fused_back_end_gives_the_golden_bits() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/golden_bits.txt");
    for backend in Backend::available().into_iter().filter(|backend| backend.name() != "portable") {
        let mut found = String::new();
        result_bits::<f32>(backend, &mut found);
        result_bits::<f64>(backend, &mut found);
        result_bits::<half::f16>(backend, &mut found);
        result_bits::<half::bf16>(backend, &mut found);
        if std::env::var_os("INFOMETRICS_WRITE_GOLDEN").is_some() {
            std::fs::write(path, &found).unwrap();
        }
        let golden = std::fs::read_to_string(path).unwrap();
        assert_eq!(found.lines().count(), golden.lines().count());
        for (found, golden) in found.lines().zip(golden.lines()) {
            assert_eq!(found, golden, "on {}", backend.name());
        }
    }
}
