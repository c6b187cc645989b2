//! The arguments of a call with their shapes checked, and the walk over their rows.

use std::ops::Range;

use super::tile::{Reading, Tile};
use crate::array::{Rows, Shape, View};
use crate::labels::{Codebook, IGNORED, LabelColumn};
use crate::parallel::Machine;
use crate::scores::{cap_of, check_row};
use crate::selection::{OnInvalid, SelectedBlock, Selection, weight_rows};
use crate::simd::Real;
use crate::{BLOCK, Error, Result, confusion::checked_classes, dtype::Dtype};

#[derive(Clone, Debug)]
pub struct Input<'a> {
    scores: Rows<'a>,
    /// The shape of the rows.
    shape: Shape,
    pub(super) reading: Reading,
    pub(super) selection: Selection<'a>,
}

/// Which rows a pass takes: all, or by each row's fold those inside or outside one.
#[derive(Clone, Copy)]
pub(super) enum Part<'f> {
    All,
    Inside(&'f [u32], u32),
    Outside(&'f [u32], u32),
}

/// Consecutive rows. One that adds nothing has the class `IGNORED` and the weight 0.
#[derive(Clone, Copy)]
pub(super) struct Chosen<'b> {
    pub first: usize,
    pub classes: &'b [u32],
    pub decisions: &'b [u32],
    pub weights: &'b [f64],
}

impl Chosen<'_> {
    /// The place and the class of each row that counts.
    pub fn counted(&self) -> impl Iterator<Item = (usize, usize)> {
        let counted = self.classes.iter().enumerate().filter(|&(_, &class)| class != IGNORED);
        counted.map(|(index, &class)| (index, class as usize))
    }

    fn slice(&self, places: Range<usize>) -> Self {
        Self {
            first: self.first + places.start,
            classes: &self.classes[places.clone()],
            decisions: &self.decisions[places.clone()],
            weights: &self.weights[places],
        }
    }
}

impl<'a> Input<'a> {
    /// With two classes, scores of one column are the second class's.
    pub fn new(y_score: &View<'a>, classes: usize, from_logits: bool, clip: Option<f64>) -> Result<Self> {
        let mut shape = y_score.shape().clone();
        let is_single = classes == 2 && matches!(shape.0[..], [] | [_] | [_, 1]);
        if checked_classes(classes)? < 2 {
            return Err(Error::Argument(format!("there must be at least two classes, not {classes}")));
        }
        if !is_single && shape.0.pop() != Some(classes) {
            return Err(Error::Argument(format!(
                "y_score has shape {}, but there are {classes} labels, and its last axis must have a score for each",
                y_score.shape()
            )));
        }
        Ok(Self {
            scores: if is_single { y_score.elements() } else { y_score.rows(shape.0.len()) },
            shape,
            reading: Reading { classes, is_single, from_logits, floor: -cap_of(clip)?, margin: 1.0 },
            selection: Selection::default(),
        })
    }

    /// Adds the columns that hold one value for each row.
    pub fn with_columns(
        mut self,
        y_true: Option<(&View<'a>, &'a Codebook)>,
        y_pred: Option<(&View<'a>, &'a Codebook)>,
        sample_weight: Option<&View<'a>>,
    ) -> Result<Self> {
        let column = |(labels, codebook): (&View<'a>, &'a Codebook)| {
            assert_eq!(codebook.classes() as usize, self.reading.classes);
            labels.matching(&self.shape, "y_score").map(|rows| LabelColumn::new(rows, codebook))
        };
        self.selection = Selection {
            classes: y_true.map(column).transpose()?,
            decisions: y_pred.map(column).transpose()?,
            weights: sample_weight.map(|weights| weight_rows(weights, &self.shape, "y_score")).transpose()?,
            groups: None,
        };
        Ok(self)
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// The scores that a row has.
    pub fn width(&self) -> usize {
        self.scores.width()
    }

    /// Roughly the work of one pass, in elements read.
    pub fn work(&self) -> usize {
        self.len().saturating_mul(self.work_per_row())
    }

    fn work_per_row(&self) -> usize {
        4 * self.reading.classes
    }

    pub(super) fn fits_float32(&self) -> bool {
        matches!(self.scores.dtype(), Dtype::F16 | Dtype::BF16 | Dtype::F32) && self.reading.margin == 1.0
    }

    pub(super) fn with_margin(&self, margin: f64) -> Self {
        Self { reading: Reading { margin, ..self.reading }, ..self.clone() }
    }

    /// Gives `visit` the labels and weights of `rows`, a block at a time.
    pub(super) fn for_each_block(
        &self,
        machine: Machine,
        rows: Range<usize>,
        part: Part,
        visit: &mut dyn FnMut(Chosen) -> Result<()>,
    ) -> Result<()> {
        let (mut classes, mut weights, mut outcome) = ([0; BLOCK], [1.0; BLOCK], Ok(()));
        let choose = |rows: Range<usize>, block: &SelectedBlock| {
            let (classes, weights) = (&mut classes[..rows.len()], &mut weights[..rows.len()]);
            classes.copy_from_slice(&block.classes[..rows.len()]);
            if let Part::Inside(folds, fold) | Part::Outside(folds, fold) = part {
                let is_inside = matches!(part, Part::Inside(..));
                for (class, &own) in classes.iter_mut().zip(&folds[rows.clone()]) {
                    *class = if (own == fold) == is_inside { *class } else { IGNORED };
                }
            }
            let is_weighted = self.selection.weights.is_some();
            for ((weight, &given), &class) in weights.iter_mut().zip(&block.weights).zip(&*classes) {
                let own = if is_weighted { given } else { 1.0 };
                *weight = if class == IGNORED { 0.0 } else { own };
            }
            if outcome.is_ok() {
                let decisions = &block.decisions[..rows.len()];
                outcome = visit(Chosen { first: rows.start, classes, decisions, weights });
            }
        };
        let selected = self.selection.for_each_block(machine.backend, rows, OnInvalid::Raise, choose);
        outcome.and(selected.map(drop))
    }

    /// Gives `visit` each tile of checked rows, with one state for each thread, and merges the states.
    pub(super) fn fold_tiles<T: Real, State: Default + Send>(
        &self,
        machine: Machine,
        part: Part,
        visit: impl Fn(&mut State, &mut Tile<T>, Chosen) -> Result<()> + Sync,
        merge: impl Fn(&mut State, State),
    ) -> Result<State> {
        let visit_rows = |(state, tile): &mut (State, Option<Tile<T>>), rows| {
            let tile = match tile {
                Some(tile) => tile,
                None => tile.insert(Tile::new(machine.backend, self.reading, self.len())?),
            };
            self.for_each_block(machine, rows, part, &mut |block| {
                for places in crate::parallel::pieces(0..block.classes.len(), self.reading.rows_per_tile()) {
                    let chosen = block.slice(places);
                    if chosen.counted().next().is_some() {
                        self.fill(tile, chosen)?;
                        visit(state, tile, chosen)?;
                    }
                }
                Ok(())
            })
        };
        let merge = |all: &mut (State, _), other: (State, _)| merge(&mut all.0, other.0);
        Ok(machine.fold(self.len(), self.work_per_row(), Default::default, visit_rows, merge)?.0)
    }

    fn fill<T: Real>(&self, tile: &mut Tile<T>, chosen: Chosen) -> Result<()> {
        if tile.fill(&self.scores, chosen.first..chosen.first + chosen.classes.len()) {
            return Ok(());
        }
        let Reading { is_single, from_logits, .. } = self.reading;
        let mut doubtful = chosen.counted().filter(|&(index, _)| !tile.is_clear(index));
        doubtful
            .try_for_each(|(index, _)| check_row(&self.scores, chosen.first + index, from_logits, is_single))
    }
}

/// For a number that checked rows cannot give.
pub(super) fn changed_meanwhile() -> Error {
    Error::Argument("an argument was changed by another thread during the call".into())
}
