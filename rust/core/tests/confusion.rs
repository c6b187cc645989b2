//! Counting against a map, and information against its definition.

use std::collections::BTreeMap;

use infometrics_core::array::View;
use infometrics_core::confusion::{Norm, PairPlan, Table};
use infometrics_core::dtype::Stored;
use infometrics_core::exact::Exact;
use infometrics_core::labels::{Codebook, Label};
use infometrics_core::parallel::Machine;
use infometrics_core::simd::Backend;

const IGNORE: i64 = -100;
/// Ordinary ones first, then some that are far from those.
const WEIGHTS: [f64; 11] = [0.0, 0.1, 0.3, 1.0, 100.0, 129.0, 1e-11, 1e-12, 5e-324, 1e300, -0.0];

fn check_counting<E: Stored + From<i8>>(rows: usize, mut label: impl FnMut(usize) -> E) {
    let stored_truth: Vec<E> =
        (0..rows).map(|row| if row % 97 == 5 { (IGNORE as i8).into() } else { label(row) }).collect();
    let stored_decided: Vec<E> = (0..rows).map(&mut label).collect();
    let [truth, decided]: [Vec<i64>; 2] =
        [&stored_truth, &stored_decided].map(|labels| labels.iter().map(|label| label.key()).collect());
    let weights: Vec<f64> =
        (0..rows).map(|row| WEIGHTS[if row < 600 { row % 4 } else { row % 11 }]).collect();
    let mut codes: BTreeMap<i64, u32> = truth.iter().chain(&decided).map(|&label| (label, 0)).collect();
    codes.values_mut().zip(0..).for_each(|(code, next)| *code = next);
    let book = Codebook::named(
        codes.len() as u32,
        codes.iter().map(|(&label, &code)| (Label::Whole(label.into()), code)),
    );
    for weighted in [false, true] {
        let cell = |row: usize| {
            (
                (codes[&truth[row]], codes[&decided[row]]),
                Exact::from(if weighted { weights[row] } else { 1.0 }),
            )
        };
        let cells = (0..rows).filter(|&row| truth[row] != IGNORE).map(cell);
        let expected = Table::from_cells(codes.len() as u32, weighted, cells.collect()).unwrap();
        let weights = weighted.then(|| View::from_slice("sample_weight", &weights, &[rows]));
        let (truth, decided) = (
            View::from_slice("y_true", &stored_truth, &[rows]),
            View::from_slice("y_pred", &stored_decided, &[rows]),
        );
        let plan = PairPlan::new(&truth, &decided, weights.as_ref()).unwrap();
        for (backend, threads) in Backend::available().into_iter().zip([3, 1]) {
            let pairs = plan.count(Machine { backend, threads }, Some(Label::Whole(IGNORE.into()))).unwrap();
            assert!(
                pairs.table([&book, &book]) == Ok(Some(expected.clone())),
                "{rows} rows, weighted: {weighted}"
            );
        }
    }
}

#[test]
fn pairs_are_counted_whatever_their_spread() {
    let mut random = fastrand::Rng::with_seed(1);
    for rows in [0, 1, 7, 513, 20_000] {
        check_counting(rows, |_| random.i64(-1..10));
        check_counting(rows, |_| random.i64(0..300));
        check_counting(rows, |row| row as i64 / 64);
        check_counting(rows, |_| [0, 1_000_000_000_000, i64::MIN, i64::MAX][random.usize(0..4)]);
        check_counting(rows, |row| if row == 9000 { 1 << 40 } else { random.i64(0..3) });
    }
    check_counting(300_000, |_| random.i64(0..10));
}

#[test]
fn narrow_labels_are_counted_up_to_the_ends_of_their_range() {
    let mut random = fastrand::Rng::with_seed(4);
    for rows in [7, 20_000] {
        check_counting(rows, |_| random.i8(..));
        check_counting(rows, |_| random.i16(-3..1500));
        check_counting(rows, |row| if row < 5000 { i32::MAX } else { i32::MIN } ^ random.i32(0..3));
    }
}

#[test]
fn more_pairs_than_one_list_holds_are_merged() {
    let mut random = fastrand::Rng::with_seed(5);
    check_counting(1_100_000, |_| random.i32(0..3000));
}

fn table<E: Stored>(classes: usize, counts: &[E]) -> Table {
    Table::from_dense(&View::from_slice("counts", counts, &[classes, counts.len() / classes])).unwrap()
}

fn assert_close(found: f64, exact: f64, tolerance: f64) {
    assert!((found - exact).abs() <= tolerance, "{found:e} is not {exact:e}");
}

#[test]
fn information_follows_its_definition() {
    let mut random = fastrand::Rng::with_seed(2);
    let entropy = |shares: &[f64]| -shares.iter().filter(|&&p| p > 0.0).map(|p| p * p.ln()).sum::<f64>();
    for round in 0..600 {
        let classes = random.usize(2..5);
        let mut draw = |cell: usize| match round % 3 {
            0 => 1000 + random.u64(0..150),
            1 => random.u64(0..3) * random.u64(0..50) + u64::from(cell.is_multiple_of(classes + 2)),
            _ => random.u64(0..3) + 200 * u64::from(cell.is_multiple_of(classes + 2)),
        };
        let counts: Vec<u64> = (0..classes * (classes + 1)).map(&mut draw).collect();
        let joint: Vec<f64> =
            counts.iter().map(|&count| count as f64 / counts.iter().sum::<u64>() as f64).collect();
        let rows: Vec<f64> = joint.chunks(classes + 1).map(|row| row.iter().sum()).collect();
        let columns: Vec<f64> =
            (0..=classes).map(|column| joint[column..].iter().step_by(classes + 1).sum()).collect();
        let (target, decision, both) = (entropy(&rows), entropy(&columns), entropy(&joint));
        let mutual = target + decision - both;
        let rejects = (0..classes)
            .map(|row| (joint[row * (classes + 1) + classes], rows[row]))
            .filter(|cell| cell.0 > 0.0);
        let from_rejects: f64 = rejects.map(|(p, row)| p * (p / row / columns[classes]).ln()).sum();
        for found in
            [table(classes, &counts).information().unwrap(), table(classes, &joint).information().unwrap()]
        {
            assert_close(found.mutual.to_f64(), mutual, 1e-14);
            assert_close(found.conditional.to_f64(), both - decision, 1e-14);
            assert_close(found.normalized_accepted() * target, mutual - from_rejects, 1e-14);
            for (norm, divisor) in [
                ("target", target),
                ("decision", decision),
                ("arithmetic", (target + decision) / 2.0),
                ("geometric", (target * decision).sqrt()),
                ("min", target.min(decision)),
                ("max", target.max(decision)),
                ("joint", both),
            ] {
                assert_close(found.normalized(norm.parse().unwrap()) * divisor, mutual, 1e-14);
            }
        }
    }
}

#[test]
fn extreme_tables_are_exact() {
    let ni = |table: Table| table.information().unwrap().normalized(Norm::Target);
    assert_eq!(ni(table(2, &[3_u64 << 60, 5 << 60, 3 * 7, 5 * 7])), 0.0);
    assert_eq!(ni(table(2, &[0.1, 0.3, 0.2, 0.6])), 0.0);
    assert_eq!(ni(table(2, &[u64::MAX, 0, 0, 0, 1, u64::MAX])), 1.0);
    assert_eq!(ni(table(2, &[1e308, 0.0, 0.0, 5e-324])), 1.0);
    assert!(ni(table(2, &[4_u8, 2, 0, 0])).is_nan());
    assert_eq!(
        table(3, &[3_u8, 0, 0, 7, 0, 0, 0, 0, 11]).information().unwrap().normalized(Norm::Decision),
        1.0
    );
    // A cell so far below its expectation that x - 1 rounds to -1 adds what an empty one does.
    let nearly_empty = table(2, &[1, 1_u64 << 62, 1 << 62, 1 << 62]).information().unwrap();
    assert_close(nearly_empty.mutual.to_f64(), 3_f64.ln() - 4.0 / 3.0 * 2_f64.ln(), 1e-15);
    // A cell more than 1e308 times its expectation, beside two classes that cannot be told apart.
    let rare = table(3, &[1e300, 1e300, 0.0, 1e300, 1e300, 0.0, 0.0, 0.0, 1e-300]).information().unwrap();
    let share = Exact::from(1e-300).scaled() / Exact::from(4e300).scaled();
    assert_close((rare.mutual.scaled() / share).to_f64(), 1.0 + 4_f64.ln() + 600.0 * 10_f64.ln(), 1e-10);
    // For [[n + 1, n - 1], [n - 1, n + 1]], I = 1 / (2 n²) + O(1 / n⁴).
    let n = 1_u64 << 62;
    assert_close(
        table(2, &[n + 1, n - 1, n - 1, n + 1]).information().unwrap().mutual.to_f64() * 125_f64.exp2(),
        1.0,
        1e-14,
    );
}

#[test]
fn equal_figures_are_equal_to_the_bit() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let [a, b, c, d] = [(); 4].map(|()| random.u64(1..1000));
        let rejects_one_class_only = table(2, &[a, 0, b, 0, c, 0]).information().unwrap();
        assert_eq!(rejects_one_class_only.mutual, rejects_one_class_only.target);
        let never_rejects = table(2, &[100 * a, b, c, 100 * d]).information().unwrap();
        assert_eq!(never_rejects.accepted, never_rejects.mutual);
        let [a, b, c, d] = [100 * a, b, c, 100 * d].map(|count| count as f64);
        let hardly_rejects = table(2, &[a, b, 1e-30, c, d, 0.0]).information().unwrap();
        assert!(hardly_rejects.accepted <= hardly_rejects.mutual);
    }
}
