//! Counts (true label, decision) pairs before anyone knows the classes, in one pass over the rows.

use std::ops::Range;

use foldhash::HashMap;

use super::{Table, Tally};
use crate::array::{Rows, View};
use crate::labels::{Codebook, IGNORED, Label, LabelColumn};
use crate::parallel::{Machine, pieces};
use crate::selection::{OnInvalid, Selection, checked_weight, is_weight, weight_rows};
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, Error, MAX_CLASSES, Result};
use crate::{dtype::Dtype, exact::Exact};

pub struct PairPlan<'a> {
    y_true: Rows<'a>,
    y_pred: Rows<'a>,
    weights: Option<Rows<'a>>,
}

/// The weight of each distinct pair of labels.
pub struct PairCounts {
    cells: Vec<((i64, i64), Exact)>,
    dtypes: [Dtype; 2],
    /// The distinct keys on each side, ascending.
    keys: [Vec<i64>; 2],
    weighted: bool,
}

impl<'a> PairPlan<'a> {
    pub fn new(y_true: &View<'a>, y_pred: &View<'a>, weights: Option<&View<'a>>) -> Result<Self> {
        let shape = y_true.shape();
        Ok(Self {
            y_true: y_true.elements(),
            y_pred: y_pred.matching(shape, "y_true")?,
            weights: weights.map(|weights| weight_rows(weights, shape, "y_true")).transpose()?,
        })
    }

    pub fn work(&self) -> usize {
        self.y_true.len().saturating_mul(2)
    }

    pub fn count(&self, machine: Machine, ignore_index: Option<Label>) -> Result<PairCounts> {
        let (rows, weighted) = (self.y_true.len(), self.weights.is_some());
        let ignored = ignore_index.and_then(|label| label.key(self.y_true.dtype()));
        let (tally, _) = machine.fold(
            rows,
            2,
            || (Tally::new(weighted, ignored, rows), MAX_CLASSES + 2),
            |(tally, next_check), rows| self.add(machine.backend, rows, tally, next_check),
            |all, part| all.0.merge(part.0),
        )?;
        let cells = tally.finish();
        let distinct = |side: fn(&(i64, i64)) -> i64| {
            let keys: foldhash::HashSet<i64> = cells.iter().map(|(pair, _)| side(pair)).collect();
            let mut keys = Vec::from_iter(keys);
            keys.sort_unstable();
            keys
        };
        let keys = [distinct(|pair| pair.0), distinct(|pair| pair.1)];
        if keys.iter().any(|keys| keys.len() > MAX_CLASSES + 1) {
            return Err(Error::TooManyClasses);
        }
        Ok(PairCounts { cells, dtypes: [self.y_true.dtype(), self.y_pred.dtype()], keys, weighted })
    }

    fn add(
        &self,
        backend: Backend,
        rows: Range<usize>,
        tally: &mut Tally,
        next_check: &mut usize,
    ) -> Result<()> {
        let (mut firsts, mut seconds, mut weights) = ([0; BLOCK], [0; BLOCK], [0.0; BLOCK]);
        for rows in pieces(rows, BLOCK) {
            let weights = &mut weights[..rows.len()];
            if let Some(column) = &self.weights {
                column.read(backend, rows.start, weights);
                if dispatch!(backend, _ => weights.iter().filter(|&&weight| !is_weight(weight)).count()) > 0 {
                    for (weight, row) in weights.iter_mut().zip(rows.clone()) {
                        *weight = checked_weight(column, row)?;
                    }
                }
            }
            let firsts = self.y_true.keys(backend, rows.start, &mut firsts[..rows.len()]);
            let seconds = self.y_pred.keys(backend, rows.start, &mut seconds[..rows.len()]);
            tally.add(backend, firsts, seconds, weights);
            if tally.sparse_len() >= *next_check {
                if tally.sparse_distinct() > MAX_CLASSES + 1 {
                    return Err(Error::TooManyClasses);
                }
                *next_check *= 2;
            }
        }
        Ok(())
    }

    /// The error of the first row that the codebooks do not explain.
    pub fn check(&self, backend: Backend, classes: &Codebook, decisions: &Codebook) -> Result<()> {
        let selection = Selection {
            classes: Some(LabelColumn::new(self.y_true.clone(), classes)),
            decisions: Some(LabelColumn::new(self.y_pred.clone(), decisions)),
            weights: self.weights.clone(),
        };
        selection.for_each_block(backend, 0..self.y_true.len(), OnInvalid::Raise, |_, _| ()).map(drop)
    }
}

impl PairCounts {
    /// The distinct true labels (side 0) or decisions (side 1).
    pub fn labels(&self, side: usize) -> impl Iterator<Item = Label> {
        self.keys[side].iter().map(move |&key| Label::from_key(self.dtypes[side], key))
    }

    /// The table, unless a codebook lacks a label that occurs.
    pub fn table(&self, codebooks: [&Codebook; 2]) -> Option<Table> {
        let classes = codebooks[0].classes();
        let codes = [0, 1].map(|side| -> HashMap<i64, u32> {
            let codes = self.labels(side).map(|label| codebooks[side].code(label));
            self.keys[side].iter().copied().zip(codes).collect()
        });
        let mut cells = Vec::with_capacity(self.cells.len());
        for ((first, second), weight) in &self.cells {
            match (codes[0][first], codes[1][second]) {
                (row, column) if row < classes && column <= classes => {
                    cells.push(((row, column), weight.clone()))
                }
                (IGNORED, _) => {}
                _ => return None,
            }
        }
        Some(Table::from_cells(classes, self.weighted, cells))
    }
}
