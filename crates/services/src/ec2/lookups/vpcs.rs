//! The `ec2_vpc_net_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{FILTERS, with_id};
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_net_info",
    former_names: &["ec2_vpc_net_facts"],
    summary: "Describes VPCs.",
    notes: &["With both ids and filters, a VPC must meet both. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("vpcs", "The VPCs, as DescribeVpcs gives them, with snake-case keys, `id`, `enable_dns_support`, `enable_dns_hostnames`, and `tags` as a mapping.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_VPCS, "always"),
        Permission::needed(&ec2::DESCRIBE_VPC_ATTRIBUTE, "always"),
    ],
    example: "\
- amazon.aws.ec2_vpc_net_info:
    filters: {\"tag:Name\": shop}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these VPCs.
        vpc_ids: Option<Vec<String>> => narrows(),
        filters: Option<Item> = FILTERS,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { vpc_ids, filters } = arguments.parse()?;
    let attribute =
        |name, member| Detail::new(&ec2::DESCRIBE_VPC_ATTRIBUTE, "VpcId").attribute(name, member);
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_VPCS, "VpcId")
        .only("VpcIds", vpc_ids.unwrap_or_default(), "VPCs")
        .detail(attribute("enableDnsSupport", "EnableDnsSupport"))
        .detail(attribute("enableDnsHostnames", "EnableDnsHostnames"))
        .shaped(|vpc| with_id(vpc, "VpcId"))
        .report(context, "vpcs")
        .await
}
