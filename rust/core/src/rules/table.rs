//! A confusion table whose information is kept up to date as rows move between its columns.

use foldhash::HashMap;

use super::Objective;
use super::mass::{Mass, float};
use super::pace::Pace;
use crate::{Result, memory};

/// Terms of I(T;Y) are summed as integers, in these units, so that the sum depends on the table
/// alone and not on the moves that led to it.
const UNITS_PER_NAT: f64 = (1u128 << 100) as f64;

/// A mass and its term of the sum.
#[derive(Clone, Copy, Default)]
struct Entry {
    mass: Mass,
    term: i128,
}

impl Entry {
    /// Sets the mass, whose term is `P(entry) ln(mass / reference)`, and returns the term's change.
    fn set(&mut self, mass: Mass, reference: Mass, total: f64) -> i128 {
        let log = match mass {
            0 => 0.0,
            _ if mass > reference / 2 => libm::log1p(-float(reference - mass) / float(reference)),
            _ => libm::log(float(mass) / float(reference)),
        };
        let term = (float(mass) / total * log * UNITS_PER_NAT) as i128;
        let change = term - self.term;
        *self = Self { mass, term };
        change
    }
}

#[derive(Clone, Default)]
struct Column {
    sum: Entry,
    /// By true class. Most cells of a large table are never used.
    cells: HashMap<u32, Entry>,
}

impl Column {
    #[inline]
    fn cell(&mut self, class: u32) -> Result<&mut Entry> {
        self.cells.try_reserve(1)?;
        Ok(self.cells.entry(class).or_default())
    }
}

/// Columns 0 to K - 1 are the classes and column K is the reject column.
pub struct RunningTable {
    objective: Objective,
    supports: Vec<Mass>,
    columns: Vec<Column>,
    total: Mass,
    correct: Mass,
    information: i128,
    /// H(T), in the same units.
    entropy: i128,
}

impl RunningTable {
    /// Counts rows given as (true class, column, mass).
    pub fn new(
        classes: usize,
        objective: Objective,
        rows: impl Iterator<Item = (u32, u32, Mass)>,
    ) -> Result<Self> {
        let (mut supports, mut pace) = (memory::filled(0, classes)?, Pace::default());
        let mut columns = memory::filled(Column::default(), classes + 1)?;
        for (class, column, mass) in rows {
            pace.did(1)?;
            supports[class as usize] += mass;
            columns[column as usize].cell(class)?.mass += mass;
        }
        let total = supports.iter().sum();
        let entropy = supports.iter().map(|&mass| -Entry::default().set(mass, total, float(total))).sum();
        let (mut correct, mut information) = (0, 0);
        for (column, Column { sum, cells }) in columns.iter_mut().enumerate() {
            pace.did(cells.len())?;
            let mut gain = -sum.set(cells.values().map(|cell| cell.mass).sum(), total, float(total));
            for (&class, cell) in cells {
                gain += cell.set(cell.mass, supports[class as usize], float(total));
                correct += if class as usize == column { cell.mass } else { 0 };
            }
            information += if objective == Objective::Ni || column != classes { gain } else { 0 };
        }
        Ok(Self { objective, supports, columns, total, correct, information, entropy })
    }

    pub fn copy(&self) -> Result<Self> {
        let (mut columns, mut pace) = (memory::with_capacity(self.columns.len())?, Pace::default());
        for column in &self.columns {
            pace.did(column.cells.len())?;
            let mut cells = HashMap::default();
            cells.try_reserve(column.cells.len())?;
            cells.extend(&column.cells);
            columns.push(Column { sum: column.sum, cells });
        }
        Ok(Self { supports: memory::collect(self.supports.iter().copied())?, columns, ..*self })
    }

    /// Moves one row of a true class from one column to another.
    pub fn shift(&mut self, class: u32, mass: Mass, from: u32, to: u32) -> Result<()> {
        if from != to {
            self.change(class, from, |held| held - mass)?;
            self.change(class, to, |held| held + mass)?;
        }
        Ok(())
    }

    /// I(T;Y) is the sum over cells of P ln P(column | class), less that over columns of P ln P(column).
    fn change(&mut self, class: u32, column: u32, update: impl Fn(Mass) -> Mass) -> Result<()> {
        let counts = self.objective == Objective::Ni || column != self.reject_column();
        let total = float(self.total);
        let changed = &mut self.columns[column as usize];
        let loss = changed.sum.set(update(changed.sum.mass), self.total, total);
        let cell = changed.cell(class)?;
        let gain = cell.set(update(cell.mass), self.supports[class as usize], total) - loss;
        if counts {
            self.information += gain;
        }
        if class == column {
            self.correct = update(self.correct);
        }
        Ok(())
    }

    pub fn reject_column(&self) -> u32 {
        self.supports.len() as u32
    }

    pub fn total(&self) -> Mass {
        self.total
    }

    pub fn decided(&self, column: u32) -> Mass {
        self.columns[column as usize].sum.mass
    }

    pub fn rejected(&self) -> Mass {
        self.decided(self.reject_column())
    }

    pub fn errors(&self) -> Mass {
        self.total - self.rejected() - self.correct
    }

    /// The objective's value; NaN when only one true class occurs.
    pub fn ni(&self) -> f64 {
        if self.entropy == 0 {
            return f64::NAN;
        }
        (self.information as f64 / self.entropy as f64).clamp(0.0, 1.0)
    }

    pub fn standing(&self) -> Standing {
        Standing { information: self.information, rejected: self.rejected() }
    }

    /// Differences of information below this are rounding: 1e-13 of H(T), plus 1e-15 nats.
    pub fn tie(&self) -> i128 {
        (self.entropy >> 43) + (1 << 50)
    }

    /// Whether no class is sent to a column more often than the class that it is named for.
    pub fn is_well_named(&self, column: u32) -> bool {
        let cells = &self.columns[column as usize].cells;
        let rate = |class: u32, cell: &Entry| float(cell.mass) / float(self.supports[class as usize]);
        let own = cells.get(&column).map_or(0.0, |cell| rate(column, cell));
        cells.iter().all(|(&class, cell)| rate(class, cell) <= own)
    }
}

/// What two tables over the same rows are compared by.
#[derive(Clone, Copy)]
pub struct Standing {
    information: i128,
    rejected: Mass,
}

impl Standing {
    /// More information, or the same to within `tie` for fewer rejects.
    pub fn beats(self, other: Self, tie: i128) -> bool {
        let gain = self.information - other.information;
        gain > tie || (gain >= -tie && self.rejected < other.rejected)
    }

    /// The standing to beat after a step to `next`. Its information never falls, so a run of ties
    /// can neither drift downwards nor go round in a circle.
    pub fn after(self, next: Self) -> Self {
        Self { information: self.information.max(next.information), rejected: next.rejected }
    }
}
