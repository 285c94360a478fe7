//! EC2.

mod batches;
mod causes;
mod checks;
mod filters;
pub(crate) mod inquiry;
pub(crate) mod instance;
mod lifecycle;
pub(crate) mod security_groups;
pub(crate) mod spot;
pub(crate) mod tag;
mod view;
