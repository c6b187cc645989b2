//! Calibration: softmax(log p / temperature + bias), fitted for the least cross-entropy.
//!
//! `input` brings the rows to a `Tile`, a few at a time, so the scores are never copied whole. `loss` makes
//! one pass over them for the loss and its derivatives, and `temperature` and `affine` choose where to make
//! the next. Every sum over rows is exact, so no order of rows or threads changes a fit.

mod affine;
mod expected;
mod input;
mod loss;
mod reliability;
mod rowwise;
mod temperature;
mod tile;

pub use expected::{MAX_EXPECTED_CELLS, expected_confusion};
pub use input::Input;
pub use reliability::{Reliability, reliability};
pub use rowwise::{Survey, predict, survey};

use crate::{Error, Result, exact::Exact, memory, parallel::Machine};
use input::Part;
use loss::{Census, Objective};

/// A temperature lies between this and its reciprocal.
pub const MAX_TEMPERATURE: f64 = 1e12;
/// No bias up to this size can bring a masked class back, at any temperature.
pub const MAX_BIAS: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Temperature,
    Affine,
}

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

#[derive(Clone, Debug)]
pub struct Fit {
    pub temperature: f64,
    pub bias: Vec<f64>,
    pub ending: Ending,
    /// The classes that have a bias but no rows.
    pub unseen: Vec<u32>,
}

pub fn fit(machine: Machine, input: &Input, method: Method) -> Result<Fit> {
    let census = Census::of(machine, input, Part::All)?;
    fit_to(Objective { machine, input, part: Part::All, unit: census.heaviest }, &census, method)
}

fn fit_to(objective: Objective, census: &Census, method: Method) -> Result<Fit> {
    let (mut scale, mut ending) = temperature::search(&objective, census.least_loss(objective.unit))?;
    let (mut bias, mut unseen) = (memory::filled(0.0, census.seen.len())?, Vec::new());
    if method == Method::Affine {
        let is_separable = ending == Ending::Separable;
        (scale, bias, ending) = affine::search(&objective, census, scale, is_separable)?;
        unseen = memory::collect((0..bias.len() as u32).filter(|&class| !census.seen[class as usize]))?;
    }
    let temperature = (1.0 / scale).clamp(1.0 / MAX_TEMPERATURE, MAX_TEMPERATURE);
    Ok(Fit { temperature, bias, ending, unseen })
}

/// The mean loss of the rows, each under a calibrator fitted to the other folds, and how those fits ended.
/// `folds` has each row's fold and their number. Without it, one calibrator is fitted to all the rows.
pub fn calibrated_loss(
    machine: Machine,
    input: &Input,
    method: Method,
    folds: Option<(&[u32], u32)>,
) -> Result<(f64, Vec<Ending>)> {
    if folds.is_some_and(|(folds, _)| folds.len() != input.len()) {
        return Err(Error::Argument("there must be a fold for each row".into()));
    }
    let whole = Census::of(machine, input, Part::All)?;
    let objective = |part| Objective { machine, input, part, unit: whole.heaviest };
    let (mut loss, mut endings) = (Exact::default(), Vec::new());
    for fold in 0..folds.map_or(1, |(_, count)| count) {
        let (fitted, scored) = match folds {
            Some((folds, _)) => (Part::Outside(folds, fold), Part::Inside(folds, fold)),
            None => (Part::All, Part::All),
        };
        let fit = fit_to(objective(fitted), &Census::of(machine, input, fitted)?, method)?;
        loss.add(&objective(scored).total_loss(1.0 / fit.temperature, &fit.bias)?);
        memory::push(&mut endings, fit.ending)?;
    }
    Ok((loss.mul(&whole.heaviest.into()).over(&whole.weight), endings))
}
