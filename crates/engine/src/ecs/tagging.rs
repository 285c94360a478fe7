//! Changes the tags of anything in ECS.

use serde::de::IgnoredAny;
use serde_json::json;
use settle_wire::api::ecs;
use settle_wire::batch_size;

use crate::context::Context;
use crate::finding::Result;
use crate::tags::TagChanges;

/// Removals go first, so that the limit of 50 tags is not passed on the way.
pub(super) async fn apply(context: &Context<'_>, arn: &str, changes: &TagChanges) -> Result<()> {
    for keys in changes.remove.chunks(batch_size(&ecs::UNTAG_RESOURCE)) {
        let input = json!({"resourceArn": arn, "tagKeys": keys});
        context.write::<IgnoredAny>(&ecs::UNTAG_RESOURCE, input).await?;
    }
    for tags in changes.set.to_pairs("key", "value").chunks(batch_size(&ecs::TAG_RESOURCE)) {
        let input = json!({"resourceArn": arn, "tags": tags});
        context.write::<IgnoredAny>(&ecs::TAG_RESOURCE, input).await?;
    }
    Ok(())
}
