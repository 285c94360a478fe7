//! What a task wrote, so that a read from before the write is never taken for the result. The
//! user's other processes learn it from a file, so it holds digests in place of values.

use settle_engine::context::digest;
use settle_engine::prelude::*;
use settle_wire::clock::later;

use crate::ecs::service::fields::fingerprint;
use crate::ecs::service::view::{Service, ServiceName, ServiceStatus};

#[derive(Clone, Default, Deserialize, Serialize)]
pub(in crate::ecs::service) struct Written {
    /// Each changed tag's key, with its value unless it was removed.
    tags: Vec<(u64, Option<u64>)>,
    /// Each changed field, with its value before the write and in the write's reply.
    fields: Vec<(String, u64, u64)>,
    at: Option<Timestamp>,
    /// The write made a new deployment.
    pub deployed: bool,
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
    /// What the user's last task wrote to the service.
    pub fn recall(context: &Reader<'_>, name: &ServiceName) -> Self {
        context.doubts().recall(&name.key()).unwrap_or_default()
    }

    /// The service, from a read that is not from before that write. Such a one could make a real
    /// change look like none.
    pub async fn find_after_earlier(
        context: &Reader<'_>,
        name: &ServiceName,
    ) -> Result<Option<Service>> {
        let earlier = Self::recall(context, name);
        loop {
            let (service, now) = (name.find(context).await?, context.clock().now());
            let alive = service.as_ref().filter(|it| it.status != ServiceStatus::Inactive);
            if !alive.is_some_and(|service| earlier.is_missing_from(service, now)) {
                return Ok(service);
            }
            context.await_earlier_change().await?;
        }
    }

    pub fn record(
        &mut self,
        context: &Reader<'_>,
        name: &ServiceName,
        before: &Service,
        after: &Service,
        changes: &Map<String, Value>,
    ) {
        if let Some(new) = after.primary().filter(|primary| !before.lists(&primary.id)) {
            self.deployed = true;
            self.replaced = before.deployments.iter().map(|old| old.id.clone()).collect();
            context.started(format!("deployment {} of {}", new.id, name_in(&new.task_definition)));
        }
        for field in changes.keys() {
            let [old, new] = [before, after].map(|service| fingerprint(&service.whole, field));
            self.fields.push((field.clone(), old, new));
        }
        self.share(context, name);
    }

    pub fn record_tags(&mut self, context: &Reader<'_>, name: &ServiceName, changes: &TagChanges) {
        let set = changes.set.0.iter().map(|(key, value)| (digest(key), Some(digest(value))));
        self.tags = set.chain(changes.remove.iter().map(|key| (digest(key), None))).collect();
        self.share(context, name);
    }

    fn share(&mut self, context: &Reader<'_>, name: &ServiceName) {
        self.at = Some(context.clock().now());
        context.doubts().remember(&name.key(), self);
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
        self.is_undeployed(service, now)
            || matches!(self.agreement(service, now), Agreement::NotYet(_))
    }

    /// The same, by its deployments alone.
    pub(super) fn is_undeployed(&self, service: &Service, now: Timestamp) -> bool {
        let only_old = service.deployments.iter().all(|it| self.replaced.contains(&it.id));
        self.deployed && only_old && self.may_be_unseen(now)
    }

    /// Until then, the old state is taken for a stale read, and not for someone else's change.
    pub(super) fn may_be_unseen(&self, now: Timestamp) -> bool {
        self.at.is_some_and(|at| now < later(at, patience::READ_BACK))
    }

    pub(super) fn agreement(&self, service: &Service, now: Timestamp) -> Agreement {
        let stale = self.may_be_unseen(now);
        for (field, old, new) in &self.fields {
            match fingerprint(&service.whole, field) {
                held if held == *new => {}
                held if held == *old && stale => return Agreement::NotYet(field.clone()),
                // Autoscaling may move the count at any time, and the rollout follows it.
                _ if field == "desiredCount" => {}
                _ => return Agreement::Overwritten(field.clone()),
            }
        }
        let held =
            |key| service.tags.0.iter().find(|it| digest(it.0) == key).map(|it| digest(it.1));
        match self.tags.iter().all(|(key, value)| held(*key) == *value) {
            true => Agreement::Shown,
            false if stale => Agreement::NotYet("tags".into()),
            false => Agreement::Overwritten("tags".into()),
        }
    }
}
