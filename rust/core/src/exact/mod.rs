//! Sums without rounding, so that no order of adding can change them.

mod parts;
mod scaled;
mod slices;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

pub use scaled::Scaled;
pub(crate) use slices::sum_if_exact;

/// A non-negative binary number of any size and precision.
#[derive(Clone, Debug, Default)]
pub struct Exact {
    /// Least significant first. Either end may hold zeros.
    limbs: SmallVec<[u64; 3]>,
    /// The first limb counts units of 2^(64 × `low`).
    low: i32,
}

impl Exact {
    pub fn from_limbs(low: i32, limbs: &[u64]) -> Self {
        Self { limbs: limbs.into(), low }
    }

    #[inline]
    pub(crate) fn from_three_limbs(low: i32, limbs: [u64; 3]) -> Self {
        Self { limbs: SmallVec::from_buf(limbs), low }
    }

    /// The place of the first limb and the limbs, with no zero at either end: one form for each value.
    pub fn limbs(&self) -> (i32, &[u64]) {
        let Some(first) = self.limbs.iter().position(|&limb| limb != 0) else {
            return (0, &[]);
        };
        let last = self.limbs.iter().rposition(|&limb| limb != 0).unwrap_or(first);
        (self.low + first as i32, &self.limbs[first..=last])
    }

    pub fn is_zero(&self) -> bool {
        self.limbs.iter().all(|&limb| limb == 0)
    }

    /// Adds a finite `value` whose sign is ignored.
    #[inline]
    pub fn add_f64(&mut self, value: f64) {
        self.add_scaled(Scaled::from(value));
    }

    #[inline]
    pub fn add_scaled(&mut self, value: Scaled) {
        let (mantissa, exponent) = value.integer_parts();
        if mantissa != 0 {
            let shifted = u128::from(mantissa) << (exponent & 63);
            self.add_limbs(exponent >> 6, &[shifted as u64, (shifted >> 64) as u64]);
        }
    }

    #[inline]
    pub fn add_count(&mut self, count: u64) {
        if count != 0 {
            self.add_limbs(0, &[count]);
        }
    }

    pub fn add(&mut self, other: &Self) {
        if let (low, limbs @ [_, ..]) = other.limbs() {
            self.add_limbs(low, limbs);
        }
    }

    #[inline(always)]
    fn add_limbs(&mut self, low: i32, addend: &[u64]) {
        if low < self.low || (low - self.low) as usize + addend.len() > self.limbs.len() {
            self.cover(low, addend.len());
        }
        let (within, above) = self.limbs[(low - self.low) as usize..].split_at_mut(addend.len());
        let mut carry = 0;
        for (limb, &other) in within.iter_mut().zip(addend) {
            let sum = u128::from(*limb) + u128::from(other) + carry;
            (*limb, carry) = (sum as u64, sum >> 64);
        }
        if carry != 0 {
            for limb in above {
                *limb = limb.wrapping_add(1);
                if *limb != 0 {
                    return;
                }
            }
            self.limbs.push(1);
        }
    }

    /// Makes room for `count` limbs from the place `low` up.
    #[inline(never)]
    fn cover(&mut self, low: i32, count: usize) {
        if self.limbs.is_empty() {
            self.low = low;
        }
        while low < self.low {
            self.limbs.insert(0, 0);
            self.low -= 1;
        }
        while self.limbs.len() < (low - self.low) as usize + count {
            self.limbs.push(0);
        }
    }

    /// The difference, unless it is negative.
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        let mut difference = self.clone();
        difference.take(other).then_some(difference)
    }

    /// Subtracts in place. False means that the difference is negative and `self` is spoilt.
    fn take(&mut self, other: &Self) -> bool {
        let (low, limbs @ [_, ..]) = other.limbs() else {
            return true;
        };
        self.cover(low, limbs.len());
        let mut borrow = false;
        for (index, limb) in self.limbs[(low - self.low) as usize..].iter_mut().enumerate() {
            let taken = u128::from(limbs.get(index).copied().unwrap_or(0)) + u128::from(borrow);
            borrow = u128::from(*limb) < taken;
            *limb = limb.wrapping_sub(taken as u64);
        }
        !borrow
    }

    pub fn mul(&self, other: &Self) -> Self {
        let ((low, left), (other_low, right)) = (self.limbs(), other.limbs());
        let mut limbs: SmallVec<[u64; 3]> = smallvec![0; left.len() + right.len()];
        for (i, &a) in left.iter().enumerate() {
            let mut carry = 0;
            for (limb, &b) in limbs[i..].iter_mut().zip(right) {
                let sum = u128::from(a) * u128::from(b) + u128::from(*limb) + carry;
                (*limb, carry) = (sum as u64, sum >> 64);
            }
            limbs[i + right.len()] = carry as u64;
        }
        Self { limbs, low: low + other_low }
    }

    /// Rounded once to 53 bits, ties to even.
    pub fn scaled(&self) -> Scaled {
        match self.limbs() {
            (_, []) => Scaled::from(0.0),
            (low, &[only]) => Scaled::new(only as f64, 64 * low),
            (low, &[ref rest @ .., second, top]) => {
                // 65 or more bits, with the lowest standing in for all below, round as the whole does.
                let head = u128::from(top) << 64 | u128::from(second) | u128::from(!rest.is_empty());
                Scaled::new(head as f64, 64 * (low + rest.len() as i32))
            }
        }
    }

    pub fn to_f64(&self) -> f64 {
        self.scaled().to_f64()
    }

    /// The value, if it is a whole number that fits.
    pub fn to_u128(&self) -> Option<u128> {
        match self.limbs() {
            (_, []) => Some(0),
            (place @ 0..=1, &[only]) => Some(u128::from(only) << (64 * place)),
            (0, &[low, high]) => Some(u128::from(high) << 64 | u128::from(low)),
            _ => None,
        }
    }

    /// The quotient of the two rounded values, which is right even where they overflow a float.
    pub fn over(&self, divisor: &Self) -> f64 {
        (self.scaled() / divisor.scaled()).to_f64()
    }
}

impl From<u64> for Exact {
    fn from(count: u64) -> Self {
        Self { limbs: smallvec![count], low: 0 }
    }
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        let mut exact = Self::default();
        exact.add_f64(value);
        exact
    }
}

impl<'a> std::iter::Sum<&'a Exact> for Exact {
    fn sum<I: Iterator<Item = &'a Exact>>(terms: I) -> Self {
        let mut total = Self::default();
        terms.for_each(|term| total.add(term));
        total
    }
}

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        self.limbs() == other.limbs()
    }
}

impl PartialOrd for Exact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let ((low, left), (other_low, right)) = (self.limbs(), other.limbs());
        let size = |low: i32, limbs: &[u64]| (!limbs.is_empty(), low + limbs.len() as i32);
        let by_size = size(low, left).cmp(&size(other_low, right));
        Some(by_size.then_with(|| left.iter().rev().cmp(right.iter().rev())))
    }
}
