//! The `ec2_vpc_endpoint_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::FILTERS;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_endpoint_info",
    former_names: &["ec2_vpc_endpoint_facts"],
    summary: "Describes VPC endpoints.",
    notes: &["EC2 goes on listing one for a while after its deletion. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("vpc_endpoints", "The VPC endpoints, as DescribeVpcEndpoints gives them, with snake-case keys and `tags` as a list of `key` and `value`.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_VPC_ENDPOINTS, "always")],
    example: "\
- amazon.aws.ec2_vpc_endpoint_info:
    filters: {vpc-id: vpc-0123456789abcdef0}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these VPC endpoints.
        vpc_endpoint_ids: Option<Vec<String>> => narrows(),
        filters: Option<Item> = FILTERS,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { vpc_endpoint_ids, filters } = arguments.parse()?;
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_VPC_ENDPOINTS, "VpcEndpointId")
        .only("VpcEndpointIds", vpc_endpoint_ids.unwrap_or_default(), "VPC endpoints")
        .shaped(|endpoint| snake_keys(endpoint, &[]))
        .report(context, "vpc_endpoints")
        .await
}
