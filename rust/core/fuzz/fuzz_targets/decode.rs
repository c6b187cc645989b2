//! Any bytes are either refused, or hold a value that works and is stored as those same bytes.

#![no_main]

use infometrics_core::confusion::{Norm, Table};
use infometrics_core::evaluator::{Running, State};

/// The figures cost time for each class, which would starve the fuzzer.
const MOST_CLASSES_TO_SCORE: u32 = 256;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    decode(data);
    // Few random changes keep the checksum right, so it is also repaired.
    if let Some((body, _)) = data.split_last_chunk::<4>() {
        decode(&[body, &crc32fast::hash(body).to_le_bytes()].concat());
    }
});

fn decode(bytes: &[u8]) {
    if let Ok(state) = State::from_bytes(bytes) {
        assert_eq!(state.to_bytes().unwrap(), bytes);
        let mut doubled = state.clone();
        if doubled.merge(&state).is_ok() {
            assert_eq!(doubled.minus(&state).unwrap().equals(&state), Ok(true));
        }
        assert!(state.counts().scored.finite_mean().is_none_or(|mean| mean >= 0.0));
        score(&state.table().unwrap());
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
    let (ni, (low, high)) =
        (information.normalized(Norm::Target), table.ni_interval(&information, 1.96).unwrap());
    assert!(ni.is_nan() || (0.0..=1.0).contains(&ni));
    assert!(ni.is_nan() || table.is_weighted() || 0.0 <= low && low <= ni && ni <= high && high <= 1.0);
}
