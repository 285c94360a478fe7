//! The `elb_target_group` module.

pub(super) mod group;
pub(crate) mod inquiry;
mod options;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::elbv2;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_target_group",
    former_names: &[],
    summary: "Creates, updates or deletes a target group, and registers its targets.",
    notes: &[
        "An option that is left out is not managed, `targets` included. A target is an id and a port.",
        "A group's `target_type`, `protocol`, `protocol_version`, `port` and `vpc_id` cannot be changed. A task that asks for that is refused.",
        "With `wait`, old targets are deregistered only once every wanted target is healthy. A target that cannot turn healthy, as in a group with no load balancer, fails the task early.",
    ],
    options: options::Options::OPTIONS,
    returns: &[
        ("target_group_arn", "The group's ARN. The rest of what DescribeTargetGroups gives is beside it, with snake-case keys such as `port` and `load_balancer_arns`. In check mode, a new group has a stand-in for its ARN, and what the task gives."),
        ("deregistration_delay_timeout_seconds", "An attribute, as text. The others are beside it, with underscores for their dots."),
        ("tags", "The tags, as a mapping."),
    ],
    permissions: &[
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUPS, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES, "`state: present`"),
        Permission::needed(&elbv2::DESCRIBE_TAGS, "`state: present`"),
        Permission::needed(&elbv2::CREATE_TARGET_GROUP, "creating"),
        Permission::needed(&elbv2::MODIFY_TARGET_GROUP, "changing the health check"),
        Permission::needed(&elbv2::MODIFY_TARGET_GROUP_ATTRIBUTES, "attributes"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_HEALTH, "`targets`"),
        Permission::needed(&elbv2::REGISTER_TARGETS, "`targets`"),
        Permission::needed(&elbv2::DEREGISTER_TARGETS, "`targets`"),
        Permission::needed(&elbv2::ADD_TAGS, "`tags`"),
        Permission::needed(&elbv2::REMOVE_TAGS, "`tags`"),
        Permission::needed(&elbv2::DELETE_TARGET_GROUP, "`state: absent`"),
        Permission::implied("ec2:DescribeVpcs", "creating, and `targets`"),
        Permission::implied("ec2:DescribeInternetGateways", "creating, and `targets`"),
        Permission::implied("ec2:DescribeInstances", "`targets`"),
        Permission::implied("ec2:DescribeSubnets", "`targets`"),
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.elb_target_group:
    state: present
    name: storefront
    protocol: http
    port: 8080
    vpc_id: vpc-0123456789abcdef0
    health_check_path: /health
    deregistration_delay_timeout: 30
",
    run: |context, arguments| Box::pin(async { drive(context, &arguments.parse::<options::Options>()?).await }),
};
