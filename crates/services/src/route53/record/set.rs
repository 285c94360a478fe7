//! What a record set means, and its forms in a result.

use std::net::Ipv6Addr;

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;

use crate::route53::name;

/// An alias has its target as its one value.
pub(super) fn values(set: &Value) -> Vec<&str> {
    let listed = set["ResourceRecords"].as_array().into_iter().flatten().map(|it| &it["Value"]);
    let mut values =
        Vec::from_iter(listed.chain([&set["AliasTarget"]["DNSName"]]).filter_map(Value::as_str));
    values.sort_unstable();
    values
}

/// One form for values that would stand in `set`, in whatever order and spelling.
pub(super) fn normal_values<'v>(
    set: &Value,
    values: impl IntoIterator<Item = &'v str>,
) -> Vec<String> {
    let normal = |value: &str| match set["Type"].as_str().unwrap_or_default() {
        _ if set["AliasTarget"].is_object() => name::normal(value),
        "AAAA" => value.parse::<Ipv6Addr>().map_or_else(|_| value.to_owned(), |it| it.to_string()),
        // These end in a name, which Route 53 takes as fully qualified with or without its dot.
        "CNAME" | "MX" | "NS" | "PTR" | "SRV" => match value.rsplit_once(' ') {
            Some((numbers, target)) => format!("{numbers} {}", name::normal(target)),
            None => name::normal(value),
        },
        _ => value.to_owned(),
    };
    let mut values = Vec::from_iter(values.into_iter().map(normal));
    values.sort();
    values
}

/// All but its identity, under the names that the diff shows.
pub(super) fn meaning(set: &Value) -> Value {
    let (values, target) = (normal_values(set, values(set)), &set["AliasTarget"]);
    let value = match target.is_object() {
        true => json!({
            "alias": values.first(), "hosted_zone_id": target["HostedZoneId"],
            "evaluate_target_health": target["EvaluateTargetHealth"] == true,
        }),
        false => values.into(),
    };
    let mut rest = members(set.clone());
    let said = ["Name", "Type", "SetIdentifier", "ResourceRecords", "AliasTarget"];
    rest.retain(|member, _| !said.contains(&member.as_str()));
    let renamed = snake_keys(rest, &[]).into_iter().map(|(key, it)| match key.as_str() {
        "region" => ("routing_region".to_owned(), it),
        "health_check_id" => ("health_check".to_owned(), it),
        _ => (key, it),
    });
    let mut meaning: Value = renamed.chain([("value".to_owned(), value)]).collect();
    meaning.sort_all_objects();
    meaning
}

/// With AWS's keys, and the task's own beside them. `zone` has the keys that name the zone.
pub(super) fn with_options(set: &Value, zone: Value) -> Map<String, Value> {
    let text = |member: &str| set[member].as_u64().map(|it| it.to_string());
    let (values, target) = (values(set), &set["AliasTarget"]);
    let mut shown = members(set.clone());
    shown.extend(members(zone));
    shown.extend(members(json!({
        "type": set["Type"], "record": set["Name"], "ttl": text("TTL"),
        "identifier": set["SetIdentifier"], "weight": text("Weight"), "region": set["Region"],
        "failover": set["Failover"], "health_check": set["HealthCheckId"],
        "alias": target.is_object(), "value": values.join(","), "values": values,
    })));
    shown.extend(given(json!({
        "alias_hosted_zone_id": target["HostedZoneId"],
        "alias_evaluate_target_health": target["EvaluateTargetHealth"],
    })));
    shown
}

pub(super) fn in_snake_case(set: &Value) -> Map<String, Value> {
    snake_keys(members(set.clone()), &[])
}
