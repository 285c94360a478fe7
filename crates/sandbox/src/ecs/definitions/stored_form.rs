//! What ECS does to a task definition as it stores it: fills in defaults and reorders lists.

use serde_json::{Value, json};

use crate::ecs::{fill, items, members};

pub fn stored_form(request: &Value) -> Value {
    let mut document = members(request);
    document.shift_remove("tags");
    document.retain(|name, value| name == "family" || *value != "");
    for (member, unit) in [("cpu", "vcpu"), ("memory", "gb")] {
        if let Some(Value::String(size)) = document.get_mut(member)
            && let Some(number) = size.to_lowercase().strip_suffix(unit)
            && let Ok(number) = number.trim().parse::<f64>()
        {
            *size = (number * 1024.0).to_string();
        }
    }
    let shares_ports = document.get("networkMode").is_some_and(|it| it == "awsvpc" || it == "host");
    let mut document = Value::from(document);
    fill(&mut document, json!({"volumes": [], "placementConstraints": []}));
    for volume in items(&mut document, "volumes") {
        if volume.as_object().is_some_and(|volume| volume.len() == 1) {
            fill(volume, json!({"host": {}}));
        }
    }
    for container in items(&mut document, "containerDefinitions") {
        store_container(container, shares_ports);
    }
    document
}

fn store_container(container: &mut Value, shares_ports: bool) {
    let defaults = json!({
        "cpu": 0, "portMappings": [], "essential": true, "environment": [], "mountPoints": [],
        "volumesFrom": [], "systemControls": [],
    });
    fill(container, defaults);
    if container.get("firelensConfiguration").is_some() {
        fill(container, json!({"user": "0"}));
    }
    for mapping in items(container, "portMappings") {
        fill(mapping, json!({"protocol": "tcp"}));
        if let Some(port) = mapping.get("containerPort").cloned() {
            fill(mapping, json!({"hostPort": 0}));
            if shares_ports && mapping["hostPort"] == 0 {
                mapping["hostPort"] = port;
            }
        }
    }
    if let Some(check) = container.get_mut("healthCheck") {
        fill(check, json!({"interval": 30, "timeout": 5, "retries": 3}));
    }
    // AWS keeps no order; this one is unlikely to be the caller's.
    for list in ["environment", "secrets"] {
        items(container, list).sort_by(|a, b| b["name"].as_str().cmp(&a["name"].as_str()));
    }
}
