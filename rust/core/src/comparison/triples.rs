//! A true class with both models' decisions, packed into a cell.
//!
//! The variance of a difference in NI needs the squared weights of the rows by all three.

use crate::confusion::{Cell, Cells, Table};
use crate::{Result, interrupt, memory};

/// With 2^20 classes, both halves of a cell then stay below `i32::MAX`.
const LOW_BITS: u32 = 30;

/// Cells are in the order of their triples, and with few classes they lie close together.
#[inline(always)]
pub(super) fn cell_of(classes: u32, [class, baseline, candidate]: [u32; 3]) -> Cell {
    let columns = u64::from(classes) + 1;
    // A row that adds nothing may hold any numbers.
    let number = (u64::from(class) * columns + u64::from(baseline))
        .wrapping_mul(columns)
        .wrapping_add(candidate.into());
    ((number >> LOW_BITS) as u32, (number % (1 << LOW_BITS)) as u32)
}

pub(super) fn triple_of(classes: u32, (high, low): Cell) -> [u32; 3] {
    let (number, columns) = (u64::from(high) << LOW_BITS | u64::from(low), u64::from(classes) + 1);
    [number / columns / columns, number / columns % columns, number % columns].map(|part| part as u32)
}

/// The amounts in the cells of one model's matrix: 0 for the baseline, 1 for the candidate.
pub(super) fn of_model(triples: &Cells, classes: u32, model: usize) -> Result<Cells> {
    triples.moved(|cell| {
        let triple = triple_of(classes, cell);
        Some((triple[0], triple[1 + model]))
    })
}

/// Whether every triple lies in cells that the matrices use. If `fully`, they use no others.
pub(super) fn fit(triples: &Cells, tables: &[Table; 2], fully: bool) -> Result<bool> {
    let mut fits = true;
    for (model, table) in tables.iter().enumerate() {
        let used = memory::collect(table.cells().iter().map(|(cell, _)| cell))?;
        let reached = of_model(triples, table.classes(), model)?;
        fits &= !fully || reached.len() == used.len();
        interrupt::for_each(reached.iter(), |(cell, _)| fits &= used.binary_search(&cell).is_ok())?;
    }
    Ok(fits)
}
