//! Replies that say the same in other words, as AWS's do from one call to the next.

use serde_json::Value;

/// The lists whose order AWS does not promise, in lower case.
const UNORDERED: &[&str] = &[
    "associations",
    "attributes",
    "blockdevicemappings",
    "capabilities",
    "ippermissions",
    "ippermissionsegress",
    "ipranges",
    "capacityproviders",
    "defaultcapacityproviderstrategy",
    "environment",
    "grants",
    "groups",
    "instances",
    "loadbalancers",
    "outputs",
    "parameters",
    "requirescompatibilities",
    "reservations",
    "routes",
    "secrets",
    "securitygroupids",
    "securitygroups",
    "services",
    "spotinstancerequests",
    "subnetids",
    "subnets",
    "tags",
    "tagset",
    "targethealthdescriptions",
    "taskarns",
    "tasks",
];
/// The members that hold a JSON document as text.
const DOCUMENTS: &[&str] = &["lifecyclepolicytext", "policy", "policytext", "stackpolicybody"];

/// A signed URL gets `salt` in its signature.
pub fn respell(reply: &mut Value, salt: u32) {
    match reply {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(item, salt)),
        Value::Object(members) => {
            for (name, value) in members {
                let name = &*name.to_lowercase();
                match value {
                    Value::Array(items) if UNORDERED.contains(&name) => items.reverse(),
                    Value::String(text) if DOCUMENTS.contains(&name) => reprint(text),
                    Value::String(text) if name == "httpcode" => {
                        *text = text.rsplit(',').collect::<Vec<_>>().join(",");
                    }
                    Value::String(url) if url.contains("X-Amz-Signature=") => {
                        *url += &salt.to_string()
                    }
                    _ => {}
                }
                respell(value, salt);
            }
        }
        _ => {}
    }
}

fn reprint(text: &mut String) {
    if let Ok(mut document) = serde_json::from_str::<Value>(text) {
        document.sort_all_objects();
        *text = format!("{document:#}");
    }
}
