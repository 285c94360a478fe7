//! The tags of load balancers and target groups, which AWS gives for many at a time.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use settle_engine::context::{Context, unless_absent};
use settle_engine::finding::Result;
use settle_engine::lookup::{Item, text, with_tags};
use settle_engine::tags::Tags;
use settle_wire::api::elbv2::DESCRIBE_TAGS;
use settle_wire::batch_size;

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
pub(super) async fn add(context: &Context<'_>, items: Vec<Item>, arn: &str) -> Result<Value> {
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

async fn read(context: &Context<'_>, arns: &[&str]) -> Result<Option<Reply>> {
    unless_absent(&DESCRIBE_TAGS, context.read(&DESCRIBE_TAGS, json!({"ResourceArns": arns})).await)
}
