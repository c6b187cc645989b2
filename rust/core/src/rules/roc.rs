//! The ROC path of two classes: every place to cut the sorted scores without parting a tie.

use super::mass::{Mass, Units, float};
use super::pace::{self, Pace};
use super::scale::{key, threshold_between};
use crate::{Result, interrupt, memory};

/// A place on the path: how many rows of each class score below it.
pub type Cut = [u32; 2];

/// The first class below `low`, the second from `high` up, reject between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bands {
    pub low: f64,
    pub high: f64,
    /// The area under the ROC curve, which tells whether the scores run the right way.
    pub auc: f64,
}

/// Cuts are handed out this many at a time, so that most searches never hold them all.
const STRETCH: usize = 1024;

/// One class's rows by rising score.
struct Class {
    keys: Vec<u64>,
    /// The mass of the first 0, 1, 2, ... rows; empty when every row weighs 1.
    running: Vec<Mass>,
}

impl Class {
    fn counted(keys: Vec<u64>) -> Self {
        Self { keys, running: Vec::new() }
    }

    fn weighted(rows: Vec<(u64, f64)>, units: Units) -> Result<Self> {
        let sums = rows.iter().scan(0, |sum, &(_, weight)| {
            *sum += units.mass(weight);
            Some(*sum)
        });
        let running = pace::collect(std::iter::once(0).chain(sums))?;
        Ok(Self { keys: pace::collect(rows.iter().map(|&(key, _)| key))?, running })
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

/// Each class's rows by rising key.
///
/// Parting the classes takes a pass anyway. Dealing the rows by their keys' leading bits in the same
/// pass leaves only short runs to sort.
fn sorted_by_class<T: Copy + Default>(
    truth: &[u32],
    rows: impl Iterator<Item = T> + Clone,
    key_of: impl Fn(&T) -> u64,
) -> Result<[Vec<T>; 2]> {
    let bits = (truth.len() / 4).clamp(2, 1 << 18).ilog2();
    let placed = truth
        .iter()
        .zip(rows)
        .map(|(&class, row)| (usize::from(class != 0), (key_of(&row) >> (64 - bits)) as usize, row));
    let mut next = [memory::filled(0u32, 1 << bits)?, memory::filled(0u32, 1 << bits)?];
    interrupt::for_each(placed.clone(), |(class, run, _)| next[class][run] += 1)?;
    let [first, second] = next.each_mut().map(|sizes| {
        let rows = sizes.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        pace::collect(std::iter::repeat_n(T::default(), rows as usize))
    });
    let mut classes = [first?, second?];
    interrupt::for_each(placed, |(class, run, row)| {
        // Out of range only if another thread has changed the scores since they were counted.
        if let Some(place) = classes[class].get_mut(next[class][run] as usize) {
            *place = row;
            next[class][run] += 1;
        }
    })?;
    let mut pace = Pace::default();
    for rows in &mut classes {
        let same_run = |a: &T, b: &T| (key_of(a) ^ key_of(b)) >> (64 - bits) == 0;
        for run in rows.chunk_by_mut(same_run) {
            pace.did(run.len())?;
            pace::sort(run, &|a, b| key_of(a).cmp(&key_of(b)))?;
        }
    }
    Ok(classes)
}

pub struct Roc {
    classes: [Class; 2],
}

impl Roc {
    pub const START: Cut = [0, 0];

    pub fn new(truth: &[u32], scores: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        let keys = scores.iter().map(|&score| key(score));
        let classes = match weights {
            None => sorted_by_class(truth, keys, |&key| key)?.map(Class::counted),
            Some(weights) => {
                let units = Units::of(weights);
                let [first, second] =
                    sorted_by_class(truth, keys.zip(weights.iter().copied()), |&(key, _)| key)?;
                [Class::weighted(first, units)?, Class::weighted(second, units)?]
            }
        };
        Ok(Self { classes })
    }

    /// Gives `visit` all the cuts in order, in stretches that each begin with the last two cuts of the
    /// one before. The first begins with `START` twice.
    pub fn walk(&self, mut visit: impl FnMut(&[Cut]) -> Result<()>) -> Result<()> {
        let [first, second] = self.classes.each_ref().map(|class| &class.keys[..]);
        let head = |keys: &[u64], index: usize| keys.get(index).copied().unwrap_or(u64::MAX);
        let mut stretch = [Self::START; STRETCH];
        let (mut i, mut j, mut found) = (0, 0, 2);
        let (mut a, mut b) = (head(first, 0), head(second, 0));
        // Which class comes next is a coin toss, so this merge does not branch on it.
        for row in 0..first.len() + second.len() {
            if row % (1 << 16) == 0 {
                interrupt::check()?;
            }
            let (passed, take_first) = (a.min(b), (a <= b) & (i < first.len()));
            i += usize::from(take_first);
            j += usize::from(!take_first);
            (a, b) = (head(first, i), head(second, j));
            stretch[found] = [i as u32, j as u32];
            found += usize::from(a.min(b) != passed);
            if found == STRETCH {
                visit(&stretch)?;
                stretch.copy_within(STRETCH - 2.., 0);
                found = 2;
            }
        }
        visit(&stretch[..found])
    }

    /// Every cut, from below all the scores to above them.
    pub fn cuts(&self) -> Result<Vec<Cut>> {
        let mut cuts =
            memory::with_capacity(1 + self.classes.iter().map(|class| class.keys.len()).sum::<usize>())?;
        cuts.push(Self::START);
        self.walk(|stretch| {
            cuts.extend_from_slice(&stretch[2..]);
            Ok(())
        })?;
        Ok(cuts)
    }

    /// The cut that a threshold makes.
    pub fn cut_at(&self, threshold: f64) -> Cut {
        self.classes.each_ref().map(|class| class.keys.partition_point(|&row| row < key(threshold)) as u32)
    }

    /// Each class's mass below a cut.
    #[inline]
    pub fn below(&self, cut: Cut) -> [Mass; 2] {
        [0, 1].map(|class| self.classes[class].mass(0, cut[class]))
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

    /// A stretch's part of the area under the path, which is the chance that the second class outscores
    /// the first, ties halved.
    pub fn area(&self, cuts: &[Cut]) -> f64 {
        let [first, second] = &self.classes;
        let strips = cuts.windows(2).map(|step| {
            let outscored = first.mass(0, step[0][0]) + first.mass(0, step[1][0]);
            float(outscored) * float(second.mass(step[0][1], step[1][1]))
        });
        let totals = self.band(Self::START, self.end());
        strips.sum::<f64>() / (2.0 * totals[0] * totals[1])
    }
}
