//! Application Auto Scaling, and its `application_autoscaling_policy` module.

mod policy;
mod target;

use settle_engine::lookup::plain;
use settle_engine::prelude::*;
use settle_wire::api::application_autoscaling as scaling;

use policy::Policy;
use target::Target;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.application_autoscaling_policy",
    former_names: &["aws_application_scaling_policy"],
    summary: "Makes an ECS service, a table or another resource scale by a policy, or deletes that policy.",
    notes: &[
        "It registers the resource as a scalable target first, if it is not one yet. A key that a configuration leaves out keeps its value.",
        "Once a policy moves an ECS service's count, leave `desired_count` out of later `ecs_service` tasks, or they move it back.",
    ],
    options: Options::OPTIONS,
    returns: &[("response", "With `state: present`: the target and the policy in one mapping, with snake-case keys, such as `policy_arn` and `max_capacity`.")],
    permissions: &[
        Permission::needed(&scaling::DESCRIBE_SCALING_POLICIES, "always"),
        Permission::needed(&scaling::DESCRIBE_SCALABLE_TARGETS, "`state: present`, and `deregister_target`"),
        Permission::needed(&scaling::REGISTER_SCALABLE_TARGET, "a new target, or new limits"),
        Permission::needed(&scaling::PUT_SCALING_POLICY, "creating and changing"),
        Permission::needed(&scaling::DELETE_SCALING_POLICY, "`state: absent`"),
        Permission::needed(&scaling::DEREGISTER_SCALABLE_TARGET, "`deregister_target`"),
        Permission::implied("iam:CreateServiceLinkedRole", "the account's first target of each service"),
    ],
    example: "\
- community.aws.application_autoscaling_policy:
    state: present
    policy_name: cpu
    service_namespace: ecs
    resource_id: service/shop/web
    scalable_dimension: ecs:service:DesiredCount
    minimum_tasks: 2
    maximum_tasks: 10
    policy_type: TargetTrackingScaling
    target_tracking_scaling_policy_configuration:
      TargetValue: 60
      PredefinedMetricSpecification: {PredefinedMetricType: ECSServiceAverageCPUUtilization}

- community.aws.application_autoscaling_policy:
    state: present
    policy_name: memory
    service_namespace: ecs
    resource_id: service/shop/web
    scalable_dimension: ecs:service:DesiredCount
    minimum_tasks: 2
    maximum_tasks: 20
    override_task_capacity: true
    policy_type: TargetTrackingScaling
    target_tracking_scaling_policy_configuration:
      TargetValue: 75
      PredefinedMetricSpecification: {PredefinedMetricType: ECSServiceAverageMemoryUtilization}
      ScaleInCooldown: 600
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&scaling::PUT_SCALING_POLICY, name)
}

options! {
    struct Options {
        /// Whether the policy should exist.
        state: State => choices(&["present", "absent"]),
        /// The policy's name, among those of its target.
        policy_name: String,
        /// The service that has the resource, such as `ecs` or `dynamodb`.
        service_namespace: String,
        /// The resource, such as `service/CLUSTER/NAME` or `table/NAME`.
        resource_id: String,
        /// What is scaled, such as `ecs:service:DesiredCount`.
        scalable_dimension: String,
        /// Whether it holds a metric at a value, or takes steps when an alarm calls it.
        policy_type: String => choices(&["StepScaling", "TargetTrackingScaling"]),
        /// The steps, as PutScalingPolicy takes them. A new `StepScaling` policy needs it.
        step_scaling_policy_configuration: Option<Map<String, Value>> as (member(policy::STEPS)),
        /// The metric and its value, as PutScalingPolicy takes them. A new `TargetTrackingScaling`
        /// policy needs it.
        target_tracking_scaling_policy_configuration: Option<Map<String, Value>>
            as (member(policy::TRACKING)),
        /// The least capacity. A new target needs it.
        minimum_tasks: Option<u32>,
        /// The most capacity. A new target needs it.
        maximum_tasks: Option<u32>,
        /// Apply those two limits to a target that exists already. Otherwise a difference draws a
        /// warning.
        override_task_capacity: Option<bool>,
        /// With `state: absent`, deregister the target too. That deletes all of its policies and
        /// scheduled actions.
        deregister_target: bool => default("false").added(),
    }
}

impl Options {
    /// The members that name the target.
    fn target(&self) -> Map<String, Value> {
        members(json!({
            "ServiceNamespace": self.service_namespace,
            "ResourceId": self.resource_id,
            "ScalableDimension": self.scalable_dimension,
        }))
    }

    fn target_name(&self) -> String {
        format!("{} ({})", self.resource_id, self.scalable_dimension)
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    // An empty one would list the policies of every resource.
    refuse_if(options.resource_id.is_empty(), "`resource_id` is empty")?;
    let is_present = options.state == State::Present;
    refuse_if(
        is_present && options.deregister_target,
        "`deregister_target` needs `state: absent`",
    )?;
    let (target, policy) = (Target::new(&options), Policy::new(&options)?);
    let ending = if is_present && policy.is_configured() {
        in_turn(context, &target, &policy).await
    } else if is_present || options.deregister_target {
        // A policy that cannot be created is refused before its target is touched.
        in_turn(context, &policy, &target).await
    } else {
        drive(context, &policy).await
    };
    if is_present {
        let both = target.shown.take().into_iter().chain(policy.shown.take());
        context.report("response", plain(both.collect()));
    }
    ending
}

async fn in_turn(context: &Context<'_>, first: &impl Driven, then: &impl Driven) -> Result<()> {
    drive(context, first).await?;
    drive(context, then).await
}
