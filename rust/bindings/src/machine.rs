//! Where a call runs: the back end, the threads and the GIL.

use std::{cell::Cell, sync::OnceLock};

use infometrics_core::{interrupt, parallel::Machine, simd::Backend};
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

thread_local! {
    /// What a signal's handler raised during the job that this thread is running.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
    /// Only the main thread runs handlers, so the others need not wait for the GIL a second time.
    static MAY_BE_MAIN: Cell<bool> = const { Cell::new(true) };
}

fn a_handler_raised() -> bool {
    let run_handlers = |py: Python<'_>| {
        py.check_signals()?;
        let threading = py.import("threading")?;
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        main.eq(threading.call_method0("get_ident")?).map(|is_main| MAY_BE_MAIN.set(is_main))
    };
    let raised = MAY_BE_MAIN.get().then(|| Python::try_attach(run_handlers)?.err()).flatten();
    raised.map(|error| RAISED.set(Some(error))).is_some()
}

/// Runs a job that reads about `work` elements.
///
/// A large one lets go of the GIL and stops when a signal's handler raises, as Ctrl-C's does. Signals are
/// looked at once more as it ends, so that the caller can commit its result with none pending.
pub fn run<R: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: usize,
    job: impl FnOnce(Machine) -> infometrics_core::Result<R> + Ungil + Send,
) -> PyResult<R> {
    let machine = Machine::for_work(backend(), threads, work);
    if work < WORK_WORTH_DETACHING {
        return job(machine).or_raise();
    }
    // After a fork, the thread that forked is the main one.
    MAY_BE_MAIN.set(true);
    let outcome = py.detach(|| interrupt::watched(a_handler_raised, || job(machine)));
    RAISED.take().map_or_else(|| py.check_signals(), Err)?;
    outcome.or_raise()
}
