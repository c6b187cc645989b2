//! A comparison's stored form. `docs/formats.md` describes it, and golden files pin it.

use std::sync::Arc;

use super::means::COLUMNS;
use super::sums::Sums;
use super::{State, triples};
use crate::Result;
use crate::codec::{Envelope, Reader, Writer};
use crate::evaluator::{read_settings, read_totals, write_settings, write_totals};
use crate::groups::Groups;

const COMPARISON: Envelope = Envelope { magic: *b"IMCP", versions: 1..=2, holds: "a comparison" };

pub(super) fn write(state: &State) -> Result<Vec<u8>> {
    let version = if state.groups.is_empty() { 1 } else { 2 };
    let (mut writer, classes) = (Writer::new(&COMPARISON, version), state.settings().classes());
    write_settings(&mut writer, state.settings());
    state.models.iter().try_for_each(|model| write_totals(&mut writer, model))?;
    writer.totals(&state.sums.agreement);
    writer.totals(&state.sums.divergence);
    writer.u64(state.sums.closed_rows);
    state.sums.spreads.iter().for_each(|spread| writer.spread(spread));
    writer.keyed_cells(&*state.bins.sum(true)?, |(_, bin)| [bin])?;
    writer.keyed_cells(&*state.triples.sum(true)?, |cell| triples::triple_of(classes, cell))?;
    if version == 2 {
        state.groups.write(&mut writer)?;
    }
    Ok(writer.finish())
}

pub(super) fn read(bytes: &[u8]) -> Result<State> {
    let mut reader = Reader::new(&COMPARISON, bytes)?;
    let settings = Arc::new(read_settings(&mut reader)?);
    let classes = settings.classes();
    let models = [read_totals(&mut reader, settings.clone(), 1)?, read_totals(&mut reader, settings, 1)?];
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
    let groups = if reader.version == 2 { Groups::read(&mut reader, COLUMNS)? } else { Groups::default() };
    reader.finish()?;
    State::from_parts(models, sums, groups, triples, bins)?
        .ok_or_else(|| reader.error("its totals contradict each other"))
}
