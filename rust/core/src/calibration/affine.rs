//! The best scale and biases together.
//!
//! The loss is convex in them, but its Hessian would cost a row the square of the number of classes. So the
//! search is L-BFGS, which starts each step from the Hessian's diagonal: a pass gives that at little cost, and
//! it puts rare and common classes on one footing. A place is the biases followed by the scale.
//!
//! The bias of a class with no rows would fall for ever. So the class is masked during the search. Then its
//! bias starts from the others' mean, and is lowered until it is expected on at most half a row in all.

use std::collections::VecDeque;

use super::bounds::{Ending, LEAST_SCALE, MAX_BIAS, MOST_SCALE};
use super::certainty::{SLIGHT, softer_scale};
use super::loss::{Census, Objective};
use crate::{Result, memory};

const MOST_STEPS: usize = 1000;
const REMEMBERED_STEPS: usize = 30;
const MOST_TRIALS: usize = 50;
/// The search ends when a whole step would win less than this share of a point's `size`.
const TOLERANCE: f64 = 1e-15;
/// Far from its best value a bias has next to no curvature, and Newton's step would be far too long.
const LONGEST_BIAS_STEP: f64 = 4.0;
/// A class with no rows may have this much more than its half a row.
const UNSEEN_SLACK: f64 = 1.001;
const MASKING_BIAS: f64 = -MAX_BIAS / 4.0;
const HOPEFUL_STEPS: f64 = 10.0;

struct Point {
    place: Vec<f64>,
    loss: f64,
    /// The loss plus the rows' weight, to which the rounding of the sums is proportional.
    size: f64,
    /// The weight that each class with no rows is expected to have.
    unseen_masses: Vec<(usize, f64)>,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
}

/// A step, the change of the slopes over it, and the product of the two.
struct Lesson {
    step: Vec<f64>,
    change: Vec<f64>,
    product: f64,
}

#[derive(Clone, Copy)]
struct Goal {
    moves_scale: bool,
    /// The descent ends at this loss, or when a step would win less than `gain`.
    loss: f64,
    gain: f64,
    /// It gives up where this loss is further off than `HOPEFUL_STEPS` such steps would win.
    useful_loss: f64,
}

struct Search<'s> {
    objective: &'s Objective<'s>,
    seen: &'s [bool],
    weight: f64,
    lessons: VecDeque<Lesson>,
    holds_scale: bool,
}

/// Starts from the best scale with no bias. If the rows are separable by that alone, it is kept.
pub fn search(
    objective: &Objective,
    census: &Census,
    scale: f64,
    is_separable: bool,
) -> Result<(f64, Vec<f64>, Ending)> {
    let (seen, least_loss) = (&census.seen[..], census.least_loss(objective.unit));
    let weight = census.weight.over(&objective.unit.into());
    let mut search = Search { objective, seen, weight, lessons: VecDeque::new(), holds_scale: is_separable };
    let start =
        |unseen| memory::collect(seen.iter().map(|&seen| if seen { 0.0 } else { unseen }).chain([scale]));
    let goal = Goal { moves_scale: !is_separable, loss: least_loss, gain: 0.0, useful_loss: f64::INFINITY };
    let (mut point, mut ending) = search.descend(start(MASKING_BIAS)?, goal)?;
    if !is_separable
        && ending != Ending::Separable
        && let Some(softer) = search.softened(&point, scale.min(1.0), least_loss)?
    {
        (point, ending) = (softer, Ending::Separable);
    }
    if seen.contains(&false) {
        let (unmasked, unbiased) = (search.unmask(point.place, least_loss)?, search.point(start(0.0)?)?);
        // Those half rows can cost more than the biases won.
        point = if unmasked.loss <= unbiased.loss { unmasked } else { unbiased };
    }
    let mut bias = point.place;
    let scale = bias.pop().expect("a place ends with the scale");
    let mean = bias.iter().sum::<f64>() / bias.len() as f64;
    bias.iter_mut().for_each(|entry| *entry -= mean);
    Ok((scale, bias, if is_separable { Ending::Separable } else { ending }))
}

impl Point {
    fn scale(&self) -> f64 {
        self.place[self.place.len() - 1]
    }

    /// The classes with no rows that are expected to have more weight than `mass`, and by what factor.
    fn excesses(&self, mass: f64) -> impl Iterator<Item = (usize, f64)> {
        let factors = self.unseen_masses.iter().map(move |&(class, own)| (class, own / mass));
        factors.filter(|&(_, factor)| factor > UNSEEN_SLACK)
    }
}

impl Search<'_> {
    fn descend(&mut self, place: Vec<f64>, goal: Goal) -> Result<(Point, Ending)> {
        let (mut point, mut ending) = (self.point(place)?, Ending::Unfinished);
        self.lessons.clear();
        for _ in 0..MOST_STEPS {
            let (scale, slope) = (point.scale(), point.slopes[self.seen.len()]);
            let is_at_limit = (scale == LEAST_SCALE && slope >= 0.0) || (scale == MOST_SCALE && slope <= 0.0);
            if self.holds_scale != (!goal.moves_scale || is_at_limit) {
                self.holds_scale ^= true;
                self.lessons.clear();
            }
            let direction = self.direction(&point)?;
            let least_gain =
                goal.gain.max(TOLERANCE * point.size).max((point.loss - goal.useful_loss) / HOPEFUL_STEPS);
            let is_done = -dot(&direction, &point.slopes) <= least_gain || point.loss <= goal.loss;
            match if is_done { None } else { self.along(&point, &direction)? } {
                Some(next) if next.loss < goal.loss => {
                    (point, ending) = (self.back_to(goal.loss, point, next)?, Ending::Separable);
                    break;
                }
                Some(next) => {
                    self.learn(&point, &next)?;
                    point = next;
                }
                // Old steps can mislead, so only the diagonal alone may end the search.
                None if !self.lessons.is_empty() => self.lessons.clear(),
                None => {
                    ending = if is_at_limit { Ending::Limit } else { Ending::Minimum };
                    break;
                }
            }
        }
        Ok((point, ending))
    }

    /// The best biases at the `softer_scale` for a search that ended at `end`, if there is one.
    fn softened(&mut self, end: &Point, low: f64, least_loss: f64) -> Result<Option<Point>> {
        let (gain, useful_loss) = (SLIGHT * SLIGHT * least_loss, end.loss + least_loss);
        let goal = Goal { moves_scale: false, loss: 0.0, gain, useful_loss };
        let mut best_at = |scale: f64| -> Result<Point> {
            let (biases, factor) = (end.place.iter().zip(self.seen), scale / end.scale());
            let biases = biases.map(|(&bias, &seen)| if seen { bias * factor } else { bias });
            Ok(self.descend(memory::collect(biases.chain([scale]))?, goal)?.0)
        };
        let softer =
            softer_scale(|scale| Ok(best_at(scale)?.loss), low, (end.scale(), end.loss), least_loss)?;
        softer.map(best_at).transpose()
    }

    fn point(&self, place: Vec<f64>) -> Result<Point> {
        let (&scale, bias) = place.split_last().expect("a place ends with the scale");
        let (totals, derivatives) = self.objective.at(scale, bias)?;
        let (mut slopes, mut curvatures) = (derivatives.slopes, derivatives.curvatures);
        let unseen_masses =
            memory::collect(slopes.iter().copied().enumerate().filter(|&(class, _)| !self.seen[class]))?;
        let size = totals.loss + self.weight;
        self.centre(&mut slopes);
        for (curvature, slope) in curvatures.iter_mut().zip(&slopes) {
            *curvature = curvature.max(slope.abs() / LONGEST_BIAS_STEP).max(1e-12 * size);
        }
        memory::push(&mut slopes, totals.true_gap - totals.mean_gap)?;
        memory::push(&mut curvatures, totals.variance.max(1e-12 * totals.mean_gap.powi(2) / size))?;
        Ok(Point { place, loss: totals.loss, size, unseen_masses, slopes, curvatures })
    }

    /// A mass falls no faster than exp(bias), so these steps never take it below `mass`.
    fn unmask(&self, mut place: Vec<f64>, mass: f64) -> Result<Point> {
        self.centre(&mut place);
        let mut point = self.point(place)?;
        for _ in 0..MOST_STEPS {
            if point.excesses(mass).next().is_none() {
                break;
            }
            let mut place = memory::collect(point.place.iter().copied())?;
            point.excesses(mass).for_each(|(class, factor)| place[class] -= libm::log(factor.min(f64::MAX)));
            point = self.point(place)?;
        }
        Ok(point)
    }

    /// Makes the classes' entries sum to 0, with 0 for those that have no rows.
    fn centre(&self, values: &mut [f64]) {
        let seen = || values.iter().zip(self.seen).filter(|entry| *entry.1).map(|entry| entry.0);
        let mean = seen().sum::<f64>() / seen().count() as f64;
        values
            .iter_mut()
            .zip(self.seen)
            .for_each(|(value, &seen)| *value = if seen { *value - mean } else { 0.0 });
    }

    /// Newton's step for these slopes, if the Hessian were its diagonal.
    fn divide(&self, slopes: &mut [f64], point: &Point) {
        for (slope, &curvature) in slopes.iter_mut().zip(&point.curvatures) {
            *slope = if curvature > 0.0 { *slope / curvature } else { 0.0 };
        }
        self.centre(slopes);
        if self.holds_scale {
            slopes[self.seen.len()] = 0.0;
        }
    }

    /// The two loops of L-BFGS.
    fn direction(&self, point: &Point) -> Result<Vec<f64>> {
        let mut direction = memory::collect(point.slopes.iter().map(|slope| -slope))?;
        let mut shares = Vec::new();
        for lesson in self.lessons.iter().rev() {
            let share = dot(&lesson.step, &direction) / lesson.product;
            add(&mut direction, -share, &lesson.change);
            shares.push(share);
        }
        self.divide(&mut direction, point);
        for (lesson, share) in self.lessons.iter().zip(shares.into_iter().rev()) {
            let excess = dot(&lesson.change, &direction) / lesson.product;
            add(&mut direction, share - excess, &lesson.step);
        }
        Ok(direction)
    }

    fn learn(&mut self, from: &Point, to: &Point) -> Result<()> {
        let (step, change) = (difference(&to.place, &from.place)?, difference(&to.slopes, &from.slopes)?);
        let product = dot(&step, &change);
        if product > 0.0 {
            if self.lessons.len() == REMEMBERED_STEPS {
                self.lessons.pop_front();
            }
            self.lessons.push_back(Lesson { step, change, product });
        }
        Ok(())
    }

    /// A lower point along `direction` where the slope has eased, if there is one.
    ///
    /// The slope leads the search, since near the minimum the loss changes by less than its rounding.
    fn along(&self, from: &Point, direction: &[f64]) -> Result<Option<Point>> {
        let (last, first_slope) = (self.seen.len(), dot(direction, &from.slopes));
        let limit = if direction[last] < 0.0 { LEAST_SCALE } else { MOST_SCALE };
        let to_limit = ((limit - from.place[last]) / direction[last]).abs();
        let room = |(bias, step): (&f64, &f64)| (MAX_BIAS / 2.0 - bias.abs()) / step.abs();
        let longest = from.place.iter().zip(&direction[..last]).map(room).fold(to_limit, f64::min);
        let (mut low, mut high, mut best) = ((0.0, first_slope), None, None);
        let mut length = longest.min(1.0);
        for _ in 0..MOST_TRIALS {
            if length <= low.0 {
                break;
            }
            let mut place = memory::collect(from.place.iter().copied())?;
            add(&mut place, length, direction);
            place[last] = if length == to_limit { limit } else { place[last].clamp(LEAST_SCALE, MOST_SCALE) };
            if place == from.place {
                break;
            }
            let trial = self.point(place)?;
            let slope = dot(direction, &trial.slopes);
            let is_lower =
                slope <= 0.0 || trial.loss <= from.loss + 1e-14 * from.size + 1e-4 * length * first_slope;
            if is_lower && slope.abs() <= -0.9 * first_slope {
                return Ok(Some(trial));
            }
            if slope < 0.0 {
                (low, best) = ((length, slope), Some(trial));
            } else {
                high = Some((length, slope));
            }
            length = match high {
                Some(high) => low.0 + (high.0 - low.0) * (low.1 / (low.1 - high.1)).clamp(0.1, 0.5),
                None => longest.min(4.0 * length),
            };
        }
        Ok(best)
    }

    /// The point between the two at which the loss has just fallen to `loss`.
    fn back_to(&self, loss: f64, mut above: Point, mut below: Point) -> Result<Point> {
        for _ in 0..MOST_TRIALS {
            if below.loss >= loss * (1.0 - 1e-6) {
                break;
            }
            let middle = above.place.iter().zip(&below.place).map(|(a, b)| (a + b) / 2.0);
            let middle = self.point(memory::collect(middle)?)?;
            let side = if middle.loss <= loss { &mut below } else { &mut above };
            *side = middle;
        }
        Ok(below)
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn add(values: &mut [f64], factor: f64, others: &[f64]) {
    values.iter_mut().zip(others).for_each(|(value, other)| *value += factor * other);
}

fn difference(left: &[f64], right: &[f64]) -> Result<Vec<f64>> {
    memory::collect(left.iter().zip(right).map(|(a, b)| a - b))
}
