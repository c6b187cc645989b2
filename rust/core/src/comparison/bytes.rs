//! A comparison's stored form. `docs/reference/formats.md` describes it, and golden files pin it.
//!
//! Version 1 may hold closed groups, which were added up within one update and stored without their
//! ids. Each stays a unit of its own, whose rows count as alike in weight. While any of them has a
//! truth, the intervals of NI are its whole range.

use std::sync::Arc;

use super::means::COLUMNS;
use super::sums::Sums;
use super::{State, triples};
use crate::Result;
use crate::codec::{Envelope, Reader, Writer};
use crate::evaluator::{self, Settings, Versions, read_settings, write_settings};
use crate::groups::Groups;

const COMPARISON: Envelope = Envelope { magic: *b"IMCP", versions: 1..=4, holds: "a comparison" };
const VERSIONS: &Versions = &[[1, 3], [2, 4]];

impl State {
    /// The oldest version that can hold these totals.
    pub(crate) fn version(&self) -> u16 {
        if self.groups.is_empty() { 1 } else { 2 }
    }
}

pub(super) fn write(state: &State) -> Result<Vec<u8>> {
    let mut writer = Writer::new(&COMPARISON, state.settings().version(VERSIONS, state.version()));
    write_settings(&mut writer, state.settings());
    write_totals(&mut writer, state)?;
    Ok(writer.finish())
}

pub(super) fn read(bytes: &[u8]) -> Result<State> {
    let mut reader = Reader::new(&COMPARISON, bytes)?;
    let (settings, version) = read_settings(&mut reader, VERSIONS)?;
    let state = read_totals(&mut reader, settings, version)?;
    reader.finish().map(|()| state)
}

pub(crate) fn write_totals(writer: &mut Writer, state: &State) -> Result<()> {
    let classes = state.settings().classes();
    state.models.iter().try_for_each(|model| evaluator::write_totals(writer, model))?;
    writer.totals(&state.sums.agreement);
    writer.totals(&state.sums.divergence);
    writer.u64(state.sums.closed_rows);
    state.sums.spreads.iter().for_each(|spread| writer.spread(spread));
    writer.keyed_cells(&*state.bins.sum(true)?, |(_, bin)| [bin])?;
    writer.keyed_cells(&*state.triples.sum(true)?, |cell| triples::triple_of(classes, cell))?;
    if state.groups.is_empty() { Ok(()) } else { state.groups.write(writer) }
}

/// The fields that a comparison of this `version` has after its settings.
pub(crate) fn read_totals(reader: &mut Reader, settings: Arc<Settings>, version: u16) -> Result<State> {
    let classes = settings.classes();
    let models =
        [evaluator::read_totals(reader, settings.clone(), 1)?, evaluator::read_totals(reader, settings, 1)?];
    let mut sums = Sums {
        agreement: reader.totals()?,
        divergence: reader.totals()?,
        closed_rows: reader.u64()?,
        ..Sums::default()
    };
    for spread in &mut sums.spreads {
        *spread = reader.spread()?;
    }
    let bins = reader.keyed_cells(true, |[bin]| Some((0, bin)))?;
    let triples = reader.keyed_cells(true, |triple @ [class, baseline, candidate]| {
        (class < classes && baseline.max(candidate) <= classes).then(|| triples::cell_of(classes, triple))
    })?;
    let groups = if version == 2 { Groups::read(reader, COLUMNS)? } else { Groups::default() };
    State::from_parts(models, sums, groups, triples, bins)?
        .ok_or_else(|| reader.error("its totals contradict each other"))
}
