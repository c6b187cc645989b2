//! Fixed decisions, rejected below one confidence threshold: a single sweep by rising confidence.

use super::Objective;
use super::mass::{Mass, float, mass_of};
use super::pace::{self, Pace};
use super::scale::{key, score};
use super::table::RunningTable;
use crate::{Result, memory};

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

pub(super) fn sort(moves: &mut [Move]) -> Result<()> {
    pace::sort(moves, &|a, b| a.key.cmp(&b.key))
}

/// Makes the moves, which are sorted. Before the first, after the last and between any two that are not
/// tied, it calls `visit` with the table and the keys on either side.
pub(super) fn sweep(
    table: &mut RunningTable,
    moves: &[Move],
    mut visit: impl FnMut(&RunningTable, Option<u64>, Option<u64>),
) -> Result<()> {
    let (mut passed, mut pace) = (None, Pace::default());
    for row in moves {
        pace.did(1)?;
        if passed != Some(row.key) {
            visit(table, passed, Some(row.key));
        }
        table.shift(row.class, row.mass, row.from, row.to)?;
        passed = Some(row.key);
    }
    visit(table, passed, None);
    Ok(())
}

impl Decided<'_> {
    /// The moves that reject each row, by rising confidence. Rows that came rejected stand first.
    pub(super) fn sorted(&self) -> Result<Vec<Move>> {
        let (mass, to) = (mass_of(self.weights), self.classes as u32);
        let mut moves = pace::collect((0..self.truth.len()).map(|row| {
            let from = self.decisions[row];
            // No score has the key 0.
            let key = if from == to { 0 } else { key(self.confidence[row]) };
            Move { key, mass: mass(row), class: self.truth[row], from, to }
        }))?;
        sort(&mut moves)?;
        Ok(moves)
    }
}

/// One point for each threshold that accepts something, by rising reject rate.
#[derive(Debug)]
pub struct RejectCurve {
    pub reject_rate: Vec<f64>,
    pub ni: Vec<f64>,
    pub selective_risk: Vec<f64>,
    /// The lowest confidence that each point accepts.
    pub thresholds: Vec<f64>,
    /// The selective risk averaged over the accepted rows, each at the point that last accepts it.
    pub aurc: f64,
}

pub fn reject_curve(rows: Decided) -> Result<RejectCurve> {
    let moves = rows.sorted()?;
    let placed = moves.iter().map(|row| (row.class, row.from, row.mass));
    let mut table = RunningTable::new(rows.classes, Objective::Ni, placed)?;
    let moves = &moves[moves.partition_point(|row| row.from == row.to)..];
    let (mut points, mut pace) = (0, Pace::default());
    for tied in moves.chunk_by(|a, b| a.key == b.key) {
        pace.did(tied.len())?;
        points += 1;
    }
    let column = || memory::with_capacity(points);
    let mut curve = RejectCurve {
        reject_rate: column()?,
        ni: column()?,
        selective_risk: column()?,
        thresholds: column()?,
        aurc: 0.0,
    };
    let at_first = table.total() - table.rejected();
    let (mut accepted_before, mut area) = (at_first, 0.0);
    sweep(&mut table, moves, |table, _, above| {
        let accepted = table.total() - table.rejected();
        area += float(accepted_before - accepted) * curve.selective_risk.last().unwrap_or(&0.0);
        accepted_before = accepted;
        if let Some(lowest) = above {
            curve.reject_rate.push(float(table.rejected()) / float(table.total()));
            curve.ni.push(table.ni());
            curve.selective_risk.push(float(table.errors()) / float(accepted));
            curve.thresholds.push(score(lowest));
        }
    })?;
    // The rounded steps can add up to more than the whole.
    curve.aurc = (area / float(at_first)).clamp(0.0, 1.0);
    Ok(curve)
}
