//! Everything that can go wrong, with its wording.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// An option, a shape or a stored state is wrong as a whole.
    Argument(String),
    /// A row holds a bad number. Rows are counted in C order over the leading axes.
    Value {
        name: &'static str,
        row: usize,
        column: Option<usize>,
        value: f64,
        fault: Fault,
    },
    /// A row holds a label with no code. The caller knows the labels, so it words the message.
    Label {
        name: &'static str,
        row: usize,
    },
    /// More than `MAX_CLASSES` distinct labels.
    TooManyClasses,
    OutOfMemory,
    /// The caller asked to stop: see `interrupt`.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Score,
    ScoreSum,
    Target,
    TargetSum,
    Logit,
    BinaryLogit,
    AllMasked,
    Weight,
    Count,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Argument(ref message) => out.write_str(message),
            Self::Label { name, row } => write!(out, "{name}: row {row} holds an unknown label"),
            Self::OutOfMemory => out.write_str("there is not enough memory for this call"),
            Self::Interrupted => out.write_str("the call was interrupted"),
            Self::TooManyClasses => write!(
                out,
                "there are more than {} classes, which is the limit: are these ids or scores rather than classes?",
                crate::MAX_CLASSES
            ),
            Self::Value { name, row, column, value, fault } => {
                write!(out, "{name}: row {row}")?;
                if let Some(column) = column {
                    write!(out, ", column {column}")?;
                }
                describe(out, value, fault)
            }
        }
    }
}

fn describe(out: &mut fmt::Formatter<'_>, value: f64, fault: Fault) -> fmt::Result {
    const LOGITS: &str = "these look like logits: pass from_logits=True";
    let shown = number(value);
    match fault {
        Fault::Score if value.is_nan() => write!(out, " is nan, not a probability"),
        Fault::Score => write!(out, " is {shown}, not a probability in [0, 1]; {LOGITS}"),
        Fault::ScoreSum => write!(
            out,
            " sums to {shown}, not 1. Rows are never renormalised: check axis=, pass from_logits=True \
             for logits, or use binary_cross_entropy for independent probabilities"
        ),
        Fault::Target => write!(out, " is {shown}, not a probability in [0, 1]"),
        Fault::TargetSum => {
            write!(out, " sums to {shown}, not 1; for multi-label targets use binary_cross_entropy")
        }
        Fault::Logit => write!(out, " is {shown}; a logit must be finite, or -inf to mask a class"),
        Fault::BinaryLogit => write!(out, " is {shown}, not a logit"),
        Fault::AllMasked => write!(out, " has no finite logit: every class is masked by -inf"),
        Fault::Weight => write!(out, " is {shown}; a weight must be finite and not negative"),
        Fault::Count => write!(out, " is {shown}; a count must be finite and not negative"),
    }
}

/// The shortest text for a number, without the digits that widening a float32 adds.
pub(crate) fn number(value: f64) -> String {
    if value.is_nan() {
        "nan".into()
    } else if f64::from(value as f32) == value {
        format!("{:?}", value as f32)
    } else {
        format!("{value:?}")
    }
}

impl std::error::Error for Error {}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
