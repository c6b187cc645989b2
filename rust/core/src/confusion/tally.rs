//! Counts or weighs pairs of keys, in memory that follows the pairs in use.
//!
//! Pairs fall into a dense `Window` that grows to cover the keys seen, for as long as it stays small.
//! Those that do not fit it are listed, and a full list is sorted into a run of cells.

use std::sync::Arc;

use super::KeyNumbers;
use super::runs::Runs;
use super::window::{Span, Window};
use super::{Cell, Cells};
use crate::dtype::Key;
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, MAX_CLASSES, Result};

const MOST_WINDOW_BYTES: usize = 16 << 20;
/// Clearing and reading a window costs about as much as listing a row does for this many cells.
const CELLS_PER_ROW: usize = 16;
/// Drifting keys must not move the window for ever.
const MOST_MOVES: u32 = 16;
const MOST_LISTED: usize = 1 << 19;

pub(crate) struct Tally<'n, K: Key> {
    weighted: bool,
    numbers: &'n KeyNumbers,
    /// Rows whose first key is this are left out.
    ignored: Option<i64>,
    /// Whether each side is limited to `MAX_CLASSES` keys. A comparison's packed triples are not.
    are_labels: bool,
    /// The most cells in a window.
    room: usize,
    window: Option<Window<K>>,
    /// The lowest and the highest key on each side that a window has had to cover.
    seen: Option<[(K, K); 2]>,
    moves: u32,
    /// Each row's cell, with 1 or the bits of its weight.
    listed: Vec<(Cell, u64)>,
    runs: Runs,
    /// What other threads counted.
    others: Vec<Self>,
}

impl<'n, K: Key> Tally<'n, K> {
    /// `rows` is about how many will be added; few rows get a small window or none.
    pub fn new(weighted: bool, numbers: &'n KeyNumbers, ignored: Option<i64>, rows: usize) -> Self {
        let room = rows.saturating_mul(CELLS_PER_ROW).min(MOST_WINDOW_BYTES / if weighted { 16 } else { 4 });
        let (listed, runs, others) = Default::default();
        let (window, seen, moves) = Default::default();
        Self {
            weighted,
            numbers,
            ignored,
            are_labels: false,
            room,
            window,
            seen,
            moves,
            listed,
            runs,
            others,
        }
    }

    /// For keys that nobody has checked, which may turn out to be too many for classes.
    pub fn of_labels(self) -> Self {
        Self { are_labels: true, ..self }
    }

    /// Adds up to `BLOCK` pairs. A weighted tally needs `weights`, valid wherever the row is not left out.
    pub fn add(&mut self, backend: Backend, keys: [&[K]; 2], weights: &[f64]) -> Result<()> {
        let mut outliers = self.add_to_window(backend, keys, weights);
        if outliers.is_none() && self.move_window(backend, keys)? {
            outliers = self.add_to_window(backend, keys, weights);
        }
        match outliers {
            Some(rows) if rows.is_empty() => Ok(()),
            Some(rows) => self.list(keys, weights, rows.into_iter()),
            None => self.list(keys, weights, 0..keys[0].len()),
        }
    }

    /// The rows that the window left out, or `None` if it took none.
    #[inline]
    fn add_to_window(&mut self, backend: Backend, keys: [&[K]; 2], weights: &[f64]) -> Option<Vec<usize>> {
        match self.window.as_mut()? {
            window if self.weighted => window.weigh(backend, keys, weights),
            window => window.count(backend, keys).map(|()| Vec::new()),
        }
    }

    #[cold]
    fn move_window(&mut self, backend: Backend, keys: [&[K]; 2]) -> Result<bool> {
        let mut seen = self.seen.unwrap_or(keys.map(|keys| (keys[0], keys[0])));
        for (range, keys) in seen.iter_mut().zip(keys) {
            *range = dispatch!(backend, _ => keys.iter().fold(*range, |(low, high), &key| (low.min(key), high.max(key))));
        }
        let [Some(down), Some(across)] = seen.map(|(low, high)| Span::covering((low.into(), high.into())))
        else {
            return Ok(false);
        };
        // A window that is full is replaced by one just like it, which is no move.
        let moves = self.moves + u32::from(self.seen != Some(seen));
        if moves > MOST_MOVES || 1_u64 << (down.bits + across.bits) > self.room as u64 {
            return Ok(false);
        }
        self.close_window()?;
        (self.seen, self.moves) = (Some(seen), moves);
        self.window = Some(Window::new([down, across], self.weighted, self.room)?);
        Ok(true)
    }

    fn list(
        &mut self,
        keys: [&[K]; 2],
        weights: &[f64],
        rows: impl ExactSizeIterator<Item = usize>,
    ) -> Result<()> {
        self.listed.try_reserve(rows.len())?;
        let mut number = self.numbers.numberer();
        for row in rows {
            let (first, second) = (keys[0][row].into(), keys[1][row].into());
            let token = if self.weighted { weights[row].abs().to_bits() } else { 1 };
            if Some(first) != self.ignored && token != 0 {
                self.listed.push(((number(first)?, number(second)?), token));
            }
        }
        drop(number);
        if self.listed.len() + BLOCK > MOST_LISTED { self.close_list() } else { Ok(()) }
    }

    fn close_window(&mut self) -> Result<()> {
        let Some(window) = self.window.take() else { return Ok(()) };
        self.add_run(window.finish(self.numbers, self.ignored)?.into())
    }

    fn close_list(&mut self) -> Result<()> {
        let listed = std::mem::take(&mut self.listed);
        let cells = match self.weighted {
            true => Cells::of_weights(listed, |sum, bits| sum.add_f64(f64::from_bits(bits))),
            false => Cells::of_counts(listed),
        };
        self.add_run(cells?.into())
    }

    fn add_run(&mut self, cells: Arc<Cells>) -> Result<()> {
        if self.runs.is_untidy() {
            let sum = std::mem::take(&mut self.runs).sum()?;
            // A column of ids is refused now, not after all of it has been read.
            if self.are_labels && sum.len() > MAX_CLASSES {
                sum.occurring()?;
            }
            self.runs.push(sum);
        }
        self.runs.push(cells);
        Ok(())
    }

    pub fn merge(&mut self, mut other: Self) {
        if let Some(own) = &mut self.window {
            other.window.take_if(|window| own.absorb(window));
        }
        self.others.push(other);
    }

    /// The cells, by the numbers of their keys. If there are none, they are counts.
    pub fn finish(mut self) -> Result<Arc<Cells>> {
        self.close_window()?;
        self.close_list()?;
        for other in std::mem::take(&mut self.others) {
            self.add_run(other.finish()?)?;
        }
        self.runs.sum()
    }
}
