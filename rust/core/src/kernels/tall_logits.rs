//! `IndexLogits` for wide rows that lie column by column, with the same bits. Each lane has a row.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::logits::{IndexLogits, MASKED, quick_odds};
use crate::BLOCK;
use crate::array::Grid;
use crate::labels::IGNORED;
use crate::simd::{Backend, Real, Shifted, dispatch, keep};
use crate::sweep::{Block, Buffers, TallKernel, Tile, is_tall, sum_tall, vouch};

/// Runs `IndexLogits` on a block, in whichever way suits its layout.
pub fn score<T: Real, const DECIDES: bool>(block: &Block, cap: f64, buffers: &mut Buffers<T>) {
    let (kernel, backend) = (IndexLogits::<DECIDES>::new(cap), block.backend);
    let grids = || block.scores().grids(block.rows.clone()).filter(|(_, grid)| is_tall(grid));
    let is_wanted =
        grids().next().is_some() && dispatch!(backend, simd => Shifted::<_, T>::is_available(simd));
    let Some(Buffers { staging, outputs, .. }) = buffers.as_f32().filter(|_| is_wanted) else {
        return block.sweep(kernel, buffers);
    };
    let mut left = *block.classes;
    for (places, grid) in grids() {
        let found = Rows::<DECIDES>::of(backend, grid, &block.classes[places.clone()], staging);
        for (index, place) in places.enumerate().filter(|&(index, _)| !found.odds[index].is_nan()) {
            (outputs.loss.0[place], outputs.highest.0[place]) = (found.odds[index], found.highest[index]);
            left[place] = IGNORED;
        }
    }
    Block { classes: &left, rows: block.rows.clone(), ..*block }.sweep(kernel, buffers);
}

/// What is known of each row so far.
#[repr(align(64))]
struct Rows<const DECIDES: bool> {
    classes: [u32; BLOCK],
    picked: [f32; BLOCK],
    marks: [u32; BLOCK],
    top: [f32; BLOCK],
    highest: [f32; BLOCK],
    /// NaN for a row that must take the usual way.
    odds: [f32; BLOCK],
}

impl<const DECIDES: bool> Rows<DECIDES> {
    #[inline(never)]
    fn of(backend: Backend, grid: Grid, classes: &[u32], staging: &mut Tile<f32>) -> Box<Self> {
        let (count, zeros) = (classes.len(), [0.0; BLOCK]);
        let (top, marks) = ([MASKED as f32; BLOCK], [0; BLOCK]);
        let mut rows =
            Box::new(Self { classes: marks, picked: zeros, marks, top, highest: zeros, odds: zeros });
        rows.classes[..count].copy_from_slice(classes);
        grid.pick(classes, &mut rows.picked[..count]);
        let mut sums = zeros;
        sum_tall(backend, grid, &mut *rows, staging, &mut sums[..count]);
        dispatch!(backend, simd => for first in (0..count).step_by(16) {
            let [sum, picked] = [&sums, &rows.picked].map(#[inline(always)] |all| f32x16::from_slice(simd, &all[first..][..16]));
            let (odds, sound) = quick_odds::<_, f32>(sum, picked);
            let in_domain = Shifted::<_, f32>::in_domain(u32x16::from_slice(simd, &rows.marks[first..][..16]));
            vouch::<_, f32>(odds, sound & in_domain).store_slice(&mut rows.odds[first..][..16]);
        });
        rows
    }
}

impl<const DECIDES: bool> TallKernel for Rows<DECIDES> {
    #[inline(always)]
    fn add<S: Simd, const N: usize>(
        &mut self,
        first: usize,
        columns: [usize; N],
        logits: [f32x16<S>; N],
        mut sum: f32x16<S>,
    ) -> f32x16<S> {
        let (simd, rows) = (sum.token(), first..first + 16);
        let shifted = Shifted::<S, f32>::by(f32x16::from_slice(simd, &self.picked[rows.clone()]));
        let classes = u32x16::from_slice(simd, &self.classes[rows.clone()]);
        let mut marks = u32x16::from_slice(simd, &self.marks[rows.clone()]);
        for index in 0..N {
            let term = shifted.exp(logits[index]);
            let is_other = classes.simd_ne(columns[index] as u32);
            sum = term.fraction.mul_add(keep::<S, f32>(is_other, term.power), sum);
            marks |= term.marks;
        }
        marks.store_slice(&mut self.marks[rows.clone()]);
        if DECIDES {
            let (mut top, mut highest) = (logits[0], f32x16::splat(simd, columns[0] as i32 as f32));
            for index in 1..N {
                let column = f32x16::splat(simd, columns[index] as i32 as f32);
                (highest, top) = (logits[index].simd_gt(top).select(column, highest), top.max(logits[index]));
            }
            // Only these few columns come in rising order.
            let so_far = f32x16::from_slice(simd, &self.top[rows.clone()]);
            let column_so_far = f32x16::from_slice(simd, &self.highest[rows.clone()]);
            let wins = top.simd_gt(so_far) | (top.simd_eq(so_far) & highest.simd_lt(column_so_far));
            wins.select(highest, column_so_far).store_slice(&mut self.highest[rows.clone()]);
            top.max(so_far).store_slice(&mut self.top[rows]);
        }
        sum
    }
}
