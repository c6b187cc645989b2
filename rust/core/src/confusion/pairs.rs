//! Counts (true label, decision) pairs before anyone knows the classes, in one pass over the rows.

use std::{ops::Range, sync::Arc};

use super::KeyNumbers;
use super::{Cells, Table, Tally};
use crate::array::{Rows, View};
use crate::dtype::{Dtype, Key};
use crate::labels::{Codebook, IGNORED, Label, LabelColumn};
use crate::parallel::{Machine, pieces};
use crate::selection::{OnInvalid, Selection, checked_weight, is_weight, weight_rows};
use crate::simd::{Backend, dispatch};
use crate::{BLOCK, MAX_CLASSES, Result, memory};

pub struct PairPlan<'a> {
    y_true: Rows<'a>,
    y_pred: Rows<'a>,
    weights: Option<Rows<'a>>,
}

/// The weight of each distinct pair of labels.
pub struct PairCounts {
    /// By the numbers of the labels' keys.
    cells: Arc<Cells>,
    /// The labels that occur on each side, each with its number, by ascending key.
    labels: [Vec<(u32, Label)>; 2],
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
        let dtypes = [self.y_true.dtype(), self.y_pred.dtype()];
        let ignored = ignore_index.and_then(|label| label.key(dtypes[0]));
        // Each number costs a little below, so few rows get few.
        let numbers = KeyNumbers::new(self.y_true.len().saturating_mul(8).min(MAX_CLASSES) as u32);
        use Dtype::{Bool, I8, I16, I32, U8, U16};
        let cells = match dtypes {
            [Bool | U8, Bool | U8] => self.tally::<u8>(machine, &numbers, ignored),
            _ if dtypes.iter().all(|dtype| matches!(dtype, Bool | U8 | I8 | U16 | I16 | I32)) => {
                self.tally::<i32>(machine, &numbers, ignored)
            }
            _ => self.tally::<i64>(machine, &numbers, ignored),
        }?;
        let occurs = cells.occurring()?;
        let labels = |side: usize| {
            let mut keys = Vec::new();
            for (number, _) in (0..).zip(&occurs).filter(|(_, sides)| sides[side]) {
                memory::push(&mut keys, (numbers.key(number), number))?;
            }
            keys.sort_unstable();
            memory::collect(
                keys.into_iter().map(|(key, number)| (number, Label::from_key(dtypes[side], key))),
            )
        };
        Ok(PairCounts { cells, labels: [labels(0)?, labels(1)?], weighted: self.weights.is_some() })
    }

    fn tally<K: Key>(
        &self,
        machine: Machine,
        numbers: &KeyNumbers,
        ignored: Option<i64>,
    ) -> Result<Arc<Cells>> {
        let rows = self.y_true.len();
        let start =
            || Tally::new(self.weights.is_some(), numbers, ignored, rows / machine.threads).of_labels();
        let visit = |tally: &mut Tally<K>, rows| self.add(machine.backend, rows, tally);
        machine.fold(rows, 2, start, visit, Tally::merge)?.finish()
    }

    fn add<K: Key>(&self, backend: Backend, rows: Range<usize>, tally: &mut Tally<K>) -> Result<()> {
        let ([mut firsts, mut seconds], mut weights) = ([[K::default(); BLOCK]; 2], [0.0; BLOCK]);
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
            tally.add(backend, [firsts, seconds], weights)?;
        }
        Ok(())
    }

    /// The error of the first row that the codebooks do not explain.
    pub fn check(&self, backend: Backend, classes: &Codebook, decisions: &Codebook) -> Result<()> {
        let selection = Selection {
            classes: Some(LabelColumn::new(self.y_true.clone(), classes)),
            decisions: Some(LabelColumn::new(self.y_pred.clone(), decisions)),
            weights: self.weights.clone(),
            groups: None,
        };
        selection.for_each_block(backend, 0..self.y_true.len(), OnInvalid::Raise, |_, _| ()).map(drop)
    }
}

impl PairCounts {
    /// The distinct true labels (side 0) or decisions (side 1).
    pub fn labels(&self, side: usize) -> impl Iterator<Item = Label> {
        self.labels[side].iter().map(|&(_, label)| label)
    }

    /// Roughly how many elements `table` reads.
    pub fn work(&self) -> usize {
        self.cells.work()
    }

    /// The table, unless a codebook lacks a label that occurs.
    pub fn table(&self, codebooks: [&Codebook; 2]) -> Result<Option<Table>> {
        let (classes, mut is_unmoved) = (codebooks[0].classes(), true);
        let mut codes = |side: usize| -> Result<Vec<u32>> {
            let end = self.labels[side].iter().map(|&(number, _)| number as usize + 1).max();
            let mut codes = memory::filled(IGNORED, end.unwrap_or(0))?;
            for &(number, label) in &self.labels[side] {
                codes[number as usize] = codebooks[side].code(label);
                is_unmoved &= codes[number as usize] == number && number < classes + side as u32;
            }
            Ok(codes)
        };
        let (rows, columns, is_known) = (codes(0)?, codes(1)?, std::cell::Cell::new(true));
        let coded = |(row, column): (u32, u32)| {
            let (row, column) = (rows[row as usize], columns[column as usize]);
            let is_inside = row < classes && column <= classes;
            is_known.set(is_known.get() && (is_inside || row == IGNORED));
            is_inside.then_some((row, column))
        };
        let cells = if is_unmoved { self.cells.clone() } else { self.cells.moved(coded)?.into() };
        is_known.get().then(|| Table::new(classes, self.weighted, &cells)?.within_range()).transpose()
    }
}
