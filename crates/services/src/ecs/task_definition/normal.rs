//! A normal form for task definitions: two that ECS would run alike come out equal.

use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::ecs;
use settle_wire::model::{Shape, Structure};

/// The fields that upstream's module cannot send. A revision that has one may well come from
/// another tool, so a task that leaves it out does not ask for a revision without it.
const COMPARED_IF_GIVEN: &[&str] = &[
    "enableFaultInjection",
    "ephemeralStorage",
    "inferenceAccelerators",
    "ipcMode",
    "pidMode",
    "proxyConfiguration",
    "trustedExecutionConfiguration",
];

/// What AWS fills in, by structure and member, in JSON. Booleans that are not here default to false.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("ContainerDefinition", "cpu", "0"),
    ("ContainerDefinition", "essential", "true"),
    ("ContainerDefinition", "versionConsistency", r#""enabled""#),
    ("ContainerRestartPolicy", "restartAttemptPeriod", "300"),
    ("DockerVolumeConfiguration", "driver", r#""local""#),
    ("DockerVolumeConfiguration", "scope", r#""task""#),
    ("EFSAuthorizationConfig", "iam", r#""DISABLED""#),
    ("EFSVolumeConfiguration", "rootDirectory", r#""/""#),
    ("EFSVolumeConfiguration", "transitEncryption", r#""DISABLED""#),
    ("HealthCheck", "interval", "30"),
    ("HealthCheck", "retries", "3"),
    ("HealthCheck", "startPeriod", "0"),
    ("HealthCheck", "timeout", "5"),
    ("PortMapping", "hostPort", "0"),
    ("PortMapping", "protocol", r#""tcp""#),
    ("ProxyConfiguration", "type", r#""APPMESH""#),
    ("RegisterTaskDefinitionRequest", "networkMode", r#""bridge""#),
    ("RuntimePlatform", "cpuArchitecture", r#""X86_64""#),
    ("RuntimePlatform", "operatingSystemFamily", r#""LINUX""#),
];

/// Lists whose order means nothing. All others keep theirs: `command` and `dnsServers`, for example.
const UNORDERED: &[&str] = &[
    "add",
    "dependsOn",
    "devices",
    "drop",
    "inferenceAccelerators",
    "links",
    "mountPoints",
    "permissions",
    "placementConstraints",
    "portMappings",
    "requiresCompatibilities",
    "resourceRequirements",
    "tmpfs",
    "volumesFrom",
];

/// Lists that are really mappings by `name`, which also gives a diff its readable field names.
const BY_NAME: &[&str] = &[
    "containerDefinitions",
    "environment",
    "properties",
    "secretOptions",
    "secrets",
    "ulimits",
    "volumes",
];

type Fields = Map<String, Value>;

/// How a revision falls short of a request. Unless the task `lists_compatibilities`, it asks for
/// one at most, and does not forbid others.
pub(super) fn differences(
    existing: &Fields,
    request: &Fields,
    lists_compatibilities: bool,
) -> Diff {
    let (mut before, after) = sides(Some(existing), request);
    before.retain(|field, _| request.contains_key(field) || !COMPARED_IF_GIVEN.contains(&&**field));
    if !lists_compatibilities && compatibilities(&after).all(|it| has_compatibility(&before, it)) {
        before.insert(COMPATIBILITIES.into(), after.get(COMPATIBILITIES).cloned().into());
    }
    Diff::between(&before.into(), &after.into())
}

/// Every difference between a new revision and the one before it, and what it loses, in words.
pub(super) fn succession(previous: Option<&Fields>, request: &Fields) -> (Diff, Vec<String>) {
    let (before, after) = sides(previous, request);
    let is_lost = |field: &&String| match field.as_str() {
        COMPATIBILITIES => !compatibilities(&before).all(|it| has_compatibility(&after, it)),
        // These always have a value, which the normal form leaves out if it is the default.
        "networkMode" | "runtimePlatform" => false,
        _ => !after.contains_key(*field) && request.get(*field).is_none_or(|it| *it == json!([])),
    };
    let options = before.keys().filter(is_lost).map(|member| format!("`{}`", snake_case(member)));
    let mut lost: Vec<String> = options.collect();
    lost.extend(lost_names(&before, &after, "volumes").map(|name| format!("the volume {name}")));
    lost.extend(lost_names(&before, &after, "containers").map(|it| format!("the container {it}")));
    for given in request.get("containerDefinitions").and_then(Value::as_array).into_iter().flatten()
    {
        let name = given["name"].as_str().unwrap_or_default();
        let [old, new] =
            [&before, &after].map(|side| side.get("containers")?.get(name)?.as_object());
        let Some((old, new)) = old.zip(new) else { continue };
        let keys = lost_keys(old, new, given).into_iter();
        lost.extend(keys.map(|key| format!("`{key}` of container {name}")));
    }
    (Diff::between(&before.into(), &after.into()), lost)
}

/// The entries that a mapping loses, unless it goes altogether.
fn lost_names<'a>(
    before: &'a Fields,
    after: &'a Fields,
    field: &str,
) -> impl Iterator<Item = &'a String> + use<'a> {
    let [old, new] = [before, after].map(|side| side.get(field).and_then(Value::as_object));
    let both = old.zip(new).into_iter();
    both.flat_map(|(old, new)| old.keys().filter(move |name| !new.contains_key(*name)))
}

/// What a container loses. A key that is `given` at its default value is changed, and not lost.
fn lost_keys(before: &Fields, after: &Fields, given: &Value) -> Vec<String> {
    let mut lost = Vec::new();
    for key in before.keys() {
        let value = &given[key];
        if !after.contains_key(key) && (value.is_null() || *value == json!([])) {
            lost.push(key.clone());
        } else if BY_NAME.contains(&key.as_str()) || key == "dockerLabels" {
            lost.extend(lost_names(before, after, key).map(|name| format!("{key}.{name}")));
        }
    }
    lost
}

const COMPATIBILITIES: &str = "requiresCompatibilities";

fn compatibilities(fields: &Fields) -> impl Iterator<Item = &Value> {
    fields.get(COMPATIBILITIES).and_then(Value::as_array).into_iter().flatten()
}

fn has_compatibility(fields: &Fields, kind: &Value) -> bool {
    compatibilities(fields).any(|held| held == kind)
}

/// A revision and a request, both in the normal form.
pub(super) fn sides(existing: Option<&Fields>, request: &Fields) -> (Fields, Fields) {
    let (mut before, after) = (existing.map(normal).unwrap_or_default(), normal(request));
    // A role may be given by its name alone, and AWS answers with its ARN.
    for role in ["taskRoleArn", "executionRoleArn"] {
        let [held, asked] = [&before, &after].map(|side| side.get(role).and_then(Value::as_str));
        let is_named = |asked: &&str| held.is_some_and(|arn| arn.ends_with(&format!("/{asked}")));
        if let Some(asked) = asked.filter(is_named) {
            before.insert(role.into(), asked.into());
        }
    }
    (before, after)
}

fn normal(definition: &Map<String, Value>) -> Map<String, Value> {
    let mode = definition.get("networkMode").and_then(Value::as_str);
    let rules = Rules { host_port_is_container_port: matches!(mode, Some("awsvpc" | "host")) };
    let mut normal = rules.structure(ecs::REGISTER_TASK_DEFINITION.input, definition);
    normal.shift_remove("family");
    for (field, unit) in [("cpu", "vcpu"), ("memory", "gb")] {
        if let Some(size) =
            normal.get(field).and_then(Value::as_str).and_then(|text| size(text, unit))
        {
            normal.insert(field.into(), size.into());
        }
    }
    if let Some(containers) = normal.shift_remove("containerDefinitions") {
        normal.shift_insert(0, "containers".into(), containers);
    }
    normal
}

/// AWS stores "1 vCPU" and "1 GB" as 1024.
fn size(text: &str, unit: &str) -> Option<i64> {
    let text = text.trim().to_lowercase();
    let (number, scale) =
        text.strip_suffix(unit).map_or((text.as_str(), 1.0), |number| (number, 1024.0));
    Some((number.trim().parse::<f64>().ok()? * scale).round() as i64)
}

struct Rules {
    host_port_is_container_port: bool,
}

impl Rules {
    fn structure(&self, structure: &Structure, given: &Map<String, Value>) -> Map<String, Value> {
        let mut normal = Map::new();
        for member in structure.members {
            let Some(value) = given.get(member.name) else { continue };
            let mut value = self.value(member.name, member.shape, value);
            // Even with every setting at its default, this makes a Docker volume of a bind mount.
            if member.name == "dockerVolumeConfiguration" && value == json!({}) {
                value = "defaults".into();
            }
            let listed = DEFAULTS
                .iter()
                .find(|(owner, name, _)| (*owner, *name) == (structure.name, member.name));
            let is_default = match listed {
                Some((.., default)) => value.to_string().eq_ignore_ascii_case(default),
                None => value == false,
            };
            let implied = match member.name {
                "hostPort" => {
                    self.host_port_is_container_port && given.get("containerPort") == Some(&value)
                }
                // A log router must run as root, and ECS writes that in.
                "user" => {
                    value == "0" && given.get("firelensConfiguration").is_some_and(Value::is_object)
                }
                _ => false,
            };
            let empty = [Value::Null, json!(""), json!([]), json!({})].contains(&value);
            if !(is_default || implied || empty) {
                normal.insert(member.name.into(), value);
            }
        }
        normal
    }

    fn value(&self, name: &str, shape: Shape, value: &Value) -> Value {
        match (shape, value) {
            (Shape::Structure(structure), Value::Object(given)) => {
                self.structure(structure, given).into()
            }
            (Shape::List(item), Value::Array(items)) => {
                let items = items.iter().map(|value| self.value(name, item.shape, value)).collect();
                if BY_NAME.contains(&name) {
                    by_name(items).into()
                } else if UNORDERED.contains(&name) {
                    unordered(items).into()
                } else {
                    items.into()
                }
            }
            (_, Value::String(text)) if ["protocol", "condition"].contains(&name) => {
                text.to_lowercase().into()
            }
            _ => value.clone(),
        }
    }
}

/// When a name comes twice, the last one counts, as it does for a container's variables.
fn by_name(items: Vec<Value>) -> Map<String, Value> {
    let entry = |item: Value| {
        let mut fields = members(item);
        let name = fields.shift_remove("name").and_then(|name| name.as_str().map(str::to_owned));
        let value = match fields.shift_remove("value") {
            Some(value) => value,
            // A variable with no value, or a volume with no settings, is still there.
            None if fields.is_empty() => json!(""),
            None => fields.into(),
        };
        (name.unwrap_or_default(), value)
    };
    items.into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn changed(existing: Value, request: Value) -> Vec<String> {
        let diff = differences(&members(existing), &members(request), false);
        diff.fields().into_iter().map(str::to_owned).collect()
    }

    fn container(fields: Value) -> Value {
        let mut container = members(fields);
        container.insert("name".into(), "web".into());
        json!({"containerDefinitions": [container]})
    }

    #[test]
    fn what_aws_fills_in_is_no_change() {
        let request = json!({
            "networkMode": "awsvpc", "cpu": "0.5 vCPU", "memory": "1GB", "taskRoleArn": "web",
            "requiresCompatibilities": ["FARGATE"], "volumes": [{"name": "data"}],
            "runtimePlatform": {"cpuArchitecture": "X86_64", "operatingSystemFamily": "LINUX"},
            "containerDefinitions": [{
                "name": "web", "portMappings": [{"containerPort": 80}], "links": [],
                "healthCheck": {"command": ["CMD", "true"]}, "privileged": false,
            }],
        });
        let existing = json!({
            "networkMode": "awsvpc", "cpu": "512", "memory": "1024", "revision": 7, "pidMode": "task",
            "taskRoleArn": "arn:aws:iam::123456789012:role/apps/web",
            "requiresCompatibilities": ["EC2", "FARGATE"], "volumes": [{"name": "data", "host": {}}],
            "containerDefinitions": [{
                "name": "web", "cpu": 0, "essential": true, "environment": [], "mountPoints": [],
                "portMappings": [{"containerPort": 80, "hostPort": 80, "protocol": "tcp"}],
                "healthCheck": {"command": ["CMD", "true"], "interval": 30, "timeout": 5, "retries": 3},
            }],
        });
        assert_eq!(changed(existing, request), [""; 0]);
    }

    #[test]
    fn values_that_only_look_empty_are_changes() {
        for (fields, field) in [
            (json!({"essential": false}), "essential"),
            (json!({"linuxParameters": {"swappiness": 0}}), "linuxParameters.swappiness"),
            (json!({"environment": [{"name": "QUIET", "value": ""}]}), "environment.QUIET"),
            (json!({"dockerLabels": {"canary": ""}}), "dockerLabels.canary"),
            (json!({"command": [""]}), "command"),
            (json!({"portMappings": [{"containerPort": 80, "hostPort": 80}]}), "portMappings"),
        ] {
            let plain = container(json!({"image": "web", "portMappings": [{"containerPort": 80}]}));
            let mut other = plain.clone();
            other["containerDefinitions"][0].as_object_mut().unwrap().extend(members(fields));
            let expected = [format!("containers.web.{field}")];
            assert_eq!(changed(plain.clone(), other.clone()), expected);
            assert_eq!(changed(other, plain), expected);
        }
    }

    #[test]
    fn a_role_in_another_account_is_a_change() {
        let role = |account| json!({"taskRoleArn": format!("arn:aws:iam::{account}:role/web")});
        assert_eq!(changed(role(1), role(2)), ["taskRoleArn"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn order_matters_for_arguments_and_not_for_variables_or_ports(order in Just(vec![1, 2, 3, 4]).prop_shuffle()) {
            let with = |order: &[i32]| container(json!({
                "command": order.iter().map(|n| n.to_string()).collect::<Vec<_>>(),
                "environment": order.iter().map(|n| json!({"name": format!("V{n}"), "value": n.to_string()})).collect::<Vec<_>>(),
                "portMappings": order.iter().map(|n| json!({"containerPort": n})).collect::<Vec<_>>(),
            }));
            let expected = if order.is_sorted() { vec![] } else { vec!["containers.web.command"] };
            prop_assert_eq!(changed(with(&[1, 2, 3, 4]), with(&order)), expected);
        }
    }
}
