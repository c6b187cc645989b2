//! Exact weights as floats, so that a rule's matrices survive JSON to the last bit.

use crate::exact::Exact;

/// Falling floats whose exact sum is `weight`, which must itself be a finite sum of floats.
pub fn float_parts(weight: &Exact) -> Vec<f64> {
    let (mut rest, mut parts) = (weight.clone(), Vec::new());
    loop {
        let nearest = rest.to_f64();
        let taken = [nearest, nearest.next_down()]
            .into_iter()
            .filter(|&part| part > 0.0)
            .find_map(|part| Some((part, rest.checked_sub(&part.into())?)));
        let Some((part, left)) = taken else { return parts };
        parts.push(part);
        rest = left;
    }
}
