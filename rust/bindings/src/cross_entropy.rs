//! Cross-entropy and its relatives.
#![expect(
    clippy::too_many_arguments,
    reason = "the signatures are the facade's, passed by position for speed"
)]

use infometrics_core::scores::{self, Options, Plan, unit_of};
use infometrics_core::{Error, Fault};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::{IntoPyObjectExt, prelude::*, types::PyBool, types::PyString};

use crate::arguments::{self, Object, argument, flag, shown};
use crate::arrays::{Array, Scores, bytes_of, empty, optional_view, view};
use crate::errors::OrRaise;
use crate::labels::{Codebook, numeric_label};
use crate::machine::{check_threads, run};
use crate::records::ScoreFault;

fn reduce<'py>(
    plan: &mut infometrics_core::Result<Plan>,
    base: &Object<'py>,
    reduction: &Object,
    threads: &Object,
) -> PyResult<Object<'py>> {
    let (py, plan, threads) =
        (base.py(), plan.as_mut().map_err(|error| error.clone()).or_raise()?, check_threads(threads)?);
    let (unit, work) = (unit_of(argument("base", "a number", base)?).or_raise()?, plan.work());
    match reduction.cast::<PyString>().ok().and_then(|text| text.to_str().ok()) {
        Some("mean") => (run(py, threads, work, |machine| plan.mean(machine))? / unit).into_bound_py_any(py),
        Some("sum") => (run(py, threads, work, |machine| plan.sum(machine))? / unit).into_bound_py_any(py),
        Some("none") => {
            let terms = empty::<f64>(py, plan.len())?;
            let mut guard = terms.readwrite();
            let out = guard.as_slice_mut()?;
            run(py, threads, work, |machine| plan.terms(machine, unit, out))?;
            terms.call_method1("reshape", (&plan.shape().0[..],))
        }
        _ => Err(PyValueError::new_err(format!(
            "reduction is {}; it must be 'mean', 'sum' or 'none'",
            shown(reduction)
        ))),
    }
}

fn row_options<'a>(
    from_logits: &Object,
    axis: &Object,
    sample_weight: Option<&'a Array>,
) -> PyResult<Options<'a>> {
    Ok(Options {
        from_logits: flag("from_logits", from_logits)?,
        axis: argument("axis", "an integer", axis)?,
        sample_weight: optional_view("sample_weight", sample_weight)?,
        ..Options::default()
    })
}

#[pyfunction]
pub fn cross_entropy<'py>(
    y_true: Scores<'py>,
    y_score: Scores<'py>,
    codebook: Option<&Codebook>,
    from_logits: &Object<'py>,
    sample_weight: Option<&Array<'py>>,
    class_weight: Option<&Array<'py>>,
    ignore_index: &Object<'py>,
    label_smoothing: &Object<'py>,
    clip: &Object<'py>,
    base: &Object<'py>,
    reduction: &Object<'py>,
    axis: &Object<'py>,
    validate: &Object<'py>,
    threads: &Object<'py>,
) -> PyResult<Object<'py>> {
    let options = Options {
        class_weight: optional_view("class_weight", class_weight)?,
        ignore_index: numeric_label(ignore_index),
        label_smoothing: argument("label_smoothing", "a number", label_smoothing)?,
        clip: arguments::clip(clip)?,
        validate: flag("validate", validate)?,
        ..row_options(from_logits, axis, sample_weight)?
    };
    let codebook = codebook.map(|codebook| &codebook.0);
    let (truth, scores) = (y_true.view("y_true")?, y_score.view("y_score")?);
    let mut plan = Plan::cross_entropy(&truth, &scores, codebook, &options);
    reduce(&mut plan, base, reduction, threads)
}

#[pyfunction]
pub fn binary_cross_entropy<'py>(
    y_true: &Array<'py>,
    y_score: &Array<'py>,
    codebook: &Codebook,
    shares: bool,
    from_logits: &Object<'py>,
    sample_weight: Option<&Array<'py>>,
    clip: &Object<'py>,
    base: &Object<'py>,
    reduction: &Object<'py>,
    threads: &Object<'py>,
) -> PyResult<Object<'py>> {
    let options = Options {
        from_logits: flag("from_logits", from_logits)?,
        sample_weight: optional_view("sample_weight", sample_weight)?,
        clip: arguments::clip(clip)?,
        ..Options::default()
    };
    let mut plan =
        Plan::binary(&view("y_true", y_true)?, &view("y_score", y_score)?, &codebook.0, shares, &options);
    reduce(&mut plan, base, reduction, threads)
}

#[pyfunction]
pub fn entropy<'py>(
    p: Scores<'py>,
    from_logits: &Object<'py>,
    sample_weight: Option<&Array<'py>>,
    base: &Object<'py>,
    reduction: &Object<'py>,
    axis: &Object<'py>,
    threads: &Object<'py>,
) -> PyResult<Object<'py>> {
    reduce(
        &mut Plan::entropy(&p.view("p")?, &row_options(from_logits, axis, sample_weight)?),
        base,
        reduction,
        threads,
    )
}

#[pyfunction]
pub fn kl_divergence<'py>(
    p: Scores<'py>,
    q: Scores<'py>,
    from_logits: &Object<'py>,
    sample_weight: Option<&Array<'py>>,
    base: &Object<'py>,
    reduction: &Object<'py>,
    axis: &Object<'py>,
    threads: &Object<'py>,
) -> PyResult<Object<'py>> {
    let options = row_options(from_logits, axis, sample_weight)?;
    reduce(&mut Plan::divergence(&p.view("p")?, &q.view("q")?, &options), base, reduction, threads)
}

/// Which of the `counted` rows hold bad scores, and the first fault.
#[pyfunction]
pub fn check_scores<'py>(
    y_score: &Array<'py>,
    from_logits: bool,
    counted: Option<&Array<'py>>,
) -> PyResult<(Bound<'py, PyArray1<bool>>, Option<ScoreFault>)> {
    let (py, scores) = (y_score.py(), view("y_score", y_score)?);
    let marks = empty::<bool>(py, scores.shape().0[0])?;
    marks.set_item(py.Ellipsis(), counted.map_or(PyBool::new(py, true).as_any(), Array::as_any))?;
    let mut guard = bytes_of(&marks)?.readwrite();
    let out = guard.as_slice_mut()?;
    let first = run(py, Some(1), scores.elements().len(), |machine| {
        scores::check_scores(machine.backend, &scores, from_logits, out)
    })?;
    Ok((marks, first.and_then(score_fault)))
}

fn score_fault(error: Error) -> Option<ScoreFault> {
    let Error::Value { row, column, value, fault, .. } = error else { return None };
    let kind = match fault {
        Fault::Score(_) => "probability",
        Fault::ScoreSum => "sum",
        Fault::AllMasked => "all_masked",
        _ => "logit",
    };
    Some(ScoreFault { row, column, value, kind, message: error.to_string() })
}
