//! Whether the followed deployment is still the one that the service runs.

use super::observe::Rollout;
use super::written::Agreement;
use crate::ecs::service::view::{Deployment, DeploymentStatus, Event};
use crate::finding::Finding;
use crate::view::name_in;

const COMPLAINTS_SHOWN: usize = 3;

/// Phrases of the events in which ECS says that something is wrong.
const COMPLAINTS: &[&str] = &["unable to", "failed", "is unhealthy", "rolling back"];

pub(super) enum Standing<'a> {
    /// settle has no way to tell, for this reason.
    Unverifiable(String),
    /// This read is from before the write.
    Unseen(String),
    Lost(Finding),
    Primary(&'a Deployment),
}

impl Rollout<'_> {
    pub fn standing(&self) -> Standing<'_> {
        if self.deleted {
            return Standing::Lost(Finding::failed(format!(
                "The service {} was deleted during the wait",
                self.name.key()
            )));
        }
        let followed =
            self.deployment.as_ref().filter(|_| self.service.outside_controller().is_none());
        let current = self.current().filter(|ours| ours.status == DeploymentStatus::Primary);
        if let Some(ours) = followed.filter(|_| current.is_none() || self.failure_reason.is_some())
        {
            // "Not seen yet" and "seen, then gone" differ by whether the read is newer than the write.
            if self.failure_reason.is_none()
                && self.written.may_be_unseen(self.now)
                && !self.read_is_newer_than(ours)
            {
                return Standing::Unseen("ECS does not show the new deployment yet".into());
            }
            return Standing::Lost(self.loss(ours));
        }
        match (self.written.agreement(&self.service, self.now), followed.and(current)) {
            (Agreement::NotYet(field), _) => {
                Standing::Unseen(format!("ECS does not show the new {field} yet"))
            }
            (Agreement::Overwritten(field), _) => {
                let cause = format!(
                    "Something else changed {field} of {} during the wait",
                    self.name.key()
                );
                Standing::Lost(Finding::failed(cause).likely())
            }
            (Agreement::Shown, Some(ours)) => Standing::Primary(ours),
            (Agreement::Shown, None) => {
                Standing::Unverifiable(match self.service.outside_controller() {
                    Some(controller) => {
                        format!("the {controller} controller runs this service's deployments")
                    }
                    None => "ECS lists no deployment for the service".into(),
                })
            }
        }
    }

    /// The events since the deployment began, newest first.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        let began = self.deployment.as_ref().map(|ours| ours.created_at);
        self.service.events.iter().filter(move |event| Some(event.created_at) >= began)
    }

    /// What ECS has complained of since the service was last steady.
    pub fn complaints(&self) -> Vec<String> {
        let is_complaint =
            |event: &&Event| COMPLAINTS.iter().any(|phrase| event.message.contains(phrase));
        let since_steady = self
            .events()
            .skip_while(|event| !is_complaint(event))
            .take_while(|event| !is_steady(event));
        let mut lines: Vec<String> = Vec::new();
        for line in since_steady.filter(is_complaint).map(|event| format!("ECS: {}", event.message))
        {
            if lines.len() < COMPLAINTS_SHOWN && !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.reverse();
        lines
    }

    fn read_is_newer_than(&self, ours: &Deployment) -> bool {
        let is_later = |deployment: &Deployment| {
            !self.earlier.contains(&deployment.id) && deployment.created_at >= ours.created_at
                || deployment.updated_at > ours.created_at
        };
        self.service.deployments.iter().any(is_later)
            || self.service.events.iter().any(|event| event.created_at > ours.created_at)
    }

    fn loss(&self, ours: &Deployment) -> Finding {
        let name = |deployment: &Deployment| {
            format!("{} ({})", deployment.id, name_in(&deployment.task_definition))
        };
        let successor = self.service.primary().filter(|primary| primary.id != ours.id);
        // Once a failed deployment is no longer listed, only an event says that it failed.
        let says_failed = |event: &&Event| {
            event.message.contains(&ours.id) && event.message.contains("deployment failed")
        };
        let reason = self
            .failure_reason
            .clone()
            .or_else(|| Some(self.events().find(says_failed)?.message.clone()));
        let rolls_back = |successor: &Deployment| {
            self.earlier.contains(&successor.id)
                || successor
                    .rollout_state_reason
                    .as_ref()
                    .is_some_and(|reason| reason.contains("rolling back"))
        };
        let symptom = self.symptom().map(|symptom| format!(": {symptom}")).unwrap_or_default();
        let cause = match successor {
            Some(successor) if reason.is_some() || rolls_back(successor) => {
                format!(
                    "Deployment {} was rolled back to {}{symptom}",
                    name(ours),
                    name_in(&successor.task_definition)
                )
            }
            Some(successor) => {
                return Finding::failed(format!("Deployment {} was superseded by {}", name(ours), name(successor)))
                    .next_step("Find out what else deploys this service; CloudTrail has the UpdateService call.");
            }
            None if reason.is_some() => {
                format!("ECS marked deployment {} as failed{symptom}", name(ours))
            }
            None => format!("ECS no longer lists deployment {}{symptom}", name(ours)),
        };
        Finding::failed(cause)
            .evidence(self.failure_reason.clone().filter(|reason| !reason.is_empty()))
    }
}

pub(super) fn is_steady(event: &Event) -> bool {
    event.message.contains("has reached a steady state")
}
