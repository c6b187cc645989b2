//! Splits rows among scoped threads. No pool outlives a call, so `fork()` is harmless.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::simd::Backend;
use crate::{BLOCK, Result, interrupt};

/// Work is counted in elements read. This much takes about as long as starting a thread and waiting for it.
const WORK_PER_REQUESTED_THREAD: usize = 1 << 19;
/// Unless threads are asked for, each gets enough to repay that several times, under the quickest kernel.
const WORK_PER_THREAD: usize = 1 << 22;
/// Threads take pieces of about this much work, so that a slow core holds nobody up.
const WORK_PER_PIECE: usize = 1 << 18;

/// A lone thread looks for an interrupt after this many pieces.
const PIECES_PER_CHECK: usize = 4;

/// A piece that is kept tall still takes no more than this, so that an interrupt is soon seen.
const MOST_WORK_PER_PIECE: usize = 1 << 26;

/// How the rows of a call are best cut up.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub work_per_row: usize,
    /// The rows lie column by column, so a piece of a few would read memory in short stretches.
    pub is_tall: bool,
}

impl From<usize> for Pace {
    fn from(work_per_row: usize) -> Self {
        Self { work_per_row, is_tall: false }
    }
}

/// Where a call runs.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub backend: Backend,
    pub threads: usize,
}

impl Machine {
    /// As many threads as `work` pays for, up to `requested` or else what the process may use.
    /// This may read the environment, so call it while nobody can be changing that.
    pub fn for_work(backend: Backend, requested: Option<usize>, work: usize) -> Self {
        let useful = work / if requested.is_some() { WORK_PER_REQUESTED_THREAD } else { WORK_PER_THREAD };
        let threads = if useful < 2 { 1 } else { useful.min(requested.unwrap_or_else(default_threads)) };
        Self { backend, threads }
    }

    /// Calls `visit` on pieces of `0..rows`, with one state for each thread, and merges the states.
    /// The error is that of the earliest piece that failed, however the threads ran.
    pub(crate) fn fold<State: Send>(
        self,
        rows: usize,
        pace: impl Into<Pace>,
        start: impl Fn() -> State + Sync,
        visit: impl Fn(&mut State, Range<usize>) -> Result<()> + Sync,
        merge: impl Fn(&mut State, State),
    ) -> Result<State> {
        let Pace { work_per_row, is_tall } = pace.into();
        if self.threads <= 1 && rows.saturating_mul(work_per_row) <= WORK_PER_PIECE {
            let mut state = start();
            return visit(&mut state, 0..rows).map(|()| state);
        }
        let piece = match WORK_PER_PIECE / work_per_row.max(1) {
            count if count >= BLOCK => count / BLOCK * BLOCK,
            // Sixteen column-major rows of float32 fill a cache line.
            count if rows >= 64 * self.threads => count.max(1).next_multiple_of(16),
            count => count.max(1),
        };
        let piece = if self.threads <= 1 { piece * PIECES_PER_CHECK } else { piece };
        let tallest =
            BLOCK.min(rows.div_ceil(self.threads.max(1))).min(MOST_WORK_PER_PIECE / work_per_row.max(1));
        let piece = if is_tall { piece.max(tallest.next_multiple_of(16)) } else { piece };
        let next = AtomicUsize::new(0);
        let work = || {
            let mut state = start();
            loop {
                let first = next.fetch_add(piece, Relaxed);
                if first >= rows {
                    return Ok(state);
                }
                let outcome =
                    interrupt::check().and_then(|()| visit(&mut state, first..rows.min(first + piece)));
                if let Err(error) = outcome {
                    // Every earlier piece has been taken already, and will be finished.
                    next.fetch_max(rows, Relaxed);
                    return Err((first, error));
                }
            }
        };
        thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..self.threads.min(rows.div_ceil(piece))).map_while(spawn).collect();
            let own = work();
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.fold(own, |so_far, outcome| match (so_far, outcome) {
                (Ok(mut state), Ok(other)) => {
                    merge(&mut state, other);
                    Ok(state)
                }
                (Err(a), Err(b)) => Err(if a.0 < b.0 { a } else { b }),
                (Err(failure), _) | (_, Err(failure)) => Err(failure),
            })
        })
        .map_err(|(_, error)| error)
    }
}

/// An output of which each thread writes its own rows.
pub(crate) struct SharedOutput<T>(*mut T);

// SAFETY: threads write to it only through `part`, whose ranges do not overlap.
unsafe impl<T: Send> Sync for SharedOutput<T> {}

impl<T> SharedOutput<T> {
    pub fn new(out: &mut [T]) -> Self {
        Self(out.as_mut_ptr())
    }

    /// Safety: `rows` is within the output, which is still borrowed, and nobody else holds any of it.
    pub unsafe fn part<'o>(&self, rows: Range<usize>) -> &'o mut [T] {
        // SAFETY: by this function's contract.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(rows.start), rows.len()) }
    }
}

fn default_threads() -> usize {
    let allowed = thread::available_parallelism().map_or(1, usize::from);
    let cap = ["INFOMETRICS_NUM_THREADS", "OMP_NUM_THREADS"].iter().find_map(|name| {
        // OpenMP allows a list, with the outermost level first.
        let count: usize = std::env::var(name).ok()?.split(',').next()?.trim().parse().ok()?;
        (count > 0).then_some(count)
    });
    cap.map_or(allowed, |cap| cap.min(allowed))
}

/// Cuts `rows` into ranges of at most `size`.
pub(crate) fn pieces(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = rows.start;
    std::iter::from_fn(move || {
        let first = next;
        next = rows.end.min(first + size);
        (first < next).then_some(first..next)
    })
}
