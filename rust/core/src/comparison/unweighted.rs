//! The sums of a block whose rows all weigh 1, with the bits that `Totals` and `Spread` give row by row.
//!
//! Those take 36 exact sums. Here the shares need only counts, and a mean's total is also its sum of products,
//! which leaves nine.

use std::hint::select_unpredictable;

use super::means::{Figure, MEANS};
use super::rows::Block;
use super::sums::Sums;
use crate::exact::Exact;
use crate::labels::IGNORED;
use crate::scores::Totals;
use crate::simd::{Backend, dispatch};
use crate::spread::{Spread, is_moderate};

/// What the block's rows add to, and which `means::kind` they are.
pub(super) struct Targets<'t> {
    pub sums: &'t mut Sums,
    pub losses: [&'t mut Totals; 2],
    pub kind: usize,
}

/// Adds nothing and gives false if a value is infinite or extreme. `terms` is room for a block of them.
pub(super) fn add(backend: Backend, block: &mut Block, reject: u32, to: Targets, terms: &mut [f64]) -> bool {
    let (Targets { sums, losses: totals, kind }, count) = (to, block.count);
    let has = |figure: Figure| MEANS[figure as usize].kinds.contains(&kind);
    let Block { selected: [old, new], losses: [old_losses, new_losses], divergences, .. } = block;
    let (classes, terms) = (&old.classes[..count], &mut terms[..count.next_multiple_of(8)]);
    let columns = [
        (Figure::BaselineLoss, &mut *old_losses),
        (Figure::CandidateLoss, &mut *new_losses),
        (Figure::Divergence, &mut *divergences),
    ];
    for (_, values) in columns.into_iter().filter(|column| has(column.0)) {
        values[count..terms.len()].fill(0.0);
        let rows = values.iter_mut().zip(classes);
        let extremes: u64 = dispatch!(backend, _simd => rows.map(|(value, &class)| {
            *value = select_unpredictable(class == IGNORED, 0.0, *value);
            u64::from(!is_moderate(*value))
        }).sum());
        if extremes > 0 {
            return false;
        }
    }

    let decided = classes.iter().zip(old.decisions.iter().zip(&new.decisions));
    let [rows, agreeing, more_errors, fewer_errors, more_rejects, fewer_rejects] = dispatch!(backend, _simd => {
        let (mut counts, reject) = ([0_u32; 6], reject);
        for (&class, (&old, &new)) in decided {
            let (old_rejects, new_rejects) = (old == reject, new == reject);
            let (old_errs, new_errs) = ((old != class) & !old_rejects, (new != class) & !new_rejects);
            let flags = [
                true,
                old == new,
                new_errs & !old_errs,
                old_errs & !new_errs,
                new_rejects & !old_rejects,
                old_rejects & !new_rejects,
            ];
            for (count, flag) in counts.iter_mut().zip(flags) {
                *count += u32::from(flag & (class != IGNORED));
            }
        }
        counts.map(u64::from)
    });
    let add_rows = |totals: &mut Totals, sum: &Exact| {
        totals.rows += rows;
        totals.weight.add_count(rows);
        totals.loss.add(sum);
    };
    let mut add_spread = |figure: Figure, squares: Exact, products: [Exact; 2]| {
        if has(figure) {
            sums.spreads[figure as usize].add(&Spread {
                units: rows,
                weight_squares: rows.into(),
                squares,
                products,
            });
        }
    };
    for (figure, up, down) in [
        (Figure::Agreement, agreeing, 0),
        (Figure::ErrorChange, more_errors, fewer_errors),
        (Figure::RejectChange, more_rejects, fewer_rejects),
    ] {
        add_spread(figure, (up + down).into(), [up.into(), down.into()]);
    }
    add_rows(&mut sums.agreement, &agreeing.into());

    let [old_totals, new_totals] = totals;
    for (figure, values, totals) in [
        (Figure::BaselineLoss, &*old_losses, old_totals),
        (Figure::CandidateLoss, &*new_losses, new_totals),
        (Figure::Divergence, &*divergences, &mut sums.divergence),
    ] {
        if has(figure) {
            let sum = sum_of(backend, values.iter().copied(), terms);
            add_rows(totals, &sum);
            add_spread(
                figure,
                sum_of(backend, values.iter().map(|value| value * value), terms),
                [sum, Exact::default()],
            );
        }
    }
    if has(Figure::LossChange) {
        let changes = || new_losses.iter().zip(&*old_losses).map(|(new, old)| new - old);
        let squares = sum_of(backend, changes().map(|change| change * change), terms);
        let rises =
            sum_of(backend, changes().map(|change| select_unpredictable(change > 0.0, change, 0.0)), terms);
        let falls =
            sum_of(backend, changes().map(|change| select_unpredictable(change < 0.0, -change, 0.0)), terms);
        add_spread(Figure::LossChange, squares, [rises, falls]);
    }
    true
}

/// Of as many values as there are `terms`.
#[inline(always)]
fn sum_of(backend: Backend, values: impl Iterator<Item = f64>, terms: &mut [f64]) -> Exact {
    let pairs = terms.iter_mut().zip(values);
    dispatch!(backend, _simd => pairs.for_each(|(term, value)| *term = value));
    let mut sum = Exact::default();
    sum.add_f64s(backend, terms);
    sum
}
