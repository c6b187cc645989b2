//! A table's stored form. `docs/reference/formats.md` describes it, and golden files pin it.

use super::cells::as_count;
use super::{Cell, Cells, Table, checked_classes};
use crate::codec::{Envelope, Reader, Writer};
use crate::{Result, interrupt, memory};

const TABLE: Envelope = Envelope { magic: *b"IMTB", versions: 1..=1, holds: "a confusion matrix" };

impl Table {
    /// Keeps every bit of every cell, for pickling.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut writer = Writer::new(&TABLE, 1);
        writer.u32(self.classes());
        writer.u8(self.is_weighted().into());
        writer.cells(self.cells())?;
        Ok(writer.finish())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(&TABLE, bytes)?;
        let (classes, weighted) = (checked_classes(reader.u32()? as usize)?, reader.flag()?);
        let cells = reader.cells(classes, weighted)?;
        reader.finish()?;
        Self::new(classes, weighted, &cells.into())?.within_range()
    }
}

impl Writer {
    pub fn cells(&mut self, cells: &Cells) -> Result<()> {
        self.keyed_cells(cells, Into::<[u32; 2]>::into)
    }

    /// Writes each cell under a key of `N` numbers. It reserves the memory, which is nearly all of any format.
    pub fn keyed_cells<const N: usize>(
        &mut self,
        cells: &Cells,
        key: impl Fn(Cell) -> [u32; N],
    ) -> Result<()> {
        let mut limbs = cells.len();
        if let Cells::Weights(weights) = cells {
            limbs = weights.iter().map(|(_, weight)| weight.limbs().1.len()).sum();
        }
        self.reserve(8 + (4 * N + 2) * cells.len() + 8 * limbs)?;
        self.u64(cells.len() as u64);
        interrupt::for_each(cells.iter(), |(cell, amount)| {
            key(cell).into_iter().for_each(|number| self.u32(number));
            self.exact(&amount);
        })
    }
}

impl Reader<'_> {
    pub fn cells(&mut self, classes: u32, weighted: bool) -> Result<Cells> {
        self.keyed_cells(weighted, |[row, column]| {
            (row < classes && column <= classes).then_some((row, column))
        })
    }

    /// `cell_of` gives `None` for a key that is out of range.
    pub fn keyed_cells<const N: usize>(
        &mut self,
        weighted: bool,
        cell_of: impl Fn([u32; N]) -> Option<Cell>,
    ) -> Result<Cells> {
        let (mut counts, mut weights, mut last) = (Vec::new(), Vec::new(), None::<Cell>);
        for index in 0..self.u64()? {
            let mut key = [0; N];
            for number in &mut key {
                *number = self.u32()?;
            }
            let amount = self.exact()?;
            let cell = cell_of(key).ok_or_else(|| self.error("a cell is outside the matrix"))?;
            self.require(
                !amount.is_zero() && last.replace(cell) < Some(cell),
                "a cell is empty or out of order",
            )?;
            match as_count(&amount) {
                _ if weighted => memory::push(&mut weights, (cell, amount))?,
                Some(count) => memory::push(&mut counts, (cell, count))?,
                None => return Err(self.error("a count is not a whole number below 2**64")),
            }
            if index % 4096 == 4095 {
                interrupt::check()?;
            }
        }
        Ok(if weighted { Cells::Weights(weights) } else { Cells::Counts(counts) })
    }
}
