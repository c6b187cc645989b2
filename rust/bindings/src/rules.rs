//! The rule searches. The facade has checked the rows and made each array contiguous and aligned.

use infometrics_core::confusion;
use infometrics_core::rules::{self, Decided, Goal, Objective, Probabilities};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::confusion::Table;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Codes<'py> = PyReadonlyArray1<'py, u32>;
type Column<'py> = Bound<'py, PyArray1<f64>>;

/// Whether only accepted rows earn information, and the reject budget.
type GoalArgument = (bool, f64);

fn goal((accepted_only, max_reject_rate): GoalArgument) -> Goal {
    let objective = if accepted_only { Objective::NiAccepted } else { Objective::Ni };
    Goal { objective, max_reject_rate }
}

fn optional<'a>(weights: &'a Option<Floats<'_>>) -> PyResult<Option<&'a [f64]>> {
    Ok(weights.as_ref().map(Floats::as_slice).transpose()?)
}

/// True classes, decisions, confidences and weights.
#[derive(FromPyObject)]
pub struct DecidedArgument<'py>(Codes<'py>, Codes<'py>, Floats<'py>, Option<Floats<'py>>);

impl DecidedArgument<'_> {
    fn view(&self, classes: usize) -> PyResult<Decided<'_>> {
        Ok(Decided {
            classes,
            truth: self.0.as_slice()?,
            decisions: self.1.as_slice()?,
            confidence: self.2.as_slice()?,
            weights: optional(&self.3)?,
        })
    }
}

#[pyfunction]
pub fn fit_bands(
    py: Python<'_>,
    truth: Codes<'_>,
    scores: Floats<'_>,
    weights: Option<Floats<'_>>,
    aim: GoalArgument,
) -> PyResult<(f64, f64, f64)> {
    let (truth, scores, weights) = (truth.as_slice()?, scores.as_slice()?, optional(&weights)?);
    let bands = py.detach(|| rules::fit_bands(truth, scores, weights, goal(aim)));
    Ok((bands.low, bands.high, bands.auc))
}

#[pyfunction]
pub fn fit_confidence(
    py: Python<'_>,
    classes: usize,
    rows: DecidedArgument<'_>,
    aim: GoalArgument,
) -> PyResult<f64> {
    let rows = rows.view(classes)?;
    Ok(py.detach(|| rules::fit_confidence(rows, goal(aim))))
}

#[pyfunction]
pub fn fit_per_class(
    py: Python<'_>,
    classes: usize,
    truth: Codes<'_>,
    probabilities: Floats<'_>,
    weights: Option<Floats<'_>>,
    aim: GoalArgument,
    plain_threshold: f64,
) -> PyResult<(Vec<f64>, Vec<f64>)> {
    let rows = Probabilities {
        classes,
        truth: truth.as_slice()?,
        probabilities: probabilities.as_slice()?,
        weights: optional(&weights)?,
    };
    let uninterrupted = || Python::attach(|py| py.check_signals());
    let rule = py.detach(|| rules::fit_per_class(rows, goal(aim), plain_threshold, uninterrupted))?;
    Ok((rule.weights, rule.thresholds))
}

#[pyfunction]
pub fn reject_curve<'py>(
    py: Python<'py>,
    classes: usize,
    rows: DecidedArgument<'py>,
) -> PyResult<(Column<'py>, Column<'py>, Column<'py>, f64)> {
    let rows = rows.view(classes)?;
    let curve = py.detach(|| rules::reject_curve(rows));
    let column = |values: Vec<f64>| values.into_pyarray(py);
    Ok((column(curve.reject_rate), column(curve.ni), column(curve.selective_risk), curve.aurc))
}

/// Each cell's weight as floats that sum to it exactly, in the order of `Table.cells`.
#[pyfunction]
pub fn cell_parts(table: &Table) -> Vec<Vec<f64>> {
    table.0.cells().iter().map(|(_, weight)| weight.float_parts()).collect()
}

/// The table of plain counts with these cells, which lie within it.
#[pyfunction]
pub fn table_of_counts(classes: u32, cells: Vec<(u32, u32, u64)>) -> Table {
    let cells = cells.into_iter().map(|(row, column, count)| ((row, column), count.into()));
    Table(confusion::Table::from_cells(classes, false, cells.collect()))
}
