//! Compares the fields that UpdateService can change with a service's own.

use settle_engine::context::digest;
use settle_engine::prelude::*;

use super::revised;

const CONNECT: &str = "serviceConnectConfiguration";

/// ECS shows these in a service's deployments only.
pub(super) const DEPLOYED: &[&str] = &[CONNECT, "volumeConfigurations", "vpcLatticeConfigurations"];

/// The members by which an item of a list is known again. The first one that it has decides.
const IDENTITIES: &[&[&str]] =
    &[&["targetGroupArn", "containerName", "containerPort"], &["portName"], &["name"], &["port"]];

/// The members of `deploymentConfiguration` that ECS takes with one strategy only.
const STRATEGY_SETTINGS: &[(&str, &str)] = &[
    ("canaryConfiguration", "CANARY"),
    ("earlySuccessCriteria", "ROLLING"),
    ("linearConfiguration", "LINEAR"),
];

/// The user's own document, in which neither defaults nor order are ECS's business.
const HOOK_DETAILS: &str = "hookDetails";

/// What an absent field means.
fn default_of(field: &str) -> Value {
    match field {
        "deploymentController" => json!({"type": "ECS"}),
        "availabilityZoneRebalancing" => json!("DISABLED"),
        CONNECT => json!({"enabled": false}),
        "monitoring" => json!({}),
        "enableExecuteCommand" | "enableECSManagedTags" => json!(false),
        "healthCheckGracePeriodSeconds" => json!(0),
        "propagateTags" => json!("NONE"),
        "capacityProviderStrategy"
        | "gatewayConnectors"
        | "loadBalancers"
        | "placementConstraints"
        | "placementStrategy"
        | "serviceRegistries"
        | "volumeConfigurations"
        | "vpcLatticeConfigurations" => json!([]),
        _ => Value::Null,
    }
}

fn shown<'s>(service: &'s Map<String, Value>, field: &str) -> Option<&'s Value> {
    service.get(field).or_else(|| {
        let deployments = service.get("deployments").filter(|_| DEPLOYED.contains(&field))?;
        deployments.as_array()?.iter().find(|it| it["status"] == "PRIMARY")?.get(field)
    })
}

pub(in crate::ecs) fn current(service: &Map<String, Value>, field: &str) -> Value {
    shown(service, field).cloned().unwrap_or_else(|| default_of(field))
}

/// The wanted fields that differ from the service's, each whole, as UpdateService takes it.
pub(super) fn changes(
    service: &Map<String, Value>,
    wanted: &Map<String, Value>,
) -> Map<String, Value> {
    differing(service, wanted.iter().filter(|(field, _)| !revised::FIELDS.contains(&&***field)))
}

pub(super) fn differing<'w>(
    service: &Map<String, Value>,
    wanted: impl Iterator<Item = (&'w String, &'w Value)>,
) -> Map<String, Value> {
    let change = |(field, wanted): (&String, &Value)| {
        let before = current(service, field);
        let after = laid_over(&carried_over(&before, wanted), wanted);
        (normal(field, &before) != normal(field, &after)).then(|| (field.clone(), after))
    };
    wanted.filter_map(change).collect()
}

/// Equal for two services in which the field means the same.
pub(super) fn fingerprint(service: &Map<String, Value>, field: &str) -> u64 {
    digest(normal(field, &current(service, field)))
}

pub(super) fn diff(service: &Map<String, Value>, changes: &Map<String, Value>) -> Diff {
    let mut diff = Diff::default();
    for (field, after) in changes {
        let before = shown(service, field).map(|before| normal(field, before));
        diff.add(field, before, normal(field, after));
    }
    diff
}

/// What a field keeps. The settings of one deployment strategy do not go on to another, and ECS takes
/// none with a Service Connect that is off.
fn carried_over(before: &Value, wanted: &Value) -> Value {
    if wanted["enabled"] == false {
        return Value::Null;
    }
    let mut kept = before.clone();
    let strategy = wanted.get("strategy").filter(|it| before.get("strategy") != Some(it));
    if let Some((strategy, kept)) = strategy.zip(kept.as_object_mut()) {
        for (member, _) in STRATEGY_SETTINGS.iter().filter(|(_, owner)| strategy != owner) {
            kept.shift_remove(*member);
        }
    }
    kept
}

/// UpdateService replaces a structure whole, so the keys that a task leaves out are carried over.
pub(in crate::ecs) fn laid_over(before: &Value, wanted: &Value) -> Value {
    match (before, wanted) {
        (Value::Object(before), Value::Object(wanted)) => {
            let mut merged = before.clone();
            for (key, value) in wanted {
                merged
                    .insert(key.clone(), laid_over(before.get(key).unwrap_or(&Value::Null), value));
            }
            merged.into()
        }
        // So does an item, such as a load balancer with its blue/green settings.
        (Value::Array(before), Value::Array(wanted)) => {
            let merge = |item: &Value| {
                let identity = IDENTITIES.iter().find(|keys| item.get(keys[0]).is_some());
                let is_twin = |old: &&Value| {
                    identity
                        .is_some_and(|keys| keys.iter().all(|key| old.get(key) == item.get(key)))
                };
                before.iter().find(is_twin).map_or_else(|| item.clone(), |old| laid_over(old, item))
            };
            wanted.iter().map(merge).collect()
        }
        _ => wanted.clone(),
    }
}

fn normal(key: &str, value: &Value) -> Value {
    match value {
        _ if key == HOOK_DETAILS => value.clone(),
        _ if key == CONNECT && value["enabled"] != true => default_of(key),
        Value::String(text) if key == "field" && text.eq_ignore_ascii_case("host") => {
            normal(key, &"instanceId".into())
        }
        Value::String(arn) if key == "taskDefinition" => name_in(arn).into(),
        // ECS accepts `MEMORY` and `memory` alike, and answers in capitals.
        Value::String(text) if key == "field" && !text.contains(':') => text.to_lowercase().into(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key, normal(key, value)))
            .filter(|(key, value)| !is_default(key, value))
            .collect(),
        Value::Array(items) => {
            let items = items.iter().map(|item| normal("", item)).collect::<Vec<_>>();
            // Strategies are applied in order.
            if key == "placementStrategy" { items.into() } else { unordered(items).into() }
        }
        _ => value.clone(),
    }
}

fn is_default(key: &str, value: &Value) -> bool {
    match key {
        "base" | "weight" | "bakeTimeInMinutes" => value == 0,
        "assignPublicIp" => value == "DISABLED",
        "strategy" => value == "ROLLING",
        "targetType" => value == "AWS_LAMBDA",
        "timeoutInMinutes" => value == 1440,
        "action" => value == "ROLLBACK",
        "timeoutConfiguration" | HOOK_DETAILS => *value == json!({}),
        "expression" | "field" => value == "",
        _ => *value == json!([]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn keys_that_are_left_out_keep_their_values() {
        let network = |subnets: Value| json!({"awsvpcConfiguration": {"subnets": subnets, "securityGroups": ["sg-1"], "assignPublicIp": "ENABLED"}});
        let service =
            members(json!({"networkConfiguration": network(json!(["a", "b"])), "desiredCount": 4}));
        let wanted = |subnets: Value| {
            members(json!({"networkConfiguration": {"awsvpcConfiguration": {"subnets": subnets}}}))
        };
        assert!(changes(&service, &wanted(json!(["b", "a"]))).is_empty());
        assert_eq!(
            changes(&service, &wanted(json!(["c"])))["networkConfiguration"],
            network(json!(["c"]))
        );
    }

    #[test]
    fn false_and_zero_are_values_like_any_other() {
        let service = members(
            json!({"enableExecuteCommand": true, "healthCheckGracePeriodSeconds": 60, "desiredCount": 2}),
        );
        let wanted = members(
            json!({"enableExecuteCommand": false, "healthCheckGracePeriodSeconds": 0, "desiredCount": 0}),
        );
        assert_eq!(changes(&service, &wanted), wanted);
    }

    fn fields() -> impl Strategy<Value = Map<String, Value>> {
        let balancers = subsequence(vec![("a", 80), ("a", 81), ("b", 80)], 0..3).prop_shuffle();
        let optional = prop::option::of;
        (optional(0..3), optional(0..3), prop::option::of(any::<bool>()), prop::option::of(balancers)).prop_map(
            |(count, percent, exec, balancers)| {
                let balancer = |(group, port)| json!({"targetGroupArn": group, "containerPort": port});
                given(json!({
                    "desiredCount": count,
                    "deploymentConfiguration": percent.map(|percent| json!({"maximumPercent": percent})),
                    "enableExecuteCommand": exec,
                    "loadBalancers": balancers.map(|list| list.into_iter().map(balancer).collect::<Vec<_>>()),
                }))
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn planning_twice_finds_nothing_more(mut service in fields(), wanted in fields()) {
            let first = changes(&service, &wanted);
            prop_assert_eq!(diff(&service, &first).is_empty(), first.is_empty());
            service.extend(first);
            prop_assert!(changes(&service, &wanted).is_empty());
        }
    }
}
