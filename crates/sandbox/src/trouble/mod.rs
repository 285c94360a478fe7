//! What stands between a call and its answer.

pub mod access;
pub mod events;
pub mod faults;
pub mod history;
pub mod limits;
mod operations;
pub mod respelling;
mod wording;
