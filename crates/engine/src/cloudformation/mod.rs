//! CloudFormation: the stack machinery that the modules and `settle deploy` share.
//!
//! A `Request` goes to AWS directly or as a `ChangeSet`. Either way it starts an `Operation`,
//! which is followed to its end through the stack's events.

pub(crate) mod change_set;
pub(crate) mod change_set_inquiry;
pub(crate) mod event;
pub(crate) mod info;
pub(crate) mod module;
pub(crate) mod operation;
mod outputs;
mod policy;
pub(crate) mod protection;
pub(crate) mod request;
pub(crate) mod stack;
pub(crate) mod status;
pub(crate) mod stuck;
pub(crate) mod undisclosed;
