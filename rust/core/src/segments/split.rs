//! Splits one update's rows by their keys.
//!
//! Rows are scored in the caller's order, so no score is copied and an error names the caller's row. Only
//! their results are kept, a *round* of rows at a time. A counting sort then lists each segment's rows of
//! the round, and those are added up in whole blocks, by the code that an evaluator or a comparison uses.

use std::collections::btree_map::Entry;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::keys::{Columns, KeyColumn, KeyRows, NOWHERE, Numbering};
use super::limits::{keep_pace, too_many};
use super::{Segment, Segments};
use crate::array::Shape;
use crate::evaluator::Name;
use crate::labels::UNKNOWN;
use crate::parallel::{Machine, pieces};
use crate::settled::SettledRows;
use crate::simd::Backend;
use crate::{BLOCK, Error, Result, comparison, evaluator, memory};

/// A segment's share of a round has a fixed cost, so a round grows with the segments, within these bounds.
const ROUND_ROWS_PER_SEGMENT: usize = 128;
const ROUND_ROWS: (usize, usize) = (1 << 17, 1 << 20);
/// Dealing a row out takes about as long as reading this many scores.
const WORK_PER_ROW: usize = 8;

/// The rows of an update, apart from their keys.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Evaluator(&'a evaluator::Update<'a>),
    Comparison(&'a comparison::Update<'a>),
}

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
        WORK_PER_ROW
            + match self.source {
                Source::Evaluator(update) => update.work_per_row(),
                Source::Comparison(update) => update.work_per_row(),
            }
    }

    /// The segments of these rows alone, with the settings and the limit of `like`.
    pub fn split(&self, machine: Machine, like: &Segments) -> Result<Segments> {
        match (self.source, &like.pattern) {
            (Source::Evaluator(update), Segment::Evaluator(state)) => {
                update.check_groups(state.keeps_squares())?
            }
            (Source::Comparison(_), Segment::Comparison(_)) => (),
            _ => return Err(Error::Argument("these rows are not of the kind that the pattern takes".into())),
        }
        let start = || vec![Dealer::new(self, like, machine.backend)];
        let visit = |own: &mut Vec<Dealer>, rows| own[0].take(rows);
        let dealers = machine.fold(self.rows, self.work_per_row(), start, visit, Extend::extend)?;

        let mut all = Segments { columns: self.columns.clone(), ..like.emptied() };
        for dealer in deal_last_rounds(machine, dealers)? {
            for (number, segment) in dealer.segments.into_iter().enumerate() {
                keep_pace(number)?;
                match all.segments.entry(dealer.numbering.key(number as u32)?) {
                    Entry::Vacant(place) => drop(place.insert(segment)),
                    Entry::Occupied(mut own) => own.get_mut().absorb(&segment)?,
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
fn deal_last_rounds(machine: Machine, dealers: Vec<Dealer>) -> Result<Vec<Dealer>> {
    let (count, waiting) = (dealers.len(), Mutex::new(dealers));
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let visit = |done: &mut Vec<_>, _| {
        while let Some(mut dealer) = next() {
            dealer.deal()?;
            done.push(dealer);
        }
        Ok(())
    };
    let work_of_each = if count > 1 { usize::MAX } else { 0 };
    Machine { threads: count, ..machine }.fold(count, work_of_each, Vec::new, visit, Extend::extend)
}

/// One thread's share of an update.
struct Dealer<'u> {
    source: Source<'u>,
    pattern: &'u Segment,
    backend: Backend,
    numbering: Numbering<'u>,
    /// By number, the totals of the rounds so far.
    segments: Vec<Segment>,
    round: SettledRows,
    /// The segment of each row of the round.
    numbers: Vec<u32>,
    /// The round's rows that count, by segment.
    sorted: Vec<u32>,
}

impl<'u> Dealer<'u> {
    fn new(update: &'u Update, like: &'u Segments, backend: Backend) -> Self {
        Self {
            source: update.source,
            pattern: &like.pattern,
            backend,
            numbering: Numbering::new(&update.keys, like.limit),
            segments: Vec::new(),
            round: SettledRows::default(),
            numbers: Vec::new(),
            sorted: Vec::new(),
        }
    }

    fn take(&mut self, rows: Range<usize>) -> Result<()> {
        for rows in pieces(rows, 16 * BLOCK) {
            let start = self.numbers.len();
            match self.source {
                Source::Evaluator(update) => update.settle(self.backend, rows.clone(), &mut self.round),
                Source::Comparison(update) => update.settle(self.backend, rows.clone(), &mut self.round),
            }?;
            self.numbers.try_reserve(rows.len())?;
            self.numbers.resize(start + rows.len(), 0);
            let blocks =
                self.round.classes[start..].chunks(BLOCK).zip(self.numbers[start..].chunks_mut(BLOCK));
            for (first, (classes, numbers)) in rows.step_by(BLOCK).zip(blocks) {
                self.numbering.number(self.backend, first, classes, numbers)?;
            }
            let wanted = self.numbering.len().saturating_mul(ROUND_ROWS_PER_SEGMENT);
            if self.numbers.len() >= wanted.clamp(ROUND_ROWS.0, ROUND_ROWS.1) {
                self.deal()?;
            }
        }
        Ok(())
    }

    /// Adds the round's rows to their segments, and starts another.
    fn deal(&mut self) -> Result<()> {
        let count = self.numbering.len();
        self.segments.try_reserve(count - self.segments.len())?;
        self.segments.resize(count, self.pattern.clone());
        let (ends, invalid) = self.sort_round()?;
        let mut start = 0;
        for (number, ((segment, end), invalid)) in self.segments.iter_mut().zip(ends).zip(invalid).enumerate()
        {
            let rows = (&self.round, &self.sorted[std::mem::replace(&mut start, end as usize)..end as usize]);
            keep_pace(number)?;
            if rows.1.is_empty() && invalid == 0 {
                continue;
            }
            match (self.source, &mut *segment) {
                (Source::Evaluator(update), Segment::Evaluator(state)) => {
                    let added = update.add_up(self.backend, rows, invalid.into(), state.keeps_squares())?;
                    Arc::make_mut(state).add(&added)
                }
                (Source::Comparison(update), Segment::Comparison(state)) => {
                    Arc::make_mut(state).add(&update.add_up(self.backend, rows, invalid.into())?)
                }
                _ => unreachable!("the kinds have been compared"),
            }?;
            segment.clear_backlog()?;
        }
        self.round.clear();
        self.numbers.clear();
        Ok(())
    }

    /// Fills `sorted`. For each segment, it gives where its rows end there, and how many bad ones it has.
    fn sort_round(&mut self) -> Result<(Vec<u32>, Vec<u32>)> {
        let (mut next, mut invalid) =
            (memory::filled(0_u32, self.segments.len())?, memory::filled(0, self.segments.len())?);
        for (number, &class) in self.numbers.iter_mut().zip(&self.round.classes) {
            if class == UNKNOWN {
                invalid[std::mem::replace(number, NOWHERE) as usize] += 1;
            } else if let Some(count) = next.get_mut(*number as usize) {
                *count += 1;
            }
        }
        let mut total = 0;
        next.iter_mut().for_each(|count| (*count, total) = (total, total + *count));
        self.sorted.try_reserve((total as usize).saturating_sub(self.sorted.len()))?;
        self.sorted.resize(total as usize, 0);
        for (row, &number) in (0..).zip(&self.numbers) {
            if let Some(place) = next.get_mut(number as usize) {
                self.sorted[*place as usize] = row;
                *place += 1;
            }
        }
        Ok((next, invalid))
    }
}
