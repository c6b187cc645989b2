//! Stratified folds that depend on the rows and on a permutation, but not on the order of the rows.

use super::{pace, scale::key};
use crate::{Result, interrupt, memory};

/// All that tells one row from another.
#[derive(Clone, Copy)]
pub struct Identities<'a> {
    pub classes: usize,
    pub truth: &'a [u32],
    pub scores: &'a [f64],
    pub decisions: Option<&'a [u32]>,
    pub weights: Option<&'a [f64]>,
    /// Row by row, `classes` to a row.
    pub probabilities: Option<&'a [f64]>,
}

/// Each row's fold. The rows are sorted, permuted, and dealt out class by class.
pub fn deal_folds(rows: Identities, permutation: &[u32], folds: u32) -> Result<Vec<u32>> {
    let rest = |row: u32| {
        let row = row as usize;
        let probabilities =
            rows.probabilities.map_or(&[][..], |all| &all[row * rows.classes..][..rows.classes]);
        let decision = rows.decisions.map(|decisions| f64::from(decisions[row]));
        let weight = rows.weights.map(|weights| weights[row]);
        decision.into_iter().chain(weight).chain(probabilities.iter().rev().copied()).map(key)
    };
    let entries = rows.truth.iter().zip(rows.scores).enumerate();
    let mut sorted = pace::collect(entries.map(|(row, (&class, &score))| (class, key(score), row as u32)))?;
    // Of identical rows, any order gives the same folds.
    pace::sort(&mut sorted, &|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| rest(a.2).cmp(rest(b.2))))?;

    let mut next = memory::filled(0, rows.classes)?;
    interrupt::for_each(&sorted, |&(class, ..)| next[class as usize] += 1)?;
    next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let mut dealt = pace::collect(std::iter::repeat_n(0, sorted.len()))?;
    interrupt::for_each(permutation, |&place| {
        let (class, _, row) = sorted[place as usize];
        dealt[row as usize] = next[class as usize] % folds;
        next[class as usize] += 1;
    })?;
    Ok(dealt)
}
