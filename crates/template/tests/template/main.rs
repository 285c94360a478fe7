#![allow(clippy::unwrap_used)]

mod evaluating;
mod reading;
