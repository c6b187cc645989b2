//! Stated probabilities against how often they came true, in bins.

use crate::error::number;
use crate::{Error, Result, exact::Exact, exact::Scaled, interrupt, memory};

/// The slices have one length. Any byte but 0 is true.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub confidences: &'a [f64],
    pub hits: &'a [u8],
    pub weights: Option<&'a [f64]>,
    /// Which confidences are 1 less a score, if any is.
    pub complements: Option<&'a [u8]>,
}

/// Two or more rising edges. A score is rounded, and so are they: one way for the scores themselves, and
/// another for 1 less a score.
#[derive(Clone, Copy)]
pub struct Edges<'a> {
    pub of_scores: &'a [f64],
    pub of_complements: &'a [f64],
}

pub struct Reliability {
    /// Each bin's mean confidence, accuracy, weight, and the number of rows that this is worth, which is
    /// (Σ w)² / Σ w². All but the weight are NaN in an empty bin.
    pub bins: Vec<[f64; 4]>,
    /// The weighted mean distance between a bin's confidence and its accuracy.
    pub error: f64,
}

/// A bin holds the confidences above its edge, up to and with the next. The first also holds its own edge.
pub fn reliability(rows: Judged, edges: Edges) -> Result<Reliability> {
    let (count, bins) = (rows.hits.len(), edges.of_scores.len() - 1);
    assert!(bins > 0 && edges.of_complements.len() == bins + 1 && rows.confidences.len() == count);
    let mut sums: Vec<[Exact; 4]> = memory::filled(Default::default(), bins)?;
    let mut outside = None;
    interrupt::for_each(rows.confidences.iter().zip(rows.hits).enumerate(), |(row, (&confidence, &hit))| {
        let edges = if rows.complements.is_some_and(|all| all[row] != 0) {
            edges.of_complements
        } else {
            edges.of_scores
        };
        if !(edges[0]..=edges[bins]).contains(&confidence) {
            outside.get_or_insert(confidence);
            return;
        }
        let [claimed, right, all, squares] =
            &mut sums[edges[1..bins].partition_point(|&edge| edge < confidence)];
        match rows.weights.map(|all| all[row]) {
            Some(weight) => {
                let scaled = Scaled::from(weight).normalised();
                claimed.add_scaled(scaled * confidence.into());
                right.add_f64(if hit != 0 { weight } else { 0.0 });
                all.add_f64(weight);
                squares.add_scaled(scaled * scaled);
            }
            None => {
                claimed.add_f64(confidence);
                right.add_count((hit != 0).into());
                all.add_count(1);
            }
        }
    })?;
    if let Some(confidence) = outside {
        return Err(Error::Argument(format!(
            "a row has the probability {}, which lies outside the edges in bins; let them run from 0 to 1",
            number(confidence)
        )));
    }
    let (mut distance, mut total) = (Exact::default(), Exact::default());
    let bins = memory::collect(sums.iter().map(|[claimed, right, all, squares]| {
        distance.add(&claimed.checked_sub(right).or_else(|| right.checked_sub(claimed)).unwrap_or_default());
        total.add(all);
        let squares = if rows.weights.is_some() { squares } else { all };
        [claimed.over(all), right.over(all), all.to_f64(), all.mul(all).over(squares)]
    }))?;
    Ok(Reliability { bins, error: distance.over(&total) })
}
