//! Whether an UpdateService whose reply was lost took effect.

use settle_engine::cause::between;
use settle_engine::prelude::*;

use super::fields::{self, fingerprint};
use super::view::{Reply, Service};
use crate::ecs::task_definition::view::revision_in;

/// The update is sent again only if the service is just as it was. Once anything else has moved it,
/// sending again could undo a rollback or another pipeline's deployment.
pub(super) fn effect(
    before: &Service,
    service: Service,
    changes: &Map<String, Value>,
    force: bool,
) -> Result<Option<Reply>> {
    let new = Vec::from_iter(service.deployments.iter().filter(|it| !before.lists(&it.id)));
    // A bare family shows only as some revision of it.
    let definition = changes.get("taskDefinition").and_then(Value::as_str);
    let unpinned = definition.is_some_and(|name| revision_in(name).is_none());
    let mut missing = fields::changes(&service.whole, changes);
    missing.retain(|field, _| match field.as_str() {
        "taskDefinition" => !unpinned,
        // Autoscaling may have moved the count on, so a new deployment speaks for one that has moved.
        "desiredCount" => new.is_empty() || service.desired_count == before.desired_count,
        _ => true,
    });
    let deployed = match new[..] {
        [] => !force && !unpinned,
        [only] => service.primary().is_some_and(|primary| primary.id == only.id),
        _ => false,
    };
    if missing.is_empty() && deployed {
        return Ok(Some(Reply { service }));
    }
    let stands = |it: &String| fingerprint(&before.whole, it) == fingerprint(&service.whole, it);
    // One that has come and been rolled back between two looks is left only in the events.
    let since = before.events.first().map(|event| event.created_at);
    let mut news = service.events.iter().filter(|event| Some(event.created_at) >= since);
    let is_unknown =
        |id: &str| !before.lists(id) && !before.events.iter().any(|it| it.message.contains(id));
    let has_passed =
        news.any(|it| between(&it.message, "(deployment ", ")").is_some_and(is_unknown));
    if new.is_empty() && !has_passed && missing.keys().all(stands) {
        return Ok(None);
    }
    let runs = service.primary().map(|it| format!(": it now runs deployment {}", it.label()));
    let cause = "It was not sent again, because the service has moved on";
    Err(Finding::failed(format!("{cause}{}", runs.unwrap_or_default())))
}
