//! STS.

pub(crate) mod assume_role;
pub(crate) mod caller_info;
