//! The `ec2_vpc_peering_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::FILTERS;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_vpc_peering_info",
    former_names: &["ec2_vpc_peering_facts"],
    summary: "Describes peering connections.",
    notes: &["EC2 goes on listing one for a while after its deletion. An id that does not exist is left out."],
    options: Options::OPTIONS,
    returns: &[("vpc_peering_connections", "The peering connections, as DescribeVpcPeeringConnections gives them, with snake-case keys and `tags` as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_VPC_PEERING_CONNECTIONS, "always")],
    example: "\
- amazon.aws.ec2_vpc_peering_info:
    filters: {status-code: pending-acceptance}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these peering connections.
        peer_connection_ids: Option<Vec<String>> => narrows(),
        filters: Option<Item> = FILTERS,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { peer_connection_ids, filters } = arguments.parse()?;
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_VPC_PEERING_CONNECTIONS, "VpcPeeringConnectionId")
        .only(
            "VpcPeeringConnectionIds",
            peer_connection_ids.unwrap_or_default(),
            "peering connections",
        )
        .report(context, "vpc_peering_connections")
        .await
}
