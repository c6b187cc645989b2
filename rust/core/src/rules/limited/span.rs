//! Stretches of the ROC path, which the search by branch and bound halves.

use crate::rules::roc::{Cut, Roc};

/// Up to this many distinct scores a search is exact, however long it takes.
const ALWAYS_EXACT: usize = 4096;
/// Beyond, it is exact until it has split this many boxes, plus one for every `CUTS_PER_SPLIT` cuts.
const EXACT_SPLITS: usize = 1 << 15;
const CUTS_PER_SPLIT: usize = 16;

/// Places in a list of cuts, both ends included.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: usize,
    pub last: usize,
}

impl Span {
    pub fn steps(self) -> usize {
        self.last - self.first
    }

    /// How many boxes a search of this span may split while it insists on the very best rule.
    pub fn exact_splits(self) -> usize {
        if self.steps() <= ALWAYS_EXACT { usize::MAX } else { EXACT_SPLITS + self.steps() / CUTS_PER_SPLIT }
    }

    fn halves(self) -> [Self; 2] {
        let middle = self.first.midpoint(self.last);
        [Self { last: middle, ..self }, Self { first: middle + 1, ..self }]
    }
}

/// Halves a box of low and high cuts along its wider side. Width is mass, which is what makes a bound
/// loose: with weights, a few cuts can hold most of it.
pub fn split(roc: &Roc, cuts: &[Cut], lows: Span, highs: Span) -> [(Span, Span); 2] {
    let mass = |span: Span| roc.mass(cuts[span.first], cuts[span.last]);
    if mass(lows) >= mass(highs) {
        lows.halves().map(|half| (half, highs))
    } else {
        highs.halves().map(|half| (lows, half))
    }
}

/// The box without the places where the low cut must lie above the high one, if any are left.
pub fn trimmed(mut lows: Span, mut highs: Span) -> Option<(Span, Span)> {
    lows.last = lows.last.min(highs.last);
    highs.first = highs.first.max(lows.first);
    (lows.first <= lows.last).then_some((lows, highs))
}
