//! IAM.

pub(crate) mod policy;
pub(crate) mod role_info;
