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
//! - With few classes each lane has a row, as in the tiles of `sweep`, and with many one row lies along the lanes.
//!   Either way the loops run over a `Strip` of adjacent vectors, and only the last step, across the lanes,
//!   differs. The choice depends on the number of classes alone, so a row's bits depend on that row alone.
//! - A masked class has the finite x `MASKED`, so that its probability times x is 0 and not NaN.
//! - The scores get the kernels' quick `check` on the way, and `check_row` judges the rows that fail it.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use crate::array::Rows;
use crate::kernels::check::{Check, as_read, logit_or_infinity, probability_or_nan};
use crate::parallel::pieces;
use crate::simd::{Backend, Real, Vector, dispatch, exp, keep, ln, prefetch, splat};
use crate::sweep::{RUN, add_compensated, fill_tile};
use crate::{BLOCK, Result, memory};

pub const MASKED: f64 = -((1_u128 << 100) as f64);
const MOST_NARROW_CLASSES: usize = 32;
/// The most lanes of any type.
pub const MOST_LANES: usize = 16;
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
    first_row: usize,
    count: usize,
    is_narrow: bool,
}

impl<T: Real> Tile<T> {
    pub fn new(backend: Backend, reading: Reading, most_rows: usize) -> Result<Self> {
        // `fill_tile` needs room beyond the last row.
        let rows = most_rows.min(reading.rows_per_tile()).next_multiple_of(MOST_LANES) + MOST_LANES;
        let len = (reading.classes * if reading.is_narrow() { rows } else { 1 }).next_multiple_of(MOST_LANES);
        let zeros = |len| memory::filled(T::of(0.0), len);
        let nothing = if reading.from_logits { f64::NEG_INFINITY } else { 0.0 };
        Ok(Self {
            backend,
            reading,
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

    #[inline]
    fn place(&self, row: usize, class: usize) -> usize {
        let step = if self.reading.is_narrow() { T::LANES } else { 1 };
        row / T::LANES * T::LANES * self.reading.classes + row % T::LANES + class * step
    }

    /// The score as it was given. A single one has become two.
    #[inline]
    pub fn score(&self, row: usize, class: usize) -> f64 {
        self.scores[self.place(row, class)].into()
    }

    #[inline]
    pub fn log(&self, row: usize, class: usize) -> f64 {
        self.logs[self.place(row, class)].into()
    }

    /// After `soften`.
    #[inline]
    pub fn probability(&self, row: usize, class: usize) -> f64 {
        self.powers[self.place(row, class)].into() / self.moments.total[row].into()
    }

    /// The probability that the scores state, which is never renormalised. Logits need `soften` first.
    #[inline]
    pub fn stated(&self, row: usize, class: usize) -> f64 {
        match self.reading.from_logits {
            true => self.probability(row, class),
            false => self.score(row, class).clamp(0.0, 1.0),
        }
    }

    /// The `probability` of each of the last classes.
    pub fn write_probabilities(&self, row: usize, out: &mut [f64]) {
        let first = self.reading.classes - out.len();
        if self.reading.is_narrow() {
            return out
                .iter_mut()
                .zip(first..)
                .for_each(|(slot, class)| *slot = self.probability(row, class));
        }
        let (cells, total) = (out.iter_mut().zip(&self.powers[first..]), self.moments.total[row].into());
        dispatch!(self.backend, simd => if size_of::<T>() == 8 {
            cells.for_each(|(slot, &power)| *slot = power.into() / total);
        } else {
            // With the powers added again in float64, the row has a sum of 1 to that precision.
            let mut total = f64x8::splat(simd, 0.0);
            for powers in self.powers.as_chunks::<8>().0 {
                total += f64x8::from_fn(simd, #[inline(always)] |lane| powers[lane].into());
            }
            let share = 1.0 / total.reduce_sum();
            cells.for_each(|(slot, &power)| *slot = power.into() * share);
        });
    }

    /// The `stated` probability of every class.
    pub fn write_stated(&self, row: usize, out: &mut [f64]) {
        if self.reading.from_logits {
            self.write_probabilities(row, out);
        } else if self.reading.is_narrow() {
            out.iter_mut().enumerate().for_each(|(class, slot)| *slot = self.stated(row, class));
        } else {
            let cells = out.iter_mut().zip(&self.scores);
            dispatch!(self.backend, _ => cells.for_each(|(slot, &score)| *slot = score.into().clamp(0.0, 1.0)));
        }
    }

    /// The first class with the highest score.
    pub fn highest(&self, row: usize) -> usize {
        if !self.reading.is_narrow() {
            return dispatch!(self.backend, simd => first_highest(simd, &self.scores))
                .min(self.reading.classes - 1);
        }
        let higher = |best: (usize, f64), class| match self.score(row, class) {
            score if score > best.1 => (class, score),
            _ => best,
        };
        (1..self.reading.classes).fold((0, self.score(row, 0)), higher).0
    }

    /// The powers, strip after strip.
    pub fn powers(&self) -> &[T] {
        &self.powers
    }

    /// The x, laid out as the powers are.
    pub fn logs(&self) -> &[T] {
        &self.logs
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
            let (scores, logs) = (&scores[strip.places::<T>()], &mut logs[strip.places::<T>()]);
            strip.put_for_rows::<_, T>(take_logs(simd, reading, strip, scores, logs), clear);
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
        // The logarithms and the powers are worked out later, so their room is free.
        if !is_single {
            return fill_tile(self.backend, source, rows, &mut self.scores, &mut self.logs);
        }
        fill_tile(self.backend, source, rows, &mut self.powers, &mut self.logs);
        let singles = self.powers[..self.rows.next_multiple_of(T::LANES)].chunks_exact(T::LANES);
        let strips = self.scores.chunks_exact_mut(2 * T::LANES);
        dispatch!(self.backend, simd => for (single, strip) in singles.zip(strips) {
            let [first, second] = both_classes::<_, T>(Vector::<_, T>::from_slice(simd, single), from_logits);
            first.store_slice(&mut strip[..T::LANES]);
            second.store_slice(&mut strip[T::LANES..]);
        });
    }

    /// Works out the powers exp(scale × x + bias - shift), and the moments.
    pub fn soften(&mut self, transform: &Transform<T>) {
        let (strips, ahead) = (self.strips(), std::ptr::without_provenance(self.ahead));
        let (logs, powers, moments) = (&self.logs[..], &mut self.powers[..], &mut self.moments);
        dispatch!(self.backend, simd => for strip in strips {
            let (logs, powers) = (&logs[strip.places::<T>()], &mut powers[strip.places::<T>()]);
            soften(simd, strip, transform, logs, powers, moments, ahead);
        });
    }

    fn strips(&self) -> impl Iterator<Item = Strip> + use<T> {
        let (is_narrow, classes) = (self.reading.is_narrow(), self.reading.classes);
        let count = if is_narrow { classes } else { classes.div_ceil(T::LANES) };
        (0..self.rows).step_by(T::LANES).map(move |first_row| Strip { first_row, count, is_narrow })
    }
}

impl Strip {
    #[inline(always)]
    fn places<T: Real>(self) -> Range<usize> {
        self.first_row * self.count..(self.first_row + T::LANES) * self.count
    }

    /// Stores one value for each row.
    #[inline(always)]
    fn put_for_rows<S: Simd, T: Real>(self, lanes: Vector<S, T>, values: &mut [T]) {
        lanes.store_slice(&mut values[self.first_row..][..T::LANES]);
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

/// The first place of the highest of these whole vectors of scores, or else 0.
#[inline(always)]
fn first_highest<S: Simd, T: Real>(simd: S, scores: &[T]) -> usize {
    let mut top = splat::<S, T>(simd, f64::NEG_INFINITY);
    for lanes in scores.chunks_exact(T::LANES) {
        top = top.max(Vector::<S, T>::from_slice(simd, lanes));
    }
    let top = top.reduce_max();
    for (index, lanes) in scores.chunks_exact(T::LANES).enumerate() {
        let found = Vector::<S, T>::from_slice(simd, lanes).simd_eq(top);
        if found.any_true() {
            return index * T::LANES + found.to_bitmask().trailing_zeros() as usize;
        }
    }
    0
}

/// The scores of two classes, from the second's.
#[inline(always)]
fn both_classes<S: Simd, T: Real>(score: Vector<S, T>, from_logits: bool) -> [Vector<S, T>; 2] {
    if !from_logits {
        return [splat::<S, T>(score.token(), 1.0) - score, score];
    }
    // The higher logit is 0, so that either infinity masks one class.
    let is_second = score.simd_gt(T::of(0.0));
    [keep::<S, T>(is_second, -score), keep::<S, T>(!is_second, score)]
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
    let zero = splat::<S, T>(simd, 0.0);
    let (mut top, mut sum, mut lost) = (splat::<S, T>(simd, f64::NEG_INFINITY), zero, zero);
    if reading.from_logits {
        for (score, log) in scores.chunks_exact(T::LANES).zip(logs.chunks_exact_mut(T::LANES)) {
            let logit = Vector::<S, T>::from_slice(simd, score);
            top = top.max(logit_or_infinity::<S, T>(logit));
            logit.store_slice(log);
        }
    } else {
        for (scores, logs) in scores.chunks(RUN * T::LANES).zip(logs.chunks_mut(RUN * T::LANES)) {
            let mut part = zero;
            for (score, place) in scores.chunks_exact(T::LANES).zip(logs.chunks_exact_mut(T::LANES)) {
                let score = Vector::<S, T>::from_slice(simd, score);
                let log = ln::<S, T>(as_read::<S, T>(score));
                (top, part) = (top.max(log), part + probability_or_nan::<S, T>(score));
                log.store_slice(place);
            }
            add_compensated::<S, T>(&mut sum, &mut lost, part);
        }
    }
    let top = strip.max::<S, T>(top);
    let is_clear = match reading.from_logits {
        true => top.is_finite(),
        false => Check::new(reading.classes, true).is_near_one::<S, T>(strip.sum::<S, T>(sum + lost)),
    };

    let (mut floor, shrink) = (splat::<S, T>(simd, MASKED), T::of(1.0 / reading.margin));
    if reading.floor > f64::NEG_INFINITY {
        let mut log_of_top = top;
        if reading.from_logits {
            let mut total = zero;
            for log in logs.chunks_exact(T::LANES) {
                total = exp::<S, T>(Vector::<S, T>::from_slice(simd, log) - top).add_to(total);
            }
            log_of_top = -ln::<S, T>(strip.sum::<S, T>(total));
        }
        floor = floor.max((splat::<S, T>(simd, reading.floor) - log_of_top).min(zero) * shrink);
    }
    for log in logs.chunks_exact_mut(T::LANES) {
        ((Vector::<S, T>::from_slice(simd, log) - top) * shrink).max(floor).store_slice(log);
    }
    keep::<S, T>(is_clear, splat::<S, T>(simd, 1.0))
}

#[inline(always)]
fn soften<S: Simd, T: Real>(
    simd: S,
    strip: Strip,
    transform: &Transform<T>,
    logs: &[T],
    powers: &mut [T],
    moments: &mut Moments<T>,
    mut ahead: *const u8,
) {
    let (zero, scale) = (splat::<S, T>(simd, 0.0), splat::<S, T>(simd, transform.scale));
    let bias = &transform.bias[..];
    let mut shift = zero;
    if transform.is_biased {
        shift = splat::<S, T>(simd, f64::NEG_INFINITY);
        for (log, bias) in logs.chunks_exact(T::LANES).zip(bias.chunks_exact(T::LANES)) {
            let (log, bias) = (Vector::<S, T>::from_slice(simd, log), Vector::<S, T>::from_slice(simd, bias));
            shift = shift.max(log.mul_add(scale, bias));
        }
        shift = strip.max::<S, T>(shift);
    }

    let mut sums = [zero; 3];
    for piece in pieces(0..logs.len(), TERMS_PER_SUM * T::LANES) {
        let [mut total, mut first, mut second] = [zero; 3];
        let entries =
            logs[piece.clone()].chunks_exact(T::LANES).zip(bias[piece.clone()].chunks_exact(T::LANES));
        for ((log, bias), place) in entries.zip(powers[piece].chunks_exact_mut(T::LANES)) {
            if !strip.is_narrow {
                prefetch(ahead);
                ahead = ahead.wrapping_add(size_of_val(log));
            }
            let (log, bias) = (Vector::<S, T>::from_slice(simd, log), Vector::<S, T>::from_slice(simd, bias));
            let power = exp::<S, T>(log.mul_add(scale, bias) - shift).value();
            power.store_slice(place);
            let term = power * log;
            (total, first, second) = (total + power, first + term, term.mul_add(log, second));
        }
        sums = [sums[0] + total, sums[1] + first, sums[2] + second];
    }

    let total = strip.sum::<S, T>(sums[0]);
    let mean = strip.sum::<S, T>(sums[1]) / total;
    let variance = (strip.sum::<S, T>(sums[2]) / total - mean * mean).max(zero);
    strip.put_for_rows::<S, T>(shift, &mut moments.shift);
    strip.put_for_rows::<S, T>(total, &mut moments.total);
    strip.put_for_rows::<S, T>(ln::<S, T>(total), &mut moments.log_total);
    strip.put_for_rows::<S, T>(mean, &mut moments.mean);
    strip.put_for_rows::<S, T>(variance, &mut moments.variance);
}
