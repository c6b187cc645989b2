//! The passes that give a result for each row.

use super::input::{Chosen, Input, Part};
use super::margin;
use super::tile::{Tile, Transform};
use crate::parallel::{Machine, SharedOutput};
use crate::{Result, labels::IGNORED};

/// Writes the calibrated probabilities, as many for a row as it has scores.
pub fn predict(
    machine: Machine,
    input: &Input,
    temperature: f64,
    bias: &[f64],
    out: &mut [f64],
) -> Result<()> {
    let (classes, width) = (input.reading.classes, input.width());
    assert!(out.len() == input.len() * width && bias.len() == classes);
    let (input, scale) = margin::at_temperature(input, temperature);
    let (transform, out) = (Transform::new(input.reading, scale, bias)?, SharedOutput::new(out));
    let visit = |(): &mut (), tile: &mut Tile<f64>, chosen: Chosen| {
        tile.soften(&transform);
        // SAFETY: the rows lie within `out`, and no two calls are given the same row.
        let out = unsafe { out.part(chosen.first * width..(chosen.first + chosen.classes.len()) * width) };
        for (index, row) in out.chunks_exact_mut(width).enumerate() {
            tile.write_probabilities(index, row);
        }
        Ok(())
    };
    input.fold_tiles(machine, Part::All, visit, |(), ()| ())
}

/// What a decomposition needs of each row. One that adds nothing gets the class `IGNORED`, and no more.
pub struct Survey<'o> {
    pub classes: &'o mut [u32],
    pub weights: &'o mut [f64],
    /// The probability as scored of the highest class, or of the label, and whether that is the true class.
    pub confidences: &'o mut [f64],
    pub hits: &'o mut [bool],
    /// The true class's log-probability, and a hash of the scores. They order the rows for the folds.
    pub logs: &'o mut [f64],
    pub hashes: &'o mut [u32],
}

pub fn survey(machine: Machine, input: &Input, label: Option<usize>, out: Survey) -> Result<()> {
    assert!(label.is_none_or(|label| label < input.reading.classes));
    let lens = [out.weights.len(), out.confidences.len(), out.hits.len(), out.logs.len(), out.hashes.len()];
    assert!(out.classes.len() == input.len() && lens == [input.len(); 5]);
    let mut input = input.clone();
    input.reading.floor = f64::NEG_INFINITY;
    let unchanged = Transform::new(input.reading, 1.0, &[])?;
    out.classes.fill(IGNORED);
    let [classes, hashes] = [out.classes, out.hashes].map(SharedOutput::new);
    let [weights, confidences, logs] = [out.weights, out.confidences, out.logs].map(SharedOutput::new);
    let hits = SharedOutput::new(out.hits);
    let visit = |(): &mut (), tile: &mut Tile<f64>, chosen: Chosen| {
        tile.soften(&unchanged);
        for (index, class) in chosen.counted() {
            let (row, judged) = (chosen.first + index, label.unwrap_or_else(|| tile.highest(index)));
            // SAFETY: the row lies within each output, and no two calls are given the same row.
            unsafe {
                classes.part(row..row + 1)[0] = class as u32;
                weights.part(row..row + 1)[0] = chosen.weights[index];
                confidences.part(row..row + 1)[0] = tile.stated(index, judged);
                hits.part(row..row + 1)[0] = judged == class;
                logs.part(row..row + 1)[0] = tile.log(index, class) - tile.moments.log_total[index];
                hashes.part(row..row + 1)[0] = (tile.hash(index) >> 32) as u32;
            }
        }
        Ok(())
    };
    input.fold_tiles(machine, Part::All, visit, |(), ()| ())
}
