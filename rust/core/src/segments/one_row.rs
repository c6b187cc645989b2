//! One scored row, added straight to a segment that has others.

use std::sync::Arc;

use super::{Segment, Segments};
use crate::evaluator::Name;
use crate::{Result, comparison, evaluator};

/// A scored row of either kind.
#[derive(Clone, Copy, Debug)]
pub enum Row {
    Evaluator(evaluator::Row),
    Comparison(comparison::Row),
}

impl Segments {
    /// `key` is in the order of the columns. False means that no segment takes the row, and nothing has changed.
    pub fn add_row(&mut self, key: &[Name], row: &Row) -> Result<bool> {
        let Some(segment) = self.segments.get_mut(key) else { return Ok(false) };
        match (&mut *segment, row) {
            (Segment::Evaluator(state), Row::Evaluator(row)) => Arc::make_mut(state).add_row(row)?,
            (Segment::Comparison(state), Row::Comparison(row)) => Arc::make_mut(state).add_row(row)?,
            _ => return Ok(false),
        }
        if segment.backlog().is_some() {
            self.untidy.insert(key.into());
        }
        Ok(true)
    }

    /// The key that has these values in these columns, if they are the segments' own in any order.
    pub fn key_of(&self, names: &[Name], values: Vec<Name>) -> Option<Vec<Name>> {
        if names == self.columns() {
            return Some(values);
        }
        let value = |column| values.get(names.iter().position(|name| name == column)?).cloned();
        (names.len() == self.columns().len()).then(|| self.columns().iter().map(value).collect())?
    }
}
