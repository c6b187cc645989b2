//! The core's rule that a `DecisionRule` wraps.

use infometrics_core::rules::decide::{CostTable, Form, Outcomes, Policy, Rule, WeightedClasses};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::{exceptions::PyValueError, intern, prelude::*, types::PyTuple};

use crate::arguments::Object;
use crate::arrays::Scores;
use crate::errors::OrRaise;
use crate::holders::{attempt, found, require};
use crate::machine::run;
use crate::one_row::{Given, RowReader};

/// The number of classes, the form of the scores, whether they are logits, and whether a confidence is a
/// probability.
type Reading = (u32, String, bool, bool);
/// A policy's kind as it is stored, its thresholds, and its weights or its costs in C order.
type StoredPolicy<'py> = (String, Vec<f64>, PyReadonlyArray1<'py, f64>);

#[pyclass(frozen, module = "infometrics._native")]
pub struct Decider {
    rule: Rule,
    reader: Py<RowReader>,
    /// Each column's outcome as a plain value, and as a batch of one.
    values: Py<PyTuple>,
    batches: Py<PyAny>,
}

#[pymethods]
impl Decider {
    #[new]
    fn new(
        reading: Reading,
        policy: StoredPolicy,
        reader: Py<RowReader>,
        values: Py<PyTuple>,
        batches: Py<PyAny>,
    ) -> PyResult<Self> {
        let ((classes, form, from_logits, is_probability), (kind, thresholds, numbers)) = (reading, policy);
        let form = match &form[..] {
            "score" => Form::Score,
            "probability" => Form::Probability,
            "columns" => Form::Columns,
            _ => Form::Confidence { is_probability },
        };
        let numbers = numbers.as_slice()?;
        let policy = match (&kind[..], &thresholds[..]) {
            ("bands", &[low, high]) => Policy::Bands { low, high },
            ("confidence", &[least]) => Policy::Confidence(least),
            ("per_class", _) => {
                Policy::PerClass(WeightedClasses::new(numbers.into(), thresholds).or_raise()?)
            }
            ("least_cost", _) => Policy::LeastCost(CostTable::new(numbers, classes as usize).or_raise()?),
            _ => return Err(PyValueError::new_err(format!("{kind} is not a policy"))),
        };
        Ok(Self { rule: Rule { classes, form, from_logits, policy }, reader, values, batches })
    }

    /// Gives each row of `out` the bytes that `items` has for its column. Returns the rows that are unsure.
    fn decide<'py>(
        &self,
        scores: Scores<'py>,
        decisions: Option<PyReadonlyArray1<'py, u32>>,
        items: PyReadonlyArray1<'py, u8>,
        mut out: PyReadwriteArray1<'py, u8>,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let (py, rule) = (items.py(), &self.rule);
        let rows = rule.rows_of(&scores.view("y_score")?).or_raise()?;
        let decisions = decisions.as_ref().map(PyReadonlyArray1::as_slice).transpose()?.unwrap_or_default();
        let outcomes = Outcomes::new(items.as_slice()?, rule.classes as usize + 1, out.as_slice_mut()?);
        let work = rows.len().saturating_mul(rule.work_per_row(&rows));
        let unsure =
            run(py, Some(1), work, |machine| rule.decide(machine.backend, (&rows, decisions), outcomes))?;
        Ok(unsure.into_pyarray(py))
    }

    /// What `predict` gives for one row, or None if that is left to the general way.
    fn decide_row<'py>(&self, y_score: &Object<'py>, y_pred: Given) -> PyResult<Option<Object<'py>>> {
        attempt(|| {
            let (py, rule, reader) = (y_score.py(), &self.rule, self.reader.get());
            require(y_pred.is_some() == rule.takes_decisions())?;
            let numbers = reader.holders.numbers(y_score, rule.classes as usize)?;
            let (row, is_batch) = found(rule.one_row_of(&numbers.view("y_score")?))?;
            let decision = y_pred.map(|y_pred| reader.decision(y_pred)).transpose()?;
            require(decision.as_ref().is_none_or(|code| code.is_batch() == is_batch))?;
            let decision = decision.map(|code| code.get());
            let column = run(py, Some(1), rule.work_per_row(&row), |machine| {
                rule.decide_row(machine.backend, &row, decision)
            });
            let column = found(column?)? as usize;
            Ok(match is_batch {
                true => self.batches.bind(py).get_item(column)?.call_method0(intern!(py, "copy"))?,
                false => self.values.bind(py).get_item(column)?,
            })
        })
    }
}
