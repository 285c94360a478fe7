//! Simulated time, which starts at zero and may run faster than the clock.

use std::ops::{Add, Mul, Sub};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use settle_wire::clock::timestamp_text;

/// Milliseconds since the sandbox's start. What the world already holds was made before zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(i64);

/// A span of time, kept in milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(i64);

impl Moment {
    pub const START: Self = Self(0);
}

impl Seconds {
    pub const ZERO: Self = Self(0);
    pub const TICK: Self = Self(1);
    pub const HOUR: Self = Self::new(3600);

    pub const fn new(seconds: u32) -> Self {
        Self(seconds as i64 * 1000)
    }

    pub fn whole(self) -> i64 {
        self.0 / 1000
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }
}

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        if (0.0..=1e9).contains(&seconds) {
            Ok(Self((seconds * 1000.0).round() as i64))
        } else {
            Err(format!("a time is 0 to 1000000000 seconds, not {seconds}"))
        }
    }
}

impl Add<Seconds> for Moment {
    type Output = Self;

    fn add(self, span: Seconds) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub<Seconds> for Moment {
    type Output = Self;

    fn sub(self, span: Seconds) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

impl Mul<u32> for Seconds {
    type Output = Self;

    fn mul(self, times: u32) -> Self {
        Self(self.0.saturating_mul(times.into()))
    }
}

/// Converts between simulated time and the clock's. Replies carry the clock's, so that clients can
/// compare them with their own.
#[derive(Debug, Clone, Copy)]
pub struct Timeline {
    pub start: Timestamp,
    pub speed: f64,
}

impl Timeline {
    pub fn moment(self, timestamp: Timestamp) -> Moment {
        let microseconds = timestamp.duration_since(self.start).as_micros() as f64;
        Moment((microseconds * self.speed / 1000.0) as i64)
    }

    pub fn timestamp(self, moment: Moment) -> Timestamp {
        let offset = SignedDuration::from_millis((moment.0 as f64 / self.speed) as i64);
        let start = Timestamp::from_millisecond(self.start.as_millisecond()).unwrap_or(self.start);
        start.checked_add(offset).unwrap_or(self.start)
    }

    pub fn text(self, moment: Moment) -> String {
        timestamp_text(self.timestamp(moment))
    }
}
