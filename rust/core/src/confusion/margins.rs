//! The totals of a table's rows and columns.

use super::{Cell, Cells, Table};
use crate::exact::Exact;
use crate::{Result, interrupt, memory};

/// Those of plain counts, as integers.
pub(super) struct Margins<'t> {
    cells: &'t [(Cell, u64)],
    pub rows: Vec<u128>,
    pub columns: Vec<u128>,
    pub total: u128,
}

impl Table {
    /// The table of the classes in use, in their order, if that is much smaller. It has the same information.
    /// A batch of a language model's tokens has far more classes than cells.
    pub(super) fn shrunk(&self) -> Result<Option<Self>> {
        let reject = self.classes();
        if reject as usize <= 8 * self.cells().len() + 256 {
            return Ok(None);
        }
        let mut used = memory::with_capacity(2 * self.cells().len() + 1)?;
        self.cells().for_each_place(|(row, column)| used.extend([row, column]))?;
        used.push(reject);
        used.sort_unstable();
        used.dedup();
        let number = |class: u32| used.partition_point(|&other| other < class) as u32;
        let cells = self.cells().moved(|(row, column)| Some((number(row), number(column))))?;
        Self::new(number(reject), self.is_weighted(), &cells.into()).map(Some)
    }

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

/// The totals of the rows in use, of the columns in use, and of all the cells. Each is a list by its number.
/// A comparison of language models has far more classes than cells, and then nothing has a place for each class.
pub(super) fn margins_in_use(cells: &Cells) -> Result<[Vec<(u32, Exact)>; 3]> {
    let totals = |number: fn(Cell) -> u32| {
        let mut places = 0;
        cells.for_each_place(|cell| places = places.max(number(cell) as usize + 1))?;
        if places <= cells.len() {
            let sums = cells.sums(places, |cell| Some(number(cell)))?;
            return memory::collect((0..).zip(sums).filter(|(_, total)| !total.is_zero()));
        }
        let amounts = memory::collect(cells.iter().map(|(cell, amount)| ((0, number(cell)), amount)))?;
        memory::collect(Cells::collect(true, &amounts)?.iter().map(|((_, number), total)| (number, total)))
    };
    Ok([totals(|cell| cell.0)?, totals(|cell| cell.1)?, vec![(0, cells.sums(1, |_| Some(0))?.remove(0))]])
}
