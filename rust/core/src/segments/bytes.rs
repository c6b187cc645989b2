//! The stored form of segments. `docs/reference/formats.md` describes it, and golden files pin it.

use super::keys::{Columns, is_key};
use super::limits::keep_pace;
use super::segment::with_state;
use super::{Key, Segment, Segments};
use crate::codec::{Envelope, Reader, Writer};
use crate::evaluator::{
    self, Name, Versions, read_name, read_settings, read_totals, write_name, write_settings,
};
use crate::{Result, comparison, memory};

const SEGMENTS: Envelope = Envelope { magic: *b"IMSG", versions: 1..=2, holds: "segments" };
const VERSIONS: &Versions = &[[1, 2]];

/// The kinds of pattern.
const EVALUATOR: u8 = 0;
const EVALUATOR_WITH_INTERVALS: u8 = 1;
const COMPARISON: u8 = 2;

/// The bytes hold no limit on segments, so those that are read get this one.
const DEFAULT_LIMIT: usize = 10_000;
/// More than a segment takes besides its cells, which reserve their own.
const BYTES_PER_SEGMENT: usize = 1 << 16;

pub(super) fn write(all: &Segments) -> Result<Vec<u8>> {
    let mut writer = Writer::new(&SEGMENTS, all.pattern.settings().version(VERSIONS, 1));
    writer.u8(match &all.pattern {
        Segment::Evaluator(state) if state.keeps_squares() => EVALUATOR_WITH_INTERVALS,
        Segment::Evaluator(_) => EVALUATOR,
        Segment::Comparison(_) => COMPARISON,
    });
    write_settings(&mut writer, all.pattern.settings());
    let names = if all.is_empty() { &[] } else { all.columns() };
    writer.u64(names.len() as u64);
    names.iter().for_each(|name| write_name(&mut writer, Some(name)));
    writer.u64(all.len() as u64);
    for (index, (key, segment)) in all.iter().enumerate() {
        keep_pace(index)?;
        writer.grow(BYTES_PER_SEGMENT)?;
        key.iter().for_each(|value| write_name(&mut writer, Some(value)));
        writer.u8(with_state!(segment, |state| state.version()) as u8);
        match segment {
            Segment::Evaluator(state) => evaluator::write_totals(&mut writer, state),
            Segment::Comparison(state) => comparison::write_totals(&mut writer, state),
        }?;
    }
    Ok(writer.finish())
}

pub(super) fn read(bytes: &[u8]) -> Result<Segments> {
    let mut reader = Reader::new(&SEGMENTS, bytes)?;
    let (kind, (settings, _)) = (reader.u8()?, read_settings(&mut reader, VERSIONS)?);
    let (pattern, versions) = match kind {
        EVALUATOR => (evaluator::State::new(settings.clone(), false).into(), 1..=1),
        EVALUATOR_WITH_INTERVALS => (evaluator::State::new(settings.clone(), true).into(), 2..=3),
        COMPARISON => (comparison::State::new(settings.clone()).into(), 1..=2),
        _ => return Err(reader.error("its pattern is of an unknown kind")),
    };
    let mut all = Segments::of_pattern(pattern, DEFAULT_LIMIT);
    let named = reader.u64()?;
    all.columns = Columns::new(read_values(&mut reader, named)?)
        .map_err(|_| reader.error("the names of its columns are not valid"))?;
    for index in 0..reader.u64()? {
        keep_pace(index as usize)?;
        let key: Key = read_values(&mut reader, all.columns.width() as u64)?.into();
        let last = all.segments.last_key_value().map(|(last, _)| last);
        reader.require(last < Some(&key), "its keys are out of order")?;
        let version = reader.u8()?.into();
        reader.require(versions.contains(&version), "a segment has a version that its pattern lacks")?;
        let segment: Segment = match kind {
            COMPARISON => comparison::read_totals(&mut reader, settings.clone(), version)?.into(),
            _ => read_totals(&mut reader, settings.clone(), version)?.into(),
        };
        reader.require(!segment.is_empty(), "a segment has no rows")?;
        all.segments.insert(key, segment);
    }
    reader.require(named == 0 || !all.is_empty(), "it names columns, and has no segment")?;
    all.set_limit(DEFAULT_LIMIT);
    reader.finish().map(|()| all)
}

fn read_values(reader: &mut Reader, count: u64) -> Result<Vec<Name>> {
    let mut values = Vec::new();
    for _ in 0..count {
        let value = read_name(reader)?.filter(is_key);
        memory::push(&mut values, value.ok_or_else(|| reader.error("a key is of a kind that no key has"))?)?;
    }
    Ok(values)
}
