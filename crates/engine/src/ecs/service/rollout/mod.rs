//! Follows one deployment until it is healthy, or can no longer become so.
//!
//! `observe` reads AWS and keeps evidence. `judge` is pure: `standing` says whether the deployment
//! is still the service's own, and `health` how its tasks are doing.

mod health;
mod judge;
mod observe;
mod standing;
mod targets;
mod written;

use std::time::Duration;

use super::view::{Service, ServiceName};
use crate::context::Context;
use crate::ecs::stopped;
use crate::finding::{Finding, Result};
use crate::outcome::Verdict;
use crate::view::name_in;
use crate::wait::Wait;
use observe::Rollout;
pub(super) use written::Written;

/// How long the reads that explain a failure may take.
const EVIDENCE_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Ending {
    pub verified: bool,
    pub summary: String,
}

/// Follows the primary deployment of `service`, and leaves the last read of it there.
pub(super) async fn verify(
    context: &Context<'_>,
    name: &ServiceName,
    service: &mut Service,
    written: &Written,
    timeout: Duration,
) -> Result<Ending> {
    let mut rollout = Rollout::new(name, service.clone(), written, context.clock().now());
    let subject = match &rollout.deployment {
        Some(ours) => {
            format!("deployment {} of {} ({})", ours.id, name.key(), name_in(&ours.task_definition))
        }
        None => format!("service {}", name.key()),
    };
    let wait = Wait::new(subject, timeout).resume(
        "Run the task again without `force_new_deployment`: it verifies the deployment in place. `wait_timeout` allows more time.",
    );
    let ending = match wait.run(context, &mut rollout).await {
        Err(finding) if finding.verdict == Verdict::Interrupted => Err(finding),
        Err(finding) => Err(explain(context, finding, &mut rollout).await),
        Ok(ending) if !ending.verified => {
            context.warn(format!("The deployment is {}.", ending.summary));
            Ok(ending)
        }
        verified => verified,
    };
    *service = rollout.service;
    ending
}

/// Adds what the wait has gathered. Nothing that goes wrong here replaces the finding.
async fn explain(context: &Context<'_>, finding: Finding, rollout: &mut Rollout<'_>) -> Finding {
    let finding = finding.evidence(rollout.answers()).evidence(rollout.complaints());
    // With no credentials left, nothing more can be read.
    if finding.error.is_some() {
        return finding;
    }
    let context = context.until(context.clock().after(EVIDENCE_PATIENCE), false);
    let explained = stopped::explain(&context, finding.clone(), &rollout.failed_tasks()).await;
    match (explained, &finding.next_step) {
        (Ok(explained), Some(resume)) if finding.verdict == Verdict::Unknown => {
            let logs = explained.next_step.clone().filter(|step| step != resume);
            explained.evidence(logs).next_step(resume)
        }
        (explained, _) => explained.unwrap_or(finding),
    }
}
