//! The state of a NAT gateway, an endpoint or a peering, and the one that follows it.

use crate::time::{Moment, Seconds};

#[derive(Clone, Copy)]
pub struct Phase {
    pub state: &'static str,
    pub since: Moment,
    next: Option<(&'static str, Moment)>,
}

impl Phase {
    pub fn at_rest(state: &'static str, since: Moment) -> Self {
        Self { state, since, next: None }
    }

    pub fn then(self, next: &'static str, after: Seconds) -> Self {
        Self { next: Some((next, self.since + after)), ..self }
    }

    /// Says whether EC2 still lists the thing, as it does for an hour after its end.
    pub fn advance(&mut self, to: Moment) -> bool {
        if let Some((state, since)) = self.next.filter(|(_, at)| *at <= to) {
            *self = Self::at_rest(state, since);
        }
        !self.has_ended() || to < self.since + Seconds::HOUR
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, "deleted" | "failed" | "rejected")
    }

    pub fn is_leaving(&self) -> bool {
        self.state == "deleting"
    }

    /// A second deletion does not begin again.
    pub fn delete(&mut self, now: Moment, takes: Seconds) {
        if !self.is_leaving() && self.state != "deleted" {
            *self = Self::at_rest("deleting", now).then("deleted", takes);
        }
    }
}
