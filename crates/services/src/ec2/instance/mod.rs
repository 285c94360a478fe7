//! The `ec2_instance` module.

mod apply;
mod callback;
mod changes;
mod cycle;
mod declaration;
mod details;
mod fleet;
pub(crate) mod info;
mod launch;
mod launched;
mod network;
mod options;
mod outage;
mod plan;
mod report;
mod request;
mod selector;
mod settings;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::kms;
use options::Options;
use request::Request;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_instance",
    former_names: &[],
    summary: "Launches, changes, starts, stops and terminates EC2 instances.",
    notes: &[
        "Instances are changed in batches and awaited together, from whatever state they are in. One that cannot be changed does not hold up the rest: the task fails at the end, and names it. A wait that times out is not a success.",
        "`instance_ids` always narrow the match, and so does `name` in a task that stops, restarts or terminates. Instances that match only by image and subnet are never changed. Check mode shows the matches.",
        "An option that is left out is not managed. Only a new `instance_type` makes it stop an instance, which it then starts again. Other settings that need a stopped instance are applied when it is stopped anyway. What cannot be applied is named in a warning and in `unapplied`; an instance is never replaced.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("instances", "The matched and launched instances, with snake-case keys and `tags` as a mapping. A launch with `wait: false` has none."),
        ("instance_ids", "Their ids."),
        ("instance_results", "For each: `instance_id`, `previous_state`, `state`, `changed`, and `errors`."),
        ("spec", "After a launch: the input of RunInstances."),
        ("changed_ids", "After a launch beside other matches: the new ids."),
        ("terminated_ids", "Those that `exact_count` terminated."),
        ("changes", "The attributes that were changed, as ModifyInstanceAttribute takes them."),
        ("unapplied", "Differences that remain, each with `instance_id`, `option` and `reason`."),
        ("start_success", "Those that it started. Likewise `stop_success`, `reboot_success` and `terminate_success`, by `state`."),
        ("start_failed", "Those that did not start. Likewise `stop_failed`, `reboot_failed` and `terminate_failed`."),
    ],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_INSTANCES, "always"),
        Permission::needed(&ec2::DESCRIBE_SUBNETS, "the default subnet, and security groups by name"),
        Permission::needed(&ec2::DESCRIBE_SECURITY_GROUPS, "security groups by name"),
        Permission::needed(&ec2::DESCRIBE_INSTANCE_ATTRIBUTE, "comparing termination protection, shutdown behaviour and user data"),
        Permission::needed(&ec2::DESCRIBE_INSTANCE_STATUS, "`state: started` and `restarted`"),
        Permission::needed(&ec2::RUN_INSTANCES, "launching"),
        Permission::needed(&ec2::START_INSTANCES, "starting"),
        Permission::needed(&ec2::STOP_INSTANCES, "stopping, and a new `instance_type`"),
        Permission::needed(&ec2::TERMINATE_INSTANCES, "terminating"),
        Permission::needed(&ec2::CREATE_TAGS, "`name` and `tags`; otherwise used if allowed, to mark an instance that a resize leaves down"),
        Permission::needed(&ec2::DELETE_TAGS, "removing tags; otherwise used if allowed, to remove that mark"),
        Permission::needed(&ec2::MODIFY_INSTANCE_ATTRIBUTE, "changing attributes"),
        Permission::needed(&ec2::MODIFY_INSTANCE_METADATA_OPTIONS, "changing `metadata_options`"),
        Permission::needed(&ec2::ATTACH_NETWORK_INTERFACE, "adding to `network_interfaces_ids`"),
        Permission::needed(&ec2::ASSOCIATE_IAM_INSTANCE_PROFILE, "adding an `iam_instance_profile`"),
        Permission::needed(&ec2::DESCRIBE_IAM_INSTANCE_PROFILE_ASSOCIATIONS, "changing `iam_instance_profile`"),
        Permission::needed(&ec2::REPLACE_IAM_INSTANCE_PROFILE_ASSOCIATION, "changing `iam_instance_profile`"),
        Permission::implied("iam:PassRole", "`iam_instance_profile`"),
        Permission::optional(&ec2::MONITOR_INSTANCES, "changing `detailed_monitoring`"),
        Permission::optional(&ec2::UNMONITOR_INSTANCES, "changing `detailed_monitoring`"),
        Permission::optional(&ec2::DESCRIBE_INSTANCE_CREDIT_SPECIFICATIONS, "comparing `cpu_credit_specification`"),
        Permission::optional(&ec2::MODIFY_INSTANCE_CREDIT_SPECIFICATION, "changing `cpu_credit_specification`"),
        Permission::optional(&ec2::MODIFY_INSTANCE_CPU_OPTIONS, "changing `cpu_options`"),
        Permission::optional(&ec2::MODIFY_INSTANCE_PLACEMENT, "changing `placement`"),
        Permission::optional(&ec2::MODIFY_NETWORK_INTERFACE_ATTRIBUTE, "changing one of `network_interfaces`"),
        Permission::optional(&ec2::DESCRIBE_VOLUMES, "comparing `volumes`"),
        kms::PERMISSION,
        Permission::optional(&ec2::DESCRIBE_SPOT_INSTANCE_REQUESTS, "noticing that a terminated spot instance would be replaced"),
        Permission::optional(&ec2::CANCEL_SPOT_INSTANCE_REQUESTS, "terminating with persistent `instance_market_options`"),
    ],
    example: "\
- amazon.aws.ec2_instance:
    name: worker
    exact_count: 3
    state: running
    image_id: ami-0123456789abcdef0
    instance_type: t3.large
    vpc_subnet_id: subnet-0123456789abcdef0
    instance_market_options: {market_type: spot}
    tags: {team: payments}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let request = Request::new(arguments.parse::<Options>()?.wanted(context)?);
    let ending = converge(context, &request).await;
    request.conclude(context, ending)?;
    request.unless_launch_foreseen(context)
}
