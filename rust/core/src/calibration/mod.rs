//! Calibration: softmax(log p / temperature + bias), fitted for the least cross-entropy.
//!
//! `input` brings the rows to a `Tile`, a few at a time, so the scores are never copied whole. `loss` makes
//! one pass over them for the loss and its derivatives, and `temperature` and `affine` choose where to make
//! the next. `certainty` stops both where the loss has no minimum, and `choice` says which of the two the rows
//! support. Every sum over rows is exact, so no order of rows or threads changes a fit.

mod affine;
mod bounds;
mod certainty;
mod choice;
mod class_sums;
mod expected;
mod input;
mod loss;
mod margin;
mod masses;
mod reliability;
mod rowwise;
mod temperature;
mod tile;

pub use bounds::{Ending, MAX_BIAS, MAX_TEMPERATURE};
pub use expected::{MAX_EXPECTED_CELLS, expected_confusion};
pub use input::Input;
pub use reliability::{Edges, Judged, Reliability, reliability};
pub use rowwise::{Survey, predict, survey};

use crate::{Error, Result, exact::Exact, memory, parallel::Machine};
use bounds::{LEAST_SCALE, MOST_SCALE};
use choice::Screen;
use input::Part;
use loss::{Census, Objective};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Temperature,
    Affine,
    /// Whichever of the two the rows support.
    Auto,
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// Never `Auto`.
    pub method: Method,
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
    let search = |objective: &Objective| {
        let mut screen = (method == Method::Auto).then(|| Screen::new(objective, census));
        (temperature::search(objective, census.least_loss(objective.unit), screen.as_mut()), screen)
    };
    let first = search(&objective);
    let margin = margin::to_search_again(&objective, &first.0)?;
    let input = objective.input.with_margin(margin.unwrap_or(1.0));
    let objective = Objective { input: &input, ..objective };
    let (found, screen) = if margin.is_some() { search(&objective) } else { first };
    let (scale, ending) = found?;

    let biased = match screen {
        Some(screen) => choice::biases_if_supported(&objective, census, screen, scale, ending)?,
        None if method == Method::Affine => {
            Some(affine::search(&objective, census, scale, ending == Ending::Separable)?)
        }
        None => None,
    };
    let temperature = |scale: f64| input.reading.margin * (1.0 / scale).clamp(LEAST_SCALE, MOST_SCALE);
    let Some((scale, bias, ending)) = biased else {
        let (temperature, bias) = (temperature(scale), memory::filled(0.0, census.seen.len())?);
        return Ok(Fit { method: Method::Temperature, temperature, bias, ending, unseen: Vec::new() });
    };
    let unseen = memory::collect((0..bias.len() as u32).filter(|&class| !census.seen[class as usize]))?;
    Ok(Fit { method: Method::Affine, temperature: temperature(scale), bias, ending, unseen })
}

/// The mean loss of the rows, each under a calibrator fitted to the other folds, the method of those fits, and
/// how they ended. `Auto` takes the method of a fit to all the rows.
/// `folds` has each row's fold and their number. Without it, one calibrator is fitted to all the rows.
pub fn calibrated_loss(
    machine: Machine,
    input: &Input,
    mut method: Method,
    folds: Option<(&[u32], u32)>,
) -> Result<(f64, Method, Vec<Ending>)> {
    if folds.is_some_and(|(folds, _)| folds.len() != input.len()) {
        return Err(Error::Argument("there must be a fold for each row".into()));
    }
    let whole = Census::of(machine, input, Part::All)?;
    let objective = |part| Objective { machine, input, part, unit: whole.heaviest };
    let (mut loss, mut endings) = (Exact::default(), Vec::new());
    let mut score = |part, fit: Fit| {
        let (input, scale) = margin::at_temperature(input, fit.temperature);
        loss.add(
            &Objective { machine, input: &input, part, unit: whole.heaviest }.total_loss(scale, &fit.bias)?,
        );
        memory::push(&mut endings, fit.ending)
    };
    if folds.is_none() || method == Method::Auto {
        let fit = fit_to(objective(Part::All), &whole, method)?;
        method = fit.method;
        if folds.is_none() {
            score(Part::All, fit)?;
        }
    }
    if let Some((folds, count)) = folds {
        for fold in 0..count {
            let fitted = Part::Outside(folds, fold);
            let fit = fit_to(objective(fitted), &Census::of(machine, input, fitted)?, method)?;
            score(Part::Inside(folds, fold), fit)?;
        }
    }
    Ok((loss.mul(&whole.heaviest.into()).over(&whole.weight), method, endings))
}
