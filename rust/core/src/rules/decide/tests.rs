//! Each policy against a plain loop, on every back end. The Python tests have the close calls.

use super::*;

const ROWS: usize = 70;

fn first_largest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().fold((0, f64::NEG_INFINITY), |best, own| if own.1 > best.1 { own } else { best }).0
}

/// Numbers from 0 to 1 that follow no short period.
fn scattered(count: usize, seed: usize) -> Vec<f64> {
    (0..count).map(|at| (((at + seed) as f64).powi(2) * std::f64::consts::SQRT_2).fract()).collect()
}

/// Every row but the last, which is bad, must get the column that `plain` gives its probabilities.
fn check(classes: usize, from_logits: bool, policy: Policy, plain: impl Fn(&[f64]) -> usize) {
    let logits: Vec<f64> =
        scattered(ROWS * classes, 1).iter().map(|&at| f64::from(8.0 * at as f32)).collect();
    let softmax = |row: &[f64]| {
        let total: f64 = row.iter().map(|logit| logit.exp()).sum();
        row.iter().map(|logit| logit.exp() / total).collect::<Vec<_>>()
    };
    let shares: Vec<f64> = logits.chunks(classes).flat_map(softmax).collect();
    let expected: Vec<u8> = shares.chunks(classes).take(ROWS - 1).map(|row| plain(row) as u8).collect();
    let mut scores = if from_logits { logits } else { shares };
    scores[(ROWS - 1) * classes + 1] = f64::NAN;
    let short: Vec<f32> = scores.iter().map(|&score| score as f32).collect();

    let rule = Rule { classes: classes as u32, form: Form::Columns, from_logits, policy };
    let (items, shape): (Vec<u8>, _) = ((0..=classes as u8).collect(), [ROWS, classes]);
    for view in [View::from_slice("", &scores, &shape), View::from_slice("", &short, &shape)] {
        for backend in Backend::available() {
            let (rows, mut found) = (rule.rows_of(&view).unwrap(), [0; ROWS]);
            let unsure = rule.decide(backend, (&rows, &[]), Outcomes::new(&items, classes + 1, &mut found));
            assert_eq!((unsure.unwrap(), &found[..ROWS - 1]), (vec![ROWS - 1], &expected[..]));
            assert_eq!(rule.decide_row(backend, &rows, None).unwrap(), Some(expected[0].into()));
        }
    }
}

#[test]
fn bands_go_by_the_second_class() {
    let plain = |p: &[f64]| if p[1] < 0.25 { 0 } else { 2 - usize::from(p[1] >= 0.5) };
    check(2, false, Policy::Bands { low: 0.25, high: 0.5 }, plain);
    check(2, true, Policy::Bands { low: -(3.0_f64.ln()), high: 0.0 }, plain);
}

#[test]
fn many_classes_are_decided_as_in_a_plain_loop() {
    for (classes, from_logits) in [3, 30, 203].into_iter().flat_map(|count| [(count, true), (count, false)]) {
        let least = 8.0 / (classes + 7) as f64;
        let unless_doubtful = |p: &[f64], class: usize| if p[class] < least { classes } else { class };
        check(classes, from_logits, Policy::Confidence(least), |p| {
            unless_doubtful(p, first_largest(p.iter().copied()))
        });

        let weights = scattered(classes, 5);
        let policy = Policy::PerClass(WeightedClasses::new(weights.clone(), vec![least; classes]).unwrap());
        check(classes, from_logits, policy, |p| {
            unless_doubtful(p, first_largest(p.iter().zip(&weights).map(|(p, weight)| p * weight)))
        });

        let costs: Vec<f64> = scattered(classes * (classes + 1), 9).iter().map(|cost| cost - 0.2).collect();
        let policy = Policy::LeastCost(CostTable::new(&costs, classes).unwrap());
        check(classes, from_logits, policy, |p| {
            let gain =
                |at: usize| -p.iter().zip(costs.chunks(classes + 1)).map(|(p, row)| p * row[at]).sum::<f64>();
            first_largest((0..=classes).map(gain))
        });
    }
}
