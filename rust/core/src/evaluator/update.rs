//! Scores one update's rows, apart from any evaluator, so that a refused update changes nothing.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Counts, Settings};
use crate::array::View;
use crate::confusion::{Cell, Tally};
use crate::exact::Exact;
use crate::labels::{Codebook, IGNORED, LabelColumn};
use crate::parallel::Machine;
use crate::scores::{Options, Plan};
use crate::selection::{OnInvalid, SelectedBlock, Selection, weight_rows};
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, Error, Result};

/// Whether rows will meet in a cell often enough to repay a tally, or are too many to list.
fn is_worth_a_tally(rows: usize, classes: u32) -> bool {
    rows > (classes as usize).saturating_pow(2).div_euclid(8).clamp(32, 1 << 16)
}

/// The totals of one update.
#[derive(Default)]
pub struct Increment {
    pub(super) counts: Counts,
    /// What a tally added up.
    pub(super) cells: Vec<(Cell, Exact)>,
    /// Or each row's cell and weight.
    pub(super) rows: SmallVec<[(Cell, f64); 4]>,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost every one-row update an allocation")]
enum Source<'a> {
    Scores(Plan<'a>),
    Decisions(Selection<'a>),
}

/// The rows of one update, with their shapes checked.
pub struct Update<'a> {
    source: Source<'a>,
    rows: usize,
    tallied: bool,
    on_invalid: OnInvalid,
}

#[derive(Default)]
struct Part {
    increment: Increment,
    tally: Option<Box<PairTally>>,
}

/// A tally with room for a block's pairs.
struct PairTally {
    tally: Tally,
    classes: [i64; BLOCK],
    decisions: [i64; BLOCK],
}

impl<'a> Update<'a> {
    pub fn new(
        settings: &Settings,
        (y_true, classes): (&View<'a>, &'a Codebook),
        y_score: Option<&View<'a>>,
        y_pred: Option<(&View<'a>, &'a Codebook)>,
        sample_weight: Option<&View<'a>>,
    ) -> Result<Self> {
        let mut source = match y_score {
            Some(y_score) => Source::Scores(plan(settings, y_true, classes, y_score)?),
            None if y_pred.is_some() => Source::Decisions(Selection {
                classes: Some(LabelColumn::new(y_true.elements(), classes)),
                ..Selection::default()
            }),
            None => return Err(Error::Argument("update needs y_score, y_pred or both".into())),
        };
        let selection = match &mut source {
            Source::Scores(plan) => {
                plan.decide = y_pred.is_none();
                &mut plan.selection
            }
            Source::Decisions(selection) => selection,
        };
        if let Some((y_pred, decisions)) = y_pred {
            selection.decisions =
                Some(LabelColumn::new(y_pred.matching(y_true.shape(), "y_true")?, decisions));
        }
        if let Some(weights) = sample_weight {
            selection.weights = Some(weight_rows(weights, y_true.shape(), "y_true")?);
        }
        let rows = y_true.shape().0.iter().product();
        Ok(Self {
            source,
            rows,
            tallied: is_worth_a_tally(rows, settings.classes),
            on_invalid: settings.on_invalid,
        })
    }

    pub fn work(&self) -> usize {
        self.rows.saturating_mul(self.work_per_row())
    }

    fn work_per_row(&self) -> usize {
        match &self.source {
            Source::Scores(plan) => plan.work_per_row(),
            Source::Decisions(_) => 2,
        }
    }

    fn is_weighted(&self) -> bool {
        match &self.source {
            Source::Scores(plan) => plan.selection.weights.is_some(),
            Source::Decisions(selection) => selection.weights.is_some(),
        }
    }

    pub fn score(&self, machine: Machine) -> Result<Increment> {
        let start = || Part {
            increment: Increment::default(),
            tally: self.tallied.then(|| PairTally::new(self.is_weighted(), self.rows)),
        };
        let merge = |all: &mut Part, part: Part| {
            let increment = part.finish();
            all.increment.counts.add(&increment.counts);
            all.increment.cells.extend(increment.cells);
            all.increment.rows.extend(increment.rows);
        };
        let visit = |part: &mut Part, rows| self.visit(machine.backend, rows, part);
        Ok(machine.fold(self.rows, self.work_per_row(), start, visit, merge)?.finish())
    }

    fn visit(&self, backend: Backend, rows: Range<usize>, part: &mut Part) -> Result<()> {
        let weighted = self.is_weighted();
        match &self.source {
            Source::Scores(plan) => plan.score(backend, rows, self.on_invalid, |_, scored| {
                part.increment.counts.invalid_rows += scored.invalid;
                part.add(backend, scored.selected, scored.count, weighted);
                scored.add_to(&mut part.increment.counts.scored, true);
            }),
            Source::Decisions(selection) => {
                let add = |rows: Range<usize>, block: &_| part.add(backend, block, rows.len(), weighted);
                part.increment.counts.invalid_rows +=
                    selection.for_each_block(backend, rows, self.on_invalid, add)?;
                Ok(())
            }
        }
    }
}

fn plan<'a>(
    settings: &Settings,
    y_true: &View<'a>,
    classes: &'a Codebook,
    y_score: &View<'a>,
) -> Result<Plan<'a>> {
    let options = Options { from_logits: settings.from_logits, clip: settings.clip, ..Options::default() };
    let (true_shape, score_shape) = (y_true.shape(), y_score.shape());
    let is_one_column = matches!(score_shape.0[..], [] | [_] | [_, 1]);
    if settings.classes == 2 && is_one_column && y_score.one_per_row(true_shape).is_some() {
        return Plan::binary(y_true, y_score, classes, false, &options);
    }
    if true_shape == score_shape || score_shape.0.len() <= true_shape.0.len().min(1) {
        return Err(Error::Argument(format!(
            "y_true has shape {true_shape} and y_score {score_shape}. Here y_true holds classes, not distributions, \
             and y_score needs one more axis, for the {} classes",
            settings.classes
        )));
    }
    Plan::cross_entropy(y_true, y_score, Some(classes), &options)
}

impl Part {
    fn add(&mut self, backend: Backend, block: &SelectedBlock, count: usize, weighted: bool) {
        let (classes, counts) = (&block.classes[..count], &mut self.increment.counts);
        if weighted {
            let unusual = |&(&class, &weight): &(&u32, &f64)| (class != IGNORED) & (weight != 1.0);
            counts.weighted_rows += classes.iter().zip(&block.weights).filter(unusual).count() as u64;
        }
        let Some(tally) = &mut self.tally else {
            for (index, &class) in classes.iter().enumerate().filter(|&(_, &class)| class != IGNORED) {
                let weight = if weighted { block.weights[index] } else { 1.0 };
                self.increment.rows.push(((class, block.decisions[index]), weight));
                counts.rows += 1;
            }
            return;
        };
        counts.rows += tally.add(backend, block, count);
    }

    fn finish(mut self) -> Increment {
        if let Some(tally) = self.tally {
            let cells = tally.tally.finish().into_iter();
            self.increment
                .cells
                .extend(cells.map(|((class, decision), weight)| ((class as u32, decision as u32), weight)));
        }
        self.increment
    }
}

impl PairTally {
    #[inline(never)]
    fn new(weighted: bool, rows: usize) -> Box<Self> {
        Box::new(Self {
            tally: Tally::new(weighted, Some(-1), rows),
            classes: [0; BLOCK],
            decisions: [0; BLOCK],
        })
    }

    /// Gives the number of rows counted. An ignored row goes in as class -1, which the tally
    /// drops, so that no row needs a branch.
    fn add(&mut self, backend: Backend, block: &SelectedBlock, count: usize) -> u64 {
        let Self { tally, classes, decisions } = self;
        let sources = block.classes[..count].iter().zip(&block.decisions);
        let rows = classes.iter_mut().zip(decisions.iter_mut()).zip(sources);
        let counted = dispatch!(backend, _ => {
            let mut counted = 0_u32;
            for ((first, second), (&class, &decision)) in rows {
                let is_counted = u32::from(class != IGNORED);
                (*first, *second) = (i64::from(class as i32), i64::from(decision & is_counted.wrapping_neg()));
                counted += is_counted;
            }
            counted
        });
        tally.add(backend, &classes[..count], &decisions[..count], &block.weights[..count]);
        counted.into()
    }
}
