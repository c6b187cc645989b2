//! Scores as sortable integers, and the threshold between two of them.

const SIGN: u64 = 1 << 63;

/// An integer that sorts as `score` does. The two zeros share one key, as they compare equal.
#[inline]
pub fn key(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

/// The inverse of [`key`].
pub fn score(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
}

/// A threshold `t` with `below < t <= above`, midway where there is room. With nothing on one side it
/// is infinite, so that new scores beyond the fitted range go the way of their neighbours.
pub fn threshold_between(below: Option<u64>, above: Option<u64>) -> f64 {
    let Some(below) = below.map(score) else {
        return f64::NEG_INFINITY;
    };
    let Some(above) = above.map(score) else {
        return f64::INFINITY;
    };
    if below.is_infinite() && above.is_infinite() {
        return 0.0;
    }
    let middle = below.midpoint(above);
    if below < middle { middle } else { above }
}
