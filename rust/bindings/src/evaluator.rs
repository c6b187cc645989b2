//! The state that an `Evaluator` wraps.

use std::sync::Arc;

use infometrics_core::evaluator::{self, Name, Running, Settings, Update};
use infometrics_core::labels::{self, Label, LabelColumn};
use infometrics_core::selection::{OnInvalid, count_codes};
use infometrics_core::{array::View, confusion::Cell};
use pyo3::types::{PyBool, PyFloat, PyList, PyString};
use pyo3::{IntoPyObjectExt, prelude::*};
use smallvec::SmallVec;

use crate::arguments::{self, Object, argument, flag};
use crate::arrays::{Array, optional_view, view};
use crate::confusion::Table;
use crate::errors::OrRaise;
use crate::groups::CodedGroups;
use crate::labels::{Codebook, label_object};
use crate::machine::run;
use crate::records::{StateSettings, StateTotals, Uncertainty};
use crate::shared::{self, Shared};

#[pyclass(frozen, module = "infometrics._native")]
pub struct State {
    pub settings: Arc<Settings>,
    pub state: Shared<evaluator::State>,
}

impl From<evaluator::State> for State {
    fn from(state: evaluator::State) -> Self {
        Self { settings: state.settings().clone(), state: Shared::new(state) }
    }
}

pub type Coded<'py> = (Array<'py>, PyRef<'py, Codebook>);

/// True classes, scores, decisions, weights and groups.
#[derive(FromPyObject)]
pub struct CodedBatch<'py>(
    pub Coded<'py>,
    Option<Array<'py>>,
    Option<Coded<'py>>,
    Option<Array<'py>>,
    Option<CodedGroups<'py>>,
);

impl CodedBatch<'_> {
    pub fn update(&self, settings: &Settings) -> PyResult<Update<'_>> {
        let Self(y_true, y_score, y_pred, sample_weight, groups) = self;
        let decisions = optional_view("y_pred", y_pred.as_ref().map(|(array, _)| array))?;
        let classes = view("y_true", &y_true.0)?;
        let update = Update::new(
            settings,
            (&classes, &y_true.1.0),
            optional_view("y_score", y_score.as_ref())?.as_ref(),
            decisions.as_ref().zip(y_pred.as_ref().map(|(_, codebook)| &codebook.0)),
            optional_view("sample_weight", sample_weight.as_ref())?.as_ref(),
        );
        let mut update = update.or_raise()?;
        if let Some(groups) = groups {
            update.set_groups(&groups.ids()?, classes.shape()).or_raise()?;
        }
        Ok(update)
    }
}

#[pymethods]
impl State {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the options of an evaluator")]
    fn new(
        classes: usize,
        labels: Option<Vec<Object>>,
        reject: Option<&Object>,
        ignore_index: Option<&Object>,
        from_logits: &Object,
        clip: &Object,
        count_invalid: bool,
        intervals: &Object,
    ) -> PyResult<Self> {
        let mut settings = Settings::new(classes).or_raise()?;
        settings.labels = labels.map(|labels| labels.iter().map(name_of).collect()).transpose()?;
        settings.reject = reject.map(name_of).transpose()?;
        settings.ignore_index = ignore_index.map(name_of).transpose()?;
        settings.from_logits = flag("from_logits", from_logits)?;
        settings.clip = arguments::clip(clip)?;
        settings.on_invalid = if count_invalid { OnInvalid::Count } else { OnInvalid::Raise };
        Ok(evaluator::State::new(Arc::new(settings.checked().or_raise()?), flag("intervals", intervals)?)
            .into())
    }

    /// An empty state without intervals, in which a loss above the ceiling counts as infinite.
    fn with_ceiling(&self, ceiling: f64) -> Self {
        let mut settings = Settings::clone(&self.settings);
        settings.ceiling = Some(ceiling);
        evaluator::State::new(Arc::new(settings), false).into()
    }

    fn settings(&self, py: Python<'_>) -> PyResult<StateSettings> {
        settings_record(py, &self.settings)
    }

    fn update(&self, py: Python<'_>, batch: CodedBatch, threads: Option<usize>) -> PyResult<()> {
        self.add(py, &batch.update(&self.settings)?, threads)
    }

    fn check_shapes(&self, batch: CodedBatch) -> PyResult<()> {
        batch.update(&self.settings).map(drop)
    }

    /// The decisions in each column of the matrix, and the bad ones.
    fn count_decisions(&self, y_pred: &Array, codebook: &Codebook) -> PyResult<(Vec<u64>, u64)> {
        let column = LabelColumn::new(view("y_pred", y_pred)?.elements(), &codebook.0);
        let on_invalid = self.settings.on_invalid;
        run(y_pred.py(), Some(1), column.rows.len(), |machine| {
            count_codes(machine.backend, column, on_invalid)
        })
    }

    /// `update` for one row of codes and Python floats. False means that the scores are not such.
    fn update_row(
        &self,
        code: u32,
        y_score: &Object,
        decision: Option<u32>,
        weight: Option<f64>,
    ) -> PyResult<bool> {
        let float = |item: &Object| item.cast::<PyFloat>().ok().map(|float| float.value());
        let (scores, rank): (Option<SmallVec<[f64; 16]>>, _) = match y_score.cast_exact::<PyList>() {
            Ok(list) => (list.iter().map(|item| float(&item)).collect(), 1),
            Err(_) => (float(y_score).map(|score| SmallVec::from_elem(score, 1)), 0),
        };
        if scores.is_none() && !y_score.is_none() {
            return Ok(false);
        }
        let classes = labels::Codebook::indices(self.settings.classes());
        let decisions = labels::Codebook::indices(self.settings.classes() + 1);
        let one = |name, code| View::from_slice(name, std::slice::from_ref(code), &[]);
        let update = Update::new(
            &self.settings,
            (&one("y_true", &code), &classes),
            scores
                .as_ref()
                .map(|scores| View::from_slice("y_score", scores, &[scores.len()][..rank]))
                .as_ref(),
            decision.as_ref().map(|code| one("y_pred", code)).as_ref().map(|view| (view, &decisions)),
            weight
                .as_ref()
                .map(|weight| View::from_slice("sample_weight", std::slice::from_ref(weight), &[]))
                .as_ref(),
        );
        self.add(y_score.py(), update.as_ref().map_err(Clone::clone).or_raise()?, Some(1)).map(|()| true)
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

    fn totals(&self) -> StateTotals {
        self.state.lock().counts().into()
    }

    fn table(&self, py: Python<'_>) -> PyResult<Table> {
        self.state.on_snapshot(py, evaluator::State::table).map(Table)
    }

    /// The cells in use as Python objects, which for a few is quicker than the table's arrays.
    fn cells(&self, py: Python<'_>) -> PyResult<Vec<(Cell, f64)>> {
        Ok(self.table(py)?.0.cells().iter().map(|(cell, weight)| (cell, weight.to_f64())).collect())
    }

    /// `table` is this state's, which no other thread updates.
    fn uncertainty(&self, py: Python<'_>, table: &Table) -> PyResult<Option<Uncertainty>> {
        if !self.state.lock().keeps_squares() {
            return Ok(None);
        }
        let found = self.state.on_snapshot(py, |state| state.uncertainty(&table.0))?;
        found.map(|found| Uncertainty::of(py, found)).transpose()
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.state.to_bytes(py)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        shared::from_bytes::<evaluator::State>(py, data).map(Self::from)
    }
}

impl State {
    fn add(&self, py: Python<'_>, update: &Update, threads: Option<usize>) -> PyResult<()> {
        self.state.clear_backlog(py)?;
        let with_squares = self.state.lock().keeps_squares();
        let totals = run(py, threads, update.work(), |machine| update.score(machine, with_squares))?;
        self.state.lock().add(&totals).or_raise()
    }
}

pub fn settings_record(py: Python<'_>, settings: &Settings) -> PyResult<StateSettings> {
    let Settings { labels, reject, ignore_index, on_invalid, .. } = settings;
    let object = |name: Option<&Name>| name_object(py, name).map(Bound::unbind);
    let labels =
        labels.as_ref().map(|names| names.iter().map(Some).map(object).collect::<PyResult<Vec<_>>>());
    Ok(StateSettings {
        classes: settings.classes(),
        labels: labels.transpose()?.into_py_any(py)?,
        reject: object(reject.as_ref())?,
        ignore_index: object(ignore_index.as_ref())?,
        count_invalid: *on_invalid == OnInvalid::Count,
    })
}

pub fn name_of(value: &Object) -> PyResult<Name> {
    Ok(if let Ok(truth) = value.cast::<PyBool>() {
        Name::Bool(truth.is_true())
    } else if let Ok(text) = value.cast::<PyString>() {
        Name::Text(text.to_str()?.into())
    } else if let Ok(float) = value.cast::<PyFloat>() {
        match Label::from_float(float.value()) {
            Label::Whole(whole) => Name::Whole(whole),
            Label::Other(bits) => Name::Fraction(bits),
            Label::Missing => Name::Missing,
        }
    } else {
        Name::Whole(argument("a label", "a string or an integer of at most 128 bits", value)?)
    })
}

pub fn name_object<'py>(py: Python<'py>, name: Option<&Name>) -> PyResult<Object<'py>> {
    match name {
        None => Ok(py.None().into_bound(py)),
        Some(Name::Bool(truth)) => truth.into_bound_py_any(py),
        Some(Name::Text(text)) => text.into_bound_py_any(py),
        Some(&Name::Whole(whole)) => label_object(py, Label::Whole(whole)),
        Some(&Name::Fraction(bits)) => label_object(py, Label::Other(bits)),
        Some(Name::Missing) => label_object(py, Label::Missing),
    }
}
