//! An evaluator's stored form. `docs/formats.md` describes it, and golden files pin it.

use std::sync::Arc;

use super::{Counts, Name, Settings, State};
use crate::Result;
use crate::codec::{Envelope, Reader, Writer};
use crate::labels::Label;
use crate::scores::Totals;
use crate::selection::OnInvalid;

const EVALUATOR: Envelope = Envelope { magic: *b"IMEV", versions: 1..=1, holds: "an evaluator" };

impl State {
    /// Equal states give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut writer = Writer::new(&EVALUATOR, 1);
        write_settings(&mut writer, &self.settings);
        let Counts { rows, weighted_rows, invalid_rows, ref scored } = self.counts;
        for count in [rows, weighted_rows, invalid_rows, scored.rows, scored.infinite_rows] {
            writer.u64(count);
        }
        for sum in [&scored.loss, &scored.weight, &scored.infinite_weight] {
            writer.exact(sum);
        }
        writer.cells(self.table()?.cells())?;
        Ok(writer.finish())
    }

    /// Accepts only what `to_bytes` could have written.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(&EVALUATOR, bytes)?;
        let settings = read_settings(&mut reader)?;
        let counts = Counts {
            rows: reader.u64()?,
            weighted_rows: reader.u64()?,
            invalid_rows: reader.u64()?,
            scored: Totals {
                rows: reader.u64()?,
                infinite_rows: reader.u64()?,
                loss: reader.exact()?,
                weight: reader.exact()?,
                infinite_weight: reader.exact()?,
            },
        };
        let cells = reader.cells(settings.classes, counts.weighted_rows > 0)?;
        reader.finish()?;
        let state = Self::from_parts(Arc::new(settings), counts, cells)?;
        state.ok_or_else(|| reader.error("its totals contradict each other"))
    }
}

fn write_settings(writer: &mut Writer, settings: &Settings) {
    writer.u8(settings.from_logits.into());
    writer.u8((settings.on_invalid == OnInvalid::Count).into());
    writer.u64(settings.clip.map_or(0, f64::to_bits));
    write_name(writer, settings.reject.as_ref());
    write_name(writer, settings.ignore_index.as_ref());
    writer.u32(settings.classes);
    writer.u8(settings.labels.is_some().into());
    settings.labels.iter().flatten().for_each(|label| write_name(writer, Some(label)));
}

fn read_settings(reader: &mut Reader) -> Result<Settings> {
    let (from_logits, counts_invalid, clip) = (reader.flag()?, reader.flag()?, reader.u64()?);
    let (reject, ignore_index) = (read_name(reader)?, read_name(reader)?);
    let mut settings = Settings {
        from_logits,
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
    Ok(settings)
}

fn write_name(writer: &mut Writer, name: Option<&Name>) {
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

fn read_name(reader: &mut Reader) -> Result<Option<Name>> {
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
