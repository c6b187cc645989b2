//! A confusion table whose information is kept up to date as rows move between its columns.

use std::sync::Arc;

use foldhash::HashMap;

use super::Objective;
use super::mass::{Mass, float};
use super::pace::{self, Pace};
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
    /// Sets the mass and its term, and returns the term's change.
    fn set(&mut self, mass: Mass, term: i128) -> i128 {
        let change = term - self.term;
        *self = Self { mass, term };
        change
    }
}

/// `P(entry) ln(mass / reference)`.
fn term_of(mass: Mass, reference: Mass, total: Mass) -> i128 {
    let log = match mass {
        0 => 0.0,
        _ if mass > reference / 2 => libm::log1p(-float(reference - mass) / float(reference)),
        _ => libm::log(float(mass) / float(reference)),
    };
    (float(mass) / float(total) * log * UNITS_PER_NAT) as i128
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
    /// If they are listed: the term of each mass in a cell of each class, and last in a column's sum.
    terms: Option<Arc<Vec<Vec<i128>>>>,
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
        let entropy = supports.iter().map(|&mass| -term_of(mass, total, total)).sum();
        let (mut correct, mut information) = (0, 0);
        for (column, Column { sum, cells }) in columns.iter_mut().enumerate() {
            pace.did(cells.len())?;
            let mass = cells.values().map(|cell| cell.mass).sum();
            let mut gain = -sum.set(mass, term_of(mass, total, total));
            for (&class, cell) in cells {
                gain += cell.set(cell.mass, term_of(cell.mass, supports[class as usize], total));
                correct += if class as usize == column { cell.mass } else { 0 };
            }
            information += if objective == Objective::Ni || column != classes { gain } else { 0 };
        }
        Ok(Self { objective, supports, columns, total, correct, information, entropy, terms: None })
    }

    /// Spares every later move its logarithms, for a table of plain counts whose rows will move many times.
    pub fn list_terms(&mut self) -> Result<()> {
        let mut terms = memory::with_capacity(self.supports.len() + 1)?;
        for &reference in self.supports.iter().chain([&self.total]) {
            let masses = 0..reference as usize + 1;
            terms.push(pace::collect(masses.map(|mass| term_of(mass as Mass, reference, self.total)))?);
        }
        self.terms = Some(Arc::new(terms));
        Ok(())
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
        let supports = memory::collect(self.supports.iter().copied())?;
        Ok(Self { supports, columns, terms: self.terms.clone(), ..*self })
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
        let update_entry = |entry: &mut Entry, list: usize, reference: Mass| {
            let mass = update(entry.mass);
            let listed = self.terms.as_ref().map(|terms| terms[list][mass as usize]);
            entry.set(mass, listed.unwrap_or_else(|| term_of(mass, reference, self.total)))
        };
        let changed = &mut self.columns[column as usize];
        let loss = update_entry(&mut changed.sum, self.supports.len(), self.total);
        let gain = update_entry(changed.cell(class)?, class as usize, self.supports[class as usize]) - loss;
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

    /// A table whose columns leave more than this unknown of the truth, in mass × nats, cannot beat `standing`.
    pub fn most_unknown(&self, standing: Standing) -> f64 {
        let nats = (self.entropy - standing.information + self.tie()) as f64 / UNITS_PER_NAT;
        // Far above the rounding of either side.
        (nats + 1e-9) * float(self.total)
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
