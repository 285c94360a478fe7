//! Takes up a service whose deployment someone else started, and which may have failed already.

use settle_engine::cause::between;
use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::exits::HOUR;
use super::record::Rollout;
use super::written::Written;
use crate::ecs::service::view::{Deployment, Service, ServiceName, ServiceView};

/// ECS makes a rollback's deployment as it announces the rollback.
const SAME_MOMENT: Duration = Duration::from_secs(5);

impl Rollout {
    /// Follows the last deployment that anyone asked for. A rollback is ECS's own doing.
    pub fn join(context: &Reader<'_>, name: ServiceName, service: Service) -> Self {
        let failed = rolled_back(&service);
        let mut rollout = Self::new(context, name, service, Written::default());
        if let Some(failed) = failed {
            rollout.failure_reason = Some(failed.rollout_state_reason.clone().unwrap_or_default());
            rollout.deployment = Some(failed);
            rollout.memory = Duration::MAX;
        }
        rollout
    }

    /// ECS's word on the deployment that the primary one undoes, if that failed lately.
    pub fn latest_rollback(&self) -> Option<&str> {
        let failed = rolled_back(&self.service)?;
        let events = self.service.events.iter();
        let recent = events.take_while(|event| later(event.created_at.0, HOUR) > self.now);
        let mut messages = recent.map(|event| event.message.as_str());
        messages.find(|it| it.contains(&failed.id) && it.contains("deployment failed"))
    }
}

/// Whether ECS has gone back to the primary deployment, which may then be an old one.
pub(in crate::ecs::service) fn is_rollback(service: &ServiceView) -> bool {
    rolled_back(service).is_some()
}

/// The deployment whose failure the primary one undoes. ECS soon stops listing it, and then only
/// the events tell.
fn rolled_back(service: &ServiceView) -> Option<Deployment> {
    let primary = service.primary()?;
    let announced = service.events.iter().position(|it| it.says("rolling back"));
    let announced = announced
        .filter(|at| primary.created_at.0 <= later(service.events[*at].created_at.0, SAME_MOMENT));
    let admits =
        primary.rollout_state_reason.as_ref().is_some_and(|it| it.contains("rolling back"));
    if announced.is_none() && !admits {
        return None;
    }
    let others = service.deployments.iter().filter(|other| other.id != primary.id);
    let failed = others.filter(|other| other.has_failed());
    if let Some(listed) = failed.max_by_key(|other| other.created_at) {
        return Some(listed.clone());
    }
    let at = service.events.iter().position(|it| it.says("deployment failed"))?;
    let (message, earlier) = (&service.events[at].message, &service.events[at..]);
    let id = between(message, "(deployment ", ")").filter(|id| *id != primary.id)?.to_owned();
    let created_at = earlier.iter().find(|it| it.is_steady()).map(|it| it.created_at);
    Some(Deployment { id, created_at: created_at.unwrap_or_default(), ..Deployment::default() })
}
