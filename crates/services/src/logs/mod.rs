//! CloudWatch Logs.

pub(crate) mod group;
pub(crate) mod group_info;
pub(crate) mod reading;
