//! The searches against brute force.

use fastrand::Rng;

use super::*;

const OBJECTIVES: [Objective; 2] = [Objective::Ni, Objective::NiAccepted];

/// The objective by the textbook sum. The last column rejects.
fn value(table: &[Vec<f64>], objective: Objective) -> f64 {
    let supports: Vec<f64> = table.iter().map(|row| row.iter().sum()).collect();
    let n: f64 = supports.iter().sum();
    let mut information = 0.0;
    for column in 0..table.len() + usize::from(objective == Objective::Ni) {
        let decided: f64 = table.iter().map(|row| row[column]).sum();
        for (row, support) in table.iter().zip(&supports).filter(|(row, _)| row[column] > 0.0) {
            information += row[column] * (row[column] * n / (support * decided)).ln();
        }
    }
    information / supports.iter().filter(|&&s| s > 0.0).map(|s| s * (n / s).ln()).sum::<f64>()
}

fn rejected(table: &[Vec<f64>]) -> f64 {
    table.iter().map(|row| row[table.len()]).sum::<f64>() / table.iter().flatten().sum::<f64>()
}

fn count(classes: usize, truth: &[u32], weights: &[f64], column: impl Fn(usize) -> usize) -> Vec<Vec<f64>> {
    let mut table = vec![vec![0.0; classes + 1]; classes];
    for (row, &class) in truth.iter().enumerate() {
        table[class as usize][column(row)] += weights[row];
    }
    table
}

fn is_ordered(table: &[Vec<f64>]) -> bool {
    let bands = [0, 2, 1].map(|column| (table[0][column], table[1][column]));
    let bands: Vec<_> = bands.into_iter().filter(|(a, b)| a + b > 0.0).collect();
    bands.windows(2).all(|pair| pair[0].1 * pair[1].0 <= pair[1].1 * pair[0].0)
}

/// Asserts that `found` is the best of `all` within the budget, and rejects least among the best.
fn assert_best(found: &[Vec<f64>], all: impl Iterator<Item = Vec<Vec<f64>>>, goal: Goal) {
    let (ours, our_rejects) = (value(found, goal.objective), rejected(found));
    assert!(our_rejects <= goal.max_reject_rate);
    for table in all.filter(|table| rejected(table) <= goal.max_reject_rate) {
        let theirs = value(&table, goal.objective);
        assert!(theirs <= ours + 1e-12, "{table:?} beats {found:?} for {goal:?}");
        assert!(theirs < ours - 1e-14 || rejected(&table) >= our_rejects, "{table:?} ties {found:?}");
    }
}

fn random_goal(rng: &mut Rng) -> Goal {
    let max_reject_rate = [0.0, 0.05, 0.1, 0.25, 0.3, 0.5, 1.0][rng.usize(..7)];
    Goal { objective: OBJECTIVES[rng.usize(..2)], max_reject_rate }
}

/// Classes 0 and 1 both occur. Weights are eighths, so that the brute force sums them exactly.
fn random_rows(rng: &mut Rng, rows: usize, classes: u32) -> (Vec<u32>, Vec<f64>, bool) {
    let truth = (0..rows).map(|row| if row < 2 { row as u32 } else { rng.u32(..classes) }).collect();
    let weighted = rng.bool();
    let weights = (0..rows).map(|_| if weighted { f64::from(rng.u8(1..40)) / 8.0 } else { 1.0 });
    (truth, weights.collect(), weighted)
}

#[test]
fn bands_match_brute_force() {
    let mut rng = Rng::with_seed(1);
    for trial in 0..6000 {
        let rows = rng.usize(2..if trial % 20 == 0 { 90 } else { 16 });
        let (truth, weights, weighted) = random_rows(&mut rng, rows, 2);
        let (levels, signal) = (rng.i32(1..60), rng.i32(-3..20));
        let scores: Vec<f64> =
            truth.iter().map(|&t| f64::from(rng.i32(0..levels) + signal * t as i32)).collect();
        let goal = random_goal(&mut rng);
        let table = |low: f64, high: f64| {
            count(2, &truth, &weights, |row| {
                if scores[row] < low { 0 } else { 1 + usize::from(scores[row] < high) }
            })
        };
        let bands = fit_bands(&truth, &scores, weighted.then_some(&weights), goal).unwrap().0;
        let found = table(bands.low, bands.high);
        assert!(bands.low <= bands.high && is_ordered(&found));
        let cuts: Vec<f64> = scores.iter().copied().chain([f64::INFINITY]).collect();
        let pairs = cuts
            .iter()
            .flat_map(|&low| cuts.iter().filter(move |&&high| low <= high).map(move |&high| (low, high)));
        assert_best(&found, pairs.map(|(low, high)| table(low, high)).filter(|t| is_ordered(t)), goal);
    }
}

#[test]
fn bands_match_brute_force_when_every_cut_is_a_hull_vertex() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..40 {
        let mut levels: Vec<[f64; 2]> =
            (0..60).map(|_| [(); 2].map(|()| f64::from(rng.u16(1..2000)))).collect();
        levels.sort_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])));
        let truth: Vec<u32> = (0..120).map(|row| row % 2).collect();
        let scores: Vec<f64> = (0..120).map(|row| f64::from(row / 2)).collect();
        let (weights, goal) = (levels.concat(), random_goal(&mut rng));
        let table = |low: f64, high: f64| {
            count(2, &truth, &weights, |row| {
                if scores[row] < low { 0 } else { 1 + usize::from(scores[row] < high) }
            })
        };
        let bands = fit_bands(&truth, &scores, Some(&weights), goal).unwrap().0;
        let pairs = (0..=60).flat_map(|low| (low..=60).map(move |high| (f64::from(low), f64::from(high))));
        assert_best(&table(bands.low, bands.high), pairs.map(|(low, high)| table(low, high)), goal);
    }
}

#[test]
fn thresholds_part_neighbouring_and_infinite_scores() {
    let goal = Goal { objective: Objective::Ni, max_reject_rate: 1.0 };
    let (inf, max) = (f64::INFINITY, f64::MAX);
    for scores in [[1.0, 1f64.next_up()], [-inf, inf], [-inf, -max], [max, inf], [-max, max], [0.0, 5e-324]] {
        let bands = fit_bands(&[0, 1], &scores, None, goal).unwrap().0;
        assert!(scores[0] < bands.low && bands.high <= scores[1], "{scores:?} gave {bands:?}");
    }
    let zeros = fit_bands(&[0, 1], &[-0.0, 0.0], None, goal).unwrap().0;
    assert!(zeros.low.is_infinite() && zeros.auc == 0.5);
    assert_eq!(fit_bands(&[0, 0, 1], &[inf; 3], None, goal).unwrap().0.high, -inf);
}

#[test]
fn the_scale_of_the_weights_does_not_matter() {
    let goal = Goal { objective: Objective::Ni, max_reject_rate: 0.25 };
    let (truth, scores) = ([0, 0, 0, 1, 0, 1, 0, 1], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for weight in [5e-324, 1e-300, 0.1, f64::MAX] {
        let bands = fit_bands(&truth, &scores, Some(&[weight; 8]), goal).unwrap().0;
        assert_eq!((bands.low, bands.high), (2.5, 4.5));
        assert!((bands.auc - 0.8).abs() < 1e-15);
    }
}

#[test]
fn the_allowance_is_what_a_reader_would_divide_to() {
    assert_eq!(mass::allowance(100, 0.29), 29);
    assert_eq!(mass::allowance(100, 0.289), 28);
    assert_eq!(mass::allowance(1 << 126, 0.0), 0);
    assert_eq!(mass::allowance(7, 1.0), 7);
}

#[test]
fn confidence_threshold_and_curve_match_brute_force() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..3000 {
        let (rows, classes) = (rng.usize(2..30), rng.usize(2..6));
        let (truth, weights, weighted) = random_rows(&mut rng, rows, classes as u32);
        let decisions: Vec<u32> =
            truth.iter().map(|&t| if rng.bool() { t } else { rng.u32(..classes as u32) }).collect();
        let confidence: Vec<f64> = (0..rows).map(|_| f64::from(rng.u8(..12))).collect();
        let table = |threshold: f64| {
            count(classes, &truth, &weights, |row| {
                if confidence[row] < threshold { classes } else { decisions[row] as usize }
            })
        };
        let weights = weighted.then_some(&weights[..]);
        let decided =
            Decided { classes, truth: &truth, decisions: &decisions, confidence: &confidence, weights };
        let goal = random_goal(&mut rng);
        let limits = &[Limit { figure: Figure::RejectRate, bound: goal.max_reject_rate }];
        let terms = Terms { aim: Aim::Information(goal.objective), limits };
        let threshold = fit_limited_confidence(decided, terms).unwrap().unwrap();
        assert_best(&table(threshold), (0..13).map(|t| table(f64::from(t))), goal);

        let curve = reject_curve(decided).unwrap();
        let levels: Vec<f64> = (0..12).map(f64::from).filter(|level| confidence.contains(level)).collect();
        assert_eq!(curve.ni.len(), levels.len());
        for (point, &level) in levels.iter().enumerate() {
            assert_eq!(curve.reject_rate[point], rejected(&table(level)));
            assert!((curve.ni[point] - value(&table(level), Objective::Ni)).abs() < 1e-13);
        }
    }
}

#[test]
fn the_ascent_ends_where_no_permitted_threshold_or_weight_is_better() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let (rows, classes) = (rng.usize(6..40), rng.usize(3..5));
        let (truth, weights, weighted) = random_rows(&mut rng, rows, classes as u32);
        let probabilities: Vec<f64> = (0..rows * classes)
            .map(|cell| rng.f64() * if truth[cell / classes] as usize == cell % classes { 1.0 } else { 0.5 })
            .collect();
        let table = |scale: &[f64], thresholds: &[f64]| {
            count(classes, &truth, &weights, |row| {
                let p = &probabilities[row * classes..][..classes];
                let top =
                    (0..classes).max_by(|&a, &b| (scale[a] * p[a]).total_cmp(&(scale[b] * p[b]))).unwrap();
                if p[top] < thresholds[top] { classes } else { top }
            })
        };
        let is_well_named = |table: &[Vec<f64>]| {
            let rate = |class: usize, column: usize| {
                table[class][column] / table[class].iter().sum::<f64>().max(1e-9)
            };
            (0..classes).all(|column| (0..classes).all(|class| rate(class, column) <= rate(column, column)))
        };
        let goal = random_goal(&mut rng);
        let scored = Probabilities {
            classes,
            truth: &truth,
            probabilities: &probabilities,
            weights: weighted.then_some(&weights),
        };
        let plain = table(&vec![1.0; classes], &vec![0.0; classes]);
        let ascent = fit_per_class(scored, goal, f64::NEG_INFINITY).unwrap();
        let found = table(&ascent.weights, &ascent.thresholds);
        assert!(value(&found, goal.objective) >= value(&plain, goal.objective) - 1e-12);
        assert!(is_well_named(&found) || !is_well_named(&plain));

        let neighbours = (0..classes * 100).flat_map(|step| {
            let (class, along) = (step % classes, (step / classes) as f64 / 99.0);
            let (mut scale, mut thresholds) = (ascent.weights.clone(), ascent.thresholds.clone());
            (scale[class], thresholds[class]) = ((8.0 * along - 4.0).exp(), along);
            [table(&scale, &ascent.thresholds), table(&ascent.weights, &thresholds)]
        });
        assert_best(&found, neighbours.filter(|table| is_well_named(table)), goal);
    }
}

#[test]
fn the_sort_that_can_be_interrupted_sorts() {
    let mut rng = Rng::with_seed(5);
    for levels in [1, 2, 1000, u32::MAX] {
        let mut items: Vec<u32> = (0..300_000).map(|_| rng.u32(..levels)).collect();
        let mut expected = items.clone();
        expected.sort_unstable();
        pace::sort(&mut items, &u32::cmp).unwrap();
        assert_eq!(items, expected);
    }
}

#[test]
fn products_of_masses_are_exact() {
    let most = (1 << 127) - 1;
    assert_eq!(mass::product(6, 7), (0, 42));
    assert_eq!(mass::product(1 << 100, 3 << 100), (3 << 72, 0));
    assert_eq!(mass::product(most, most), ((1 << 126) - 1, 1));
}

#[test]
fn p_values_are_binomial_tails() {
    let p_value =
        |bad, among, tolerance| guarantee::line::p_value(limited::terms::Share { bad, among }, tolerance);
    for (rows, tolerance) in [(1, 0.5), (45, 0.05), (300, 0.3), (200, 0.97)] {
        let mut chances = vec![1.0];
        for _ in 0..rows {
            let (good, bad) = (chances.iter().chain(&[0.0]), [0.0].iter().chain(&chances));
            chances = good.zip(bad).map(|(good, bad)| good * (1.0 - tolerance) + bad * tolerance).collect();
        }
        for bad in 0..=rows {
            let (found, tail) = (p_value(bad, rows, tolerance), chances[..=bad as usize].iter().sum::<f64>());
            assert!((found / tail - 1.0).abs() < 1e-11 || (found == 1.0 && tail > 0.5), "{bad} of {rows}");
        }
    }
    assert_eq!((p_value(0, 0, 0.5), p_value(0, 100, 0.0)), (1.0, 1.0));
}
