//! Options, with errors that name the argument and are only ever `TypeError` or `ValueError`.

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;

pub type Object<'py> = Bound<'py, PyAny>;

pub fn argument<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    expected: &str,
    value: &Object<'py>,
) -> PyResult<T> {
    value.extract().map_err(|error: T::Error| {
        let message = format!("{name} is {}; it must be {expected}", shown(value));
        if error.into().is_instance_of::<PyOverflowError>(value.py()) {
            PyValueError::new_err(message)
        } else {
            PyTypeError::new_err(message)
        }
    })
}

pub fn flag(name: &str, value: &Object) -> PyResult<bool> {
    argument(name, "True or False", value)
}

pub fn clip(value: &Object) -> PyResult<Option<f64>> {
    argument("clip", "a small number or None", value)
}

pub fn shown(value: &Object) -> String {
    value.repr().map_or_else(|_| "an object".into(), |text| text.to_string_lossy().chars().take(60).collect())
}
