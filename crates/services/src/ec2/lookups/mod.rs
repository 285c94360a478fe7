//! The modules that look up networks, images, addresses, regions and zones.

pub(crate) mod addresses;
pub(crate) mod images;
pub(crate) mod regions;
pub(crate) mod security_groups;
pub(crate) mod subnets;
pub(crate) mod vpcs;
pub(crate) mod zones;

use settle_engine::lookup::with_tags;
use settle_engine::prelude::*;

const FILTERS: Opt = Opt::new(
    "filters",
    Kind::Mapping,
    "EC2's filters for this kind of thing, each with a value or a list. `*` and `?` are wildcards. Nothing passes an empty list.",
).narrows();

options! {
    /// The options of a module that has no others.
    struct OnlyFilters {
        filters: Option<Item> = FILTERS,
    }
}

/// Repeats the member `id` under the key `id`.
fn with_id(mut item: Item, id: &str) -> Item {
    item.insert("id".into(), item.get(id).cloned().unwrap_or_default());
    with_tags(item)
}
