//! The faults that a world injects.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::Value;
use settle_wire::model::Operation;

use super::history::History;
use super::operations::Operations;
use super::wording;
use crate::account::Account;
use crate::fault::Fault;
use crate::paging::PageFaults;
use crate::time::{Moment, Seconds};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Throttle,
    ServerError,
    Error,
    LoseRequest,
    LoseReply,
    Delay,
    Ignore,
    Stale,
    Respell,
    ShortPages,
    EmptyPages,
    Deny,
    ExpiredToken,
    InvalidToken,
    ConcurrentRegistration,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    kind: Kind,
    operation: Option<Operations>,
    #[serde(default)]
    from: Seconds,
    until: Option<Seconds>,
    #[serde(default)]
    skip: u64,
    count: Option<u64>,
    probability: Option<f64>,
    status: Option<u16>,
    code: Option<String>,
    message: Option<String>,
    carried_out: Option<bool>,
    seconds: Option<Seconds>,
    after: Option<Operations>,
    size: Option<NonZeroUsize>,
    members: Option<Vec<String>>,
    /// What `from` and `until` count from.
    #[serde(skip)]
    start: Moment,
}

/// What the rules do to one call.
#[derive(Default)]
pub struct Strike {
    pub failure: Option<Failure>,
    /// The call takes effect despite its failure.
    pub carried_out: bool,
    /// The position in the history that answers it.
    pub stale: Option<usize>,
    pub respelled: bool,
    pub pages: PageFaults,
    pub delay: Seconds,
    /// The members of its input that have no effect.
    pub ignored: Vec<String>,
}

pub enum Failure {
    Throttled(Fault),
    Error(Fault),
    Lost,
}

impl Strike {
    /// What the account gets to see of an input.
    pub fn heeded<'a>(&self, input: &'a Value) -> Cow<'a, Value> {
        let mut input = Cow::Borrowed(input);
        for member in &self.ignored {
            if let Some(members) = input.to_mut().as_object_mut() {
                members.shift_remove(member);
            }
        }
        input
    }
}

impl Rule {
    pub fn arm(self, start: Moment) -> Result<Self, String> {
        use Kind::{Delay, Error, Ignore, ServerError, ShortPages, Stale};
        // Each key: whether it is given, the kinds that take it, and whether they need it.
        let keys: [(_, _, &[Kind], _); 8] = [
            ("status", self.status.is_some(), &[ServerError, Error], false),
            ("code", self.code.is_some(), &[Error], true),
            ("message", self.message.is_some(), &[Error], false),
            ("carried_out", self.carried_out.is_some(), &[ServerError, Error], false),
            ("seconds", self.seconds.is_some(), &[Delay, Stale], true),
            ("after", self.after.is_some(), &[Stale], false),
            ("size", self.size.is_some(), &[ShortPages], false),
            ("members", self.members.is_some(), &[Ignore], true),
        ];
        for (key, given, kinds, needed) in keys {
            match (given, kinds.contains(&self.kind)) {
                (true, false) => return Err(format!("this kind of fault takes no `{key}`")),
                (false, true) if needed => return Err(format!("this kind of fault needs `{key}`")),
                _ => {}
            }
        }
        let lowest = if self.kind == ServerError { 500 } else { 400 };
        // S3 can fail inside a 200.
        if self.status.is_some_and(|status| status != 200 && !(lowest..600).contains(&status)) {
            return Err(format!("`status` must be from {lowest} to 599"));
        }
        if self.probability.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
            return Err("`probability` must be from 0 to 1".into());
        }
        if self.until.is_some_and(|until| until <= self.from) {
            return Err("`until` must be later than `from`".into());
        }
        Ok(Self { start, ..self })
    }

    fn is_over(&self, now: Moment) -> bool {
        self.count == Some(0) || self.until.is_some_and(|until| self.start + until <= now)
    }

    fn covers(&self, operation: &'static Operation, now: Moment) -> bool {
        let suits = match self.kind {
            Kind::ConcurrentRegistration => operation.name == "RegisterTaskDefinition",
            Kind::ShortPages | Kind::EmptyPages => {
                operation.paging.is_some() || operation.name == "GetLogEvents"
            }
            _ => true,
        };
        suits
            && self.operation.as_ref().is_none_or(|named| named.contains(operation))
            && self.start + self.from <= now
            && !self.is_over(now)
    }

    fn fires(&mut self, random: &mut fastrand::Rng) -> bool {
        if self.skip > 0 {
            self.skip -= 1;
            return false;
        }
        let fires = self.probability.is_none_or(|chance| random.f64() < chance);
        self.count = self.count.map(|count| count - u64::from(fires));
        fires
    }

    fn failure(&self, operation: &Operation, account: &Account) -> Option<Failure> {
        Some(Failure::Error(match self.kind {
            Kind::Throttle => return Some(Failure::Throttled(wording::throttled(operation))),
            Kind::LoseRequest | Kind::LoseReply => return Some(Failure::Lost),
            Kind::Delay
            | Kind::Ignore
            | Kind::Respell
            | Kind::Stale
            | Kind::ShortPages
            | Kind::EmptyPages => {
                return None;
            }
            Kind::ServerError => wording::server_error(operation, self.status.unwrap_or(500)),
            Kind::Error => {
                Fault::new(self.code.as_ref()?, self.message.clone().unwrap_or_default())
                    .with_status(self.status.unwrap_or(400))
            }
            Kind::Deny => wording::denied(operation, &account.identity),
            Kind::ExpiredToken => wording::expired_token(operation),
            Kind::InvalidToken => wording::invalid_token(operation),
            Kind::ConcurrentRegistration => wording::concurrent_registration(),
        }))
    }
}

#[derive(Clone)]
pub struct Faults {
    pub rules: Vec<Rule>,
    /// Apart from the account's, so that a fault changes no id.
    pub random: fastrand::Rng,
}

impl Faults {
    /// How long the state before a write must be kept, if at all.
    pub fn longest_lag(&self, now: Moment) -> Option<Seconds> {
        let stale = self.rules.iter().filter(|rule| rule.kind == Kind::Stale && !rule.is_over(now));
        stale.filter_map(|rule| rule.seconds).max()
    }

    pub fn strike(
        &mut self,
        operation: &'static Operation,
        account: &Account,
        history: &History,
    ) -> Strike {
        let mut strike = Strike::default();
        for rule in self.rules.iter_mut().filter(|rule| rule.covers(operation, account.now)) {
            let seconds = rule.seconds.unwrap_or_default();
            let earlier = history.find(rule.after.as_ref(), seconds, account.now);
            if (rule.kind == Kind::Stale && earlier.is_none()) || !rule.fires(&mut self.random) {
                continue;
            }
            match rule.kind {
                Kind::Delay => strike.delay = strike.delay.max(seconds),
                Kind::Ignore => strike.ignored.extend(rule.members.iter().flatten().cloned()),
                Kind::Respell => strike.respelled = true,
                Kind::Stale => strike.stale = strike.stale.or(earlier),
                Kind::ShortPages => strike.pages.size = Some(rule.size.map_or(1, usize::from)),
                Kind::EmptyPages => strike.pages.empty = true,
                _ => {
                    strike.failure = rule.failure(operation, account);
                    strike.carried_out =
                        rule.kind == Kind::LoseReply || rule.carried_out == Some(true);
                    break;
                }
            }
        }
        strike
    }
}
