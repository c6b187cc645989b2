//! The confusion matrix that the scores themselves expect, with no truth.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::input::{Chosen, Input, Part};
use super::masses::{Masses, in_steps, of_steps};
use super::tile::{Tile, Transform};
use crate::confusion::{Cell, Cells, Table};
use crate::parallel::{Machine, pieces};
use crate::simd::{Real, dispatch};
use crate::{Error, Result, exact::Exact, interrupt, memory};

/// The most classes × distinct decisions. A cell takes up to about a hundred bytes at the peak.
pub const MAX_EXPECTED_CELLS: usize = 10_000_000;

/// The columns are turned into rows so many at a time, since a visit to each column costs a miss in the cache.
const CLASSES_AT_ONCE: usize = 32;

#[derive(Default)]
struct Columns {
    /// For each decision that occurs, the sum of each class's probability: one for each thread that met it.
    sums: BTreeMap<u32, Vec<Masses>>,
    row: Vec<f64>,
}

pub fn expected_confusion(machine: Machine, input: &Input) -> Result<Table> {
    let (reading, classes) = (input.reading, input.reading.classes);
    // Each thread has columns of its own, and together they stay within the limit.
    let affordable = MAX_EXPECTED_CELLS / classes.saturating_mul(classes + 1);
    let machine = Machine { threads: machine.threads.min(affordable).max(1), ..machine };
    let columns = match reading.from_logits && !reading.is_narrow() && input.fits_float32() {
        true => add_up::<f32>(machine, input)?,
        false => add_up::<f64>(machine, input)?,
    };
    let table = Table::new(classes as u32, true, &Arc::new(Cells::Weights(columns.cells(classes)?)))?;
    if input.selection.weights.is_some() { table.within_range() } else { Ok(table) }
}

impl Columns {
    /// In row-major order.
    fn cells(&self, classes: usize) -> Result<Vec<(Cell, Exact)>> {
        let mut cells = memory::with_capacity(self.sums.len() * classes)?;
        let mut steps = memory::filled([0; CLASSES_AT_ONCE], self.sums.len())?;
        let is_plain = |parts: &[Masses]| parts.iter().all(Masses::is_all_steps);
        let columns =
            memory::collect(self.sums.iter().map(|(&decision, parts)| (decision, parts, is_plain(parts))))?;
        for some in pieces(0..classes, CLASSES_AT_ONCE) {
            interrupt::check()?;
            for (steps, (_, parts, _)) in steps.iter_mut().zip(&columns) {
                for (steps, class) in steps.iter_mut().zip(some.clone()) {
                    *steps = parts.iter().map(|part| part.steps(class)).sum();
                }
            }
            for (place, class) in some.enumerate() {
                for (steps, &(decision, parts, is_plain)) in steps.iter().zip(&columns) {
                    let cell = (class as u32, decision);
                    if !is_plain {
                        let mut sum = of_steps(steps[place]);
                        parts.iter().for_each(|part| part.add_settled_to(class, &mut sum));
                        cells.extend((!sum.is_zero()).then_some((cell, sum)));
                    } else if steps[place] != 0 {
                        cells.push((cell, of_steps(steps[place])));
                    }
                }
            }
        }
        Ok(cells)
    }
}

fn add_up<T: Real>(machine: Machine, input: &Input) -> Result<Columns> {
    let (classes, unchanged) = (input.reading.classes, Transform::new(input.reading, 1.0, &[])?);
    let visit = |Columns { sums, row }: &mut Columns, tile: &mut Tile<T>, chosen: Chosen| {
        if row.is_empty() {
            *row = memory::filled(0.0, classes)?;
        }
        if input.reading.from_logits {
            tile.soften(&unchanged);
        }
        for (index, _) in chosen.counted() {
            tile.write_stated(index, row);
            let (weight, masses) = (chosen.weights[index], row.iter_mut());
            // Whole steps are the quickest to add, and float32 has no more digits than that for any sizeable mass.
            dispatch!(machine.backend, _simd => for mass in masses {
                *mass = weight * if size_of::<T>() == 4 { in_steps(*mass) } else { *mass };
            });
            let given = input.selection.decisions.as_ref().map(|_| chosen.decisions[index]);
            column_of(sums, given.unwrap_or_else(|| tile.highest(index) as u32), classes)?
                .add(machine.backend, row)?;
        }
        Ok(())
    };
    let merge = |all: &mut Columns, other: Columns| {
        other
            .sums
            .into_iter()
            .for_each(|(decision, parts)| all.sums.entry(decision).or_default().extend(parts));
    };
    input.fold_tiles(machine, Part::All, visit, merge)
}

fn column_of(columns: &mut BTreeMap<u32, Vec<Masses>>, decision: u32, classes: usize) -> Result<&mut Masses> {
    let count = columns.len() + 1;
    match columns.entry(decision) {
        Entry::Occupied(column) => Ok(&mut column.into_mut()[0]),
        Entry::Vacant(_) if count * classes > MAX_EXPECTED_CELLS => Err(Error::Argument(format!(
            "{classes} classes and {count} or more distinct decisions make over {MAX_EXPECTED_CELLS} cells, which \
             is the limit of expected_confusion; add up the probabilities of related classes first"
        ))),
        Entry::Vacant(place) => Ok(&mut place.insert(vec![Masses::new(classes)?])[0]),
    }
}
