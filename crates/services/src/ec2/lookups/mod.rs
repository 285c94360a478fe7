//! The modules that look up networks, images, addresses, regions and zones.

pub(crate) mod addresses;
pub(crate) mod endpoints;
pub(crate) mod gateways;
pub(crate) mod images;
pub(crate) mod nat_gateways;
pub(crate) mod peerings;
pub(crate) mod regions;
pub(crate) mod route_tables;
pub(crate) mod security_groups;
pub(crate) mod subnets;
pub(crate) mod vpcs;
pub(crate) mod zones;

use futures_util::future::LocalBoxFuture;
use settle_engine::lookup::with_tags;
use settle_engine::prelude::*;

use super::filters::Filters;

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

/// Runs such a module. `id` is the member that tells two items apart, and `key` that of the result.
fn list<'a>(
    context: &'a Reader<'_>,
    arguments: Arguments,
    operation: &'static Operation,
    id: &'static str,
    shape: fn(Item) -> Item,
    key: &'static str,
) -> LocalBoxFuture<'a, Result<()>> {
    Box::pin(async move {
        let OnlyFilters { filters } = arguments.parse()?;
        Filters::given(filters)?.lookup(operation, id).shaped(shape).report(context, key).await
    })
}

/// Repeats the member `id` under the key `id`.
fn with_id(mut item: Item, id: &str) -> Item {
    item.insert("id".into(), item.get(id).cloned().unwrap_or_default());
    with_tags(item)
}
