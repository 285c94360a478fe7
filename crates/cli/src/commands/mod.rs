//! One file for each subcommand.

pub mod doc;
pub mod run;
pub mod sandbox;
