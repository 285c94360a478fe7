//! A group, as the result of `autoscaling_group` shows it.

use settle_engine::arn::target_group_in;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;

use crate::autoscaling::view::{Fleet, Instance};

/// The keys that hold one member each.
#[rustfmt::skip]
const KEYS: &[(&str, &str)] = &[
    ("auto_scaling_group_name", "AutoScalingGroupName"), ("auto_scaling_group_arn", "AutoScalingGroupARN"),
    ("availability_zones", "AvailabilityZones"), ("vpc_zone_identifier", "VPCZoneIdentifier"),
    ("created_time", "CreatedTime"), ("max_instance_lifetime", "MaxInstanceLifetime"),
    ("min_size", "MinSize"), ("max_size", "MaxSize"), ("desired_capacity", "DesiredCapacity"),
    ("default_cooldown", "DefaultCooldown"), ("healthcheck_type", "HealthCheckType"),
    ("healthcheck_grace_period", "HealthCheckGracePeriod"),
];
/// The same for lists, which are empty where AWS gives none.
#[rustfmt::skip]
const LISTS: &[(&str, &str)] = &[
    ("load_balancers", "LoadBalancerNames"), ("target_group_arns", "TargetGroupARNs"), ("tags", "Tags"),
    ("termination_policies", "TerminationPolicies"), ("metrics_collection", "EnabledMetrics"),
];

/// What a group or an instance is launched from.
fn launch(described: &Value) -> Item {
    let mixed = &described["MixedInstancesPolicy"]["LaunchTemplate"]["LaunchTemplateSpecification"];
    given(json!({
        "launch_config_name": described["LaunchConfigurationName"],
        "launch_template": described.get("LaunchTemplate").unwrap_or(mixed),
    }))
}

pub(super) fn result(group: Item) -> Item {
    let group = Value::from(group);
    let fleet = Fleet::deserialize(&group).unwrap_or_default();
    let count = |test: fn(&Instance) -> bool| fleet.instances.iter().filter(|it| test(it)).count();
    let facts = |it: &Value| {
        let mut facts = members(
            json!({"health_status": it["HealthStatus"], "lifecycle_state": it["LifecycleState"]}),
        );
        facts.extend(launch(it));
        (it["InstanceId"].as_str().unwrap_or_default().to_owned(), Value::from(facts))
    };
    let mut result = members(json!({
        "healthy_instances": count(Instance::is_healthy),
        "unhealthy_instances": count(|it| !it.is_healthy()),
        "in_service_instances": count(Instance::is_in_service),
        "viable_instances": count(|it| it.is_healthy() && it.is_in_service()),
        "pending_instances": count(|it| it.lifecycle_state.starts_with("Pending")),
        "terminating_instances": count(|it| it.lifecycle_state.starts_with("Terminating")),
        "instances": Vec::from_iter(fleet.instances.iter().map(|it| &it.id)),
        "instance_facts": Item::from_iter(group["Instances"].as_array().into_iter().flatten().map(facts)),
        "target_group_names": Vec::from_iter(fleet.target_groups.iter().map(|arn| target_group_in(arn))),
    }));
    result.extend(launch(&group));
    result.extend(KEYS.iter().map(|(key, member)| ((*key).to_owned(), group[member].clone())));
    let list = |member: &str| group.get(member).cloned().unwrap_or(json!([]));
    result.extend(LISTS.iter().map(|(key, member)| ((*key).to_owned(), list(member))));
    if let Value::Object(policy) = fleet.mixed_instances_policy {
        let policy = Value::from(snake_keys(policy, &[]));
        let overrides = policy["launch_template"]["overrides"].as_array().into_iter().flatten();
        let types: Value = overrides.filter_map(|it| it.get("instance_type").cloned()).collect();
        result.extend(members(
            json!({"mixed_instances_policy": types, "mixed_instances_policy_full": policy}),
        ));
    }
    result
}
