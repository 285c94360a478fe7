//! One file for each subcommand.

pub mod ansible;
pub mod check;
pub mod deploy;
pub mod doc;
pub mod inquiry;
pub mod run;
pub mod sandbox;
mod target;
