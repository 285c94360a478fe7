//! Reads and changes the tags of anything in ECS.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

pub(super) const TAGGING: Tagging =
    Tagging { add: &ecs::TAG_RESOURCE, remove: &ecs::UNTAG_RESOURCE };

pub(super) async fn apply(context: &Context<'_>, arn: &str, changes: &TagChanges) -> Result<()> {
    TAGGING.write(context, json!({"resourceArn": arn}), changes).await
}

/// Sets those of `wanted` that `held` lacks, and waits until ECS shows them.
pub(super) async fn add(
    context: &Context<'_>,
    arn: &str,
    wanted: &Tags,
    held: &mut Tags,
) -> Result<()> {
    let changes = held.changes_to(wanted, false);
    if changes.is_empty() {
        return Ok(());
    }
    apply(context, arn, &changes).await?;
    Wait::new(format!("the tags of {arn}"), patience::READ_BACK)
        .until(context, async |reader, _| {
            *held = tags_of(reader, arn).await?;
            Ok(Status::of(changes.shown_in(held).then_some(()), "ECS does not show the change yet"))
        })
        .await
}

pub(super) async fn tags_of(reader: &Reader<'_>, arn: &str) -> Result<Tags> {
    reader.read_member(&ecs::LIST_TAGS_FOR_RESOURCE, json!({"resourceArn": arn}), "tags").await
}
