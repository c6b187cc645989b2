//! A quick path that is never taken gives right answers, so these tests count the work instead.

use fearless_simd::prelude::*;

use super::check::Check;
use super::divergence::{LogitDivergence, ProbabilityDivergence, SumRounding};
use super::logits::{IndexLogits, LogitEntropy, SmoothedLogits};
use super::probabilities::IndexProbabilities;
use super::soft::SoftProbabilities;
use crate::dtype::Dtype;
use crate::simd::{Backend, Mask, Vector, dispatch};
use crate::sweep::{Kernel, Pass, SCORES, Sweep};

const INFINITY: f32 = f32::INFINITY;
const ORDINARY: [f32; 4] = [0.125, 0.5, 0.25, 0.125];

/// The same row in every lane. Its true class is the first.
struct Counted<S: Simd> {
    simd: S,
    operands: [[f32; 4]; 2],
    passes: usize,
}

impl<S: Simd> Sweep<S, f32> for Counted<S> {
    fn simd(&self) -> S {
        self.simd
    }

    fn picked(&self) -> Vector<S, f32> {
        self.splat(self.operands[SCORES][0].into())
    }

    fn column_of(&mut self, _: Vector<S, f32>) -> Vector<S, f32> {
        unreachable!("no kernel here decides")
    }

    fn sum<const N: usize, const M: usize>(
        &mut self,
        pass: Pass<N>,
        mut step: impl FnMut(&mut [Vector<S, f32>; M], [Vector<S, f32>; N]),
    ) -> [Vector<S, f32>; M] {
        self.passes += 1;
        let mut sums = [self.splat(0.0); M];
        for column in usize::from(pass.without_true_class)..4 {
            step(
                &mut sums,
                pass.operands.map(|(operand, _)| self.splat(self.operands[operand][column].into())),
            );
        }
        sums
    }

    fn largest(&self, lanes: Vector<S, f32>) -> Vector<S, f32> {
        lanes
    }

    fn everywhere(&self, condition: Mask<S, f32>) -> Mask<S, f32> {
        condition
    }
}

/// The passes that each row of scores takes in turn. None may be left to the scalar path.
fn passes<const ROWS: usize>(mut kernel: impl Kernel, rows: [[f32; 4]; ROWS]) -> [usize; ROWS] {
    rows.map(|scores| {
        dispatch!(Backend::available()[0], simd => {
            let mut row = Counted { simd, operands: [scores, ORDINARY], passes: 0 };
            assert!(!kernel.run(&mut row).loss[0].is_nan(), "{scores:?} is not vouched for");
            row.passes
        })
    })
}

#[test]
fn logits_take_no_needless_pass() {
    let (far, masked) = ([-200.0, 0.0, 1.0, 2.0], [0.0, -INFINITY, -INFINITY, -INFINITY]);
    assert_eq!(passes(IndexLogits::<false>::new(f64::INFINITY), [ORDINARY, masked, far, far]), [1, 1, 3, 2]);
    assert_eq!(passes(SmoothedLogits::new(4), [ORDINARY, masked, [0.0, f32::MIN, f32::MIN, 0.0]]), [2, 2, 2]);
    assert_eq!(passes(LogitEntropy { width: 4 }, [ORDINARY, masked]), [2, 2]);
}

#[test]
fn probabilities_take_no_needless_pass() {
    let (check, cap) = (Check::new(4, true), f64::INFINITY);
    let (sparse, rounded) = ([1.0, 0.0, 1e-42, 0.0], [1.00001, 0.0, -1e-5, 0.0]);
    assert_eq!(passes(IndexProbabilities::<false> { check, cap }, [ORDINARY, sparse, rounded]), [1, 1, 2]);
    assert_eq!(passes(SoftProbabilities::new(check, cap), [ORDINARY, sparse, rounded]), [2, 3, 1]);
}

#[test]
fn divergences_take_no_needless_pass() {
    let (near, other) = ([0.125, 0.5, 0.25, 0.126], [0.0, 3.0, 0.0, 0.0]);
    let shifted = near.map(|logit| logit + 50.0);
    let rows = [other, near, shifted, ORDINARY, other, other];
    assert_eq!(passes(LogitDivergence::default(), rows), [3, 4, 3, 3, 4, 3]);
    let (check, rounded) = (Check::new(4, true), [1.00001, 1e-9, 1e-9, 1e-9]);
    let rounding = SumRounding::of([Dtype::F32; 2], 4);
    assert_eq!(passes(ProbabilityDivergence { check, rounding }, [near, rounded]), [1, 4]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_avx2_shortcut_takes_plain_rows_and_no_others() {
    use crate::array::View;

    let backend = Backend::available()[0];
    let is_taken = |width: usize, last_score: f32| {
        let targets = vec![1.0 / width as f32; 9 * width];
        let mut scores = targets.clone();
        scores[9 * width - 2..].copy_from_slice(&[2.0 * targets[0] - last_score, last_score]);
        let [scores, targets] =
            [&scores, &targets].map(|values| View::from_slice("", values, &[9, width]).rows(1));
        let operands = [Some(&scores), Some(&targets), None];
        let block =
            crate::sweep::Block { backend, rows: 0..9, operands, classes: &[0; _], has_classes: false };
        let kernel = SoftProbabilities::new(Check::new(width, true), f64::INFINITY);
        super::soft_avx2::try_score(kernel, &block, &mut [0.0; 9])
    };
    for width in 4..=16 {
        assert_eq!([is_taken(width, 1e-3), is_taken(width, 0.0)], [backend.avx2().is_some(), false]);
    }
}
