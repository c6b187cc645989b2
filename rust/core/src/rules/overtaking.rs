//! The rows that a class takes over as its weight grows, as far as they could still give a better rule.
//!
//! A large weight takes every row, and most of the way there is hopeless. Rows that have been taken stay where
//! they went, so two things can only grow: the rejects among them, and what the class's column leaves unknown
//! of the truth, which is its mass times its entropy. Once either is too large, no later row need be looked at.

use super::confidence::Move;
use super::mass::{Mass, float};
use super::pace::Pace;
use crate::{Result, memory};

/// Rows are taken in steps of a quarter of an octave of weight, so they need no sorting.
const STEP_BITS: u32 = 50;
const STEPS: usize = 512;
const END: u32 = u32::MAX;

/// The rows by the weight at which they are taken.
pub struct Overtaking {
    /// The first row of each step, and the next of each row.
    firsts: [u32; STEPS],
    nexts: Vec<u32>,
}

/// From where on no table can be better.
pub struct Hopeless {
    pub rejected: Mass,
    /// Mass × nats.
    pub unknown: f64,
}

impl Overtaking {
    /// `weights` has that at which each row is taken. No row is taken from `most` up.
    pub fn new(weights: &[f64], most: f64) -> Result<Self> {
        let lowest = (1.0_f64.to_bits() >> STEP_BITS) as usize - STEPS / 2;
        let (mut firsts, mut nexts) = ([END; STEPS], memory::filled(END, weights.len())?);
        let mut pace = Pace::default();
        for (row, weight) in (0..).zip(weights).filter(|&(_, &weight)| weight < most) {
            pace.did(1)?;
            let step = ((weight.abs().to_bits() >> STEP_BITS) as usize).saturating_sub(lowest).min(STEPS - 1);
            nexts[row as usize] = std::mem::replace(&mut firsts[step], row);
        }
        Ok(Self { firsts, nexts })
    }

    /// The earliest moves, in no order: all of them, or so many that the table after the last is hopeless.
    pub fn moves(
        &self,
        classes: usize,
        hopeless: Hopeless,
        move_of: impl Fn(usize) -> Move,
    ) -> Result<Vec<Move>> {
        let (mut moves, mut pace) = (Vec::new(), Pace::default());
        // By true class, and the rejects last.
        let (mut taken, mut next_look) = (memory::filled(0, classes + 1)?, classes);
        for &first in &self.firsts {
            let mut row = first;
            while row != END {
                pace.did(1)?;
                let next = move_of(row as usize);
                taken[if next.to as usize == classes { classes } else { next.class as usize }] += next.mass;
                memory::push(&mut moves, next)?;
                row = self.nexts[row as usize];
            }
            if moves.len() >= next_look {
                if taken[classes] > hopeless.rejected || unknown(&taken[..classes]) > hopeless.unknown {
                    break;
                }
                next_look = moves.len() + classes;
            }
        }
        Ok(moves)
    }
}

/// A column's mass times its entropy.
fn unknown(cells: &[Mass]) -> f64 {
    let total = float(cells.iter().sum());
    cells.iter().filter(|&&mass| mass > 0).map(|&mass| float(mass) * libm::log(total / float(mass))).sum()
}
