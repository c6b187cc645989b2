//! The means of a comparison that have a standard error, and the values of a row that they are made of.

use crate::groups::Mean;

/// In the order in which they are stored.
#[derive(Clone, Copy)]
pub(super) enum Figure {
    BaselineLoss,
    CandidateLoss,
    LossChange,
    ErrorChange,
    RejectChange,
    Divergence,
    Agreement,
}

pub(super) const FIGURES: usize = 7;

/// What is known of each row, as a number. They are a bucket's first columns.
pub(super) mod value {
    pub const BASELINE_LOSS: usize = 0;
    pub const CANDIDATE_LOSS: usize = 1;
    pub const DIVERGENCE: usize = 2;
    pub const AGREES: usize = 3;
    pub const BASELINE_ERRS: usize = 4;
    pub const CANDIDATE_ERRS: usize = 5;
    pub const BASELINE_REJECTS: usize = 6;
    pub const CANDIDATE_REJECTS: usize = 7;
    pub const COUNT: usize = 8;
}

pub(super) const COLUMNS: usize = value::COUNT + 4;

/// The column that holds the weight of such rows.
pub(super) const fn kind(has_truth: bool, has_scores: bool) -> usize {
    value::COUNT + 2 * has_truth as usize + has_scores as usize
}

/// By `Figure`.
pub(super) const MEANS: [Mean; FIGURES] = {
    use value::*;
    const COMPLETE: &[usize] = &[kind(true, true)];
    const LABELLED: &[usize] = &[kind(true, false), kind(true, true)];
    const SCORED: &[usize] = &[kind(false, true), kind(true, true)];
    const ALL: &[usize] = &[kind(false, false), kind(false, true), kind(true, false), kind(true, true)];
    [
        Mean { kinds: COMPLETE, values: [Some(BASELINE_LOSS), None] },
        Mean { kinds: COMPLETE, values: [Some(CANDIDATE_LOSS), None] },
        Mean { kinds: COMPLETE, values: [Some(CANDIDATE_LOSS), Some(BASELINE_LOSS)] },
        Mean { kinds: LABELLED, values: [Some(CANDIDATE_ERRS), Some(BASELINE_ERRS)] },
        Mean { kinds: LABELLED, values: [Some(CANDIDATE_REJECTS), Some(BASELINE_REJECTS)] },
        Mean { kinds: SCORED, values: [Some(DIVERGENCE), None] },
        Mean { kinds: ALL, values: [Some(AGREES), None] },
    ]
};
