//! The log loss under scikit-learn's conventions.
//!
//! The plain algorithm is:
//!
//! ```text
//! note whether any score is outside [0, 1], and how far the worst row's sum is from 1
//! loss = -ln(clamp(row[class], eps, 1 - eps))
//! ```
//!
//! Rows are surveyed rather than refused, so that the caller can choose between a warning and an error.
//! That is why this is not a `Kernel`. It is quick for these reasons:
//!
//! - Rows come in pieces that fit the cache, so the survey and the picking share one read from memory.
//! - The survey has no branch and no early exit, so the compiler vectorises it. Rows of two columns, the
//!   commonest, have a loop of their own, and rows that are not in C order are summed a column at a
//!   time.
//! - The logarithms of a whole piece are taken together, in float64.

use super::probabilities::costs_in_place;
use crate::array::{Grid, Rows};
use crate::simd::{Backend, Real, dispatch, prefetch};
use crate::{BLOCK, Error, Result};
use crate::{labels::LabelColumn, parallel::pieces};

/// What the scores looked like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Survey {
    /// Whether any score is NaN or outside [0, 1]. The costs then mean nothing.
    pub out_of_range: bool,
    /// How far from 1 the worst row's sum is.
    pub sum_error: f64,
}

impl Survey {
    fn add_rows<T: Real>(&mut self, backend: Backend, values: &[T], width: usize) {
        let mut sums = [0.0; BLOCK];
        let sums = &mut sums[..values.len() / width];
        dispatch!(backend, _ => {
            if width == 2 {
                for (sum, &[first, second]) in sums.iter_mut().zip(values.as_chunks().0) {
                    *sum = first.into() + second.into();
                }
            } else {
                for (sum, row) in sums.iter_mut().zip(values.chunks_exact(width)) {
                    prefetch(row.as_ptr().cast::<u8>().wrapping_add(2048));
                    *sum = row.iter().map(|&value| value.into()).sum();
                }
            }
            self.add_values(values);
            self.add_sums(sums);
        });
    }

    fn add_columns(&mut self, backend: Backend, grid: Grid) {
        let (mut sums, mut values) = ([0.0; BLOCK], [0.0; BLOCK]);
        let (sums, values) = (&mut sums[..grid.rows().len], &mut values[..grid.rows().len]);
        for column in 0..grid.columns().len {
            grid.column(column).read::<f64>(backend, values);
            dispatch!(backend, _ => {
                sums.iter_mut().zip(&*values).for_each(|(sum, value)| *sum += value);
                self.add_values(values);
            });
        }
        dispatch!(backend, _ => self.add_sums(sums));
    }

    #[inline(always)]
    fn add_values<T: Real>(&mut self, values: &[T]) {
        let is_probability = |value: f64| (0.0..=1.0).contains(&value);
        self.out_of_range |= !values.iter().fold(true, |all, &value| all & is_probability(value.into()));
    }

    #[inline(always)]
    fn add_sums(&mut self, sums: &[f64]) {
        // Numbers that are not negative order as their bits do, and a maximum of integers vectorises.
        let errors = sums.iter().map(|sum| (sum - 1.0).abs().to_bits() as i64);
        self.sum_error = f64::from_bits(errors.fold(self.sum_error.to_bits() as i64, i64::max) as u64);
    }

    /// Also reads each row's score for its class.
    fn add_grid(&mut self, backend: Backend, grid: Grid, codes: &[u32], picked: &mut [f64]) {
        let width = grid.columns().len;
        if width == 1 {
            grid.column(0).read(backend, picked);
            return dispatch!(backend, _ => {
                self.add_values(picked);
                for (p, &code) in picked.iter_mut().zip(codes) {
                    *p = std::hint::select_unpredictable(code == 0, 1.0 - *p, *p);
                }
            });
        }
        if let Some(values) = grid.flat().and_then(|run| run.as_reals::<f64>()) {
            self.add_rows(backend, values, width);
        } else if let Some(values) = grid.flat().and_then(|run| run.as_reals::<f32>()) {
            self.add_rows(backend, values, width);
        } else {
            self.add_columns(backend, grid);
        }
        grid.pick(codes, picked);
    }
}

/// Writes -ln of each row's probability for its class, clipped to [`eps`, 1 - `eps`].
/// A single column is the second of two classes'.
pub fn clipped_costs(
    backend: Backend,
    classes: &LabelColumn,
    scores: &Rows,
    eps: f64,
    out: &mut [f64],
) -> Result<Survey> {
    let width = scores.width();
    if classes.rows.len() != scores.len() || out.len() != scores.len() || width == 0 {
        return Err(Error::Argument("there must be one label and at least one score for each row".into()));
    }
    let (mut survey, mut codes, mut picked) = (Survey::default(), [0; BLOCK], [1.0; BLOCK]);
    // Wide rows come few at a time, so that they are still in the cache for the second look.
    let step = (64 * BLOCK / width).clamp(16, BLOCK);
    for rows in pieces(0..scores.len(), step) {
        crate::interrupt::check()?;
        let codes = &mut codes[..rows.len()];
        if !classes.decode(backend, rows.start, codes) {
            rows.clone().try_for_each(|row| classes.code(row).map(drop))?;
        }
        for (place, grid) in scores.grids(rows.clone()) {
            survey.add_grid(backend, grid, &codes[place.clone()], &mut picked[place]);
        }
        dispatch!(backend, _ => picked[..rows.len()].iter_mut().for_each(|p| *p = p.max(eps).min(1.0 - eps)));
        costs_in_place(backend, f64::INFINITY, &mut picked[..rows.len().next_multiple_of(f64::LANES)]);
        out[rows.clone()].copy_from_slice(&picked[..rows.len()]);
    }
    Ok(survey)
}
