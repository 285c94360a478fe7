//! Reads and writes the tags of any EC2 resources.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_engine::tags::{TagChanges, Tags};
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;
use crate::ec2::view::parts;

parts! {
    Tag { resource_id: String, key: String, value: String }
}

/// A resource with no tags is left out, as is one that does not exist.
pub(in crate::ec2) async fn read(
    context: &Context<'_>,
    ids: &[String],
) -> Result<BTreeMap<String, Tags>> {
    let filters = Filters::default().and("resource-id", ids);
    let mut tags = BTreeMap::<String, Tags>::new();
    for tag in filters.read::<Tag>(context, &ec2::DESCRIBE_TAGS).await? {
        tags.entry(tag.resource_id).or_default().0.insert(tag.key, tag.value);
    }
    Ok(tags)
}

pub(in crate::ec2) async fn write(
    context: &Context<'_>,
    ids: &[String],
    changes: &TagChanges,
) -> Result<()> {
    // Removal comes first, to make room under the limit of 50. With no keys it would remove all.
    if !changes.remove.is_empty() {
        let keys: Value = changes.remove.iter().map(|key| json!({"Key": key})).collect();
        let input = json!({"Resources": ids, "Tags": keys});
        context.write::<IgnoredAny>(&ec2::DELETE_TAGS, input).await?;
    }
    if !changes.set.0.is_empty() {
        let input = json!({"Resources": ids, "Tags": changes.set.to_pairs("Key", "Value")});
        context.write::<IgnoredAny>(&ec2::CREATE_TAGS, input).await?;
    }
    Ok(())
}

/// Tags for what a call creates, of each of these resource types.
pub(in crate::ec2) fn on_creation(tags: &Tags, types: &[&str]) -> Option<Value> {
    let pairs = tags.to_pairs("Key", "Value");
    let specification = |kind| json!({"ResourceType": kind, "Tags": pairs});
    (!pairs.is_empty()).then(|| types.iter().map(specification).collect())
}
