//! The `ec2_vpc_nat_gateway_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::FILTERS;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_nat_gateway_info",
    former_names: &["ec2_vpc_nat_gateway_facts"],
    summary: "Describes NAT gateways.",
    notes: &["EC2 goes on listing one for a while after its deletion. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("result", "The NAT gateways, as DescribeNatGateways gives them, with snake-case keys and `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_NAT_GATEWAYS, "always")],
    example: "\
- amazon.aws.ec2_vpc_nat_gateway_info:
    filters: {vpc-id: vpc-0123456789abcdef0, state: available}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these NAT gateways.
        nat_gateway_ids: Option<Vec<String>> => narrows(),
        filters: Option<Item> = FILTERS,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { nat_gateway_ids, filters } = arguments.parse()?;
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_NAT_GATEWAYS, "NatGatewayId")
        .only("NatGatewayIds", nat_gateway_ids.unwrap_or_default(), "NAT gateways")
        .report(context, "result")
        .await
}
