//! Policy documents, as far as stacks and the provider framework need them.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::fault::Fault;

pub fn check(body: Option<&String>) -> Result<(), Fault> {
    let valid = |body: &String| {
        serde_json::from_str::<Value>(body).is_ok_and(|it| !it["Statement"].is_null())
    };
    if body.is_none_or(valid) {
        Ok(())
    } else {
        Err(Fault::validation("Error validating stack policy: Invalid stack policy"))
    }
}

/// One value, or each in a list.
pub fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Something must allow it, and nothing may deny it. With no `resource`, any will do.
pub fn allows(document: &Value, action: &str, resource: Option<&str>) -> bool {
    let covers = |statement: &Value, key: &str, text: &str| {
        let matches = |patterns: &Value| {
            let mut patterns = each(patterns).iter().filter_map(Value::as_str);
            patterns.any(|pattern| WildMatch::new_case_insensitive(pattern).matches(text))
        };
        statement
            .get(format!("Not{key}"))
            .map_or_else(|| matches(&statement[key]), |not| !matches(not))
    };
    let effects: Vec<&Value> = (each(&document["Statement"]).iter())
        .filter(|it| {
            covers(it, "Action", action) && resource.is_none_or(|name| covers(it, "Resource", name))
        })
        .map(|statement| &statement["Effect"])
        .collect();
    !effects.is_empty() && effects.iter().all(|effect| *effect == "Allow")
}
