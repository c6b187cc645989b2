//! A weight and a reject threshold for each class, by coordinate ascent with exact line searches.
//!
//! The rule decides the class with the largest `weight * probability`, the first on a tie, and rejects
//! where that class's probability is below its threshold. A line search takes O(N log N), and every
//! round makes at least one for each weight and threshold.

use super::Goal;
use super::confidence::{Move, sort, sweep};
use super::mass::{Mass, allowance, masses};
use super::overtaking::{Hopeless, Overtaking};
use super::pace::{self, Pace};
use super::scale::{key, score, threshold_between};
use super::table::{RunningTable, Standing};
use crate::{Result, interrupt, memory};

/// Weights stay within this factor of 1, so that no product or ratio of them overflows.
const MAX_WEIGHT: f64 = 1e100;
/// Two weights at which rows change class count as one when they are closer than this, relatively:
/// 0.1 / 0.3 and 0.2 / 0.6 may differ by rounding alone.
const SAME_WEIGHT: f64 = 1e-12;

/// Rows with a probability for every class.
#[derive(Clone, Copy)]
pub struct Probabilities<'a> {
    pub classes: usize,
    pub truth: &'a [u32],
    /// Row by row, `classes` to a row.
    pub probabilities: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl Probabilities<'_> {
    fn choice(&self, row: usize, class: u32) -> Choice {
        Choice { class, probability: self.probabilities[row * self.classes + class as usize] }
    }
}

/// A weight and a threshold for each class.
#[derive(Clone, Debug, PartialEq)]
pub struct PerClass {
    pub weights: Vec<f64>,
    pub thresholds: Vec<f64>,
}

/// A local optimum that is no worse than the plain rule: the highest class, rejected below
/// `plain_threshold`.
pub fn fit_per_class(rows: Probabilities, goal: Goal, plain_threshold: f64) -> Result<PerClass> {
    let mut best = Ascent::new(rows, goal, plain_threshold)?;
    best.climb()?;
    // A common threshold rejects the very rows that a larger weight would win for a rare class, and
    // may have spent the budget. So climb a second time, with the weights set before any threshold.
    if plain_threshold > f64::NEG_INFINITY {
        let mut other = Ascent::new(rows, goal, f64::NEG_INFINITY)?;
        other.climb()?;
        if other.to_beat.beats(best.to_beat, best.table.tie()) {
            best = other;
        }
    }
    Ok(PerClass { weights: best.weights, thresholds: best.thresholds })
}

/// A row's class before any rejecting. Its probability is kept beside it, since looking that up misses the cache.
#[derive(Clone, Copy)]
struct Choice {
    class: u32,
    probability: f64,
}

/// One climb. Every step keeps to the budget and improves the rule.
struct Ascent<'a> {
    rows: Probabilities<'a>,
    masses: Vec<Mass>,
    allowed: Mass,
    chosen: Vec<Choice>,
    table: RunningTable,
    to_beat: Standing,
    weights: Vec<f64>,
    thresholds: Vec<f64>,
}

impl<'a> Ascent<'a> {
    /// Starts from the highest class, rejected below one `threshold` that keeps to the budget.
    fn new(rows: Probabilities<'a>, goal: Goal, threshold: f64) -> Result<Self> {
        let masses = masses(rows.weights, rows.truth.len())?;
        let empty = RunningTable::new(rows.classes, goal.objective, std::iter::empty())?;
        let mut ascent = Self {
            rows,
            allowed: allowance(masses.iter().sum(), goal.max_reject_rate),
            masses,
            chosen: Vec::new(),
            to_beat: empty.standing(),
            table: empty,
            weights: memory::filled(1.0, rows.classes)?,
            thresholds: memory::filled(threshold, rows.classes)?,
        };
        ascent.chosen = ascent.choices(|_| None, None)?;
        let placed = ascent.chosen.iter().enumerate();
        let placed =
            placed.map(|(row, &choice)| (rows.truth[row], ascent.column(choice), ascent.masses[row]));
        ascent.table = RunningTable::new(rows.classes, goal.objective, placed)?;
        if rows.weights.is_none() {
            ascent.table.list_terms()?;
        }
        ascent.to_beat = ascent.table.standing();
        Ok(ascent)
    }

    /// Climbs until no single weight or threshold can do better.
    fn climb(&mut self) -> Result<()> {
        let settle = |ascent: &mut Self, search: fn(&mut Self, u32) -> Result<bool>| -> Result<bool> {
            let classes = ascent.rows.classes as u32;
            let (mut class, mut idle, mut moved) = (0, 0, false);
            while idle < classes {
                interrupt::check()?;
                (idle, moved) = if search(ascent, class)? { (1, true) } else { (idle + 1, moved) };
                class = (class + 1) % classes;
            }
            Ok(moved)
        };
        loop {
            settle(self, Self::search_weight)?;
            if !settle(self, Self::search_threshold)? {
                return Ok(());
            }
        }
    }

    /// Each row's strongest class `except` one, where that is not `known`.
    fn choices(&self, known: impl Fn(usize) -> Option<Choice>, except: Option<u32>) -> Result<Vec<Choice>> {
        let (mut choices, mut pace) = (memory::with_capacity(self.rows.truth.len())?, Pace::default());
        for row in 0..self.rows.truth.len() {
            let known = known(row);
            pace.did(known.map_or(self.rows.classes, |_| 1))?;
            choices.push(known.unwrap_or_else(|| self.strongest(row, except)));
        }
        Ok(choices)
    }

    fn strength(&self, choice: Choice) -> f64 {
        self.weights[choice.class as usize] * choice.probability
    }

    fn strongest(&self, row: usize, except: Option<u32>) -> Choice {
        let mut best = (0, f64::NEG_INFINITY);
        for class in (0..self.rows.classes as u32).filter(|&class| Some(class) != except) {
            let strength = self.strength(self.rows.choice(row, class));
            if strength > best.1 {
                best = (class, strength);
            }
        }
        self.rows.choice(row, best.0)
    }

    /// Where a row ends up under this choice.
    fn column(&self, Choice { class, probability }: Choice) -> u32 {
        if probability < self.thresholds[class as usize] { self.table.reject_column() } else { class }
    }

    fn moving(&self, row: usize, at: f64, from: u32, to: u32) -> Move {
        Move { key: key(at), mass: self.masses[row], class: self.rows.truth[row], from, to }
    }

    /// Whether `table` may replace the current one. NI would gladly use a class's column for another
    /// class, so a column must be well named, or else have been misnamed already and not have grown.
    fn permits(&self, table: &RunningTable, suspect: &mut u32) -> bool {
        let is_sound = |column: u32| {
            table.is_well_named(column)
                || (table.decided(column) <= self.table.decided(column) && !self.table.is_well_named(column))
        };
        // Neighbouring candidates tend to fail on the same column.
        if table.rejected() > self.allowed || !is_sound(*suspect) {
            return false;
        }
        let culprit = (0..self.rows.classes as u32).find(|&column| !is_sound(column));
        *suspect = culprit.unwrap_or(*suspect);
        culprit.is_none()
    }

    /// The best value of one parameter, if any beats the current one. `table` holds the rows as they
    /// lie with the parameter at its lowest, and `between` picks a value between two keys.
    fn line_search(
        &self,
        mut table: RunningTable,
        mut moves: Vec<Move>,
        between: impl Fn(Option<u64>, Option<u64>) -> Option<f64>,
    ) -> Result<Option<f64>> {
        let (mut best, mut found, mut suspect) = (self.to_beat, None, 0);
        let tie = table.tie();
        sort(&mut moves)?;
        sweep(&mut table, &moves, |table, below, above| {
            if table.standing().beats(best, tie)
                && let Some(value) = between(below, above)
                && self.permits(table, &mut suspect)
            {
                (best, found) = (best.after(table.standing()), Some(value));
            }
        })?;
        Ok(found)
    }

    fn search_threshold(&mut self, class: u32) -> Result<bool> {
        let (mut table, mut moves) = (self.table.copy()?, Vec::new());
        let mut pace = Pace::default();
        for (row, &choice) in self.chosen.iter().enumerate().filter(|(_, choice)| choice.class == class) {
            pace.did(1)?;
            table.shift(self.rows.truth[row], self.masses[row], self.column(choice), class)?;
            let moving = self.moving(row, choice.probability, class, table.reject_column());
            memory::push(&mut moves, moving)?;
        }
        let between = |below, above| Some(threshold_between(below, above));
        let Some(threshold) = self.line_search(table, moves, between)? else {
            return Ok(false);
        };
        let columns = self.columns()?;
        self.thresholds[class as usize] = threshold;
        self.table = self.recounted(&columns, &self.chosen)?;
        self.to_beat = self.to_beat.after(self.table.standing());
        Ok(true)
    }

    fn search_weight(&mut self, class: u32) -> Result<bool> {
        let known = |row: usize| Some(self.chosen[row]).filter(|choice| choice.class != class);
        let (rivals, mut table) = (self.choices(known, Some(class))?, self.table.copy()?);
        let mut pace = Pace::default();
        for (row, &choice) in self.chosen.iter().enumerate().filter(|(_, choice)| choice.class == class) {
            pace.did(1)?;
            table.shift(
                self.rows.truth[row],
                self.masses[row],
                self.column(choice),
                self.column(rivals[row]),
            )?;
        }
        let own = pace::collect((0..rivals.len()).map(|row| self.rows.choice(row, class)))?;
        let overtakes_at = |(&rival, own): (&Choice, &Choice)| self.strength(rival) / own.probability;
        let weights = pace::collect(rivals.iter().zip(&own).map(overtakes_at))?;
        let hopeless = Hopeless { rejected: self.allowed, unknown: table.most_unknown(self.to_beat) };
        let move_of = |row| self.moving(row, weights[row], self.column(rivals[row]), self.column(own[row]));
        let moves = Overtaking::new(&weights, MAX_WEIGHT)?.moves(self.rows.classes, hopeless, move_of)?;
        let Some(weight) = self.line_search(table, moves, weight_between)? else {
            return Ok(false);
        };

        // The sweep compared ratios and the rule compares products. Keep the step only if they agree.
        let previous = std::mem::replace(&mut self.weights[class as usize], weight);
        let winner = |(&rival, &own): (&Choice, &Choice)| {
            let wins = (self.strength(own), rival.class) > (self.strength(rival), class);
            if wins { own } else { rival }
        };
        let chosen = pace::collect(rivals.iter().zip(&own).map(winner))?;
        let table = self.recounted(&self.columns()?, &chosen)?;
        let improves = table.standing().beats(self.to_beat, table.tie()) && self.permits(&table, &mut 0);
        if improves {
            self.to_beat = self.to_beat.after(table.standing());
            (self.chosen, self.table) = (chosen, table);
        } else {
            self.weights[class as usize] = previous;
        }
        Ok(improves)
    }

    fn columns(&self) -> Result<Vec<u32>> {
        pace::collect(self.chosen.iter().map(|&choice| self.column(choice)))
    }

    /// The table after each row has left its place in `columns` for the one that `chosen` gives it.
    fn recounted(&self, columns: &[u32], chosen: &[Choice]) -> Result<RunningTable> {
        let (mut table, mut pace) = (self.table.copy()?, Pace::default());
        for (row, (&from, &choice)) in columns.iter().zip(chosen).enumerate() {
            pace.did(1)?;
            table.shift(self.rows.truth[row], self.masses[row], from, self.column(choice))?;
        }
        Ok(table)
    }
}

/// A weight well inside the gap between two at which rows change class, if there is a gap.
fn weight_between(below: Option<u64>, above: Option<u64>) -> Option<f64> {
    let (below, above) = (below.map_or(0.0, score), above.map_or(f64::INFINITY, score));
    let weight = match (below > 0.0, above.is_finite()) {
        (true, true) => below.sqrt() * above.sqrt(),
        (true, false) => 2.0 * below,
        (false, true) => 0.5 * above,
        (false, false) => 1.0,
    };
    (above > below * (1.0 + SAME_WEIGHT) && weight >= 1.0 / MAX_WEIGHT).then_some(weight)
}
