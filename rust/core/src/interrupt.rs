//! Lets the caller stop a long call. Every loop that can run long calls `check` about once a millisecond.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Asking may mean waiting for a lock of the caller's, so it is not done at every check.
const BETWEEN_QUESTIONS: Duration = Duration::from_millis(40);

#[derive(Clone, Copy)]
struct Watch {
    should_stop: fn() -> bool,
    asked: Instant,
}

thread_local!(static WATCH: Cell<Option<Watch>> = const { Cell::new(None) });

/// Runs `job`, whose checks on this thread ask `should_stop` now and then.
pub fn watched<R>(should_stop: fn() -> bool, job: impl FnOnce() -> R) -> R {
    let outer = WATCH.replace(Some(Watch { should_stop, asked: Instant::now() }));
    let result = job();
    WATCH.set(outer);
    result
}

/// Fails with `Error::Interrupted` if the caller wants to stop. It costs one look at the clock.
pub fn check() -> Result<()> {
    let Some(watch) = WATCH.get().filter(|watch| watch.asked.elapsed() >= BETWEEN_QUESTIONS) else {
        return Ok(());
    };
    // The caller's answer may itself call the core, which must not ask again.
    WATCH.set(None);
    let stops = (watch.should_stop)();
    WATCH.set(Some(Watch { asked: Instant::now(), ..watch }));
    if stops { Err(Error::Interrupted) } else { Ok(()) }
}

/// `visit` on every item, with a check after every few thousand.
#[inline]
pub fn for_each<T>(items: impl IntoIterator<Item = T>, mut visit: impl FnMut(T)) -> Result<()> {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        visit(item);
        if index % 4096 == 4095 { check() } else { Ok(()) }
    })
}
