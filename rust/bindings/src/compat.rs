//! The one kernel that only `infometrics.compat` uses.

use infometrics_core::{kernels, labels::LabelColumn};
use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::arrays::{Array, empty, view};
use crate::labels::Codebook;
use crate::machine::run;

/// Each row's clipped loss, whether any score is no probability, and the worst error of a row's sum.
#[pyfunction]
pub fn clipped_costs<'py>(
    y_true: &Array<'py>,
    codebook: &Codebook,
    y_proba: &Array<'py>,
    eps: f64,
) -> PyResult<(Bound<'py, PyArray1<f64>>, bool, f64)> {
    if y_proba.ndim() != 2 {
        return Err(PyValueError::new_err("y_proba must have two axes"));
    }
    let classes = LabelColumn::new(view("y_true", y_true)?.elements(), &codebook.0);
    let (py, scores) = (y_true.py(), view("y_proba", y_proba)?.rows(1));
    let costs = empty(py, scores.len())?;
    let mut guard = costs.readwrite();
    let out = guard.as_slice_mut()?;
    let survey = run(py, Some(1), y_proba.len(), |machine| {
        kernels::clipped_costs(machine.backend, &classes, &scores, eps, out)
    })?;
    Ok((costs, survey.out_of_range, survey.sum_error))
}
