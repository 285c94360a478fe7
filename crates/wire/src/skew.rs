//! How far this machine's clock is from AWS's, which refuses a signature that is five minutes off.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};

use crate::clock::Clock;
use crate::transport::Response;

/// As in AWS's SDKs, a smaller difference is not what a refusal is about.
const TOLERANCE: Duration = Duration::from_secs(4 * 60);

/// AWS's clock, as far as it is known.
#[derive(Debug)]
pub(crate) struct AwsClock {
    pub own: Clock,
    skew: Mutex<SignedDuration>,
}

impl AwsClock {
    pub fn new(own: Clock) -> Self {
        Self { own, skew: Mutex::default() }
    }

    pub fn skew(&self) -> SignedDuration {
        *self.skew.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Timestamp {
        let own = self.own.now();
        own.checked_add(self.skew()).unwrap_or(own)
    }

    /// For judging the times that AWS has set, such as when credentials expire.
    pub fn as_clock(&self) -> Clock {
        Clock::simulated(self.now(), 1.0)
    }

    /// Takes the date of a refusal, and says whether the skew that the request was signed with
    /// was wrong.
    pub fn correct(&self, refusal: &Response, signed_with: SignedDuration) -> bool {
        let skew = date_of(refusal).map(|date| date.duration_since(self.own.now()));
        let skew = skew.filter(|skew| (*skew - signed_with).unsigned_abs() > TOLERANCE);
        if let Some(skew) = skew {
            *self.skew.lock().unwrap_or_else(PoisonError::into_inner) = skew;
        }
        skew.is_some()
    }
}

pub(crate) fn date_of(response: &Response) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(response.headers().get(http::header::DATE)?).ok()
}
