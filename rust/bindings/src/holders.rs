//! One row's label or numbers, from whatever holds them.
//!
//! Each is read as the facade's readers would read it, or else not at all. Those are the general way, which
//! takes what is left and words every error.

use std::ptr::null_mut;
use std::sync::OnceLock;

use infometrics_core::array::View;
use infometrics_core::labels::{Label, UNKNOWN};
use numpy::npyffi::{NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{ffi, intern, prelude::*};
use smallvec::{SmallVec, smallvec};

use crate::arguments::Object;
use crate::arrays::array_or_capsule_view;
use crate::labels::Codebook;

/// Why the quick way ended early.
pub enum Stop {
    /// The call is left to the general way, and nothing has changed.
    Declined,
    Raised(PyErr),
}

pub type Quick<T> = Result<T, Stop>;

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

impl From<infometrics_core::Error> for Stop {
    fn from(_: infometrics_core::Error) -> Self {
        Self::Declined
    }
}

pub fn found<T>(value: Option<T>) -> Quick<T> {
    value.ok_or(Stop::Declined)
}

pub fn require(condition: bool) -> Quick<()> {
    found(condition.then_some(()))
}

/// `None` if the job declined.
pub fn attempt<T>(job: impl FnOnce() -> Quick<T>) -> PyResult<Option<T>> {
    match job() {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Declined) => Ok(None),
        Err(Stop::Raised(error)) => Err(error),
    }
}

/// The general way will meet the same error and word it, unless that is an interrupt.
fn unless_failed<T>(py: Python<'_>, outcome: PyResult<T>) -> Quick<T> {
    outcome
        .map_err(|error| if error.is_instance_of::<PyException>(py) { Stop::Declined } else { error.into() })
}

fn is_numpy_scalar(value: &Object) -> bool {
    // SAFETY: both are live objects, and the second is a type.
    unsafe {
        ffi::PyObject_TypeCheck(value.as_ptr(), get_type_object(value.py(), NpyTypes::PyGenericArrType_Type))
            != 0
    }
}

pub fn is_plain_integer(value: &Object) -> bool {
    value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyBool>()
}

/// A float of Python's or a float64 of NumPy's, which is one too.
fn plain_float(value: &Object) -> Option<f64> {
    let is_plain = value.is_exact_instance_of::<PyFloat>() || is_numpy_scalar(value);
    value.cast::<PyFloat>().ok().filter(|_| is_plain).map(|float| float.value())
}

/// `numpy.asarray`.
fn as_array<'py>(value: &Object<'py>) -> Quick<Object<'py>> {
    let py = value.py();
    // SAFETY: a null dtype and context are allowed, and the result is a new reference or null with an error set.
    let array = unsafe {
        let made = PY_ARRAY_API.PyArray_FromAny(py, value.as_ptr(), null_mut(), 0, 0, 0, null_mut());
        Bound::from_owned_ptr_or_err(py, made)
    };
    unless_failed(py, array)
}

type Items<'py> = SmallVec<[Object<'py>; 16]>;

/// Those of a list or a tuple, which may have at `most` so many. `None` for any other object.
fn items_of<'py>(value: &Object<'py>, most: usize) -> Quick<Option<Items<'py>>> {
    if let Ok(list) = value.cast_exact::<PyList>() {
        require(list.len() <= most).map(|()| Some(list.iter().collect()))
    } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        require(tuple.len() <= most).map(|()| Some(tuple.iter().collect()))
    } else {
        Ok(None)
    }
}

/// One row's scores or weight, in their own dtype and shape.
pub enum Numbers<'py> {
    /// With the number of axes, of which all but the last have length 1.
    Floats(SmallVec<[f64; 16]>, usize),
    /// An array or a DLPack capsule.
    Held(Object<'py>),
}

impl Numbers<'_> {
    pub fn view(&self, name: &'static str) -> Quick<View<'_>> {
        match self {
            Self::Floats(values, rank) => Ok(View::from_slice(name, values, &[1, values.len()][2 - rank..])),
            Self::Held(object) => unless_failed(object.py(), array_or_capsule_view(name, object)),
        }
    }
}

/// A label, a key or an id.
pub enum Value<'py> {
    Text(Bound<'py, PyString>),
    Number(Label),
}

/// Reads Python's and NumPy's objects, and those that the facade's `lent` makes a capsule or an array of.
pub struct Holders {
    pub lent: Py<PyAny>,
}

impl Holders {
    /// No list of more than `most` is read, since it is no row.
    pub fn numbers<'py>(&self, value: &Object<'py>, most: usize) -> Quick<Numbers<'py>> {
        if value.is_exact_instance_of::<PyUntypedArray>() {
            return Ok(Numbers::Held(value.clone()));
        } else if let Some(float) = plain_float(value) {
            return Ok(Numbers::Floats(smallvec![float], 0));
        }
        let Some(mut items) = items_of(value, most)? else { return self.held(value).map(Numbers::Held) };
        let mut rank = 1;
        if let [only] = &items[..] {
            if only.cast_exact::<PyUntypedArray>().is_ok_and(|row| row.len() <= most) {
                return as_array(value).map(Numbers::Held);
            } else if let Some(row) = items_of(only, most)? {
                (items, rank) = (row, 2);
            }
        }
        if let Some(floats) = items.iter().map(plain_float).collect() {
            return Ok(Numbers::Floats(floats, rank));
        }
        // NumPy chooses their dtype, on which the bits of a loss depend.
        let is_scalar = |item| is_plain_integer(item) || plain_float(item).is_some() || is_numpy_scalar(item);
        require(items.iter().all(is_scalar))?;
        as_array(value).map(Numbers::Held)
    }

    /// One value and its number of axes, which is 1 for a batch of one.
    pub fn value<'py>(&self, holder: &Object<'py>) -> Quick<(Value<'py>, usize)> {
        if let Some(value) = plain_value(holder) {
            return Ok((value, 0));
        }
        if let Some(items) = items_of(holder, 1)? {
            let only = found(items.first())?;
            let value = plain_value(only).map_or_else(|| self.scalar(only), Ok)?;
            return Ok((value, 1));
        }
        if let Ok(array) = holder.cast_exact::<PyUntypedArray>() {
            require(array.ndim() <= 1 && array.len() == 1)?;
            if matches!(array.dtype().kind(), b'U' | b'O') {
                let item = unless_failed(holder.py(), array.call_method0(intern!(holder.py(), "item")))?;
                return Ok((found(plain_value(&item))?, array.ndim()));
            }
            return number_in(holder);
        }
        number_in(&self.held(holder)?)
    }

    fn scalar<'py>(&self, value: &Object<'py>) -> Quick<Value<'py>> {
        require(is_numpy_scalar(value))?;
        number_in(&as_array(value)?).map(|(value, _)| value)
    }

    /// An array of a scalar, or a capsule of a tensor.
    fn held<'py>(&self, value: &Object<'py>) -> Quick<Object<'py>> {
        if is_plain_integer(value) || is_numpy_scalar(value) {
            return as_array(value);
        }
        let capsule = self.lent.bind(value.py()).call1((value,))?;
        require(!capsule.is_none()).map(|()| capsule)
    }
}

fn plain_value<'py>(value: &Object<'py>) -> Option<Value<'py>> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        Some(Value::Text(text.clone()))
    } else if is_plain_integer(value) {
        value.extract::<i64>().ok().map(|whole| Value::Number(Label::Whole(whole.into())))
    } else if value.is_none() {
        Some(Value::Number(Label::Missing))
    } else if let Some(float) = plain_float(value) {
        Some(Value::Number(Label::from_float(float)))
    } else {
        is_numpy_scalar(value).then(|| value.cast::<PyString>().ok().cloned().map(Value::Text))?
    }
}

/// The one number of an array or a capsule, and its number of axes.
fn number_in<'py>(held: &Object<'py>) -> Quick<(Value<'py>, usize)> {
    let view = unless_failed(held.py(), array_or_capsule_view("", held))?;
    require(matches!(view.shape().0[..], [] | [1]))?;
    let label = Label::from_key(view.dtype(), view.elements().row(0).key(0));
    Ok((Value::Number(label), view.shape().0.len()))
}

/// The facade's `Coder`. Its tables may be large, so each is asked for when a row first needs it.
pub struct Coder {
    source: Py<PyAny>,
    texts: OnceLock<Py<PyDict>>,
    numbers: OnceLock<Py<Codebook>>,
}

impl Coder {
    pub fn new(source: Py<PyAny>) -> Self {
        Self { source, texts: OnceLock::new(), numbers: OnceLock::new() }
    }

    /// The code of a class or of the reject marker.
    pub fn code(&self, py: Python<'_>, value: &Value) -> Quick<u32> {
        let code = match value {
            Value::Text(text) => {
                found(self.table(py, &self.texts, "codes")?.bind(py).get_item(text)?)?.extract()?
            }
            &Value::Number(label) => self.table(py, &self.numbers, "numeric")?.get().0.code(label),
        };
        require(code < UNKNOWN).map(|()| code)
    }

    /// Python runs outside the cell's lock, which a fork could otherwise leave held.
    fn table<'t, T: pyo3::PyTypeCheck>(
        &self,
        py: Python<'_>,
        cell: &'t OnceLock<Py<T>>,
        name: &str,
    ) -> PyResult<&'t Py<T>> {
        if let Some(table) = cell.get() {
            return Ok(table);
        }
        let table = self.source.bind(py).getattr(name)?.cast_into::<T>()?.unbind();
        Ok(cell.get_or_init(|| table))
    }
}
