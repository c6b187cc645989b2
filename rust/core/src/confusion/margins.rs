//! The totals of a table of plain counts, as integers.

use super::Table;

pub(super) struct Margins {
    pub rows: Vec<u128>,
    pub columns: Vec<u128>,
    pub total: u128,
}

impl Table {
    /// Row, column and count of each cell in use. The table must not be weighted.
    pub(super) fn plain_cells(&self) -> impl Iterator<Item = (usize, usize, u128)> {
        self.cells().iter().map(|&((row, column), ref count)| {
            (row as usize, column as usize, count.to_u128().expect("plain counts are whole"))
        })
    }

    /// `None` where NI has no sampling theory: weights are not rows, and one true class has no entropy.
    pub(super) fn margins(&self) -> Option<Margins> {
        if self.is_weighted() {
            return None;
        }
        let classes = self.classes() as usize;
        let mut margins = Margins { rows: vec![0; classes], columns: vec![0; classes + 1], total: 0 };
        for (row, column, count) in self.plain_cells() {
            margins.rows[row] += count;
            margins.columns[column] += count;
            margins.total += count;
        }
        (margins.rows.iter().filter(|&&row| row > 0).count() > 1).then_some(margins)
    }
}
