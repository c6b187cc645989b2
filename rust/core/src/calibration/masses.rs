//! An exact sum for each class, to which a whole row of probabilities is added at once.
//!
//! A float from 2⁻⁵² to 1 is a whole number of steps of 2⁻⁵², plus or minus a whole number of steps of 2⁻¹⁰⁴. Both
//! go into plain integers, which vectorise. Only other masses, and integers that could overflow, go into an `Exact`.

use super::input::changed_meanwhile;
use crate::simd::{Backend, dispatch};
use crate::{Result, exact::Exact, memory};

const STEP: f64 = f64::EPSILON;
/// A row adds at most 2⁵² to an integer.
const MOST_RECENT_ROWS: usize = 4000;

/// All but `coarse` are empty until they are needed.
pub struct Masses {
    coarse: Vec<u64>,
    fine: Vec<i64>,
    settled: Vec<Exact>,
    recent_rows: usize,
}

/// The mass if the integers can take it, and else 0.
#[inline(always)]
fn plain(mass: f64) -> f64 {
    if (STEP..=1.0).contains(&mass) { mass } else { 0.0 }
}

/// The nearest whole number of steps, for a mass from 0 to 1.
#[inline(always)]
pub fn in_steps(mass: f64) -> f64 {
    (mass + 1.0) - 1.0
}

impl Masses {
    pub fn new(classes: usize) -> Result<Self> {
        Ok(Self {
            coarse: memory::filled(0, classes)?,
            fine: Vec::new(),
            settled: Vec::new(),
            recent_rows: 0,
        })
    }

    /// `row` has a mass for each class, and none is negative.
    pub fn add(&mut self, backend: Backend, row: &[f64]) -> Result<()> {
        let cells = self.coarse.iter_mut().zip(row);
        let [finer, other] = dispatch!(backend, _simd => {
            let [mut finer, mut other] = [0; 2];
            for (sum, &mass) in cells {
                let own = plain(mass);
                *sum += (own + 1.0).to_bits() - 1.0_f64.to_bits();
                finer |= own.to_bits() ^ in_steps(own).to_bits();
                other |= own.to_bits() ^ mass.to_bits();
            }
            [finer, other]
        });
        if finer != 0 {
            let cells = filled_once(&mut self.fine, row.len())?.iter_mut().zip(row);
            dispatch!(backend, _simd => for (sum, &mass) in cells {
                const CARRIER: f64 = 1.5 * STEP;
                let rest = plain(mass) - in_steps(plain(mass));
                *sum += (rest + CARRIER).to_bits() as i64 - CARRIER.to_bits() as i64;
            });
        }
        if other != 0 {
            for (sum, &mass) in filled_once(&mut self.settled, row.len())?.iter_mut().zip(row) {
                match mass.is_finite() {
                    true => sum.add_f64(mass - plain(mass)),
                    false => return Err(changed_meanwhile()),
                }
            }
        }
        self.recent_rows += 1;
        if self.recent_rows == MOST_RECENT_ROWS {
            filled_once(&mut self.settled, row.len())?;
            for class in 0..row.len() {
                let recent = of_steps(self.steps(class));
                self.settled[class].add(&recent);
            }
            self.coarse.fill(0);
            self.fine.fill(0);
            self.recent_rows = 0;
        }
        Ok(())
    }

    /// What the integers hold of a class's sum, in steps of 2⁻¹⁰⁴.
    #[inline]
    pub fn steps(&self, class: usize) -> u128 {
        let fine = self.fine.get(class).copied().unwrap_or(0);
        (u128::from(self.coarse[class]) << 52).wrapping_add_signed(fine.into())
    }

    pub fn is_all_steps(&self) -> bool {
        self.settled.is_empty()
    }

    /// Adds the rest of a class's sum.
    pub fn add_settled_to(&self, class: usize, sum: &mut Exact) {
        self.settled.get(class).into_iter().for_each(|settled| sum.add(settled));
    }
}

#[inline]
pub fn of_steps(steps: u128) -> Exact {
    // The lowest limb counts units of 2⁻¹²⁸.
    Exact::from_three_limbs(-2, [(steps << 24) as u64, (steps >> 40) as u64, (steps >> 104) as u64])
}

fn filled_once<T: Clone + Default>(values: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if values.is_empty() {
        *values = memory::filled(T::default(), len)?;
    }
    Ok(values)
}
