//! Reads and writes the tags of any EC2 resources.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;
use crate::ec2::view::parts;

pub(in crate::ec2) const TAGGING: Tagging =
    Tagging { add: &ec2::CREATE_TAGS, remove: &ec2::DELETE_TAGS };

parts! {
    Tag { resource_id: String, key: String, value: String }
}

/// A resource with no tags is left out, as is one that does not exist.
pub(in crate::ec2) async fn read(
    context: &Reader<'_>,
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
    TAGGING.write(context, json!({"Resources": ids}), changes).await
}

/// Tags for what a call creates, of each of these resource types.
pub(in crate::ec2) fn on_creation(tags: &Tags, types: &[&str]) -> Option<Value> {
    let pairs = tags.to_pairs("Key", "Value");
    let specification = |kind| json!({"ResourceType": kind, "Tags": pairs});
    (!pairs.is_empty()).then(|| types.iter().map(specification).collect())
}
