//! The ROC path of two classes: every place to cut the sorted scores without parting a tie.

use super::mass::{Mass, Units, float};
use super::scale::{key, threshold_between};

/// A place on the path: how many rows of each class score below it.
pub type Cut = [u32; 2];

/// One class's rows by rising score.
struct Class {
    keys: Vec<u64>,
    /// The mass of the first 0, 1, 2, ... rows; empty when every row weighs 1.
    running: Vec<Mass>,
}

impl Class {
    fn counted(mut keys: Vec<u64>) -> Self {
        keys.sort_unstable();
        Self { keys, running: Vec::new() }
    }

    fn weighted(mut rows: Vec<(u64, f64)>, units: Units) -> Self {
        rows.sort_unstable_by_key(|&(key, _)| key);
        let sums = rows.iter().scan(0, |sum, &(_, weight)| {
            *sum += units.mass(weight);
            Some(*sum)
        });
        let running = std::iter::once(0).chain(sums).collect();
        Self { keys: rows.iter().map(|&(key, _)| key).collect(), running }
    }

    #[inline]
    fn mass(&self, from: u32, to: u32) -> Mass {
        if self.running.is_empty() {
            Mass::from(to - from)
        } else {
            self.running[to as usize] - self.running[from as usize]
        }
    }
}

fn split_by_class<T>(truth: &[u32], rows: impl Iterator<Item = T>) -> [Vec<T>; 2] {
    let seconds = truth.iter().filter(|&&class| class != 0).count();
    let mut classes = [truth.len() - seconds, seconds].map(Vec::with_capacity);
    for (&class, row) in truth.iter().zip(rows) {
        classes[usize::from(class != 0)].push(row);
    }
    classes
}

/// Merges two sorted lists, noting the position in each whenever the key changes.
fn cuts_between_ties(first: &[u64], second: &[u64]) -> Vec<Cut> {
    let mut cuts = vec![[0, 0]; first.len() + second.len() + 1];
    let (mut i, mut j, mut found) = (0, 0, 0);
    let mut previous = 0; // the key of a NaN, so of no row
    // Which class comes next is a coin toss, so this loop does not branch on it.
    while i < first.len() || j < second.len() {
        let a = first.get(i).copied().unwrap_or(u64::MAX);
        let b = second.get(j).copied().unwrap_or(u64::MAX);
        let take_first = (a <= b) & (i < first.len());
        cuts[found] = [i as u32, j as u32];
        found += usize::from(a.min(b) != previous);
        previous = a.min(b);
        i += usize::from(take_first);
        j += usize::from(!take_first);
    }
    cuts[found] = [i as u32, j as u32];
    cuts.truncate(found + 1);
    cuts
}

pub struct Roc {
    classes: [Class; 2],
    /// From below every score to above every score.
    pub cuts: Vec<Cut>,
}

impl Roc {
    pub const START: Cut = [0, 0];

    pub fn new(truth: &[u32], scores: &[f64], weights: Option<&[f64]>) -> Self {
        let keys = scores.iter().map(|&score| key(score));
        let classes = match weights {
            None => split_by_class(truth, keys).map(Class::counted),
            Some(weights) => {
                let units = Units::of(weights);
                split_by_class(truth, keys.zip(weights.iter().copied()))
                    .map(|rows| Class::weighted(rows, units))
            }
        };
        let cuts = cuts_between_ties(&classes[0].keys, &classes[1].keys);
        Self { classes, cuts }
    }

    #[inline]
    pub fn end(&self) -> Cut {
        [0, 1].map(|class| self.classes[class].keys.len() as u32)
    }

    /// Each class's mass between two cuts.
    #[inline]
    pub fn band(&self, from: Cut, to: Cut) -> [f64; 2] {
        [0, 1].map(|class| float(self.classes[class].mass(from[class], to[class])))
    }

    /// Both classes' mass between two cuts.
    #[inline]
    pub fn mass(&self, from: Cut, to: Cut) -> Mass {
        self.classes[0].mass(from[0], to[0]) + self.classes[1].mass(from[1], to[1])
    }

    /// The mass that is decided wrongly when the band from `low` to `high` is rejected.
    pub fn errors(&self, low: Cut, high: Cut) -> Mass {
        self.classes[1].mass(0, low[1]) + self.classes[0].mass(high[0], self.end()[0])
    }

    /// Whether the second class's share is higher from `middle` to `to` than from `from` to `middle`.
    /// False if either band is empty.
    #[inline]
    pub fn rises(&self, from: Cut, middle: Cut, to: Cut) -> bool {
        let (left, right) = (self.band(from, middle), self.band(middle, to));
        left[1] * right[0] < right[1] * left[0]
    }

    /// The highest key below a cut.
    pub fn key_below(&self, cut: Cut) -> Option<u64> {
        let last = |class: usize| self.classes[class].keys[..cut[class] as usize].last().copied();
        last(0).max(last(1))
    }

    /// The score that makes this cut.
    pub fn threshold(&self, cut: Cut) -> f64 {
        let next = |class: usize| self.classes[class].keys.get(cut[class] as usize).copied();
        threshold_between(self.key_below(cut), next(0).into_iter().chain(next(1)).min())
    }

    /// The area under the path: the chance that the second class outscores the first, ties halved.
    pub fn area(&self) -> f64 {
        let [first, second] = &self.classes;
        let strips = self.cuts.windows(2).map(|step| {
            let outscored = first.mass(0, step[0][0]) + first.mass(0, step[1][0]);
            float(outscored) * float(second.mass(step[0][1], step[1][1]))
        });
        let totals = self.band(Self::START, self.end());
        strips.sum::<f64>() / (2.0 * totals[0] * totals[1])
    }
}
