//! What ECR accepts as a policy, and the form in which it gives one back.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::context::Context;
use crate::fault::{Fault, require};

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub(super) fn access(text: &str, is_forced: bool) -> Result<Value, Fault> {
    let policy: Value = serde_json::from_str(text).unwrap_or_default();
    let statements = items(&policy["Statement"]);
    require(
        !statements.is_empty() && statements.iter().all(|it| it["Effect"].is_string()),
        "Invalid parameter at 'PolicyText' failed to satisfy constraint: 'Invalid repository \
         policy provided'",
    )?;
    let shuts_out = |statement: &Value| {
        let is_setting = |action: &Value| {
            matches!(action.as_str(), Some("*" | "ecr:*" | "ecr:SetRepositoryPolicy"))
        };
        statement["Effect"] == "Deny"
            && statement["Principal"] == "*"
            && statement["Condition"].is_null()
            && items(&statement["Action"]).iter().any(is_setting)
    };
    require(
        is_forced || !statements.iter().any(shuts_out),
        "The policy would prevent you from setting another. Use force to set it.",
    )?;
    Ok(policy)
}

pub(super) fn access_text(policy: &Value, context: &Context) -> String {
    format!("{:#}", respelled("", policy, context.identity.partition()))
}

/// `name` is that of the member that holds `value`.
fn respelled(name: &str, value: &Value, partition: &str) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().map(|(name, it)| (name, respelled(name, it, partition))).collect()
        }
        Value::Array(items) => match &items[..] {
            [one] if name != "Statement" => respelled(name, one, partition),
            _ => items.iter().map(|it| respelled(name, it, partition)).collect(),
        },
        Value::String(id) if name == "AWS" && id.bytes().all(|it| it.is_ascii_digit()) => {
            format!("arn:{partition}:iam::{id}:root").into()
        }
        other => other.clone(),
    }
}

pub(super) fn lifecycle(text: &str) -> Result<Value, Fault> {
    let mut policy: Value = serde_json::from_str(text).unwrap_or_default();
    let rules = policy.get_mut("rules").and_then(Value::as_array_mut);
    let is_valid = rules.is_some_and(|rules| {
        let priority = |rule: &Value| rule["rulePriority"].as_u64();
        rules.sort_by_key(priority);
        !rules.is_empty()
            && BTreeSet::from_iter(rules.iter().filter_map(priority)).len() == rules.len()
            && rules.iter().all(|it| it["selection"].is_object() && it["action"].is_object())
    });
    require(
        is_valid,
        "Lifecycle policy validation failure: each rule needs a selection, an action and a \
         priority of its own.",
    )?;
    Ok(policy)
}
