//! The tags of load balancers and target groups, which AWS gives for many at a time.

use std::collections::HashMap;

use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;
use settle_wire::api::elbv2::{ADD_TAGS, DESCRIBE_TAGS, REMOVE_TAGS};
use settle_wire::batch_size;

pub(super) const TAGGING: Tagging = Tagging { add: &ADD_TAGS, remove: &REMOVE_TAGS };

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(default)]
    tag_descriptions: Vec<Description>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Description {
    resource_arn: String,
    #[serde(default)]
    tags: Tags,
}

/// The items as results have them, with their tags. One that has been deleted since is left out.
pub(super) async fn add(context: &Reader<'_>, items: Vec<Item>, arn: &str) -> Result<Value> {
    let arns: Vec<&str> = items.iter().map(|item| text(item, arn)).collect();
    let mut replies = Vec::new();
    for batch in arns.chunks(batch_size(&DESCRIBE_TAGS)) {
        match read(context, batch).await? {
            Some(reply) => replies.push(reply),
            None => {
                for one in batch.chunks(1) {
                    replies.extend(read(context, one).await?);
                }
            }
        }
    }
    let described = replies.into_iter().flat_map(|reply| reply.tag_descriptions);
    let tags: HashMap<_, _> = described.map(|entry| (entry.resource_arn, entry.tags)).collect();
    let tagged = |mut item: Item| {
        item.insert("Tags".into(), tags.get(text(&item, arn))?.into());
        Some(with_tags(item))
    };
    Ok(items.into_iter().filter_map(tagged).collect())
}

pub(super) async fn of(context: &Reader<'_>, arn: &str) -> Result<Tags> {
    let reply: Reply = context.read(&DESCRIBE_TAGS, json!({"ResourceArns": [arn]})).await?;
    Ok(reply.tag_descriptions.into_iter().next().map(|it| it.tags).unwrap_or_default())
}

async fn read(context: &Reader<'_>, arns: &[&str]) -> Result<Option<Reply>> {
    unless_absent(&DESCRIBE_TAGS, context.read(&DESCRIBE_TAGS, json!({"ResourceArns": arns})).await)
}
