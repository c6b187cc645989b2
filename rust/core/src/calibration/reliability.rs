//! Confidence against accuracy, in equal bins.

use crate::{Result, exact::Exact, exact::Scaled, interrupt, memory};

pub struct Reliability {
    /// Each bin's mean confidence, accuracy and weight. An empty bin's means are NaN.
    pub bins: Vec<[f64; 3]>,
    /// The weighted mean distance between a bin's confidence and its accuracy.
    pub error: f64,
}

/// Bin i holds the confidences above the float i / `bins`, up to and with the next. The first also holds 0.
pub fn reliability(
    confidences: &[f64],
    hits: &[bool],
    weights: Option<&[f64]>,
    bins: usize,
) -> Result<Reliability> {
    assert!(bins > 0 && hits.len() == confidences.len() && weights.is_none_or(|all| all.len() == hits.len()));
    let mut sums: Vec<[Exact; 3]> = memory::filled(Default::default(), bins)?;
    interrupt::for_each(confidences.iter().zip(hits).enumerate(), |(row, (&confidence, &hit))| {
        // The product is rounded, so the edges themselves have the last word.
        let near = ((confidence * bins as f64) as usize).min(bins - 1);
        let edge = |bin: usize| bin as f64 / bins as f64;
        let bin = near + usize::from(confidence > edge(near + 1))
            - usize::from(near > 0 && confidence <= edge(near));
        let ([claimed, right, all], weight) =
            (&mut sums[bin.min(bins - 1)], weights.map_or(1.0, |all| all[row]));
        claimed.add_scaled(Scaled::from(weight).normalised() * confidence.into());
        right.add_f64(if hit { weight } else { 0.0 });
        all.add_f64(weight);
    })?;
    let (mut distance, mut total) = (Exact::default(), Exact::default());
    let bins = memory::collect(sums.iter().map(|[claimed, right, all]| {
        distance.add(&claimed.checked_sub(right).or_else(|| right.checked_sub(claimed)).unwrap_or_default());
        total.add(all);
        [claimed.over(all), right.over(all), all.to_f64()]
    }))?;
    Ok(Reliability { bins, error: distance.over(&total) })
}
