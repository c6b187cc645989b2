//! The definitions as plain float64 loops, on the standard library's exp and log.

use crate::cases::{Case, Float, IGNORE, Quantity};

/// -ln p for each class.
fn costs(row: &[f64], from_logits: bool) -> Vec<f64> {
    if !from_logits {
        return row.iter().map(|p| -p.ln()).collect();
    }
    let top = first_highest(row);
    let others: f64 =
        (0..row.len()).filter(|&class| class != top).map(|class| (row[class] - row[top]).exp()).sum();
    row.iter().map(|logit| row[top] - logit + others.ln_1p()).collect()
}

/// A running total would lose more than the bounds allow on the longest rows.
fn pairwise_sum(terms: &[f64]) -> f64 {
    match terms.split_at(terms.len() / 2) {
        _ if terms.len() <= 64 => terms.iter().sum(),
        (left, right) => pairwise_sum(left) + pairwise_sum(right),
    }
}

pub fn first_highest(row: &[f64]) -> usize {
    (0..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best })
}

pub fn widen<E: Float>(values: &[E]) -> Vec<f64> {
    values.iter().map(|value| value.value()).collect()
}

pub fn terms<E: Float>(case: &Case<E>) -> Vec<f64> {
    let (variant, scores, targets) = (case.variant, widen(&case.scores), widen(&case.targets));
    let cap = variant.clip.map_or(f64::INFINITY, |clip| -clip.ln());
    if variant.quantity == Quantity::Binary {
        let loss = |(&label, &score): (&i64, &f64)| match (label, variant.from_logits) {
            (IGNORE, _) => 0.0,
            (_, true) if score.is_infinite() => [0.0, cap][label as usize],
            (_, true) => costs(&[0.0, score], true)[label as usize].min(cap),
            (1, false) => (-score.ln()).min(cap),
            (_, false) => (-(-score).ln_1p()).min(cap),
        };
        return case.labels.iter().zip(&scores).map(loss).collect();
    }
    let loss = |((scores, targets), &label): ((&[f64], &[f64]), &i64)| {
        let cost = costs(scores, variant.from_logits);
        let own_cost = costs(targets, variant.from_logits && variant.quantity == Quantity::Divergence);
        let term = |class: usize| {
            let target = match variant.quantity {
                Quantity::Entropy if cost[class].is_finite() => return (-cost[class]).exp() * cost[class],
                Quantity::Divergence if own_cost[class].is_finite() => {
                    return (-own_cost[class]).exp() * (cost[class] - own_cost[class]);
                }
                Quantity::Soft => targets[class],
                Quantity::Index if label != IGNORE => f64::from(label == class as i64),
                _ => return 0.0,
            };
            let share = (1.0 - variant.smoothing) * target + variant.smoothing / case.width as f64;
            let coefficient = case.class_weights[class] * share;
            if coefficient == 0.0 { 0.0 } else { coefficient * cost[class].min(cap) }
        };
        pairwise_sum(&(0..case.width).map(term).collect::<Vec<_>>()).max(0.0)
    };
    scores.chunks(case.width).zip(targets.chunks(case.width)).zip(&case.labels).map(loss).collect()
}
