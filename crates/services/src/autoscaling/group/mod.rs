//! The `autoscaling_group` module.

pub(crate) mod info;
mod launch;
mod options;
mod replacement;
mod report;
mod resource;
mod settings;
mod tags;

use settle_engine::prelude::*;
use settle_wire::api::{autoscaling, ec2};

use super::capacity::READ_TARGETS;
use super::{READ_ACTIVITIES, READ_CLASSIC_BALANCERS};
use options::Options;
use resource::Managed;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.autoscaling_group",
    former_names: &["ec2_asg"],
    summary: "Creates, changes or deletes an Auto Scaling group, and can replace its instances.",
    notes: &[
        "It returns when the group has its desired capacity in instances that are in service and healthy, in each of its target groups too. It checks that even when there is nothing to change. Behind a Classic Load Balancer, one instance must have passed the balancer's check.",
        "When launches keep failing, the task fails at once with the scaling activity's message. A lack of capacity can pass, so that is given only at the deadline.",
        "`health_check_period`, `health_check_type`, `default_cooldown`, `metrics_collection` and `suspend_processes` go back to their defaults when they are left out.",
        "A replacement enlarges the group by a batch, waits until that serves, and only then terminates as many old instances. If the batch does not serve, it is terminated, the sizes are put back, and the old instances stay.",
        "A deletion scales the group to zero first, so that instances drain and lifecycle hooks run.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("auto_scaling_group_name", "The group's name. Beside it are `auto_scaling_group_arn`, `min_size`, `max_size`, `desired_capacity`, `availability_zones`, `vpc_zone_identifier`, `healthcheck_type`, `healthcheck_grace_period` and its other settings."),
        ("launch_template", "Its template's `LaunchTemplateId`, `LaunchTemplateName` and `Version`."),
        ("instances", "The ids of its instances."),
        ("instance_facts", "For each, its `health_status`, its `lifecycle_state` and what it was launched from."),
        ("viable_instances", "How many are both healthy and in service. `healthy_instances`, `unhealthy_instances`, `in_service_instances`, `pending_instances` and `terminating_instances` count too."),
        ("target_group_arns", "Its target groups, whose names are `target_group_names`."),
        ("tags", "Its tags, as a list with AWS's keys."),
    ],
    permissions: &[
        Permission::needed(&autoscaling::DESCRIBE_AUTO_SCALING_GROUPS, "always"),
        Permission::needed(&ec2::DESCRIBE_LAUNCH_TEMPLATES, "`launch_template`, and replacing instances"),
        Permission::needed(&autoscaling::CREATE_AUTO_SCALING_GROUP, "creating"),
        Permission::needed(&ec2::DESCRIBE_AVAILABILITY_ZONES, "creating with neither subnets nor zones"),
        Permission::needed(&autoscaling::UPDATE_AUTO_SCALING_GROUP, "changing, replacing instances, and deleting"),
        Permission::implied("ec2:RunInstances", "`launch_template`; Auto Scaling checks that the caller could launch it"),
        Permission::implied("iam:PassRole", "a launch template with an instance profile"),
        Permission::needed(&autoscaling::DELETE_AUTO_SCALING_GROUP, "`state: absent`"),
        Permission::needed(&autoscaling::CREATE_OR_UPDATE_TAGS, "`tags`"),
        Permission::needed(&autoscaling::DELETE_TAGS, "`purge_tags`"),
        Permission::needed(&autoscaling::ATTACH_LOAD_BALANCER_TARGET_GROUPS, "changing `target_group_arns`"),
        Permission::needed(&autoscaling::DETACH_LOAD_BALANCER_TARGET_GROUPS, "changing `target_group_arns`"),
        Permission::needed(&autoscaling::ATTACH_LOAD_BALANCERS, "changing `load_balancers`"),
        Permission::needed(&autoscaling::DETACH_LOAD_BALANCERS, "changing `load_balancers`"),
        Permission::needed(&autoscaling::ENABLE_METRICS_COLLECTION, "`metrics_collection`"),
        Permission::needed(&autoscaling::DISABLE_METRICS_COLLECTION, "turning `metrics_collection` off"),
        Permission::needed(&autoscaling::DESCRIBE_NOTIFICATION_CONFIGURATIONS, "`notification_topic`"),
        Permission::needed(&autoscaling::PUT_NOTIFICATION_CONFIGURATION, "`notification_topic`"),
        Permission::needed(&autoscaling::SUSPEND_PROCESSES, "`suspend_processes`"),
        Permission::needed(&autoscaling::RESUME_PROCESSES, "a group with a suspended process"),
        Permission::needed(&autoscaling::DETACH_INSTANCES, "`detach_instances`"),
        Permission::needed(&autoscaling::TERMINATE_INSTANCE_IN_AUTO_SCALING_GROUP, "replacing instances"),
        READ_ACTIVITIES,
        READ_TARGETS,
        READ_CLASSIC_BALANCERS,
    ],
    example: "\
- amazon.aws.autoscaling_group:
    name: web
    launch_template: {launch_template_name: base}
    min_size: 1
    max_size: 4
    desired_capacity: 2
    vpc_zone_identifier: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
    target_group_arns:
      - arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/storefront/0123456789abcdef
    health_check_type: ELB
    suspend_processes: []
    tags: [{team: shop}]

- amazon.aws.autoscaling_group:
    name: web
    launch_template: {launch_template_name: base, version: \"1\"}
    min_size: 1
    max_size: 2
    desired_capacity: 1
    vpc_zone_identifier: [subnet-0123456789abcdef0]
    target_group_arns: []
    metrics_collection: true
    suspend_processes: [AZRebalance]
    tags: [{team: batch, propagate_at_launch: false}]
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    drive(context, &Managed::new(arguments.parse()?)?).await
}
