//! One file for each subcommand.

pub mod ansible;
pub mod doc;
pub mod run;
pub mod sandbox;
