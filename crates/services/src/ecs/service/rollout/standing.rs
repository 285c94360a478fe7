//! Whether the followed deployment is still the one that the service runs.

use settle_engine::prelude::*;

use super::record::Rollout;
use super::written::Agreement;
use crate::ecs::service::view::{Deployment, DeploymentStatus, Event, RolloutState};
use crate::ecs::stopped::in_brief;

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

impl Rollout {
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
        // Events that differ only in the task or instance that they name are one complaint.
        let gist = |event: &Event| {
            event
                .message
                .rsplit_once(") is ")
                .map_or(&*event.message, |it| it.1)
                .replace(|it: char| it.is_ascii_hexdigit(), "")
        };
        let mut shown: Vec<&Event> = Vec::new();
        for event in since_steady.filter(is_complaint) {
            if shown.len() < COMPLAINTS_SHOWN && !shown.iter().any(|it| gist(it) == gist(event)) {
                shown.push(event);
            }
        }
        shown
            .iter()
            .rev()
            .map(|it| format!("{} ECS: {}", it.created_at, in_brief(&it.message)))
            .collect()
    }

    fn read_is_newer_than(&self, ours: &Deployment) -> bool {
        let is_later = |deployment: &Deployment| {
            !self.earlier.contains(&deployment.id) && deployment.created_at >= ours.created_at
                || deployment.updated_at > ours.created_at
        };
        self.service.deployments.iter().any(is_later)
            || self.service.events.iter().any(|event| event.created_at > ours.created_at)
    }

    /// Why ECS failed the deployment, if it did.
    pub fn ecs_verdict(&self) -> Option<String> {
        let id = &self.deployment.as_ref()?.id;
        // Once a failed deployment is no longer listed, only an event says that it failed.
        let says_failed = |event: &&Event| {
            event.message.contains(id) && event.message.contains("deployment failed")
        };
        let told = self.events().find(says_failed).map(|event| event.message.clone());
        self.failure_reason
            .clone()
            .filter(|reason| !reason.is_empty())
            .or(told)
            .or(self.failure_reason.clone())
    }

    fn successor(&self) -> Option<&Deployment> {
        let ours = self.deployment.as_ref()?;
        self.service.primary().filter(|primary| primary.id != ours.id)
    }

    pub fn was_rolled_back(&self) -> bool {
        self.successor().is_some_and(|successor| {
            let reason = successor.rollout_state_reason.as_deref().unwrap_or_default();
            self.ecs_verdict().is_some()
                || self.earlier.contains(&successor.id)
                || reason.contains("rolling back")
        })
    }

    /// Its rollback was complete at the first look.
    pub fn was_lost_before(&self) -> bool {
        self.successor().is_some_and(|it| {
            it.rollout_state == Some(RolloutState::Completed) && it.updated_at.0 <= self.began
        })
    }

    fn loss(&self, ours: &Deployment) -> Finding {
        let (name, successor, reason) = (Deployment::label, self.successor(), self.ecs_verdict());
        let symptom = self.symptom().map(|symptom| format!(": {symptom}")).unwrap_or_default();
        let cause = match successor {
            Some(successor) if self.was_rolled_back() => {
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
        // An event that gives the same reason is among the complaints.
        let told = self.events().any(|event| event.message.contains("deployment failed"));
        Finding::failed(cause).evidence(reason.filter(|reason| !told && !reason.is_empty()))
    }
}

pub(super) fn is_steady(event: &Event) -> bool {
    event.message.contains("has reached a steady state")
}
