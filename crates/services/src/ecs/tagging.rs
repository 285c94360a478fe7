//! Reads and changes the tags of anything in ECS.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_engine::patience::READ_BACK;
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::wait::{Status, Wait, Watch};
use settle_wire::api::ecs;
use settle_wire::batch_size;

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
    until_shown(context, arn, &changes, held, READ_BACK).await
}

/// Keeps `latest` up to date, however the wait ends.
pub(super) async fn until_shown(
    context: &Context<'_>,
    arn: &str,
    changes: &TagChanges,
    latest: &mut Tags,
    timeout: Duration,
) -> Result<()> {
    let mut watch = Shown { arn, changes, latest };
    Wait::new(format!("the tags of {arn}"), timeout).run(context, &mut watch).await
}

pub(super) async fn tags_of(context: &Context<'_>, arn: &str) -> Result<Tags> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(default)]
        tags: Tags,
    }
    let input = json!({"resourceArn": arn});
    Ok(context.read::<Reply>(&ecs::LIST_TAGS_FOR_RESOURCE, input).await?.tags)
}

struct Shown<'a> {
    arn: &'a str,
    changes: &'a TagChanges,
    latest: &'a mut Tags,
}

impl Watch for Shown<'_> {
    type Observation = Tags;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Tags> {
        *self.latest = tags_of(context, self.arn).await?;
        Ok(self.latest.clone())
    }

    fn judge(&self, tags: Tags) -> Status<()> {
        if self.changes.shown_in(&tags) {
            Status::Done(())
        } else {
            Status::Waiting("ECS does not show the change yet".into())
        }
    }
}
