//! Follows one deployment until it is healthy, or can no longer become so.
//!
//! `observe` reads AWS into the `record`. `judge` is pure: `standing` says whether the deployment
//! is still the service's own, `health` how its tasks are doing, and `endurance` whether that
//! lasts. `explain` goes from a failure to its cause. `join` and `many` follow deployments that
//! others started, and `survey` looks over those of a whole cluster. `exits` weighs earlier crashes,
//! and `outside` judges a service that CodeDeploy deploys.

mod endurance;
mod exits;
mod explain;
mod health;
mod join;
mod judge;
mod many;
mod observe;
mod outside;
mod overview;
mod picture;
mod record;
mod standing;
mod survey;
mod targets;
mod written;

use super::view::{Service, ServiceName};
pub(crate) use explain::why;
pub(super) use join::is_rollback;
pub(crate) use many::{Deletions, Rollouts};
pub(in crate::ecs) use overview::overviews;
pub use overview::{Overview, Trouble};
use record::Rollout;
use settle_engine::prelude::*;
pub(in crate::ecs) use survey::survey;
pub(in crate::ecs) use targets::{Condition, Targets};
pub(super) use written::Written;

pub(super) struct Ending {
    pub verified: bool,
    pub summary: String,
}

impl Ending {
    fn unverified(reason: &str) -> Self {
        Self { verified: false, summary: format!("unverified, because {reason}") }
    }
}

/// Follows the primary deployment of `service`, and leaves the last read of it there.
pub(super) async fn verify(
    context: &Reader<'_>,
    name: &ServiceName,
    service: &mut Service,
    written: &Written,
    timeout: Duration,
) -> Result<Ending> {
    let mut rollout = Rollout::new(context, name.clone(), service.clone(), written.clone());
    rollout.watches_outside = service.outside_controller() == Some("CODE_DEPLOY");
    let subject = match &rollout.deployment {
        Some(ours) => {
            format!("deployment {} of {} ({})", ours.id, name.key(), name_in(&ours.task_definition))
        }
        None => format!("service {}", name.key()),
    };
    let wait = Wait::new(subject, timeout).resume(
        "Running the task again also verifies it, unless that forces another deployment. `wait_timeout` allows more time.",
    );
    let ending = match wait.run(context, &mut rollout).await {
        Err(finding) if finding.verdict == Verdict::Interrupted => Err(finding),
        Err(finding) => Err(rollout.explain(context, finding).await),
        Ok(ending) if !ending.verified => {
            context.warn(format!("The deployment is {}.", ending.summary));
            Ok(ending)
        }
        verified => verified,
    };
    if let Some(failure) =
        rollout.latest_rollback().filter(|_| written.is_empty() && ending.is_ok())
    {
        context
            .warn(format!("What runs is what ECS rolled back to, within the last hour: {failure}"));
    }
    *service = rollout.service;
    ending
}
