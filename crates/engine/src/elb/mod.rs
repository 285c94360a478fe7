//! Elastic Load Balancing.

pub(crate) mod target_group;
pub(crate) mod target_group_info;
