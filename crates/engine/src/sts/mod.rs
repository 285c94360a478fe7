//! STS.

pub(crate) mod caller_info;
