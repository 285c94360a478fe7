//! AWS modules that observe, plan, act and wait.
//!
//! [`Engine::run`] runs one [`Module`] from the [`catalog`]. A module that changes something is a
//! `Resource`, driven by `converge`; each of its waits is a `Watch`, driven by the one wait loop.

mod arn;
pub mod catalog;
mod cause;
pub mod check;
mod cloudformation;
mod command;
mod context;
mod converge;
pub mod deploy;
mod diff;
mod ec2;
mod ecs;
mod elb;
mod engine;
pub mod finding;
mod iam;
mod kms;
mod lambda;
mod logs;
mod lookup;
pub mod module;
mod naming;
pub mod options;
mod outcome;
pub mod picture;
mod s3;
mod secrets;
mod sts;
pub mod subject;
mod tags;
mod view;
mod wait;
pub mod why;

pub use command::Command;
pub use engine::{Engine, SHOW_VALUES, Task};
pub use module::Module;
pub use options::connection::Defaults;
pub use outcome::{Outcome, Verdict};
