//! What IAM accepts as a policy, and the form in which it gives one back.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::fault::Fault;

pub(super) fn malformed(message: impl Into<String>) -> Fault {
    Fault::new("MalformedPolicyDocument", message)
}

/// One value stands for a list of one.
pub(super) fn items(value: &Value) -> &[Value] {
    let one = if value.is_null() { &[] } else { std::slice::from_ref(value) };
    value.as_array().map_or(one, Vec::as_slice)
}

/// Every statement needs `needed` or its negation, and none may have `prohibited`.
fn read(text: &str, needed: &str, prohibited: &str) -> Result<Value, Fault> {
    let policy: Value = serde_json::from_str(text).unwrap_or_default();
    let statements = items(&policy["Statement"]);
    let has_effect = |it: &Value| it["Effect"] == "Allow" || it["Effect"] == "Deny";
    if statements.is_empty() || !statements.iter().all(has_effect) {
        return Err(malformed("Syntax errors in policy."));
    }
    for statement in statements {
        let has =
            |field: &str| statement.get(field).or(statement.get(format!("Not{field}"))).is_some();
        if let Some(field) = ["Action", needed].into_iter().find(|it| !has(it)) {
            return Err(malformed(format!("Missing required field {field}")));
        }
        if has(prohibited) {
            return Err(malformed(format!("Has prohibited field {prohibited}")));
        }
    }
    Ok(policy)
}

pub(super) fn permissions(text: &str) -> Result<Value, Fault> {
    read(text, "Resource", "Principal")
}

/// IAM stores a trust policy without lists of one, and with ARNs for accounts.
pub(super) fn trust(text: &str, partition: &str) -> Result<Value, Fault> {
    let mut policy = read(text, "Principal", "Resource")?;
    let statements = items(&policy["Statement"]).iter().cloned().map(|mut statement| {
        let account = |it: &Value| match it.as_str().filter(|id| id.parse::<u64>().is_ok()) {
            Some(id) => format!("arn:{partition}:iam::{id}:root").into(),
            None => it.clone(),
        };
        for pointer in ["/Action", "/Principal/AWS", "/Principal/Service"] {
            if let Some(value) = statement.pointer_mut(pointer) {
                let mut all: Vec<Value> = items(value).iter().map(account).collect();
                *value = if all.len() == 1 { all.remove(0) } else { all.into() };
            }
        }
        statement
    });
    let statements: Value = statements.collect();
    policy["Statement"] = statements;
    Ok(policy)
}

pub(super) fn size(policy: &Value) -> usize {
    policy.to_string().len()
}

pub(super) fn encoded(policy: &Value) -> String {
    utf8_percent_encode(&policy.to_string(), NON_ALPHANUMERIC).to_string()
}
