//! The wide scheme, for a kernel that takes two models' scores and gives several figures for each row.

use fearless_simd::prelude::*;

use super::block::Block;
use super::kernel::{Pass, SCORES, Sweep, TARGETS, Turn};
use super::readers::{Converting, Reader};
use super::wide::{Row, for_each_grids};
use super::workspace::Buffers;
use crate::labels::UNKNOWN;
use crate::simd::{Vector, dispatch, prefetch};

/// One row of two operands.
pub trait PairSweep<S: Simd>: Sweep<S, f32> {
    /// The true class's entry.
    fn picked_from(&self, operand: usize) -> Vector<S, f32>;

    /// `sum` or `sum_in_turns`, which also notes where each operand's highest entry lies.
    fn sum_noting_highest<const M: usize, const IN_TURNS: bool>(
        &mut self,
        pass: Pass<2>,
        step: impl FnMut(Turn, &mut [Vector<S, f32>; M], [Vector<S, f32>; 2]),
    ) -> [Vector<S, f32>; M];

    /// After that pass: the highest entry, and its first column.
    fn highest(&mut self, operand: usize) -> (f32, u32);
}

pub trait PairKernel {
    /// `place` is the row's place in its block.
    fn run<S: Simd>(&mut self, row: &mut impl PairSweep<S>, place: usize);
}

impl<S: Simd, R: Reader<f32>> PairSweep<S> for Row<S, f32, R> {
    #[inline(always)]
    fn picked_from(&self, operand: usize) -> Vector<S, f32> {
        Vector::<S, f32>::splat(self.simd, self.reader.entry(operand, self.class))
    }

    #[inline(always)]
    fn sum_noting_highest<const M: usize, const IN_TURNS: bool>(
        &mut self,
        pass: Pass<2>,
        step: impl FnMut(Turn, &mut [Vector<S, f32>; M], [Vector<S, f32>; 2]),
    ) -> [Vector<S, f32>; M] {
        self.add_up::<2, M, false, true, IN_TURNS>(pass, step)
    }

    #[inline(always)]
    fn highest(&mut self, operand: usize) -> (f32, u32) {
        let (entry, from) = self.highest[operand];
        (entry, self.find(operand, self.splat(entry.into()), from) as u32)
    }
}

impl Block<'_> {
    /// Runs the kernel on every row that has a class. A row must be at least a vector wide.
    #[inline(never)]
    pub fn sweep_pairs(&self, kernel: &mut impl PairKernel, buffers: &mut Buffers<f32>) {
        let Buffers { tiles, staging, .. } = buffers;
        for_each_grids(self, staging, |grids, places| {
            let reader = Converting::new(self.backend, grids, tiles);
            dispatch!(self.backend, simd => {
                let mut row = Row::new(simd, reader);
                for (index, place) in places.enumerate().filter(|&(_, place)| self.classes[place] < UNKNOWN) {
                    row.reader.go_to(index);
                    row.class = self.classes[place] as usize;
                    // The true class's entries are needed first and lie anywhere, so they are fetched a row early.
                    for operand in [TARGETS, SCORES] {
                        let later = self.classes.get(place + 1).map_or(0, |&class| class as usize);
                        prefetch(row.reader.address(operand, 1, later));
                    }
                    kernel.run(&mut row, place);
                }
            });
        });
    }
}
