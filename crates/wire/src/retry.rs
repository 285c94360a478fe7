//! Whether, and when, a failed attempt is followed by another.

use std::time::Duration;

use crate::error::{AwsError, Error};
use crate::model::Operation;

/// About half a minute of server or network errors.
const FAULT_ATTEMPTS: u32 = 10;
/// An endpoint that has never answered is far more often wrong than down.
const FIRST_CONTACT_ATTEMPTS: u32 = 2;
/// What cannot be read twice running will not be read the third time.
const UNREADABLE_ATTEMPTS: u32 = 2;
const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(8);

/// Why an attempt gave no reply.
pub(crate) enum Setback {
    Throttled,
    /// No connection, to an endpoint that has never answered.
    NoContact {
        endpoint: String,
        reason: String,
    },
    NotSent(String),
    /// The request may have been carried out.
    NoAnswer(String),
    /// The reply is not AWS's, or cannot be parsed.
    Unreadable {
        reason: String,
        may_have_acted: bool,
    },
    /// AWS refused the signature's time, and the next one will have AWS's own.
    Skewed(AwsError),
    Final(Error),
}

impl Setback {
    /// Whether AWS may have carried the request out.
    pub fn leaves_doubt(&self) -> bool {
        matches!(self, Self::NoAnswer(_) | Self::Unreadable { may_have_acted: true, .. })
    }
}

/// The attempts of one call.
pub(crate) struct Attempts {
    operation: &'static Operation,
    fault_limit: u32,
    faults: u32,
    throttles: u32,
    /// The latest attempts, one after another.
    unreadable: u32,
    was_skewed: bool,
    /// Why an earlier attempt at this write may have been carried out.
    doubt: Option<String>,
}

impl Attempts {
    pub fn new(operation: &'static Operation, fault_limit: Option<u32>) -> Self {
        let fault_limit = fault_limit.unwrap_or(FAULT_ATTEMPTS);
        Self {
            operation,
            fault_limit,
            faults: 0,
            throttles: 0,
            unreadable: 0,
            was_skewed: false,
            doubt: None,
        }
    }

    /// Returns the delay before the next attempt, before jitter, or the call's error.
    pub fn after(&mut self, setback: Setback, time_left: Duration) -> Result<Duration, Error> {
        if let Setback::NoAnswer(reason) | Setback::Unreadable { reason, .. } = &setback
            && setback.leaves_doubt()
            && !self.operation.only_reads()
        {
            if !self.is_repeatable() {
                return Err(Error::Uncertain(reason.clone()));
            }
            self.doubt = Some(reason.clone());
        }
        let unreadable = std::mem::take(&mut self.unreadable);
        let (count, exhausted, error) = match setback {
            Setback::Skewed(_) if !self.was_skewed => {
                self.was_skewed = true;
                return Ok(Duration::ZERO);
            }
            Setback::Skewed(error) => return Err(self.give_up(Error::WrongClock(error))),
            Setback::Unreadable { reason, .. } => {
                (self.faults, self.unreadable) = (self.faults + 1, unreadable + 1);
                let exhausted =
                    self.unreadable >= UNREADABLE_ATTEMPTS || self.faults >= self.fault_limit;
                (self.faults, exhausted, Error::Unreadable(reason))
            }
            // AWS is not ready for this write, and the caller goes on sending it until it is.
            Setback::Final(Error::Refused(error)) if self.is_early(&error) => {
                return Err(Error::Refused(error));
            }
            Setback::Final(error) => return Err(self.give_up(error)),
            Setback::Throttled => {
                self.throttles += 1;
                (self.throttles, false, Error::Throttled)
            }
            Setback::NoContact { endpoint, reason } => {
                self.faults += 1;
                let exhausted = self.faults >= FIRST_CONTACT_ATTEMPTS;
                (self.faults, exhausted, Error::Unreachable { endpoint, reason })
            }
            Setback::NotSent(reason) | Setback::NoAnswer(reason) => self.fault(reason),
        };
        if exhausted || time_left.is_zero() {
            return Err(self.give_up(error));
        }
        Ok((FIRST_DELAY * 2u32.pow(count.min(16) - 1)).min(LONGEST_DELAY).min(time_left))
    }

    fn fault(&mut self, reason: String) -> (u32, bool, Error) {
        self.faults += 1;
        let error = Error::Unavailable { attempts: self.faults, reason };
        (self.faults, self.faults >= self.fault_limit, error)
    }

    /// A deletion's "does not exist" may be the work of its own earlier attempt.
    fn is_early(&self, error: &AwsError) -> bool {
        let Operation { facts, name, .. } = self.operation;
        let is_hidden = facts.missing(error).is_some() && !name.starts_with("De");
        facts.repeatable && (is_hidden || facts.passing(error, |_| false).is_some())
    }

    fn is_repeatable(&self) -> bool {
        self.operation.token.is_some() || self.operation.facts.repeatable
    }

    /// No later error says what became of an attempt whose reply was lost.
    pub fn give_up(&mut self, error: Error) -> Error {
        match self.doubt.take() {
            Some(reason) if reason == error.to_string() => Error::Uncertain(reason),
            Some(reason) => Error::Uncertain(format!("{reason}; then {error}")),
            None => error,
        }
    }
}
