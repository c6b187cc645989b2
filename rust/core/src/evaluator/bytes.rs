//! An evaluator's stored form. `docs/reference/formats.md` describes it, and golden files pin it.

use std::sync::Arc;

use super::squares::{COLUMNS, Squares};
use super::{Counts, Name, Settings, State};
use crate::Result;
use crate::codec::{Envelope, Reader, Writer};
use crate::confusion::{Cells, Ledger};
use crate::groups::Groups;
use crate::labels::Label;
use crate::scores::Totals;
use crate::selection::OnInvalid;

const EVALUATOR: Envelope = Envelope { magic: *b"IMEV", versions: 1..=6, holds: "an evaluator" };
const VERSIONS: &Versions = &[[1, 4], [2, 5], [3, 6]];

/// For each layout of the totals from 1 on, its version for other scores and that for log-likelihoods.
pub(crate) type Versions = [[u16; 2]];

impl State {
    /// The oldest version that can hold these totals.
    pub(crate) fn version(&self) -> u16 {
        self.squares.as_ref().map_or(1, |squares| if squares.groups.is_empty() { 2 } else { 3 })
    }
}

impl Settings {
    pub(crate) fn version(&self, versions: &Versions, layout: u16) -> u16 {
        versions[usize::from(layout) - 1][usize::from(self.log_likelihood)]
    }
}

pub(super) fn write(state: &State) -> Result<Vec<u8>> {
    let mut writer = Writer::new(&EVALUATOR, state.settings.version(VERSIONS, state.version()));
    write_settings(&mut writer, &state.settings);
    write_totals(&mut writer, state)?;
    Ok(writer.finish())
}

pub(super) fn read(bytes: &[u8]) -> Result<State> {
    let mut reader = Reader::new(&EVALUATOR, bytes)?;
    let (settings, version) = read_settings(&mut reader, VERSIONS)?;
    let state = read_totals(&mut reader, settings, version)?;
    reader.finish().map(|()| state)
}

pub(crate) fn write_totals(writer: &mut Writer, state: &State) -> Result<()> {
    let Counts { rows, weighted_rows, invalid_rows, ref scored } = state.counts;
    [rows, weighted_rows, invalid_rows].into_iter().for_each(|count| writer.u64(count));
    writer.totals(scored);
    writer.cells(state.table()?.cells())?;
    let Some(squares) = &state.squares else { return Ok(()) };
    writer.spread(&squares.loss);
    if state.is_weighted() {
        writer.cells(&*squares.cells.sum(true)?)?;
    }
    if squares.groups.is_empty() { Ok(()) } else { squares.groups.write(writer) }
}

/// The fields that an evaluator of this `version` has after its settings.
pub(crate) fn read_totals(reader: &mut Reader, settings: Arc<Settings>, version: u16) -> Result<State> {
    let counts = Counts {
        rows: reader.u64()?,
        weighted_rows: reader.u64()?,
        invalid_rows: reader.u64()?,
        scored: reader.totals()?,
    };
    let weighted = counts.weighted_rows > 0;
    let cells = reader.cells(settings.classes, weighted)?;
    let mut squares = None;
    if version > 1 {
        squares = Some(Squares {
            loss: reader.spread()?,
            cells: Ledger::of(match weighted {
                true => reader.cells(settings.classes, true)?,
                false => cells.plus(&Cells::Counts(Vec::new()))?,
            }),
            groups: if version == 3 { Groups::read(reader, COLUMNS)? } else { Groups::default() },
        });
    }
    let state = State::from_parts(settings, counts, cells, squares)?;
    state.ok_or_else(|| reader.error("its totals contradict each other"))
}

impl Writer {
    pub fn totals(&mut self, totals: &Totals) {
        self.u64(totals.rows);
        self.u64(totals.infinite_rows);
        [&totals.loss, &totals.weight, &totals.infinite_weight].into_iter().for_each(|sum| self.exact(sum));
    }
}

impl Reader<'_> {
    pub fn totals(&mut self) -> Result<Totals> {
        Ok(Totals {
            rows: self.u64()?,
            infinite_rows: self.u64()?,
            loss: self.exact()?,
            weight: self.exact()?,
            infinite_weight: self.exact()?,
        })
    }
}

pub(crate) fn write_settings(writer: &mut Writer, settings: &Settings) {
    writer.u8(if settings.log_likelihood {
        2 + u8::from(!settings.has_classes)
    } else {
        settings.from_logits.into()
    });
    writer.u8((settings.on_invalid == OnInvalid::Count).into());
    writer.u64(settings.clip.map_or(0, f64::to_bits));
    write_name(writer, settings.reject.as_ref());
    write_name(writer, settings.ignore_index.as_ref());
    writer.u32(settings.classes);
    writer.u8(settings.labels.is_some().into());
    settings.labels.iter().flatten().for_each(|label| write_name(writer, Some(label)));
}

/// The settings, and the layout of the totals that follow them.
pub(crate) fn read_settings(reader: &mut Reader, versions: &Versions) -> Result<(Arc<Settings>, u16)> {
    let (scores, counts_invalid, clip) = (reader.u8()?, reader.flag()?, reader.u64()?);
    let (reject, ignore_index) = (read_name(reader)?, read_name(reader)?);
    let mut settings = Settings {
        from_logits: scores == 1,
        log_likelihood: scores > 1,
        has_classes: scores != 3,
        on_invalid: if counts_invalid { OnInvalid::Count } else { OnInvalid::Raise },
        clip: (clip != 0).then(|| f64::from_bits(clip)),
        reject,
        ignore_index,
        ..Settings::new(reader.u32()? as usize)?
    };
    if reader.flag()? {
        let label = |_| read_name(reader)?.ok_or_else(|| reader.error("a label is absent"));
        settings.labels = Some((0..settings.classes).map(label).collect::<Result<_>>()?);
    }
    reader.require(settings.clone().checked().as_ref() == Ok(&settings), "its settings are not valid")?;
    let layout = (1..=versions.len() as u16)
        .find(|&layout| scores <= 3 && settings.version(versions, layout) == reader.version)
        .ok_or_else(|| reader.error("its kind of scores does not belong to its version"))?;
    Ok((Arc::new(settings), layout))
}

pub(crate) fn write_name(writer: &mut Writer, name: Option<&Name>) {
    match name {
        None => writer.u8(0),
        Some(&Name::Bool(truth)) => writer.bytes(&[1, truth.into()]),
        Some(Name::Whole(whole)) => {
            writer.u8(2);
            writer.bytes(&whole.to_le_bytes());
        }
        Some(Name::Text(text)) => {
            writer.u8(3);
            writer.u64(text.len() as u64);
            writer.bytes(text.as_bytes());
        }
        Some(&Name::Fraction(bits)) => {
            writer.u8(4);
            writer.u64(bits);
        }
        Some(Name::Missing) => writer.u8(5),
    }
}

pub(crate) fn read_name(reader: &mut Reader) -> Result<Option<Name>> {
    Ok(Some(match reader.u8()? {
        0 => return Ok(None),
        1 => Name::Bool(reader.flag()?),
        2 => Name::Whole(i128::from_le_bytes(reader.array()?)),
        3 => {
            let length = usize::try_from(reader.u64()?).unwrap_or(usize::MAX);
            let text = str::from_utf8(reader.bytes(length)?);
            Name::Text(text.map_err(|_| reader.error("a label is not UTF-8"))?.into())
        }
        4 => match Label::from_float(f64::from_bits(reader.u64()?)) {
            Label::Other(bits) => Name::Fraction(bits),
            _ => return Err(reader.error("a marker is not in its shortest form")),
        },
        5 => Name::Missing,
        _ => return Err(reader.error("a label is of an unknown kind")),
    }))
}
