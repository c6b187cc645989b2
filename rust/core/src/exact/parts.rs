//! Exact weights as floats, so that a rule's matrices survive JSON to the last bit.

use super::Exact;

impl Exact {
    /// Falling floats whose exact sum is this number, which must itself be a finite sum of floats.
    pub fn float_parts(&self) -> Vec<f64> {
        let (mut rest, mut parts) = (self.clone(), Vec::new());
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
}
