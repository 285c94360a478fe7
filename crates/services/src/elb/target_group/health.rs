//! Waits until the wanted targets serve, and the others have drained.

use std::time::Duration;

use jiff::Timestamp;
use settle_engine::context::Context;
use settle_engine::finding::{Finding, Result};
use settle_engine::wait::{Awaited, Status, Watch};

use super::view::{self, Listed, Target};
use crate::subject::Kind;

/// A listener that an earlier task made takes a moment to put its group in use.
const UNUSED_PATIENCE: Duration = Duration::from_secs(10);
const MOST_NAMED: usize = 5;

pub(super) struct Serving<'a> {
    pub name: &'a str,
    pub arn: &'a str,
    pub wanted: Vec<Target>,
    /// Whether to wait for draining too.
    pub drained: bool,
    pub started: Timestamp,
}

impl Watch for Serving<'_> {
    /// The targets, and how long the wait has taken.
    type Observation = (Vec<Listed>, Duration);
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Self::Observation> {
        Ok((view::targets(context, self.arn).await?, context.clock().since(self.started)))
    }

    fn judge(&self, (listed, elapsed): Self::Observation) -> Status<()> {
        let (mut waiting, mut unused) = (Vec::new(), Vec::new());
        for target in &self.wanted {
            match listed.iter().find(|listed| listed.target.is(target) && listed.is_registered()) {
                None => waiting.push(format!("{target} is not registered")),
                Some(found) if found.target_health.state == "healthy" => {}
                // Traffic goes to a target that nothing checks.
                Some(found) if found.target_health.reason == "Target.HealthCheckDisabled" => {}
                Some(found) if found.target_health.state == "unused" => unused.push(line(found)),
                Some(found) => waiting.push(line(found)),
            }
        }
        if !unused.is_empty() && elapsed >= UNUSED_PATIENCE {
            return Status::Failed(
                Finding::failed("These targets are registered, but cannot turn healthy")
                    .evidence(unused)
                    .next_step("They must be running, in a zone of a load balancer that forwards to the group. Until then, do not wait for them."),
            );
        }
        waiting.extend(unused);
        waiting
            .extend(listed.iter().filter(|listed| self.drained && listed.is_draining()).map(line));
        match waiting.len() {
            0 => Status::Done(()),
            count if count <= MOST_NAMED => Status::Waiting(waiting.join("; ")),
            count => Status::Waiting(format!(
                "{}; and {} more",
                waiting[..MOST_NAMED].join("; "),
                count - MOST_NAMED
            )),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        let state = match (self.wanted.is_empty(), self.drained) {
            (true, false) => return None,
            (true, true) => "drained",
            (false, false) => "healthy",
            (false, true) => "steady",
        };
        Some(
            Awaited::new(Kind::TargetGroup, [self.name.to_owned()], state)
                .pinned("target", self.wanted.iter()),
        )
    }
}

pub(super) fn line(Listed { target, target_health: health }: &Listed) -> String {
    format!("{target} is {}: {} ({})", health.state, health.description, health.reason)
}
