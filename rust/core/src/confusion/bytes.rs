//! A table's stored form. `docs/formats.md` describes it, and golden files pin it.

use super::table::{Cell, Table, checked_classes};
use crate::codec::{Envelope, Reader, Writer};
use crate::{Result, exact::Exact};

const TABLE: Envelope = Envelope { magic: *b"IMTB", versions: 1..=1, holds: "a confusion matrix" };

impl Table {
    /// Keeps every bit of every cell, for pickling.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::new(&TABLE, 1);
        writer.u32(self.classes());
        writer.u8(self.is_weighted().into());
        writer.cells(self.cells());
        writer.finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(&TABLE, bytes)?;
        let (classes, weighted) = (checked_classes(reader.u32()? as usize)?, reader.flag()?);
        let cells = reader.cells(classes)?;
        reader.finish()?;
        Self::from_cells(classes, weighted, cells).within_range()
    }
}

impl Writer {
    /// The cells must be in row-major order.
    pub fn cells(&mut self, cells: &[(Cell, Exact)]) {
        self.u64(cells.len() as u64);
        for ((row, column), weight) in cells {
            self.u32(*row);
            self.u32(*column);
            self.exact(weight);
        }
    }
}

impl Reader<'_> {
    pub fn cells(&mut self, classes: u32) -> Result<Vec<(Cell, Exact)>> {
        let mut cells: Vec<(Cell, Exact)> = Vec::new();
        for _ in 0..self.u64()? {
            let (cell, weight) = ((self.u32()?, self.u32()?), self.exact()?);
            self.require(cell.0 < classes && cell.1 <= classes, "a cell is outside the matrix")?;
            self.require(
                !weight.is_zero() && cells.last().is_none_or(|last| last.0 < cell),
                "a cell is empty or out of order",
            )?;
            cells.push((cell, weight));
        }
        Ok(cells)
    }
}
