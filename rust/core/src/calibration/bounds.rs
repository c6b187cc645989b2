//! How far the searches may go, and the ways in which one can end.

/// The range of one search for the scale.
pub const LEAST_SCALE: f64 = 1e-12;
pub const MOST_SCALE: f64 = 1e12;
/// A temperature lies between this and its reciprocal.
pub const MAX_TEMPERATURE: f64 = 1e300;
/// No bias up to this size can bring a masked class back, at any temperature.
pub const MAX_BIAS: f64 = 1e15;

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Minimum,
    /// The loss falls for ever as the scores are sharpened, so the search stopped at `Census::least_loss`.
    Separable,
    /// The best temperature is beyond its limits.
    Limit,
    Unfinished,
}
