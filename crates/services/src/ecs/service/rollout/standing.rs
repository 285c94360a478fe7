//! Whether the followed deployment is still the one that the service runs.

use settle_engine::prelude::*;

use super::record::Rollout;
use super::written::Agreement;
use crate::ecs::service::view::{Deployment, DeploymentStatus, Event};
use crate::ecs::stopped::in_brief;

const COMPLAINTS_SHOWN: usize = 3;

/// Phrases of the events in which ECS says that something is wrong.
const COMPLAINTS: &[&str] = &["unable to", "failed", "is unhealthy", "rolling back"];

pub(super) fn is_complaint(event: &Event) -> bool {
    COMPLAINTS.iter().any(|phrase| event.says(phrase))
}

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
        let (name, controller) = (self.name.key(), self.service.outside_controller());
        if self.deleted {
            let cause = format!("The service {name} was deleted during the wait");
            return Standing::Lost(Finding::failed(cause));
        }
        let followed = self.deployment.as_ref().filter(|_| controller.is_none());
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
                let cause = format!("Something else changed {field} of {name} during the wait");
                Standing::Lost(Finding::failed(cause).likely())
            }
            (Agreement::Shown, Some(ours)) => Standing::Primary(ours),
            (Agreement::Shown, None) => Standing::Unverifiable(match controller {
                Some(kind) => format!("the {kind} controller runs this service's deployments"),
                None => "ECS lists no deployment for the service".into(),
            }),
        }
    }

    /// The events since the deployment began, newest first.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        let began = self.deployment.as_ref().map(|ours| ours.created_at);
        self.service.events.iter().filter(move |event| Some(event.created_at) >= began)
    }

    /// Those since ECS last called the service steady.
    pub fn unsteady_events(&self) -> impl Iterator<Item = &Event> {
        self.events().take_while(|event| !event.is_steady())
    }

    /// What ECS has complained of since the service was last steady.
    pub fn complaints(&self) -> Vec<String> {
        let from_last = self.events().skip_while(|event| !is_complaint(event));
        let since_steady = from_last.take_while(|event| !event.is_steady());
        // Events that differ only in the task or instance that they name are one complaint.
        let gist = |event: &Event| {
            let words = event.message.rsplit_once(") is ").map_or(&*event.message, |it| it.1);
            words.replace(|it: char| it.is_ascii_hexdigit(), "")
        };
        let mut shown: Vec<&Event> = Vec::new();
        for event in since_steady.filter(|event| is_complaint(event)) {
            if shown.len() < COMPLAINTS_SHOWN && !shown.iter().any(|it| gist(it) == gist(event)) {
                shown.push(event);
            }
        }
        let line = |it: &Event| format!("{} ECS: {}", it.created_at, in_brief(&it.message));
        shown.into_iter().rev().map(line).collect()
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
        let told = self.events().find(|event| event.says(id) && event.says("deployment failed"));
        let given = self.failure_reason.clone();
        filled(given.clone()).or(told.map(|event| event.message.clone())).or(given)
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
        self.successor().is_some_and(|it| it.is_completed() && it.updated_at.0 <= self.began)
    }

    fn loss(&self, ours: &Deployment) -> Finding {
        let (ours, reason) = (ours.label(), self.ecs_verdict());
        let symptom = self.symptom().map(|symptom| format!(": {symptom}")).unwrap_or_default();
        let cause = match self.successor() {
            Some(successor) if self.was_rolled_back() => {
                let revision = name_in(&successor.task_definition);
                format!("Deployment {ours} was rolled back to {revision}{symptom}")
            }
            Some(successor) => {
                return Finding::failed(format!("Deployment {ours} was superseded by {}", successor.label()))
                    .next_step("Find out what else deploys this service; CloudTrail has the UpdateService call.");
            }
            None if reason.is_some() => format!("ECS marked deployment {ours} as failed{symptom}"),
            None => format!("ECS no longer lists deployment {ours}{symptom}"),
        };
        // An event that gives the same reason is among the complaints.
        let told = self.events().any(|event| event.says("deployment failed"));
        Finding::failed(cause).evidence(reason.filter(|reason| !told && !reason.is_empty()))
    }
}
