//! Fixed decisions, rejected below one confidence threshold: a single sweep by rising confidence.

use super::mass::{Mass, allowance, float, masses};
use super::scale::{key, threshold_between};
use super::table::RunningTable;
use super::{Goal, Objective};

/// Rows that already have a decision. The slices have one length.
#[derive(Clone, Copy)]
pub struct Decided<'a> {
    pub classes: usize,
    pub truth: &'a [u32],
    /// A class, or `classes` for a row that is rejected whatever the threshold.
    pub decisions: &'a [u32],
    pub confidence: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

/// A row that changes column once a parameter passes `key`.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub key: u64,
    pub mass: Mass,
    pub class: u32,
    pub from: u32,
    pub to: u32,
}

/// Makes the moves by rising key. Before the first, after the last and between any two that are not
/// tied, it calls `visit` with the table and the keys on either side, until that returns false.
pub(super) fn sweep(
    table: &mut RunningTable,
    mut moves: Vec<Move>,
    mut visit: impl FnMut(&RunningTable, Option<u64>, Option<u64>) -> bool,
) {
    moves.sort_unstable_by_key(|row| row.key);
    let mut passed = None;
    for tied in moves.chunk_by(|a, b| a.key == b.key) {
        if !visit(table, passed, Some(tied[0].key)) {
            return;
        }
        for row in tied {
            table.shift(row.class, row.mass, row.from, row.to);
        }
        passed = Some(tied[0].key);
    }
    visit(table, passed, None);
}

impl Decided<'_> {
    /// The table with nothing more rejected, and the moves that reject the rest.
    fn start(&self, objective: Objective) -> (RunningTable, Vec<Move>) {
        let masses = masses(self.weights, self.truth.len());
        let rows = || (0..masses.len()).map(|row| (self.truth[row], self.decisions[row], masses[row]));
        let table = RunningTable::new(self.classes, objective, rows());
        let to = table.reject_column();
        let moves = rows()
            .zip(self.confidence)
            .map(|((class, from, mass), &confidence)| Move { key: key(confidence), mass, class, from, to })
            .filter(|row| row.from != to);
        (table, moves.collect())
    }
}

/// The best threshold; of equally good ones, the lowest. It is -inf where nothing should be rejected.
pub fn fit_confidence(rows: Decided, goal: Goal) -> f64 {
    let (mut table, moves) = rows.start(goal.objective);
    let (allowed, tie) = (allowance(table.total(), goal.max_reject_rate), table.tie());
    let (mut best, mut threshold) = (table.standing(), f64::NEG_INFINITY);
    sweep(&mut table, moves, |table, below, above| {
        let affordable = table.rejected() <= allowed;
        if affordable && table.standing().beats(best, tie) {
            (best, threshold) = (table.standing(), threshold_between(below, above));
        }
        affordable
    });
    threshold
}

/// One point for each threshold that accepts something, by rising reject rate.
#[derive(Debug, Default)]
pub struct RejectCurve {
    pub reject_rate: Vec<f64>,
    pub ni: Vec<f64>,
    pub selective_risk: Vec<f64>,
    /// The selective risk averaged over the accepted rows, each at the point that last accepts it.
    pub aurc: f64,
}

pub fn reject_curve(rows: Decided) -> RejectCurve {
    let (mut table, moves) = rows.start(Objective::Ni);
    let mut curve = RejectCurve::default();
    let at_first = table.total() - table.rejected();
    let (mut accepted_before, mut area) = (at_first, 0.0);
    sweep(&mut table, moves, |table, _, _| {
        let accepted = table.total() - table.rejected();
        area += float(accepted_before - accepted) * curve.selective_risk.last().unwrap_or(&0.0);
        accepted_before = accepted;
        if accepted > 0 {
            curve.reject_rate.push(float(table.rejected()) / float(table.total()));
            curve.ni.push(table.ni());
            curve.selective_risk.push(float(table.errors()) / float(accepted));
        }
        true
    });
    curve.aurc = area / float(at_first);
    curve
}
