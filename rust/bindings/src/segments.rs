//! The state that `Segments` wraps.

use std::sync::Arc;

use infometrics_core::evaluator::{Name, Running, Settings};
use infometrics_core::segments::{KeyColumn, Segment, Segments, Source, Update};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyTuple};

use crate::arguments::Object;
use crate::arrays::{Array, view};
use crate::comparison::{CodedPair, PairedState};
use crate::errors::OrRaise;
use crate::evaluator::{CodedBatch, State, name_object, name_of, settings_record};
use crate::machine::run;
use crate::records::StateSettings;
use crate::shared::{self, Shared};

#[pyclass(frozen, module = "infometrics._native")]
pub struct SegmentedState {
    settings: Arc<Settings>,
    state: Shared<Segments>,
}

impl From<Segments> for SegmentedState {
    fn from(state: Segments) -> Self {
        Self { settings: state.pattern().settings().clone(), state: Shared::new(state) }
    }
}

#[derive(FromPyObject)]
enum Pattern<'py> {
    Evaluator(PyRef<'py, State>),
    Comparison(PyRef<'py, PairedState>),
}

struct Value(Name);

impl FromPyObject<'_, '_> for Value {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        name_of(&value).map(Self)
    }
}

fn names_of(values: Vec<Value>) -> Vec<Name> {
    values.into_iter().map(|value| value.0).collect()
}

/// The columns' names, and for each column its numbers and the values that those stand for, if they do.
type CodedKeys<'py> = (Vec<Value>, Vec<(Array<'py>, Option<Vec<Value>>)>);

#[pymethods]
impl SegmentedState {
    #[new]
    fn new(pattern: Pattern, limit: usize) -> PyResult<Self> {
        let pattern = match pattern {
            Pattern::Evaluator(like) => like.state.snapshot().into(),
            Pattern::Comparison(like) => like.state.snapshot().into(),
        };
        Segments::new(pattern, limit).map(Self::from).or_raise()
    }

    fn settings(&self, py: Python<'_>) -> PyResult<StateSettings> {
        settings_record(py, &self.settings)
    }

    fn update(&self, batch: &Object, keys: CodedKeys, threads: Option<usize>) -> PyResult<()> {
        let like = self.state.lock().emptied();
        match like.pattern() {
            Segment::Evaluator(_) => {
                let batch: CodedBatch = batch.extract()?;
                self.add(
                    &like,
                    (Source::Evaluator(&batch.update(&self.settings)?), &batch.0.0),
                    keys,
                    threads,
                )
            }
            Segment::Comparison(_) => {
                let batch: CodedPair = batch.extract()?;
                self.add(
                    &like,
                    (Source::Comparison(&batch.update(&self.settings)?), &batch.0.0),
                    keys,
                    threads,
                )
            }
        }
    }

    #[getter]
    fn holds_comparisons(&self) -> bool {
        matches!(self.state.lock().pattern(), Segment::Comparison(_))
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let like = self.state.lock().emptied();
        tuple_of(py, like.columns())
    }

    fn limit(&self) -> usize {
        self.state.lock().limit()
    }

    fn set_limit(&self, limit: usize) {
        self.state.lock().set_limit(limit);
    }

    fn count(&self) -> usize {
        self.state.lock().len()
    }

    /// Each is a tuple if the columns have names.
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let all = self.state.snapshot();
        let object = |key: &[Name]| match all.columns() {
            [] => value_object(py, &key[0]),
            _ => tuple_of(py, key).map(Bound::into_any),
        };
        all.iter().map(|(key, _)| object(key)).collect()
    }

    /// A copy of one segment. `is_named` says whether its key was given as a tuple.
    fn get<'py>(&self, py: Python<'py>, key: Vec<Value>, is_named: bool) -> PyResult<Option<Object<'py>>> {
        let all = self.state.lock();
        let found = all.get(&names_of(key)).filter(|_| all.columns().is_empty() != is_named).cloned();
        drop(all);
        found.map(|segment| state_object(py, segment)).transpose()
    }

    fn total<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        state_object(py, self.state.on_snapshot(py, Segments::total)?)
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.state.merge(py, &other.state)
    }

    fn minus(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        self.state.minus(py, &other.state).map(Self::from)
    }

    fn subtract(&self, other: &Self) -> PyResult<()> {
        self.state.subtract(&other.state)
    }

    fn equals(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.state.equals(py, &other.state)
    }

    fn copy(&self) -> Self {
        self.state.snapshot().into()
    }

    fn drain(&self) -> Self {
        self.state.lock().drain().into()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.state.to_bytes(py)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        shared::from_bytes::<Segments>(py, data).map(Self::from)
    }
}

impl SegmentedState {
    fn add(
        &self,
        like: &Segments,
        (source, y_true): (Source, &Array),
        (names, columns): CodedKeys,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let columns: Vec<_> =
            columns.into_iter().map(|(numbers, values)| (numbers, values.map(names_of))).collect();
        let keys = columns.iter().map(|(numbers, values)| {
            view("by", numbers).map(|numbers| KeyColumn { numbers, values: values.as_deref() })
        });
        let (py, keys) = (y_true.py(), keys.collect::<PyResult<Vec<_>>>()?);
        let update =
            Update::new(source, view("y_true", y_true)?.shape(), names_of(names), &keys).or_raise()?;
        self.state.clear_backlog(py)?;
        let added = run(py, threads, update.work(), |machine| update.split(machine, like))?;
        self.state.lock().add(&added).or_raise()
    }
}

fn state_object(py: Python<'_>, segment: Segment) -> PyResult<Object<'_>> {
    match segment {
        Segment::Evaluator(state) => State::from(Arc::unwrap_or_clone(state)).into_bound_py_any(py),
        Segment::Comparison(state) => PairedState::from(Arc::unwrap_or_clone(state)).into_bound_py_any(py),
    }
}

/// A missing value is `None`.
fn value_object<'py>(py: Python<'py>, value: &Name) -> PyResult<Object<'py>> {
    name_object(py, Some(value).filter(|&value| *value != Name::Missing))
}

fn tuple_of<'py>(py: Python<'py>, values: &[Name]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, values.iter().map(|value| value_object(py, value)).collect::<PyResult<Vec<_>>>()?)
}
