//! Calibrators, and the passes of a decomposition.

use infometrics_core::calibration::{self, Edges, Ending, Input, Judged, Method, Survey};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::arguments::{self, Object, flag};
use crate::arrays::{Array, Scores, bytes_of, empty, optional_view};
use crate::confusion::Table;
use crate::errors::OrRaise;
use crate::labels::Codebook;
use crate::machine::{check_threads, run};

type Column<'py, T> = Bound<'py, PyArray1<T>>;
type Labels<'py> = Option<(Array<'py>, PyRef<'py, Codebook>)>;

/// The facade's `ScoredRows`.
#[derive(FromPyObject)]
pub struct Arguments<'py> {
    scores: Scores<'py>,
    classes: usize,
    from_logits: Object<'py>,
    clip: Object<'py>,
    truth: Labels<'py>,
    decisions: Labels<'py>,
    weights: Option<Array<'py>>,
    threads: Object<'py>,
}

impl Arguments<'_> {
    fn input(&self) -> PyResult<Input<'_>> {
        let (from_logits, clip) = (flag("from_logits", &self.from_logits)?, arguments::clip(&self.clip)?);
        let truth = optional_view("y_true", self.truth.as_ref().map(|column| &column.0))?;
        let decisions = optional_view("y_pred", self.decisions.as_ref().map(|column| &column.0))?;
        let weights = optional_view("sample_weight", self.weights.as_ref())?;
        let input = Input::new(&self.scores.view("y_score")?, self.classes, from_logits, clip).or_raise()?;
        let truth = truth.as_ref().zip(self.truth.as_ref().map(|column| &column.1.0));
        let decisions = decisions.as_ref().zip(self.decisions.as_ref().map(|column| &column.1.0));
        input.with_columns(truth, decisions, weights.as_ref()).or_raise()
    }

    fn threads(&self) -> PyResult<Option<usize>> {
        check_threads(&self.threads)
    }
}

const METHODS: [(&str, Method); 3] =
    [("auto", Method::Auto), ("temperature", Method::Temperature), ("affine", Method::Affine)];

fn method_named(name: &str) -> PyResult<Method> {
    let found = METHODS.iter().find(|method| method.0 == name);
    found.map(|method| method.1).ok_or_else(|| PyValueError::new_err(format!("{name} is not a method")))
}

fn name_of_method(method: Method) -> &'static str {
    METHODS.iter().find(|named| named.1 == method).expect("every method has a name").0
}

fn name_of(ending: Ending) -> &'static str {
    match ending {
        Ending::Minimum => "minimum",
        Ending::Separable => "separable",
        Ending::Limit => "limit",
        Ending::Unfinished => "unfinished",
    }
}

#[pyclass(frozen, get_all, module = "infometrics._native")]
pub struct CalibratorFit {
    temperature: f64,
    bias: Vec<f64>,
    ending: &'static str,
    unseen: Vec<u32>,
}

#[pyfunction]
pub fn fit_calibrator(py: Python<'_>, rows: Arguments, method: &str) -> PyResult<CalibratorFit> {
    let (input, method) = (rows.input()?, method_named(method)?);
    let fit = run(py, rows.threads()?, input.work(), |machine| calibration::fit(machine, &input, method))?;
    let calibration::Fit { temperature, bias, ending, unseen, .. } = fit;
    Ok(CalibratorFit { temperature, bias, ending: name_of(ending), unseen })
}

#[pyfunction]
pub fn calibrated_loss(
    py: Python<'_>,
    rows: Arguments,
    method: &str,
    folds: Option<(PyReadonlyArray1<u32>, u32)>,
) -> PyResult<(f64, &'static str, Vec<&'static str>)> {
    let (input, threads, method) = (rows.input()?, rows.threads()?, method_named(method)?);
    let folds =
        folds.as_ref().map(|(folds, count)| folds.as_slice().map(|folds| (folds, *count))).transpose()?;
    // Many folds of few rows take long too, and must let a signal stop them.
    let work = input.work().saturating_mul(folds.map_or(1, |(_, count)| count as usize));
    let (loss, method, endings) =
        run(py, threads, work, |machine| calibration::calibrated_loss(machine, &input, method, folds))?;
    Ok((loss, name_of_method(method), endings.into_iter().map(name_of).collect()))
}

/// The calibrated probabilities in C order.
#[pyfunction]
pub fn calibrate<'py>(
    py: Python<'py>,
    rows: Arguments,
    temperature: f64,
    bias: PyReadonlyArray1<f64>,
) -> PyResult<Column<'py, f64>> {
    let (input, bias) = (rows.input()?, bias.as_slice()?);
    let probabilities = empty(py, input.len() * input.width())?;
    let mut guard = probabilities.readwrite();
    let out = guard.as_slice_mut()?;
    run(py, rows.threads()?, input.work(), |machine| {
        calibration::predict(machine, &input, temperature, bias, out)
    })?;
    Ok(probabilities)
}

type Surveyed<'py> = (
    Column<'py, u32>,
    Column<'py, f64>,
    Column<'py, f64>,
    Column<'py, bool>,
    Column<'py, f64>,
    Column<'py, u32>,
);

/// The columns of a `Survey`, in its order.
#[pyfunction]
pub fn survey_rows<'py>(py: Python<'py>, rows: Arguments, label: Option<usize>) -> PyResult<Surveyed<'py>> {
    let input = rows.input()?;
    let len = input.len();
    let hits = py.import("numpy")?.call_method1("zeros", (len, "bool"))?.cast_into()?;
    let all: Surveyed =
        (empty(py, len)?, empty(py, len)?, empty(py, len)?, hits, empty(py, len)?, empty(py, len)?);
    let (mut classes, mut weights, mut confidences) =
        (all.0.readwrite(), all.1.readwrite(), all.2.readwrite());
    let (mut hits, mut logs, mut hashes) = (all.3.readwrite(), all.4.readwrite(), all.5.readwrite());
    let out = Survey {
        classes: classes.as_slice_mut()?,
        weights: weights.as_slice_mut()?,
        confidences: confidences.as_slice_mut()?,
        hits: hits.as_slice_mut()?,
        logs: logs.as_slice_mut()?,
        hashes: hashes.as_slice_mut()?,
    };
    run(py, rows.threads()?, input.work(), |machine| calibration::survey(machine, &input, label, out))?;
    Ok(all)
}

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Mask<'py> = Bound<'py, PyAny>;

/// The fields of `Judged`, in its order.
#[derive(FromPyObject)]
pub struct JudgedArgument<'py>(Floats<'py>, Mask<'py>, Option<Floats<'py>>, Option<Mask<'py>>);

/// The bins of a `Reliability`, and the expected calibration error.
#[pyfunction]
pub fn reliability(
    py: Python<'_>,
    rows: JudgedArgument<'_>,
    edges: (Floats<'_>, Floats<'_>),
) -> PyResult<(Vec<[f64; 4]>, f64)> {
    let hits = bytes_of(&rows.1)?.readonly();
    let complements = rows.3.as_ref().map(bytes_of).transpose()?.map(|bytes| bytes.readonly());
    let rows = Judged {
        confidences: rows.0.as_slice()?,
        hits: hits.as_slice()?,
        weights: rows.2.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
        complements: complements.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
    };
    let edges = Edges { of_scores: edges.0.as_slice()?, of_complements: edges.1.as_slice()? };
    let found = run(py, Some(1), 8 * rows.hits.len(), |_| calibration::reliability(rows, edges))?;
    Ok((found.bins, found.error))
}

#[pyfunction]
pub fn expected_confusion(py: Python<'_>, rows: Arguments) -> PyResult<Table> {
    let input = rows.input()?;
    run(py, rows.threads()?, input.work(), |machine| calibration::expected_confusion(machine, &input))
        .map(Table)
}
