//! The native module: turns arrays into views, makes one call into the core, maps its errors.

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {}
