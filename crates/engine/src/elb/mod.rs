//! Elastic Load Balancing.

pub(crate) mod target_group_info;
