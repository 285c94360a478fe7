//! Whether an UpdateService whose reply was lost took effect.

use settle_engine::prelude::*;

use super::fields;
use super::view::{Reply, Service, ServiceName};
use crate::ecs::task_definition::view::revision_in;

pub(super) struct Updated<'a> {
    pub name: &'a ServiceName,
    pub before: &'a Service,
    pub changes: &'a Map<String, Value>,
    pub force: bool,
}

impl Updated<'_> {
    /// The update is sent again only if the service is just as it was. Once anything else has
    /// moved it, sending again could undo a rollback or another pipeline's deployment.
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<Reply>> {
        let Some(service) = self.name.find(context).await? else { return Ok(None) };
        let known = |id: &str| self.before.deployments.iter().any(|old| old.id == id);
        let new: Vec<_> = service.deployments.iter().filter(|it| !known(&it.id)).collect();
        let moved = |field: &str| {
            let [before, now] = [self.before, &service].map(|it| fields::current(&it.whole, field));
            !fields::same(field, &before, &now)
        };
        // A bare family shows only as some revision of it.
        let definition = self.changes.get("taskDefinition").and_then(Value::as_str);
        let unpinned = definition.is_some_and(|name| revision_in(name).is_none());
        let mut missing = fields::changes(&service.whole, self.changes);
        missing.retain(|field, _| match field.as_str() {
            "taskDefinition" => !unpinned,
            // Autoscaling may have moved the count since, so a new deployment speaks for it.
            "desiredCount" => new.is_empty(),
            _ => true,
        });
        let deployed = match new[..] {
            [] => !self.force && !unpinned,
            [only] => service.primary().is_some_and(|primary| primary.id == only.id),
            _ => false,
        };
        if missing.is_empty() && deployed {
            return Ok(Some(Reply { service }));
        }
        if new.is_empty() && !missing.keys().any(|field| moved(field)) {
            return Ok(None);
        }
        let primary = service.primary().map(|it| {
            format!(": it now runs deployment {} ({})", it.id, name_in(&it.task_definition))
        });
        let cause = format!(
            "It was not sent again, because the service has moved on{}",
            primary.unwrap_or_default()
        );
        Err(Finding::failed(cause))
    }
}
