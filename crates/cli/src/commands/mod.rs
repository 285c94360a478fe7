//! One file for each subcommand.

pub mod ansible;
pub mod doc;
pub mod inquiry;
pub mod run;
pub mod sandbox;
