//! The `elb_network_lb` module.

use settle_engine::prelude::*;
use settle_wire::api::elbv2;

use super::asked::{self, Asked, balancer_options};
use super::resource;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_network_lb",
    former_names: &[],
    summary: "Creates, updates or deletes a network load balancer, with its listeners.",
    notes: &[
        "It succeeds once the load balancer is active. An option that is left out is not managed.",
        "Listeners and certificates are added before any is removed.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("load_balancer", "What DescribeLoadBalancers gives, with snake-case keys, and `listeners`, `tags` and the attributes, as text with underscores for their dots. All of it is at the top of the result too. In check mode, a new one has stand-ins for its ARN, DNS name and hosted zone."),
    ],
    permissions: permissions!([
        Permission::implied("ec2:DescribeSubnets", "creating"),
        Permission::implied("ec2:DescribeAddresses", "`subnet_mappings`"),
    ], asked::PERMISSIONS),
    example: "\
- community.aws.elb_network_lb:
    name: feed
    scheme: internal
    subnets: [subnet-0123456789abcdef0]
    cross_zone_load_balancing: true
    listeners:
      - {Protocol: TCP, Port: 5000, DefaultActions: [{Type: forward, TargetGroupName: feed}]}

- community.aws.elb_network_lb:
    name: feed
    scheme: internal
    subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    listeners:
      - Protocol: TLS
        Port: 5443
        Certificates:
          - CertificateArn: arn:aws:acm:us-east-1:123456789012:certificate/00000000-0000-4000-8000-000000000001
        DefaultActions: [{Type: forward, TargetGroupName: feed}]
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

balancer_options! {
    /// In place of `subnets`: each `SubnetId`, with the `AllocationId` of an Elastic IP address or
    /// a `PrivateIPv4Address` if it is to have one.
    subnet_mappings: Option<Vec<Item>> as (Kind::Aws(&elbv2::CREATE_LOAD_BALANCER, "SubnetMappings")),
    /// Whether each of its nodes sends traffic to the targets of every zone.
    cross_zone_load_balancing: Option<bool>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    let subnet_mappings = options.subnet_mappings.take();
    refuse_if(
        subnet_mappings.is_some() && options.subnets.is_some(),
        "Give only one of `subnets` and `subnet_mappings`",
    )?;
    refuse_if(
        subnet_mappings.iter().flatten().any(|it| !it.contains_key("SubnetId")),
        "Each of `subnet_mappings` needs a `SubnetId`",
    )?;
    let attributes =
        json!({"load_balancing.cross_zone.enabled": options.cross_zone_load_balancing});
    resource::run(context, Asked { subnet_mappings, ..options.asked("network", attributes) }).await
}
