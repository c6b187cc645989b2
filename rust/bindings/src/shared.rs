//! Running totals that threads share.
//!
//! The lock is held only while attached to the interpreter and never across a call into Python or
//! together with another. So threads cannot deadlock, and `os.fork()` never copies a held lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

use infometrics_core::{confusion::Deferred, evaluator::Running};
use pyo3::prelude::*;

use crate::arguments::Object;
use crate::arrays::bytes_object;
use crate::errors::OrRaise;
use crate::machine::run;

/// No totals have more ledgers. Without a bound, other threads' updates could keep one thread merging.
const MOST_BACKLOGS: usize = 5;

pub struct Shared<S>(Mutex<S>);

impl<S: Running> Shared<S> {
    pub fn new(state: S) -> Self {
        Self(Mutex::new(state))
    }

    pub fn lock(&self) -> MutexGuard<'_, S> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn snapshot(&self) -> S {
        self.lock().clone()
    }

    pub fn on_snapshot<R: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&S) -> infometrics_core::Result<R> + Send,
    ) -> PyResult<R> {
        let state = self.snapshot();
        run(py, Some(1), state.work(), move |_| job(&state))
    }

    /// Comes before an addition, so that nothing which could fail or take long follows one.
    pub fn clear_backlog(&self, py: Python<'_>) -> PyResult<()> {
        for _ in 0..MOST_BACKLOGS {
            let Some(backlog) = self.lock().backlog() else { break };
            let work = backlog.work();
            let merged = run(py, Some(1), work, move |_| backlog.merge())?;
            self.lock().adopt(&merged);
            run(py, Some(1), work, move |_| {
                drop(merged);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.clear_backlog(py)?;
        let other = other.snapshot();
        self.lock().merge(&other).or_raise()
    }

    pub fn minus(&self, py: Python<'_>, other: &Self) -> PyResult<S> {
        let (own, other) = (self.snapshot(), other.snapshot());
        run(py, Some(1), own.work() + other.work(), move |_| own.minus(&other))
    }

    /// The one long job under the lock: rows that came while it worked on a snapshot would be lost.
    pub fn subtract(&self, other: &Self) -> PyResult<()> {
        let other = other.snapshot();
        let mut own = self.lock();
        *own = own.minus(&other).or_raise()?;
        Ok(())
    }

    pub fn equals(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let (is_itself, other) = (std::ptr::eq(self, other), other.snapshot());
        Ok(is_itself || self.on_snapshot(py, move |own| own.equals(&other))?)
    }

    pub fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        bytes_object(py, self.on_snapshot(py, S::to_bytes)?)
    }
}

pub fn from_bytes<S: Running>(py: Python<'_>, data: &[u8]) -> PyResult<S> {
    run(py, Some(1), data.len(), |_| S::from_bytes(data))
}
