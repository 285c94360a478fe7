//! The one source of time.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use tokio::time::Instant;

/// Tells the time and sleeps. A simulated clock follows tokio's, so that it is virtual in a paused
/// runtime.
#[derive(Debug, Clone, Copy)]
pub enum Clock {
    System,
    Simulated { start: Timestamp, origin: Instant, speed: f64 },
}

impl Clock {
    /// A clock that reads `start` now, and runs `speed` times faster than the runtime's.
    pub fn simulated(start: Timestamp, speed: f64) -> Self {
        Self::Simulated { start, origin: Instant::now(), speed }
    }

    pub fn now(&self) -> Timestamp {
        match *self {
            Self::System => Timestamp::now(),
            Self::Simulated { start, origin, speed } => {
                later(start, origin.elapsed().mul_f64(speed))
            }
        }
    }

    /// The time since `moment`, or zero if it is still to come.
    pub fn since(&self, moment: Timestamp) -> Duration {
        self.now().duration_since(moment).try_into().unwrap_or_default()
    }

    /// The time left before `moment`, or zero if it has passed.
    pub fn until(&self, moment: Timestamp) -> Duration {
        moment.duration_since(self.now()).try_into().unwrap_or_default()
    }

    pub fn after(&self, duration: Duration) -> Timestamp {
        later(self.now(), duration)
    }

    #[expect(clippy::disallowed_methods, reason = "this is the clock")]
    pub async fn sleep(&self, duration: Duration) {
        let real = match *self {
            Self::System => duration,
            Self::Simulated { speed, .. } => duration.div_f64(speed),
        };
        if !real.is_zero() {
            tokio::time::sleep(real).await;
        }
    }
}

/// Adds without overflowing, since durations come from users.
pub fn later(moment: Timestamp, duration: Duration) -> Timestamp {
    moment.checked_add(duration).unwrap_or(Timestamp::MAX)
}

pub(crate) fn system_time(moment: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + moment.as_duration().unsigned_abs()
}

/// A timestamp as Ansible shows one.
pub fn timestamp_text(moment: Timestamp) -> String {
    match moment.subsec_microsecond() {
        0 => moment.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string(),
        _ => moment.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string(),
    }
}
