//! The totals of a table of plain counts, as integers.

use super::{Cell, Cells, Table};
use crate::{Result, interrupt, memory};

pub(super) struct Margins<'t> {
    cells: &'t [(Cell, u64)],
    pub rows: Vec<u128>,
    pub columns: Vec<u128>,
    pub total: u128,
}

impl Table {
    /// `None` where NI has no sampling theory: weights are not rows, and one true class has no entropy.
    pub(super) fn margins(&self) -> Result<Option<Margins<'_>>> {
        let Cells::Counts(cells) = self.cells() else { return Ok(None) };
        let classes = self.classes() as usize;
        let (mut rows, mut columns) = (memory::filled(0, classes)?, memory::filled(0, classes + 1)?);
        interrupt::for_each(cells, |&((row, column), count)| {
            rows[row as usize] += u128::from(count);
            columns[column as usize] += u128::from(count);
        })?;
        let (total, occurring) = (rows.iter().sum(), rows.iter().filter(|&&row| row > 0).count());
        Ok((occurring > 1).then_some(Margins { cells, rows, columns, total }))
    }
}

impl Margins<'_> {
    /// Visits the row, the column and the count of each cell in use.
    pub fn for_each_cell(&self, mut visit: impl FnMut(usize, usize, u128)) -> Result<()> {
        interrupt::for_each(self.cells, |&((row, column), count)| {
            visit(row as usize, column as usize, count.into())
        })
    }
}
