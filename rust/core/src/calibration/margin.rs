//! Lets scores of any size calibrate alike.
//!
//! The searches keep the scale between 1e-12 and 1e12, and take a class 1e30 below the highest for masked.
//! That suits scores whose classes are about 1 apart. Others are counted in units of their own margin, which
//! is a power of two, so that nothing is rounded.

use super::bounds::{Ending, LEAST_SCALE, MOST_SCALE};
use super::input::{Chosen, Input};
use super::loss::Objective;
use super::tile::{MASKED, Tile};
use crate::{Error, Result};

/// A scale within this factor of 1 was found well inside the limits, and needs no second look.
const ORDINARY_SCALE: f64 = 1e6;
/// Margins up to 2 to this power, and down to its reciprocal, count as 1.
const ORDINARY_POWER: i32 = 10;
/// This keeps every temperature within `MAX_TEMPERATURE`.
const MOST_POWER: i32 = 956;
/// A true class that lies 2 to this power times the median lead below the highest is masked.
const MASKING_POWER: i32 = 100;
/// The power of the least float64 above 0.
const LEAST_POWER: i32 = -1074;

/// The scores in a margin that suits the temperature, and its scale there.
pub fn at_temperature<'a>(input: &Input<'a>, temperature: f64) -> (Input<'a>, f64) {
    let is_ordinary = (LEAST_SCALE..=MOST_SCALE).contains(&temperature);
    let margin = if is_ordinary { 1.0 } else { libm::scalbn(1.0, libm::ilogb(temperature)) };
    (input.with_margin(margin), margin / temperature)
}

/// The margin in which to search again, where `found` came of a margin of 1 and that does not suit the rows.
pub fn to_search_again(objective: &Objective, found: &Result<(f64, Ending)>) -> Result<Option<f64>> {
    let may_be_large = match *found {
        Ok((scale, Ending::Minimum)) if (1.0 / ORDINARY_SCALE..=ORDINARY_SCALE).contains(&scale) => {
            return Ok(None);
        }
        // Separable rows are only ever sharpened.
        Ok((_, ending)) => ending != Ending::Separable,
        // A true class seemed to be masked, or float32 overflowed.
        Err(Error::Argument(_)) => true,
        Err(_) => return Ok(None),
    };
    let power = Gaps::of(objective)?.typical_power().clamp(-MOST_POWER, MOST_POWER);
    let is_unusual = power < -ORDINARY_POWER || (may_be_large && power > ORDINARY_POWER);
    Ok(is_unusual.then(|| libm::scalbn(1.0, power)))
}

/// How far classes lie below their row's highest. Gaps that are 0 or infinite are left out.
struct Gaps {
    /// For each power of two from the least up, the rows whose least gap is of that size.
    leads: Vec<u64>,
    widest_of_true_class: f64,
}

impl Default for Gaps {
    fn default() -> Self {
        Self { leads: vec![0; (f64::MAX_EXP - LEAST_POWER) as usize], widest_of_true_class: 0.0 }
    }
}

impl Gaps {
    fn of(objective: &Objective) -> Result<Self> {
        let (reading, counts) = (objective.input.reading, |gap: &f64| *gap > 0.0 && gap.is_finite());
        let visit = |gaps: &mut Self, tile: &mut Tile<f64>, chosen: Chosen| {
            for (index, class) in chosen.counted() {
                let top = tile.score(index, tile.highest(index));
                let gap = |class| match tile.log(index, class) {
                    log if log > MASKED => -log,
                    _ if reading.from_logits => top - tile.score(index, class),
                    _ => f64::INFINITY,
                };
                if let Some(lead) = (0..reading.classes).map(gap).filter(counts).reduce(f64::min) {
                    gaps.leads[(libm::ilogb(lead) - LEAST_POWER) as usize] += 1;
                }
                if counts(&gap(class)) {
                    gaps.widest_of_true_class = gaps.widest_of_true_class.max(gap(class));
                }
            }
            Ok(())
        };
        objective.input.fold_tiles(objective.machine, objective.part, visit, Self::merge)
    }

    fn merge(&mut self, other: Self) {
        self.leads.iter_mut().zip(other.leads).for_each(|(own, rows)| *own += rows);
        self.widest_of_true_class = self.widest_of_true_class.max(other.widest_of_true_class);
    }

    /// That of the median lead, or of the worst error if that is larger, since it sets the temperature then.
    fn typical_power(&self) -> i32 {
        let (all, mut passed) = (self.leads.iter().sum::<u64>(), 0);
        let middle = self.leads.iter().position(|rows| {
            passed += rows;
            2 * passed > all
        });
        let median = middle.map_or(0, |place| place as i32 + LEAST_POWER);
        match libm::ilogb(self.widest_of_true_class) {
            worst if worst > median && worst < median + MASKING_POWER => worst,
            _ => median,
        }
    }
}
