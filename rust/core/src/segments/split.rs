//! Splits one update's rows by their keys, apart from any segments, so that a refused update changes nothing.

use std::collections::btree_map::Entry;
use std::sync::{Mutex, PoisonError};

use super::dealer::Dealer;
use super::keys::{Columns, KeyColumn, KeyRows, Numbering, only_key};
use super::limits::{keep_pace, too_many};
use super::{Segments, Source};
use crate::Result;
use crate::array::Shape;
use crate::evaluator::Name;
use crate::parallel::Machine;

/// Dealing a row out takes about as long as reading this many scores.
const WORK_PER_ROW: usize = 8;

/// The rows of one update and their keys, with their shapes checked.
pub struct Update<'a> {
    source: Source<'a>,
    rows: usize,
    columns: Columns,
    keys: Vec<KeyRows<'a>>,
}

impl<'a> Update<'a> {
    /// `shape` is that of the rows. There is a name for each column of `keys`, or one column and no name.
    pub fn new(source: Source<'a>, shape: &Shape, names: Vec<Name>, keys: &[KeyColumn<'a>]) -> Result<Self> {
        let columns = Columns::new(names)?;
        assert_eq!(keys.len(), columns.width());
        let rows_of = |(place, column)| KeyRows::new(column, columns.names().get(place), shape);
        let keys = keys.iter().enumerate().map(rows_of).collect::<Result<_>>()?;
        Ok(Self { source, rows: shape.0.iter().product(), columns, keys })
    }

    pub fn work(&self) -> usize {
        self.rows.saturating_mul(self.work_per_row())
    }

    fn work_per_row(&self) -> usize {
        WORK_PER_ROW + self.source.work_per_row()
    }

    /// The segments of these rows alone, with the settings and the limit of `like`.
    pub fn split(&self, machine: Machine, like: &Segments) -> Result<Segments> {
        self.source.check_against(&like.pattern)?;
        let mut all = Segments { columns: self.columns.clone(), ..like.emptied() };
        if let Some(key) = only_key(&self.keys) {
            let mut totals = like.pattern.clone();
            self.source.add_all(machine, &mut totals)?;
            all.segments.extend((!totals.is_empty()).then_some((key, totals)));
            return Ok(all);
        }
        let start = || {
            let (numbering, rows) = (Numbering::new(&self.keys, like.limit), self.rows / machine.threads);
            vec![Dealer::new(self.source, &like.pattern, numbering, machine.backend, rows)]
        };
        let visit = |own: &mut Vec<Dealer>, rows| own[0].take(rows);
        let dealers = machine.fold(self.rows, self.work_per_row(), start, visit, Extend::extend)?;
        for dealer in finish_all(machine, dealers)? {
            for (index, found) in dealer.into_segments().enumerate() {
                keep_pace(index)?;
                let (key, totals) = found?;
                match all.segments.entry(key) {
                    Entry::Vacant(place) => drop(place.insert(totals)),
                    Entry::Occupied(mut own) => own.get_mut().absorb(&totals)?,
                }
            }
            if all.len() > all.limit {
                return Err(too_many(all.limit));
            }
        }
        Ok(all)
    }
}

/// With many threads, the rounds that are left may hold most of the rows.
fn finish_all(machine: Machine, dealers: Vec<Dealer>) -> Result<Vec<Dealer>> {
    let (count, waiting) = (dealers.len(), Mutex::new(dealers));
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let visit = |done: &mut Vec<_>, _| {
        while let Some(mut dealer) = next() {
            dealer.finish()?;
            done.push(dealer);
        }
        Ok(())
    };
    let work_of_each = if count > 1 { usize::MAX } else { 0 };
    Machine { threads: count, ..machine }.fold(count, work_of_each, Vec::new, visit, Extend::extend)
}
