//! What a task wrote, so that a read from before the write is never taken for the result.

use settle_engine::prelude::*;

use crate::ecs::service::fields;
use crate::ecs::service::view::Service;

/// How long a service's old state is taken for a stale read, and not for someone else's change.
const UNSEEN_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Default, Deserialize, Serialize)]
pub(in crate::ecs::service) struct Written {
    pub tags: TagChanges,
    pub is_creation: bool,
    /// Each changed field, with its value before the write and in the write's reply.
    fields: Vec<(String, Value, Value)>,
    pub(super) at: Option<Timestamp>,
    /// The write made a new deployment.
    pub(super) deployed: bool,
    /// The deployments that the service had before that one.
    replaced: Vec<String>,
}

/// How one read compares with what was written.
pub(super) enum Agreement {
    Shown,
    /// This field still has its old value.
    NotYet(String),
    /// This field has neither value, so somebody else has changed it.
    Overwritten(String),
}

impl Written {
    pub fn record(
        &mut self,
        context: &Reader<'_>,
        before: Option<&Service>,
        after: &Service,
        changed: impl IntoIterator<Item = String>,
    ) {
        self.at = Some(context.clock().now());
        self.is_creation = before.is_none();
        let known = |id: &str| {
            before.is_some_and(|before| before.deployments.iter().any(|old| old.id == id))
        };
        if let Some(new) = after.primary().filter(|primary| !known(&primary.id)) {
            self.deployed = true;
            let old = before.iter().flat_map(|before| &before.deployments);
            self.replaced = old.map(|old| old.id.clone()).collect();
            context.started(format!("deployment {} of {}", new.id, name_in(&new.task_definition)));
        }
        let Some(before) = before else { return };
        for field in changed {
            let [old, new] = [before, after].map(|service| fields::current(&service.whole, &field));
            self.fields.push((field, old, new));
        }
    }

    pub fn record_tags(&mut self, context: &Reader<'_>, changes: TagChanges) {
        self.at = Some(context.clock().now());
        self.tags = changes;
    }

    pub fn is_empty(&self) -> bool {
        self.at.is_none()
    }

    /// No reply to a write has shown the service's settings.
    pub fn is_at_most_tags(&self) -> bool {
        self.is_empty() || (!self.tags.is_empty() && self.fields.is_empty() && !self.deployed)
    }

    pub(super) fn changed_count(&self) -> bool {
        self.fields.iter().any(|(field, ..)| field == "desiredCount")
    }

    /// Whether a read may be from before this write.
    pub fn is_missing_from(&self, service: &Service, now: Timestamp) -> bool {
        let only_old = service.deployments.iter().all(|it| self.replaced.contains(&it.id));
        let undeployed = self.deployed && only_old && self.may_be_unseen(now);
        undeployed || matches!(self.agreement(service, now), Agreement::NotYet(_))
    }

    pub(super) fn may_be_unseen(&self, now: Timestamp) -> bool {
        self.at.is_some_and(|at| now < settle_wire::clock::later(at, UNSEEN_PATIENCE))
    }

    pub(super) fn agreement(&self, service: &Service, now: Timestamp) -> Agreement {
        let stale = self.may_be_unseen(now);
        for (field, old, new) in &self.fields {
            let held = fields::current(&service.whole, field);
            if fields::same(field, &held, new) {
                continue;
            }
            if stale && fields::same(field, &held, old) {
                return Agreement::NotYet(field.clone());
            }
            // Autoscaling may move the count at any time, and the rollout follows it.
            if field != "desiredCount" {
                return Agreement::Overwritten(field.clone());
            }
        }
        match self.tags.shown_in(&service.tags) {
            true => Agreement::Shown,
            false if stale => Agreement::NotYet("tags".into()),
            false => Agreement::Overwritten("tags".into()),
        }
    }
}
