//! The m × (m + 1) table, kept as its cells in use.

use crate::{Error, Fault, MAX_CLASSES, Result};
use crate::{array::View, exact::Exact, selection::is_weight};

/// A true class and a decision. The decision `classes` is the reject column.
pub type Cell = (u32, u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    classes: u32,
    weighted: bool,
    /// In row-major order, and none zero.
    cells: Vec<(Cell, Exact)>,
}

/// Each is NaN if it is 0 / 0.
pub struct Rates {
    pub accuracy: f64,
    pub error_rate: f64,
    pub reject_rate: f64,
    pub coverage: f64,
    pub selective_risk: f64,
}

impl Table {
    /// Cells may come in any order and more than once. Panics if one is outside the table.
    pub fn from_cells(classes: u32, weighted: bool, mut cells: Vec<(Cell, Exact)>) -> Self {
        assert!(cells.iter().all(|&((row, column), _)| row < classes && column <= classes));
        cells.retain(|(_, weight)| !weight.is_zero());
        cells.sort_unstable_by_key(|&((row, column), _)| u64::from(row) << 32 | u64::from(column));
        cells.dedup_by(|later, kept| {
            let same = later.0 == kept.0;
            if same {
                kept.1.add(&later.1);
            }
            same
        });
        Self { classes, weighted, cells }
    }

    /// From an m × m or m × (m + 1) array. A float array makes a weighted table.
    pub fn from_dense(counts: &View) -> Result<Self> {
        let shape = counts.shape();
        let classes = match shape.0[..] {
            [rows, columns] if columns == rows || columns == rows + 1 => checked_classes(rows)?,
            _ => {
                return Err(Error::Argument(format!(
                    "counts has shape {shape}; it must be m × m, or m × (m+1) with the rejects last"
                )));
            }
        };
        let (rows, dtype) = (counts.rows(1), counts.dtype());
        let mut cells = Vec::new();
        for row in 0..rows.len() {
            let run = rows.row(row);
            for column in 0..run.len() {
                let value = run.value(column);
                if !is_weight(value) {
                    return Err(Error::Value {
                        name: counts.name,
                        row,
                        column: Some(column),
                        value,
                        fault: Fault::Count,
                    });
                }
                if value != 0.0 {
                    let count =
                        if dtype.is_float() { value.into() } else { Exact::from(run.key(column) as u64) };
                    cells.push(((row as u32, column as u32), count));
                }
            }
        }
        Ok(Self { classes, weighted: dtype.is_float(), cells })
    }

    pub fn classes(&self) -> u32 {
        self.classes
    }

    pub fn is_weighted(&self) -> bool {
        self.weighted
    }

    pub fn cells(&self) -> &[(Cell, Exact)] {
        &self.cells
    }

    /// The exact sum. Panics unless the tables have as many classes.
    pub fn plus(&self, other: &Self) -> Result<Self> {
        assert_eq!(self.classes, other.classes);
        let cells = [&self.cells[..], &other.cells].concat();
        Self::from_cells(self.classes, self.weighted || other.weighted, cells).within_range()
    }

    /// Whether the two show the same numbers: weights count as they are rounded.
    pub fn shows_same(&self, other: &Self) -> bool {
        let shown = |table: &Self, weight: &Exact| {
            if table.weighted { weight.to_f64().into() } else { weight.clone() }
        };
        let same =
            |(a, b): (&(Cell, Exact), &(Cell, Exact))| a.0 == b.0 && shown(self, &a.1) == shown(other, &b.1);
        self.classes == other.classes
            && self.cells.len() == other.cells.len()
            && self.cells.iter().zip(&other.cells).all(same)
    }

    /// Refuses a table with a cell that its array could not show.
    pub fn within_range(self) -> Result<Self> {
        let fits = |weight: &Exact| match self.weighted {
            true => weight.to_f64().is_finite(),
            false => weight.to_u128().is_some_and(|count| count <= u64::MAX.into()),
        };
        if self.cells.iter().all(|(_, weight)| fits(weight)) {
            return Ok(self);
        }
        Err(Error::Argument(
            "a cell of the confusion matrix overflows: counts must stay below 2**64, and weights finite"
                .into(),
        ))
    }

    pub fn total(&self) -> Exact {
        self.cells.iter().map(|(_, weight)| weight).sum()
    }

    /// Each class's support, and its precision, recall and reject rate.
    pub fn per_class(&self) -> Vec<(Exact, [f64; 3])> {
        let mut sums = vec![<[Exact; 4]>::default(); self.classes as usize];
        for &((row, column), ref weight) in &self.cells {
            let [support, _, correct, rejected] = &mut sums[row as usize];
            support.add(weight);
            if column == row {
                correct.add(weight);
            }
            if column == self.classes { rejected } else { &mut sums[column as usize][1] }.add(weight);
        }
        let figures = |[support, decided, correct, rejected]: [Exact; 4]| {
            let rates = [correct.over(&decided), correct.over(&support), rejected.over(&support)];
            (support, rates)
        };
        sums.into_iter().map(figures).collect()
    }

    pub fn rates(&self) -> Rates {
        let [mut correct, mut wrong, mut rejected] = <[Exact; 3]>::default();
        for &((row, column), ref weight) in &self.cells {
            match column {
                _ if column == row => correct.add(weight),
                _ if column == self.classes => rejected.add(weight),
                _ => wrong.add(weight),
            }
        }
        let accepted: Exact = [&correct, &wrong].into_iter().sum();
        let total: Exact = [&accepted, &rejected].into_iter().sum();
        Rates {
            accuracy: correct.over(&total),
            error_rate: wrong.over(&total),
            reject_rate: rejected.over(&total),
            coverage: accepted.over(&total),
            selective_risk: wrong.over(&accepted),
        }
    }
}

pub(crate) fn checked_classes(classes: usize) -> Result<u32> {
    if classes > MAX_CLASSES { Err(Error::TooManyClasses) } else { Ok(classes as u32) }
}
