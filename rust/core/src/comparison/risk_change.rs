//! The change in the share of errors among the accepted rows, with its standard error by the delta method.
//!
//! A rejected row has no influence on a model's risk R. Any other has its error less R, over the
//! coverage.

use super::means::{FIGURES, Figure, MEANS};
use super::triples;
use crate::Result;
use crate::confusion::{Cells, REJECT, Table, outcome_of};
use crate::exact::Exact;
use crate::groups::Groups;
use crate::spread::Estimate;

/// One model's risk, and the weight that it accepted.
struct Risk {
    share: f64,
    accepted: Exact,
}

impl Risk {
    fn of(table: &Table) -> Result<Self> {
        let [correct, wrong, _] = table.outcomes()?;
        let accepted: Exact = [&correct, &wrong].into_iter().sum();
        Ok(Self { share: wrong.over(&accepted), accepted })
    }

    /// How far rows of this weight, of which those parts are wrong and rejected, have moved the risk.
    fn residual(&self, weight: &Exact, wrong: &Exact, rejected: &Exact) -> f64 {
        let accepted = weight.checked_sub(rejected).unwrap_or_default();
        wrong.over(&self.accepted) - self.share * accepted.over(&self.accepted)
    }
}

/// `like` is the change in the error rate, which has the same rows and units. Closed groups leave no `triples`.
pub(super) fn risk_change(
    [baseline, candidate]: [&Table; 2],
    triples: Option<&Cells>,
    groups: &Groups<FIGURES>,
    like: Estimate,
) -> Result<Estimate> {
    let ([old, new], classes) = ([Risk::of(baseline)?, Risk::of(candidate)?], baseline.classes());
    let unknown = Estimate { value: new.share - old.share, standard_error: f64::NAN, ..like };
    let Some(triples) = triples.filter(|_| like.units > 1) else { return Ok(unknown) };

    let squares = triples.sums(9, |cell| {
        let [class, before, after] = triples::triple_of(classes, cell);
        Some((3 * outcome_of(classes, (class, before)) + outcome_of(classes, (class, after))) as u32)
    })?;
    let mut of_rows = 0.0;
    for (pair, squares) in squares.iter().enumerate().filter(|(_, squares)| !squares.is_zero()) {
        let moved = |risk: &Risk, outcome: usize| match outcome {
            REJECT => 0.0,
            wrong => {
                (wrong as f64 - risk.share) * (squares.scaled().sqrt() / risk.accepted.scaled()).to_f64()
            }
        };
        of_rows += (moved(&new, pair % 3) - moved(&old, pair / 3)).powi(2);
    }
    let [errors, rejects] =
        [Figure::ErrorChange, Figure::RejectChange].map(|at| groups.units(&MEANS[at as usize]));
    let mut of_units = 0.0;
    for ([weight, new_errors, old_errors], [_, new_rejects, old_rejects]) in errors?.iter().zip(&rejects?) {
        let change =
            new.residual(weight, new_errors, new_rejects) - old.residual(weight, old_errors, old_rejects);
        of_units += change * change;
    }
    // The triples do not tell the rows in groups from the others, so beside groups this is an upper bound.
    if groups.rows[Figure::ErrorChange as usize].units < like.rows {
        of_units += of_rows;
    }
    let error = |squares: f64, units: u64| match unknown.value.is_nan() {
        true => f64::NAN,
        false => (squares * units as f64 / (units - 1) as f64).sqrt(),
    };
    Ok(Estimate {
        standard_error: error(of_units, like.units),
        row_error: error(of_rows, like.rows),
        ..unknown
    })
}
