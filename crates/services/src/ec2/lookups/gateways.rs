//! The `ec2_vpc_igw_info` module.

use settle_engine::lookup::with_tags;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::FILTERS;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_igw_info",
    former_names: &["ec2_vpc_igw_facts"],
    summary: "Describes internet gateways.",
    notes: &["With both ids and filters, a gateway must meet both. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("internet_gateways", "The gateways, as DescribeInternetGateways gives them, with snake-case keys.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_INTERNET_GATEWAYS, "always")],
    example: "\
- amazon.aws.ec2_vpc_igw_info:
    filters: {attachment.vpc-id: vpc-0123456789abcdef0}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these gateways.
        internet_gateway_ids: Option<Vec<String>> => narrows(),
        filters: Option<Item> = FILTERS,
        /// Return `tags` as a mapping. Otherwise it is a list of `key` and `value`.
        convert_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { internet_gateway_ids, filters, convert_tags } = arguments.parse()?;
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_INTERNET_GATEWAYS, "InternetGatewayId")
        .only("InternetGatewayIds", internet_gateway_ids.unwrap_or_default(), "internet gateways")
        .shaped(if convert_tags { with_tags } else { with_pairs })
        .report(context, "internet_gateways")
        .await
}

fn with_pairs(mut gateway: Item) -> Item {
    gateway.entry("Tags").or_insert(json!([]));
    snake_keys(gateway, &[])
}
