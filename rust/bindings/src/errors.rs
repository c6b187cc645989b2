//! The core's errors as Python exceptions.

use infometrics_core::Error;
use pyo3::{create_exception, exceptions::PyMemoryError, exceptions::PyValueError, prelude::*};

create_exception!(
    infometrics._native,
    LabelError,
    PyValueError,
    "A label has no code. The arguments are the array's name and the row, for the facade to put into words."
);

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for infometrics_core::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            Error::Label { name, row } => LabelError::new_err((name, row)),
            Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            other => PyValueError::new_err(other.to_string()),
        })
    }
}
