//! IAM.

pub(crate) mod role_info;
