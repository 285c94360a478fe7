//! STS.

pub(crate) mod caller;
pub(crate) mod caller_info;
