//! EC2.

pub(crate) mod security_groups;
