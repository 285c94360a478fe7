//! `settle selftest`: holds what settle believes about AWS against the replies of an account.
//!
//! The beliefs come from the table of operations and the catalog of modules. Each of `exercises`
//! takes one free thing through its life with the real modules, while a `witness` repeats their
//! writes and times their reads. `probes` ask what no module would. `sweep` removes what is left.

mod belief;
mod exercise;
mod exercises;
mod identities;
mod lag;
mod marks;
mod network;
mod probes;
mod redaction;
mod run;
mod scene;
mod sweep;
mod table;
mod witness;

pub use belief::{Belief, Kind, Standing, Why};
pub use run::{Ending, Event, Operator, Options, Plan, Report, selftest};
pub use sweep::Leftover;
