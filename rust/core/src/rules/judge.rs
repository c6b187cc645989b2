//! Two classes: what a pair of cuts is worth, and the best pair so far.

use super::roc::{Cut, Roc};
use super::{Objective, mass::Mass};

/// Rules whose NI differs by less than this are equally good: the rest is rounding.
pub const TIE: f64 = 1e-13;

/// Values pairs of cuts on one path.
pub struct Judge<'a> {
    pub roc: &'a Roc,
    objective: Objective,
    totals: [f64; 2],
    /// H(T) times the total mass.
    entropy: f64,
}

impl<'a> Judge<'a> {
    pub fn new(roc: &'a Roc, objective: Objective) -> Self {
        let totals = roc.band(Roc::START, roc.end());
        let entropy = information([totals[0], 0.0], totals) + information([0.0, totals[1]], totals);
        Self { roc, objective, totals, entropy }
    }

    /// One band's part of NI.
    pub fn band(&self, from: Cut, to: Cut) -> f64 {
        information(self.roc.band(from, to), self.totals) / self.entropy
    }

    /// What the objective pays for rejecting a band.
    pub fn reject_band(&self, low: Cut, high: Cut) -> f64 {
        match self.objective {
            Objective::Ni => self.band(low, high),
            Objective::NiAccepted => 0.0,
        }
    }

    /// The best ordered rule that cuts only at `low`, at `high` or at both, and its value.
    ///
    /// The value never falls as either cut gains the first class or loses the second, so it also
    /// bounds whole stretches of the path.
    pub fn ordered(&self, low: Cut, high: Cut) -> (Cut, Cut, f64) {
        let (roc, start, end) = (self.roc, Roc::START, self.roc.end());
        let (low, high) = match (roc.rises(start, low, high), roc.rises(low, high, end)) {
            (true, true) => (low, high),
            _ if roc.rises(start, low, end) && !roc.rises(low, high, end) => (low, low),
            _ if roc.rises(start, high, end) => (high, high),
            _ => return (start, start, 0.0),
        };
        (low, high, self.pair(low, high))
    }

    /// The value of the rule that rejects from `low` to `high`.
    pub fn pair(&self, low: Cut, high: Cut) -> f64 {
        self.band(Roc::START, low) + self.reject_band(low, high) + self.band(high, self.roc.end())
    }

    /// No ordered rule with a low and a high cut between these ends is worth more: no cut in a stretch
    /// beats the one that would put all of its first class below its second.
    pub fn bound(&self, lows: [Cut; 2], highs: [Cut; 2]) -> f64 {
        let corner = |[first, last]: [Cut; 2]| [last[0], first[1]];
        self.ordered(corner(lows), corner(highs)).2
    }
}

/// The sum over both classes of `mass * ln(P(band | class) / P(band))`.
fn information(band: [f64; 2], totals: [f64; 2]) -> f64 {
    let size = band[0] + band[1];
    let excess = (band[0] * totals[1] - band[1] * totals[0]) / size;
    let term = |mass: f64, total: f64, excess: f64| {
        // The ratio is 1 + lift. It is near 1 for a dominant class, where ln would lose its digits.
        let lift = excess / total;
        if mass == 0.0 {
            0.0
        } else if lift.abs() < 0.25 {
            mass * libm::log1p(lift)
        } else {
            mass * libm::log(mass * (totals[0] + totals[1]) / (total * size))
        }
    };
    term(band[0], totals[0], excess) + term(band[1], totals[1], -excess)
}

/// The best rule seen so far.
#[derive(Clone, Copy)]
pub struct Best {
    pub low: Cut,
    pub high: Cut,
    pub value: f64,
    pub rejected: Mass,
    /// The highest value seen, which a run of ties may not drift away from.
    peak: f64,
}

impl Best {
    /// Starts from the rule that always decides the second class.
    pub fn new() -> Self {
        Self { low: Roc::START, high: Roc::START, value: 0.0, rejected: 0, peak: 0.0 }
    }

    /// Keeps an ordered rule if it is better, or as good with fewer rejects, or then fewer errors.
    pub fn offer(&mut self, roc: &Roc, (low, high, value): (Cut, Cut, f64)) {
        if value < self.peak - TIE {
            return;
        }
        self.peak = self.peak.max(value);
        let rejected = roc.mass(low, high);
        if value > self.value + TIE
            || (rejected, roc.errors(low, high)) < (self.rejected, roc.errors(self.low, self.high))
        {
            *self = Self { low, high, value, rejected, peak: self.peak };
        }
    }
}
