//! The `ec2_vpc_route_table_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{OnlyFilters, with_id};
use crate::ec2::filters::Filters;

/// The most that DescribeRouteTables takes, which is less than EC2's other lists do.
const PAGE_SIZE: u32 = 100;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_route_table_info",
    former_names: &["ec2_vpc_route_table_facts"],
    summary: "Describes route tables.",
    notes: &[],
    options: OnlyFilters::OPTIONS,
    returns: &[("route_tables", "The tables, as DescribeRouteTables gives them, with snake-case keys and `tags` as a mapping. Each table and association has `id`. Each route has `destination_cidr_block`, `gateway_id`, `instance_id`, `network_interface_id` and `interface_id`, which may be null.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_ROUTE_TABLES, "always")],
    example: "\
- amazon.aws.ec2_vpc_route_table_info:
    filters: {vpc-id: vpc-0123456789abcdef0, association.main: true}
  register: main
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let OnlyFilters { filters } = arguments.parse()?;
    let filters = Filters::given(filters)?;
    filters
        .lookup(&ec2::DESCRIBE_ROUTE_TABLES, "RouteTableId")
        .with("MaxResults", filters.is_empty().then_some(PAGE_SIZE))
        .shaped(shape)
        .report(context, "route_tables")
        .await
}

fn shape(table: Item) -> Item {
    let mut table = with_id(table, "RouteTableId");
    for association in each(&mut table, "associations") {
        association["id"] = association["route_table_association_id"].clone();
    }
    for route in each(&mut table, "routes") {
        for key in ["destination_cidr_block", "gateway_id", "instance_id", "network_interface_id"] {
            route[key] = route[key].take();
        }
        route["interface_id"] = route["network_interface_id"].clone();
    }
    table
}

fn each<'a>(table: &'a mut Item, key: &str) -> impl Iterator<Item = &'a mut Value> {
    table.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}
