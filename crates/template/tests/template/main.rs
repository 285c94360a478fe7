#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod assemblies;
mod evaluating;
mod folder;
mod pacing;
mod providers;
mod reading;
