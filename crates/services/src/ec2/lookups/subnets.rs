//! The `ec2_vpc_subnet_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{FILTERS, with_id};
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_subnet_info",
    former_names: &["ec2_vpc_subnet_facts"],
    summary: "Describes subnets.",
    notes: &["With both ids and filters, a subnet must meet both. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("subnets", "The subnets, as DescribeSubnets gives them, with snake-case keys, `id`, and `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_SUBNETS, "always")],
    example: "\
- amazon.aws.ec2_vpc_subnet_info:
    filters: {vpc-id: vpc-0123456789abcdef0, \"tag:tier\": private}
  register: private
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these subnets.
        subnet_ids: Option<Vec<String>> => aliases(&["subnet_id"]).narrows(),
        filters: Option<Item> = FILTERS,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { subnet_ids, filters } = arguments.parse()?;
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_SUBNETS, "SubnetId")
        .only("SubnetIds", subnet_ids.unwrap_or_default(), "subnets")
        .shaped(|subnet| with_id(subnet, "SubnetId"))
        .report(context, "subnets")
        .await
}
