//! A revision that check mode would register.

use settle_engine::prelude::*;

use super::view::Definition;

/// The members by which ECS would describe it, beside its content.
pub(super) async fn identity(
    context: &Reader<'_>,
    family: &str,
    revision: u32,
    previous: Option<&Definition>,
) -> Result<Map<String, Value>> {
    let arn = match previous.and_then(|it| it.task_definition_arn.rsplit_once(':')) {
        Some((stem, _)) => format!("{stem}:{revision}"),
        None => {
            context.would_be_arn("ecs", &format!("task-definition/{family}:{revision}")).await?
        }
    };
    let identity = json!({"taskDefinitionArn": arn, "family": family, "revision": revision, "status": "ACTIVE"});
    Ok(members(identity))
}
