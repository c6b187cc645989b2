//! The sums behind Prometheus counters, and the quick way for one row into them.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use infometrics_core::evaluator::{Row, Settings};
use infometrics_core::unlabelled::{Doubt, Scores};
use numpy::PyReadonlyArray1;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{intern, prelude::*};
use smallvec::SmallVec;

use crate::arguments::Object;
use crate::arrays::{Array, view};
use crate::errors::OrRaise;
use crate::evaluator::State;
use crate::holders::{Quick, attempt, found, is_plain_integer, require};
use crate::machine::run;
use crate::one_row::{Given, RowReader, require_last_axis};

/// The counters of one set of tags, in a process that exports its own. The lock is as in `shared`.
#[pyclass(frozen, module = "infometrics._native")]
pub struct Sums(Mutex<Vec<f64>>);

#[pymethods]
impl Sums {
    #[new]
    fn new(len: usize) -> Self {
        Self(Mutex::new(vec![0.0; len]))
    }

    /// Adds each amount at its place, all in one step.
    fn add(&self, amounts: Vec<(usize, f64)>) {
        self.add_all(&amounts);
    }

    fn values(&self) -> Vec<f64> {
        self.lock().clone()
    }
}

impl Sums {
    fn lock(&self) -> MutexGuard<'_, Vec<f64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_all(&self, amounts: &[(usize, f64)]) {
        let mut sums = self.lock();
        amounts.iter().for_each(|&(place, amount)| sums[place] += amount);
    }
}

/// Where the facade keeps each counter among the sums of a set of tags.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Places {
    rows: usize,
    infinite_rows: usize,
    unscored_rows: usize,
    finite_loss_nats: usize,
    finite_weight: usize,
    scored_decisions: usize,
    entropy_nats: usize,
    expected_errors: usize,
    expected_weight: usize,
    /// The first of the decisions, and of the matrix's cells in C order.
    decisions: usize,
    confusion: usize,
}

/// Counts one row under tags that have been seen before. Each method gives False if it has declined.
#[pyclass(frozen, module = "infometrics._native")]
pub struct RowCounter {
    settings: Arc<Settings>,
    reader: Py<RowReader>,
    places: Places,
    tag_names: Vec<Py<PyString>>,
    /// By the tags' texts, `Sums` or any other object with their `add`.
    sets: Py<PyDict>,
    most_weight: f64,
    /// While one of these is set in the environment, the facade refuses to count in `Sums`.
    folder_variables: Vec<OsString>,
}

#[pymethods]
impl RowCounter {
    #[new]
    fn new(
        like: &State,
        reader: Py<RowReader>,
        places: Places,
        tag_names: Vec<Py<PyString>>,
        sets: Py<PyDict>,
        most_weight: f64,
        folder_variables: Vec<OsString>,
    ) -> Self {
        Self {
            settings: like.settings.clone(),
            reader,
            places,
            tag_names,
            sets,
            most_weight,
            folder_variables,
        }
    }

    fn update(
        &self,
        y_true: &Object,
        y_score: Given,
        y_pred: Given,
        sample_weight: Given,
        tags: Given,
        axis: &Object,
    ) -> PyResult<bool> {
        let counted = attempt(|| {
            require_last_axis(axis)?;
            let row =
                self.reader.get().row(&self.settings, y_true, [y_score, y_pred, sample_weight, None])?;
            let (Row { class, decision, weight, loss, .. }, at) = (row, &self.places);
            require(weight <= self.most_weight)?;
            let columns = self.settings.classes() + u32::from(self.settings.reject.is_some());
            let (cell, rows) =
                ((at.confusion + (class * columns + decision) as usize, weight), (at.rows, 1.0));
            let add = |amounts: &[_]| self.add(y_true.py(), tags, amounts);
            match loss {
                None => add(&[cell, rows, (at.unscored_rows, 1.0)]),
                Some(f64::INFINITY) => add(&[cell, rows, (at.infinite_rows, 1.0)]),
                Some(_) => {
                    add(&[cell, rows, (at.finite_loss_nats, row.finite_loss()), (at.finite_weight, weight)])
                }
            }
        });
        Ok(counted?.is_some())
    }

    fn decided(&self, y_pred: &Object, y_score: Given, tags: Given) -> PyResult<bool> {
        let counted = attempt(|| {
            let (py, reader, at) = (y_pred.py(), self.reader.get(), &self.places);
            let (decision, classes) = (reader.decision(y_pred)?.get(), self.settings.classes() as usize);
            let decided = (at.decisions + decision as usize, 1.0);
            let Some(y_score) = y_score else { return self.add(py, tags, &[decided]) };
            let numbers = reader.holders.numbers(y_score, classes)?;
            let scores = Scores::new(&numbers.view("y_score")?, 1, classes, self.settings.from_logits)?;
            let doubt =
                run(py, Some(1), scores.work(), |machine| Ok(scores.doubt(machine.backend, decision)))??;
            let amounts = [
                decided,
                (at.scored_decisions, 1.0),
                (at.entropy_nats, doubt.entropy),
                (at.expected_errors, doubt.errors),
                (at.expected_weight, doubt.weight),
            ];
            self.add(py, tags, &amounts)
        });
        Ok(counted?.is_some())
    }
}

impl RowCounter {
    fn add(&self, py: Python<'_>, tags: Given, amounts: &[(usize, f64)]) -> Quick<()> {
        let set = found(self.sets.bind(py).get_item(self.texts_of(py, tags)?)?)?;
        if let Ok(sums) = set.cast_exact::<Sums>() {
            require(self.folder_variables.iter().all(|name| std::env::var_os(name).is_none()))?;
            sums.get().add_all(amounts);
        } else {
            set.call_method1(intern!(py, "add"), (amounts,))?;
        }
        Ok(())
    }

    fn texts_of<'py>(&self, py: Python<'py>, tags: Given<'_, 'py>) -> Quick<Bound<'py, PyTuple>> {
        let Some(tags) = tags else { return Ok(PyTuple::empty(py)) };
        let tags = found(tags.cast_exact::<PyDict>().ok().filter(|tags| tags.len() == self.tag_names.len()))?;
        let text = |name| -> Quick<Object> {
            let value = found(tags.get_item(name)?)?;
            if is_plain_integer(&value) {
                return found(value.str().ok()).map(Bound::into_any);
            }
            // A string of another type may call itself equal to a text that is not its own.
            require(value.is_exact_instance_of::<PyString>()).map(|()| value)
        };
        let texts = self.tag_names.iter().map(text).collect::<Quick<SmallVec<[_; 4]>>>()?;
        Ok(PyTuple::new(py, texts)?)
    }
}

/// The entropy, the expected errors and the expected weight of decisions that come with their scores.
#[pyfunction]
pub fn sum_doubts(
    like: &State,
    y_score: &Array,
    decisions: PyReadonlyArray1<u32>,
    threads: Option<usize>,
) -> PyResult<(f64, f64, f64)> {
    let (settings, decisions) = (&like.settings, decisions.as_slice()?);
    let scores = view("y_score", y_score)?;
    let scores = Scores::new(&scores, decisions.len(), settings.classes() as usize, settings.from_logits)
        .or_raise()?;
    let Doubt { entropy, errors, weight } =
        run(y_score.py(), threads, scores.work(), |machine| scores.sum(machine, decisions))?;
    Ok((entropy, errors, weight))
}
