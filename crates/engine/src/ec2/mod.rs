//! EC2.

mod batches;
mod filters;
pub(crate) mod instance;
mod lifecycle;
pub(crate) mod security_groups;
pub(crate) mod spot;
pub(crate) mod tag;
mod view;
