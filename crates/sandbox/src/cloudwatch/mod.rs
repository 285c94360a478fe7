//! CloudWatch.

mod alarms;
mod throttles;

pub use alarms::Alarms;
pub use throttles::{Throttle, ThrottleEntry, statistics};
