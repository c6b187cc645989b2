//! The arithmetic of infometrics. Nothing here knows Python.

pub mod rules;
