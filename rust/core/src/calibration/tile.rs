//! A few rows of scores as log-probabilities, and their softmax under a scale and a bias.
//!
//! The plain algorithm, for one row:
//!
//! ```text
//! x = max(log p, log clip), less its highest entry, over the margin
//! q = softmax(scale × x + bias)
//! give q, and the mean and the variance of x under q
//! ```
//!
//! - With few classes each lane has a row, and with many one row lies along the lanes. Either way the loops
//!   run over a `Strip` of vectors, and only the last step, across the lanes, differs. The choice depends on
//!   the number of classes alone, so a row's bits depend on that row alone.
//! - A masked class has the finite x `MASKED`, so that its probability times x is 0 and not NaN.
//! - The check of the scores is a little stricter than the documented one, and `check_row` judges the rest.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::array::Rows;
use crate::kernels::probabilities::{ROUNDING, sum_tolerance};
use crate::parallel::pieces;
use crate::simd::{Backend, Real, Vector, dispatch, exp, keep, ln, prefetch, splat};
use crate::{BLOCK, Result, memory};

pub const MASKED: f64 = -((1_u128 << 100) as f64);
const MOST_NARROW_CLASSES: usize = 32;
/// The most lanes of any type.
const PADDING: usize = 16;
/// A lane adds this many terms to one partial sum, which keeps float32 accurate over long rows.
const TERMS_PER_SUM: usize = 64;

/// What the scores are.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub classes: usize,
    /// A row has one score, which is the second class's.
    pub is_single: bool,
    pub from_logits: bool,
    /// The logarithm of `clip`.
    pub floor: f64,
    /// A power of two, in units of which the logarithms count: see `margin`.
    pub margin: f64,
}

impl Reading {
    pub fn is_narrow(self) -> bool {
        self.classes <= MOST_NARROW_CLASSES
    }

    pub fn rows_per_tile(self) -> usize {
        if self.is_narrow() { BLOCK } else { 1 }
    }
}

/// The scale and the bias, laid out as the vectors of a strip are.
pub struct Transform<T> {
    scale: f64,
    bias: Vec<T>,
    is_biased: bool,
}

impl<T: Real> Transform<T> {
    /// An empty `bias` stands for zeros.
    pub fn new(reading: Reading, scale: f64, bias: &[f64]) -> Result<Self> {
        let repeats = if reading.is_narrow() { T::LANES } else { 1 };
        let mut spread = memory::filled(T::of(0.0), (reading.classes * repeats).next_multiple_of(T::LANES))?;
        spread.chunks_mut(repeats).zip(bias).for_each(|(lanes, &own)| lanes.fill(T::of(own)));
        Ok(Self { scale, bias: spread, is_biased: bias.iter().any(|&own| own != 0.0) })
    }
}

/// What `Tile::soften` finds of each row.
pub struct Moments<T> {
    /// The highest scale × x + bias, which the powers are relative to.
    pub shift: Vec<T>,
    /// The sum of the powers, and its logarithm.
    pub total: Vec<T>,
    pub log_total: Vec<T>,
    pub mean: Vec<T>,
    pub variance: Vec<T>,
}

pub struct Tile<T> {
    pub backend: Backend,
    pub reading: Reading,
    /// A row's entry for a class is at `class × pitch + row`.
    pitch: usize,
    rows: usize,
    scores: Vec<T>,
    logs: Vec<T>,
    powers: Vec<T>,
    /// 1 for a row that passed the quick check, and 0 for any other.
    clear: Vec<T>,
    pub moments: Moments<T>,
    /// Where the next row lies, to be fetched meanwhile.
    ahead: usize,
}

/// The vectors that hold one row, or as many rows as there are lanes.
#[derive(Clone, Copy)]
struct Strip {
    start: usize,
    step: usize,
    count: usize,
    is_narrow: bool,
}

impl<T: Real> Tile<T> {
    pub fn new(backend: Backend, reading: Reading, most_rows: usize) -> Result<Self> {
        // The padding also keeps the columns from falling in the same sets of the cache.
        let rows = most_rows.min(reading.rows_per_tile()).next_multiple_of(PADDING) + PADDING;
        let pitch = if reading.is_narrow() { rows } else { 1 };
        let len = (reading.classes * pitch).next_multiple_of(PADDING);
        let zeros = |len| memory::filled(T::of(0.0), len);
        let nothing = if reading.from_logits { f64::NEG_INFINITY } else { 0.0 };
        Ok(Self {
            backend,
            reading,
            pitch,
            rows: 0,
            scores: memory::filled(T::of(nothing), len)?,
            logs: zeros(len)?,
            powers: zeros(len)?,
            clear: zeros(rows)?,
            moments: Moments {
                shift: zeros(rows)?,
                total: zeros(rows)?,
                log_total: zeros(rows)?,
                mean: zeros(rows)?,
                variance: zeros(rows)?,
            },
            ahead: 0,
        })
    }

    /// The score as it was given. A single one has become two.
    #[inline]
    pub fn score(&self, row: usize, class: usize) -> f64 {
        self.scores[class * self.pitch + row].into()
    }

    #[inline]
    pub fn log(&self, row: usize, class: usize) -> f64 {
        self.logs[class * self.pitch + row].into()
    }

    /// After `soften`.
    #[inline]
    pub fn probability(&self, row: usize, class: usize) -> f64 {
        self.powers[class * self.pitch + row].into() / self.moments.total[row].into()
    }

    /// The probability that the scores state, which is never renormalised. Logits need `soften` first.
    #[inline]
    pub fn stated(&self, row: usize, class: usize) -> f64 {
        match self.reading.from_logits {
            true => self.probability(row, class),
            false => self.score(row, class).clamp(0.0, 1.0),
        }
    }

    /// The first class with the highest score.
    pub fn highest(&self, row: usize) -> usize {
        let higher = |best: (usize, f64), class| match self.score(row, class) {
            score if score > best.1 => (class, score),
            _ => best,
        };
        (1..self.reading.classes).fold((0, self.score(row, 0)), higher).0
    }

    /// The powers from a class on: with few classes those of its rows, and with many those of the one row.
    pub fn powers_from(&self, class: usize) -> &[T] {
        &self.powers[class * self.pitch..]
    }

    /// The x, laid out as the powers are.
    pub fn logs_from(&self, class: usize) -> &[T] {
        &self.logs[class * self.pitch..]
    }

    /// Tells rows apart by their scores.
    pub fn hash(&self, row: usize) -> u64 {
        (0..self.reading.classes).fold(0_u64, |hash, class| {
            (hash.rotate_left(29) ^ self.score(row, class).to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
    }

    pub fn is_clear(&self, row: usize) -> bool {
        self.clear[row].into() == 1.0
    }

    /// Reads the rows and takes their logarithms. True means that all passed the quick check.
    pub fn fill(&mut self, source: &Rows, rows: Range<usize>) -> bool {
        self.rows = rows.len();
        self.read(source, rows);
        let (reading, strips) = (self.reading, self.strips());
        let (scores, logs, clear) = (&self.scores[..], &mut self.logs[..], &mut self.clear[..]);
        dispatch!(self.backend, simd => for strip in strips {
            strip.put::<_, T>(take_logs(simd, reading, strip, scores, logs), clear, 0);
        });
        if !reading.is_narrow() {
            self.logs[reading.classes..].fill(T::of(MASKED));
        }
        self.clear[..self.rows].iter().fold(true, |all, &clear| all & (clear.into() == 1.0))
    }

    fn read(&mut self, source: &Rows, rows: Range<usize>) {
        let Reading { classes, is_single, from_logits, .. } = self.reading;
        if !self.reading.is_narrow() {
            self.ahead = source.row(rows.end.min(source.len() - 1)).address(0).addr();
            return source.row(rows.start).read(self.backend, &mut self.scores[..classes]);
        }
        for (place, grid) in source.grids(rows) {
            for (column, out) in self.scores.chunks_mut(self.pitch).take(source.width()).enumerate() {
                grid.column(column).read(self.backend, &mut out[place.clone()]);
            }
        }
        if is_single {
            let (firsts, seconds) = self.scores.split_at_mut(self.pitch);
            for (first, second) in firsts[..self.rows].iter_mut().zip(seconds) {
                let score: f64 = (*first).into();
                // The higher logit is 0, so that either infinity masks one class.
                let pair = match from_logits {
                    true if score > 0.0 => (-score, 0.0),
                    true => (0.0, score),
                    false => (1.0 - score, score),
                };
                (*first, *second) = (T::of(pair.0), T::of(pair.1));
            }
        }
    }

    /// Works out the powers exp(scale × x + bias - shift), and the moments.
    pub fn soften(&mut self, transform: &Transform<T>) {
        let (strips, ahead) = (self.strips(), std::ptr::without_provenance(self.ahead));
        let (logs, powers, moments) = (&self.logs[..], &mut self.powers[..], &mut self.moments);
        dispatch!(self.backend, simd => for strip in strips {
            soften(simd, strip, transform, logs, powers, moments, ahead);
        });
    }

    fn strips(&self) -> impl Iterator<Item = Strip> + use<T> {
        let (is_narrow, classes) = (self.reading.is_narrow(), self.reading.classes);
        let (step, count) =
            if is_narrow { (self.pitch, classes) } else { (T::LANES, classes.div_ceil(T::LANES)) };
        (0..self.rows.div_ceil(T::LANES)).map(move |index| Strip {
            start: index * T::LANES,
            step,
            count,
            is_narrow,
        })
    }
}

impl Strip {
    #[inline(always)]
    fn get<S: Simd, T: Real>(self, simd: S, values: &[T], index: usize) -> Vector<S, T> {
        Vector::<S, T>::from_slice(simd, &values[self.start + index * self.step..][..T::LANES])
    }

    #[inline(always)]
    fn put<S: Simd, T: Real>(self, lanes: Vector<S, T>, values: &mut [T], index: usize) {
        lanes.store_slice(&mut values[self.start + index * self.step..][..T::LANES]);
    }

    /// Each lane's row's sum, from the sums of the lanes.
    #[inline(always)]
    fn sum<S: Simd, T: Real>(self, lanes: Vector<S, T>) -> Vector<S, T> {
        if self.is_narrow { lanes } else { Vector::<S, T>::splat(lanes.token(), lanes.reduce_sum()) }
    }

    #[inline(always)]
    fn max<S: Simd, T: Real>(self, lanes: Vector<S, T>) -> Vector<S, T> {
        if self.is_narrow { lanes } else { Vector::<S, T>::splat(lanes.token(), lanes.reduce_max()) }
    }
}

/// Writes x, and gives 1 in the lanes whose row is surely valid. Other rows may get any x.
#[inline(always)]
fn take_logs<S: Simd, T: Real>(
    simd: S,
    reading: Reading,
    strip: Strip,
    scores: &[T],
    logs: &mut [T],
) -> Vector<S, T> {
    let (zero, one, infinity) =
        (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, 1.0), splat::<S, T>(simd, f64::INFINITY));
    // A bad value makes `sum` infinite.
    let (mut top, mut sum) = (-infinity, zero);
    if reading.from_logits {
        for index in 0..strip.count {
            let logit = strip.get::<S, T>(simd, scores, index);
            (top, sum) = (top.max(logit), logit.simd_lt(infinity).select(sum, infinity));
            strip.put::<S, T>(logit, logs, index);
        }
    } else {
        for index in 0..strip.count {
            let score = strip.get::<S, T>(simd, scores, index);
            let in_range = score.simd_ge(T::of(-0.9 * ROUNDING)) & score.simd_le(T::of(1.0 + 0.9 * ROUNDING));
            let probability = keep::<S, T>(score.simd_gt(zero), score.min(one));
            let log = ln::<S, T>(probability);
            (top, sum) = (top.max(log), sum + in_range.select(probability, infinity));
            strip.put::<S, T>(log, logs, index);
        }
    }
    let (top, sum) = (strip.max::<S, T>(top), strip.sum::<S, T>(sum));
    let is_clear = match reading.from_logits {
        true => sum.simd_eq(zero) & top.simd_gt(-infinity),
        false => (sum - one).abs().simd_le(T::of(0.9 * sum_tolerance(reading.classes))),
    };

    let (mut floor, shrink) = (splat::<S, T>(simd, MASKED), T::of(1.0 / reading.margin));
    if reading.floor > f64::NEG_INFINITY {
        let mut log_of_top = top;
        if reading.from_logits {
            let mut total = zero;
            for index in 0..strip.count {
                total = exp::<S, T>(strip.get::<S, T>(simd, logs, index) - top).add_to(total);
            }
            log_of_top = -ln::<S, T>(strip.sum::<S, T>(total));
        }
        floor = floor.max((splat::<S, T>(simd, reading.floor) - log_of_top).min(zero) * shrink);
    }
    for index in 0..strip.count {
        let log = ((strip.get::<S, T>(simd, logs, index) - top) * shrink).max(floor);
        strip.put::<S, T>(log, logs, index);
    }
    keep::<S, T>(is_clear, one)
}

#[inline(always)]
fn soften<S: Simd, T: Real>(
    simd: S,
    strip: Strip,
    transform: &Transform<T>,
    logs: &[T],
    powers: &mut [T],
    moments: &mut Moments<T>,
    ahead: *const u8,
) {
    let (zero, scale) = (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, transform.scale));
    let (biases, bias) = (Strip { start: 0, step: T::LANES, ..strip }, &transform.bias[..]);
    let mut shift = zero;
    if transform.is_biased {
        shift = splat::<S, T>(simd, f64::NEG_INFINITY);
        for index in 0..strip.count {
            let log = strip.get::<S, T>(simd, logs, index);
            shift = shift.max(log.mul_add(scale, biases.get::<S, T>(simd, bias, index)));
        }
        shift = strip.max::<S, T>(shift);
    }

    let mut sums = [zero; 3];
    for piece in pieces(0..strip.count, TERMS_PER_SUM) {
        let [mut total, mut first, mut second] = [zero; 3];
        for index in piece {
            if !strip.is_narrow {
                prefetch(ahead.wrapping_add(index * T::LANES * size_of::<T>()));
            }
            let log = strip.get::<S, T>(simd, logs, index);
            let power =
                exp::<S, T>(log.mul_add(scale, biases.get::<S, T>(simd, bias, index)) - shift).value();
            strip.put::<S, T>(power, powers, index);
            let term = power * log;
            (total, first, second) = (total + power, first + term, term.mul_add(log, second));
        }
        sums = [sums[0] + total, sums[1] + first, sums[2] + second];
    }

    let total = strip.sum::<S, T>(sums[0]);
    let mean = strip.sum::<S, T>(sums[1]) / total;
    let variance = (strip.sum::<S, T>(sums[2]) / total - mean * mean).max(zero);
    strip.put::<S, T>(shift, &mut moments.shift, 0);
    strip.put::<S, T>(total, &mut moments.total, 0);
    strip.put::<S, T>(ln::<S, T>(total), &mut moments.log_total, 0);
    strip.put::<S, T>(mean, &mut moments.mean, 0);
    strip.put::<S, T>(variance, &mut moments.variance, 0);
}
