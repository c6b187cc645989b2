//! Where a call runs: the back end, the threads and the GIL.

use std::sync::OnceLock;

use infometrics_core::{parallel::Machine, simd::Backend};
use pyo3::{exceptions::PyValueError, marker::Ungil, prelude::*};

use crate::arguments::{Object, argument};
use crate::errors::OrRaise;

/// Below this many elements, getting the GIL back could take longer than the call.
const WORK_WORTH_DETACHING: usize = 1 << 16;

static BACKEND: OnceLock<Backend> = OnceLock::new();

pub fn choose_backend() -> PyResult<()> {
    let chosen = Backend::from_environment().or_raise()?;
    BACKEND.get_or_init(|| chosen);
    Ok(())
}

pub fn backend() -> Backend {
    *BACKEND.get().expect("the back end is chosen on import")
}

/// The back end in use, and all that this CPU has.
#[pyfunction]
pub fn simd_backends() -> (&'static str, Vec<&'static str>) {
    (backend().name(), Backend::available().into_iter().map(Backend::name).collect())
}

#[pyfunction]
pub fn check_threads(threads: &Object) -> PyResult<Option<usize>> {
    match argument("threads", "a positive integer or None", threads)? {
        Some(0) => Err(PyValueError::new_err("threads is 0; it must be a positive integer or None")),
        threads => Ok(threads),
    }
}

/// Runs a job that reads about `work` elements.
pub fn run<R: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: usize,
    job: impl FnOnce(Machine) -> infometrics_core::Result<R> + Ungil + Send,
) -> PyResult<R> {
    let machine = Machine::for_work(backend(), threads, work);
    if work < WORK_WORTH_DETACHING { job(machine) } else { py.detach(|| job(machine)) }.or_raise()
}
