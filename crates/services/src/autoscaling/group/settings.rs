//! A group's settings, apart from its launch and its tags.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::autoscaling::{self as api, UPDATE_AUTO_SCALING_GROUP};

use super::options::Options;
use crate::autoscaling::view::Fleet;

/// The member under which the events of the task's topic are held.
pub(super) const NOTIFICATIONS: &str = "NotificationTypes";

fn by_name<'a>(names: impl IntoIterator<Item = &'a String>) -> Item {
    names.into_iter().map(|name| (name.clone(), name.as_str().into())).collect()
}

/// Those that UpdateAutoScalingGroup writes.
pub(super) fn plain(options: &Options, held: &Held) -> Vec<Field> {
    let some = |list: &Option<Vec<String>>| list.clone().filter(|it| !it.is_empty());
    let policies = Some(options.termination_policies.clone())
        .filter(|it| !it.is_empty() && *it != ["Default"]);
    let unless_unset = |wanted: &Value, held: &Value| {
        Likeness::of(held.is_null() && (*wanted == 0 || *wanted == ""))
    };
    let fields = [
        held.field("min_size", "MinSize", options.min_size),
        held.field("max_size", "MaxSize", options.max_size),
        held.field("desired_capacity", "DesiredCapacity", options.desired_capacity),
        held.field(
            "vpc_zone_identifier",
            "VPCZoneIdentifier",
            some(&options.vpc_zone_identifier).map(|it| it.join(",")),
        )
        .unordered(),
        held.field("availability_zones", "AvailabilityZones", some(&options.availability_zones))
            .unordered(),
        held.field("placement_group", "PlacementGroup", options.placement_group.clone())
            .compared(unless_unset),
        held.field("health_check_type", "HealthCheckType", Some(&*options.health_check_type)),
        held.field(
            "health_check_period",
            "HealthCheckGracePeriod",
            Some(options.health_check_period),
        ),
        held.field("default_cooldown", "DefaultCooldown", Some(options.default_cooldown)),
        held.field("max_instance_lifetime", "MaxInstanceLifetime", options.max_instance_lifetime)
            .compared(unless_unset),
        held.field(
            "protected_from_scale_in",
            "NewInstancesProtectedFromScaleIn",
            options.protected_from_scale_in,
        ),
        held.field("termination_policies", "TerminationPolicies", policies),
    ];
    fields.map(|it| it.set_by(&UPDATE_AUTO_SCALING_GROUP)).into()
}

/// Those that have calls of their own.
pub(super) fn attached(options: &Options, held: &Held, fleet: &Fleet) -> Vec<Field> {
    let balancing = |option, member: &str, held: &[String], wanted: &Option<Vec<String>>, calls| {
        let wanted = wanted.as_ref()?;
        let field = Field::parts(option, (&by_name(held), &by_name(wanted)), calls, member);
        Some(field.sent_as(json!({member: BTreeSet::from_iter(wanted)})))
    };
    let target_groups = balancing(
        "target_group_arns",
        "TargetGroupARNs",
        &fleet.target_groups,
        &options.target_group_arns,
        [&api::ATTACH_LOAD_BALANCER_TARGET_GROUPS, &api::DETACH_LOAD_BALANCER_TARGET_GROUPS],
    );
    let classic = balancing(
        "load_balancers",
        "LoadBalancerNames",
        &fleet.load_balancer_names,
        &options.load_balancers,
        [&api::ATTACH_LOAD_BALANCERS, &api::DETACH_LOAD_BALANCERS],
    );
    let notifications = filled(options.notification_topic.as_ref()).map(|topic| {
        let types = &options.notification_types;
        Field::new("notification_types", held.member(NOTIFICATIONS).clone(), Some(types.clone()))
            .unordered()
            .calling(
                &api::PUT_NOTIFICATION_CONFIGURATION,
                json!({"TopicARN": topic, NOTIFICATIONS: types}),
            )
    });
    [target_groups, classic, Some(metrics(options, fleet)), notifications]
        .into_iter()
        .flatten()
        .collect()
}

fn metrics(options: &Options, fleet: &Fleet) -> Field {
    let on = BTreeSet::from_iter(fleet.enabled_metrics.iter().map(|it| it.metric.as_str()));
    if !options.metrics_collection {
        return Field::new("metrics_list", json!(on), Some(json!([])))
            .calling(&api::DISABLE_METRICS_COLLECTION, json!({}));
    }
    let asked = &options.metrics_list;
    let mut wanted = on.clone();
    wanted.extend(asked.iter().map(String::as_str));
    // Which metrics there are is for AWS to say.
    wanted.extend(wanted.is_empty().then_some("all"));
    let input = json!({"Granularity": options.metrics_granularity, "Metrics": asked});
    Field::new("metrics_list", json!(on), Some(json!(wanted)))
        .calling(&api::ENABLE_METRICS_COLLECTION, input)
}

/// The processes to resume, which come before other changes, and those to suspend, which come after.
pub(super) fn processes(fleet: &Fleet, wanted: &[String]) -> [Field; 2] {
    let held = BTreeSet::from_iter(fleet.suspended_processes.iter().map(|it| &it.process_name));
    let wanted = BTreeSet::from_iter(wanted);
    let change = |option, operation, names: Vec<&&String>| {
        let names = Vec::from_iter(names.into_iter().map(|it| json!(it)));
        let field = Field::new(option, json!([]), Some(names.clone()));
        field.listing(operation, "ScalingProcesses", &names)
    };
    [
        change("resume_processes", &api::RESUME_PROCESSES, held.difference(&wanted).collect()),
        change("suspend_processes", &api::SUSPEND_PROCESSES, wanted.difference(&held).collect()),
    ]
}

pub(super) fn detachment(options: &Options, fleet: &Fleet) -> Field {
    let asked = options.detach_instances.as_deref().unwrap_or_default();
    let staying = fleet.instances.iter().filter(|it| !it.is_leaving() && asked.contains(&it.id));
    let ids = Vec::from_iter(BTreeSet::from_iter(staying.map(|it| it.id.as_str())));
    let field = Field::new("instances_to_detach", ids.clone(), Some(json!([])));
    ids.chunks(api::DETACH_INSTANCES.facts.batch).fold(field, |field, batch| {
        let input = json!({"InstanceIds": batch, "ShouldDecrementDesiredCapacity": options.decrement_desired_capacity});
        field.calling(&api::DETACH_INSTANCES, input)
    })
}
