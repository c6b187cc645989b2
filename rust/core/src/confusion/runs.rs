//! A sum of cells that is put off. Adding to it and copying it take no time, however large it is.
//!
//! It is worked out once the later runs hold as many cells as the first. So it never holds more than a
//! few times the cells in use, and each merge is paid for by the cells that were added since the last.

use std::sync::Arc;

use super::Cells;
use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Runs {
    runs: Vec<Arc<Cells>>,
    len: usize,
}

impl Runs {
    /// The cells of all the runs, in which one cell may occur several times.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Cells>> {
        self.runs.iter()
    }

    pub fn push(&mut self, cells: Arc<Cells>) {
        if !cells.is_empty() {
            self.len += cells.len();
            self.runs.push(cells);
        }
    }

    pub fn is_untidy(&self) -> bool {
        self.runs.first().is_some_and(|first| self.len >= 2 * first.len())
    }

    pub fn sum(&self) -> Result<Arc<Cells>> {
        match &self.runs[..] {
            [] => Ok(Arc::new(Cells::Counts(Vec::new()))),
            [only] => Ok(only.clone()),
            [first, later @ ..] => first.plus(&*by_halves(later)?).map(Arc::new),
        }
    }

    /// Puts `sum` in the place of the runs that it was worked out from, unless they have gone since.
    pub fn replace(&mut self, summed: &Self, sum: Arc<Cells>) {
        let count = summed.runs.len();
        if self.runs.len() >= count && self.iter().zip(summed.iter()).all(|(a, b)| Arc::ptr_eq(a, b)) {
            self.len = self.len - summed.len + sum.len();
            self.runs.splice(..count, [sum]);
        }
    }
}

fn by_halves(runs: &[Arc<Cells>]) -> Result<Arc<Cells>> {
    match runs.split_at(runs.len() / 2) {
        ([], rest) => Ok(rest[0].clone()),
        (left, right) => by_halves(left)?.plus(&*by_halves(right)?).map(Arc::new),
    }
}
