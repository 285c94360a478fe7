//! CloudWatch's alarms.

pub(crate) mod alarm;
pub(crate) mod alarm_info;
mod query;
