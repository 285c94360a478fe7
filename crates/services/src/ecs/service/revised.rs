//! The settings that only a service's revision shows.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::fields;
use super::view::Service;

pub(super) const FIELDS: &[&str] = &["gatewayConnectors", "monitoring"];

pub(super) const READ: Permission =
    Permission::needed(&ecs::DESCRIBE_SERVICE_REVISIONS, "`monitoring` and `gateway_connectors`");

/// Those settings, if `wanted` has any of them. A revision has its deployment's number, and never
/// changes.
pub(super) async fn read(
    reader: &Reader<'_>,
    service: &Service,
    wanted: &Map<String, Value>,
) -> Result<Map<String, Value>> {
    let is_asked = FIELDS.iter().any(|field| wanted.contains_key(*field));
    let Some(deployment) = service.primary().filter(|_| is_asked) else { return Ok(Map::new()) };
    let stem = service.service_arn.replacen(":service/", ":service-revision/", 1);
    let input = json!({"serviceRevisionArns": [format!("{stem}/{}", name_in(&deployment.id))]});
    let wait =
        Wait::new(format!("the revision of deployment {}", deployment.id), patience::READ_BACK);
    wait.until(reader, async |reader, _| {
        let (operation, input) = (&ecs::DESCRIBE_SERVICE_REVISIONS, input.clone());
        let mut found: Vec<Item> = reader.read_member(operation, input, "serviceRevisions").await?;
        Ok(Status::of(found.pop(), "ECS does not show it yet"))
    })
    .await
}

/// Those of `wanted` that `revision` does not have.
pub(super) fn changes(
    revision: &Map<String, Value>,
    wanted: &Map<String, Value>,
) -> Map<String, Value> {
    fields::differing(revision, wanted.iter().filter(|(field, _)| FIELDS.contains(&&***field)))
}
