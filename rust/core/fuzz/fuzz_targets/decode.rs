//! Any bytes are either refused, or hold a value that works and is stored as those same bytes.

#![no_main]

use infometrics_core::comparison;
use infometrics_core::confusion::{NiSpread, Norm, Table};
use infometrics_core::evaluator::{Running, State, Uncertainty};
use infometrics_core::segments::Segments;

/// The figures cost time for each class, which would starve the fuzzer.
const MOST_CLASSES_TO_SCORE: u32 = 256;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    decode(data);
    // Few random changes keep the checksum right, so it is also repaired.
    if let Some((body, _)) = data.split_last_chunk::<4>() {
        decode(&[body, &crc32fast::hash(body).to_le_bytes()].concat());
    }
});

fn decoded<S: Running>(bytes: &[u8]) -> Option<S> {
    let state = S::from_bytes(bytes).ok()?;
    assert_eq!(state.to_bytes().unwrap(), bytes);
    let mut doubled = state.clone();
    if doubled.merge(&state).is_ok() {
        assert_eq!(doubled.minus(&state).unwrap().equals(&state), Ok(true));
    }
    Some(state)
}

fn check_uncertainty(uncertainty: Uncertainty) {
    assert!(uncertainty.loss.standard_error >= 0.0 || uncertainty.loss.standard_error.is_nan());
    uncertainty.ni.map(check_ni_spread);
}

fn check_ni_spread(NiSpread { ni, bias, chance, variance, steps }: NiSpread) {
    assert!([ni, steps[0], steps[1]].iter().all(|share| (0.0..=1.0).contains(share)));
    assert!([bias.corrected, bias.hidden, bias.lone, chance].iter().all(|figure| figure.is_finite()));
    assert!(variance >= 0.0);
}

fn decode(bytes: &[u8]) {
    if let Some(state) = decoded::<State>(bytes) {
        assert!(state.counts().scored.finite_mean().is_none_or(|mean| mean >= 0.0));
        let table = state.table().unwrap();
        score(&table);
        if table.classes() <= MOST_CLASSES_TO_SCORE {
            state.uncertainty(&table).unwrap().map(check_uncertainty);
        }
    }
    if let Some(state) = decoded::<comparison::State>(bytes)
        && state.settings().classes() <= MOST_CLASSES_TO_SCORE
    {
        let figures = state.figures().unwrap();
        assert!(figures.rows == 0 || (0.0..=1.0).contains(&figures.agreement.value));
        assert!(figures.divergences.is_sorted() && figures.divergences.last().is_none_or(|last| last.1 == 1.0));
        figures.models.into_iter().for_each(|model| check_uncertainty(model.uncertainty));
    }
    if let Some(segments) = decoded::<Segments>(bytes) {
        assert!(segments.iter().all(|(key, _)| segments.get(key).is_some()));
        // Segments that are each within the limit on rows may be beyond it together.
        assert!(segments.total().is_ok() || segments.len() > 1);
    }
    if let Ok(table) = Table::from_bytes(bytes) {
        assert_eq!(table.to_bytes().unwrap(), bytes);
        score(&table);
    }
}

fn score(table: &Table) {
    if table.classes() > MOST_CLASSES_TO_SCORE {
        return;
    }
    let information = table.information().unwrap();
    let ni = information.normalized(Norm::Target);
    assert!(ni.is_nan() || (0.0..=1.0).contains(&ni));
    table.ni_spread(&information).unwrap().map(check_ni_spread);
}
