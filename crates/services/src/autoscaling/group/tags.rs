//! A group's tags, each of which its instances may get too.

use settle_engine::options::coerce;
use settle_engine::prelude::*;
use settle_wire::api::autoscaling::{CREATE_OR_UPDATE_TAGS, DELETE_TAGS};

use crate::autoscaling::view::{Fleet, Tag};

const PROPAGATE: &str = "propagate_at_launch";

pub(super) fn read(option: &[Item]) -> Result<Vec<Tag>> {
    let mut tags = Vec::<Tag>::new();
    for mapping in option {
        let propagate_at_launch = mapping.get(PROPAGATE).map_or(Some(true), coerce::boolean);
        let propagate_at_launch = propagate_at_launch.ok_or_else(|| {
            Finding::refused(format!("In `tags`, `{PROPAGATE}` must be true or false"))
        })?;
        for (key, value) in mapping.iter().filter(|(key, _)| *key != PROPAGATE) {
            let value = coerce::text(value).ok_or_else(|| {
                Finding::refused(format!(
                    "The tag `{key}` must be text, not {}",
                    coerce::type_of(value)
                ))
            })?;
            tags.retain(|earlier| earlier.key != *key);
            tags.push(Tag { key: key.clone(), value, propagate_at_launch });
        }
    }
    Ok(tags)
}

fn shown<'a>(tags: impl Iterator<Item = &'a Tag>) -> Item {
    let entry =
        |it: &Tag| (it.key.clone(), json!({"value": it.value, PROPAGATE: it.propagate_at_launch}));
    tags.map(entry).collect()
}

pub(super) fn field(group: &str, fleet: &Fleet, wanted: &[Tag], purge: bool) -> Field {
    let sent = |it: &Tag| {
        json!({
            "ResourceId": group, "ResourceType": "auto-scaling-group",
            "Key": it.key, "Value": it.value, "PropagateAtLaunch": it.propagate_at_launch,
        })
    };
    let is_unwanted = |it: &&Tag| {
        purge && !it.key.starts_with("aws:") && wanted.iter().all(|own| own.key != it.key)
    };
    let (going, staying): (Vec<&Tag>, Vec<&Tag>) = fleet.tags.iter().partition(is_unwanted);
    let set = Vec::from_iter(wanted.iter().filter(|it| !fleet.tags.contains(it)).map(sent));
    // Removal comes first, to make room under the limit of 50.
    Field::new("tags", shown(fleet.tags.iter()), Some(shown(staying.into_iter().chain(wanted))))
        .listing(&DELETE_TAGS, "Tags", &Vec::from_iter(going.into_iter().map(sent)))
        .listing(&CREATE_OR_UPDATE_TAGS, "Tags", &set)
        .sent_as(json!({"Tags": set}))
}
