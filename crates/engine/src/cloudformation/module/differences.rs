//! What an update would change, as far as it shows from outside CloudFormation.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use settle_template::Template;
use settle_wire::MASK;

use crate::cloudformation::request::{Request, Source};
use crate::cloudformation::stack::{HIDDEN, Stack};
use crate::diff::Diff;
use crate::view::given;

/// `deployed` is the stack's template, if it could be read.
pub(super) fn between(stack: Option<&Stack>, deployed: Option<&str>, request: &Request) -> Diff {
    let mut diff = Diff::default();
    if stack.is_none() {
        diff.add("stack", Value::Null, request.stack_name.as_str());
    }
    let deployed = deployed.and_then(|text| Template::parse(text, "").ok());
    if let Some(wanted) =
        request.parsed.as_deref().filter(|_| stack.is_none() || deployed.is_some())
    {
        diff.add("template", deployed.as_ref().map(outline), outline(wanted));
    }
    let (before, after) = parameters(stack, request);
    diff.add("parameters", before, after);
    if let Some(tags) = &request.tags {
        diff.add("tags", stack.map(|stack| Value::from(&stack.tags)), tags);
    }
    if let Some(role) = &request.role_arn {
        diff.add("role_arn", stack.and_then(|stack| stack.role_arn.clone()), role.as_str());
    }
    if let Some(topics) = &request.notification_arns {
        let sorted = |topics: &[String]| json!(BTreeSet::from_iter(topics));
        let current = stack.map(|stack| stack.notification_arns.as_slice()).unwrap_or_default();
        diff.add("notification_arns", sorted(current), sorted(topics));
    }
    diff
}

/// A `NoEcho` value cannot be compared, and any value may be one if the template is out of sight.
fn parameters(
    stack: Option<&Stack>,
    request: &Request,
) -> (Map<String, Value>, Map<String, Value>) {
    let current = stack.map(|stack| stack.parameters()).unwrap_or_default();
    let mut wanted = request.parameters.clone();
    // One that the task leaves out returns to its default.
    for (key, declared) in request.parsed.iter().flat_map(|template| &template.parameters) {
        wanted.entry(key.clone()).or_insert_with(|| declared.default.clone());
    }
    let (mut before, mut after) = (Map::new(), Map::new());
    for (key, new) in wanted {
        let old = current.get(&key);
        let Some(new) = new.filter(|new| old.is_none_or(|old| old != HIDDEN && old != new)) else {
            continue;
        };
        let same_template = matches!(request.template, Source::Previous) && old.is_some();
        let shown = if same_template || request.is_public(&key) { new } else { MASK.into() };
        before.extend(old.map(|old| (key.clone(), old.as_str().into())));
        after.insert(key, shown.into());
    }
    (before, after)
}

/// The parts that make resources and outputs. Parameters' defaults, which may be secret, are not.
fn outline(template: &Template) -> Value {
    let resources = template.resources.iter().map(|(name, resource)| {
        let mut fields = given(json!({
            "Type": resource.kind,
            "Condition": resource.condition,
            "DependsOn": Some(&resource.depends_on).filter(|names| !names.is_empty()),
            "Properties": resource.properties,
            "Metadata": resource.metadata,
        }));
        fields.extend(resource.attributes.clone());
        (name, fields)
    });
    let outputs = template.outputs.iter().map(|(name, output)| {
        (name, json!({"Value": output.value, "Condition": output.condition, "Export": output.export_name}))
    });
    by_position(json!({
        "Resources": resources.collect::<Value>(),
        "Outputs": outputs.collect::<Value>(),
        "Conditions": template.conditions,
        "Mappings": template.mappings,
    }))
}

/// A diff shows a list whole, and would not find the secrets inside one.
fn by_position(value: Value) -> Value {
    let is_nested = |item: &Value| item.is_object() || item.is_array();
    match value {
        Value::Array(items) if items.iter().any(is_nested) => items
            .into_iter()
            .enumerate()
            .map(|(at, item)| (at.to_string(), by_position(item)))
            .collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, item)| (key, by_position(item))).collect()
        }
        other => other,
    }
}
