//! Deals one thread's rows out to their segments.
//!
//! Rows are scored in the caller's order, so no score is copied and an error names the caller's row. Only
//! their results are kept, a *round* of rows at a time. Each segment lists its rows of the round, and those are
//! then added up in whole blocks, by the code that an evaluator or a comparison uses. `plain` has a short way.

use std::ops::Range;
use std::sync::Arc;

use super::keys::{Key, Numbering};
use super::limits::keep_pace;
use super::plain::PlainTally;
use super::{Segment, Source};
use crate::labels::UNKNOWN;
use crate::parallel::pieces;
use crate::settled::SettledRows;
use crate::simd::Backend;
use crate::{BLOCK, Result, memory};

/// A segment's share of a round has a fixed cost, so a round grows with the segments, within these bounds.
const ROUND_ROWS_PER_SEGMENT: usize = 128;
const ROUND_ROWS: (usize, usize) = (1 << 17, 1 << 20);

/// One segment's part of a thread's rows.
struct Hand {
    /// Of the rounds so far.
    totals: Segment,
    /// The places of its rows in this round, without the bad ones.
    rows: Vec<u32>,
    invalid: u64,
}

pub(super) struct Dealer<'u> {
    source: Source<'u>,
    pattern: &'u Segment,
    backend: Backend,
    numbering: Numbering<'u>,
    plain: Option<PlainTally>,
    /// By the number of their key.
    hands: Vec<Hand>,
    round: SettledRows,
    /// False means that no hand holds a row of this round.
    has_dealt: bool,
}

impl<'u> Dealer<'u> {
    /// For about so many `rows`.
    pub fn new(
        source: Source<'u>,
        pattern: &'u Segment,
        numbering: Numbering<'u>,
        backend: Backend,
        rows: usize,
    ) -> Self {
        let plain = match (source, pattern) {
            (Source::Evaluator(update), Segment::Evaluator(state)) => PlainTally::new(update, state, rows),
            _ => None,
        };
        let (hands, round) = Default::default();
        Self { source, pattern, backend, numbering, plain, hands, round, has_dealt: false }
    }

    pub fn take(&mut self, rows: Range<usize>) -> Result<()> {
        // So many rows stay in the first-level cache until they are dealt.
        for rows in pieces(rows, 2 * BLOCK) {
            let start = self.round.classes.len();
            self.source.settle(self.backend, rows.clone(), &mut self.round)?;
            for places in pieces(start..start + rows.len(), BLOCK) {
                self.deal(rows.start + (places.start - start), places)?;
            }
            let wanted = self.hands.len().saturating_mul(ROUND_ROWS_PER_SEGMENT);
            if !self.has_dealt {
                self.round.clear();
            } else if self.round.classes.len() >= wanted.clamp(ROUND_ROWS.0, ROUND_ROWS.1) {
                self.end_round()?;
            }
        }
        Ok(())
    }

    /// Comes after the last rows.
    pub fn finish(&mut self) -> Result<()> {
        self.end_round()?;
        self.round = SettledRows::default();
        self.empty_plain()
    }

    /// What it has added up, once it is finished.
    pub fn into_segments(self) -> impl Iterator<Item = Result<(Key, Segment)>> {
        (0..).zip(self.hands).map(move |(number, hand)| Ok((self.numbering.key(number)?, hand.totals)))
    }

    /// Deals out the block at these places of the round, which begins with the update's row `first`.
    fn deal(&mut self, first: usize, places: Range<usize>) -> Result<()> {
        if self.plain.as_ref().is_some_and(PlainTally::is_full) {
            self.empty_plain()?;
        }
        let (classes, mut numbers) = (&self.round.classes[places.clone()], [0; BLOCK]);
        self.numbering.number(self.backend, first, classes, &mut numbers)?;
        let new_hand = || Hand { totals: self.pattern.clone(), rows: Vec::new(), invalid: 0 };
        self.hands.try_reserve(self.numbering.len() - self.hands.len())?;
        self.hands.resize_with(self.numbering.len(), new_hand);
        if let (Some(plain), [model, _]) = (&mut self.plain, &self.round.models) {
            let losses = model.losses.get(places.clone()).unwrap_or_default();
            if !plain.take(
                self.backend,
                self.hands.len(),
                &mut numbers,
                &model.cells[places.clone()],
                losses,
            )? {
                return Ok(());
            }
        }
        self.has_dealt = true;
        let hands = &mut self.hands[..];
        for ((&number, &class), place) in numbers.iter().zip(classes).zip(places) {
            match hands.get_mut(number as usize) {
                None => (),
                Some(hand) if class == UNKNOWN => hand.invalid += 1,
                Some(hand) => memory::push(&mut hand.rows, place as u32)?,
            }
        }
        Ok(())
    }

    fn empty_plain(&mut self) -> Result<()> {
        let Some(plain) = &mut self.plain else { return Ok(()) };
        plain.empty(|number, added| {
            keep_pace(number)?;
            let totals = &mut self.hands[number].totals;
            let Segment::Evaluator(state) = totals else {
                unreachable!("only an evaluator's rows are plain")
            };
            Arc::make_mut(state).add(&added)?;
            totals.clear_backlog()
        })
    }

    /// Adds the round's rows to their segments, and starts another.
    fn end_round(&mut self) -> Result<()> {
        for (number, Hand { totals, rows, invalid }) in self.hands.iter_mut().enumerate() {
            keep_pace(number)?;
            if !rows.is_empty() || *invalid > 0 {
                self.source.add_up(self.backend, (&self.round, rows), std::mem::take(invalid), totals)?;
            }
            // If the rows are sorted by key, every list is long once.
            rows.shrink_to(4 * rows.len());
            rows.clear();
        }
        self.round.clear();
        self.has_dealt = false;
        Ok(())
    }
}
