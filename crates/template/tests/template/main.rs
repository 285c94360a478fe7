#![allow(clippy::unwrap_used)]

mod assemblies;
mod evaluating;
mod folder;
mod pacing;
mod providers;
mod reading;
