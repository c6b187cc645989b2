//! The confusion matrix that the scores themselves expect, with no truth.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::input::{Chosen, Input, Part, changed_meanwhile};
use super::tile::{Tile, Transform};
use crate::confusion::{Cells, Table};
use crate::{Error, Result, exact::Exact, interrupt, memory, parallel::Machine};

/// The most classes × distinct decisions. A cell takes about a hundred bytes at the peak.
pub const MAX_EXPECTED_CELLS: usize = 10_000_000;

/// For each decision that occurs, the sum of each class's probability.
type Columns = BTreeMap<u32, Vec<Exact>>;

pub fn expected_confusion(machine: Machine, input: &Input) -> Result<Table> {
    let (classes, unchanged) = (input.reading.classes, Transform::new(input.reading, 1.0, &[])?);
    // Each thread has columns of its own, and together they stay within the limit.
    let affordable = MAX_EXPECTED_CELLS / classes.saturating_mul(classes + 1);
    let machine = Machine { threads: machine.threads.min(affordable).max(1), ..machine };
    let visit = |columns: &mut Columns, tile: &mut Tile<f64>, chosen: Chosen| {
        if input.reading.from_logits {
            tile.soften(&unchanged);
        }
        for (index, _) in chosen.counted() {
            let given = input.selection.decisions.as_ref().map(|_| chosen.decisions[index]);
            let column = column_of(columns, given.unwrap_or_else(|| tile.highest(index) as u32), classes)?;
            for (class, cell) in column.iter_mut().enumerate() {
                match tile.stated(index, class) * chosen.weights[index] {
                    mass if mass.is_finite() => cell.add_f64(mass),
                    _ => return Err(changed_meanwhile()),
                }
            }
        }
        Ok(())
    };
    let mut columns = input.fold_tiles(machine, Part::All, visit, merge)?;

    let mut cells = memory::with_capacity(columns.len() * classes)?;
    for class in 0..classes {
        interrupt::check()?;
        let row = columns
            .iter_mut()
            .map(|(&decision, sums)| ((class as u32, decision), std::mem::take(&mut sums[class])));
        cells.extend(row.filter(|cell| !cell.1.is_zero()));
    }
    Table::new(classes as u32, true, &Arc::new(Cells::Weights(cells)))?.within_range()
}

fn column_of(columns: &mut Columns, decision: u32, classes: usize) -> Result<&mut Vec<Exact>> {
    let count = columns.len() + 1;
    match columns.entry(decision) {
        Entry::Occupied(column) => Ok(column.into_mut()),
        Entry::Vacant(_) if count * classes > MAX_EXPECTED_CELLS => Err(Error::Argument(format!(
            "{classes} classes and {count} or more distinct decisions make over {MAX_EXPECTED_CELLS} cells, which \
             is the limit of expected_confusion; add up the probabilities of related classes first"
        ))),
        Entry::Vacant(place) => Ok(place.insert(memory::filled(Exact::default(), classes)?)),
    }
}

fn merge(columns: &mut Columns, others: Columns) {
    for (decision, sums) in others {
        match columns.entry(decision) {
            Entry::Occupied(own) => own.into_mut().iter_mut().zip(&sums).for_each(|(own, sum)| own.add(sum)),
            Entry::Vacant(place) => drop(place.insert(sums)),
        }
    }
}
