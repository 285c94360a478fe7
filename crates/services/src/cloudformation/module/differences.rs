//! What an update would change, as far as it shows from outside CloudFormation.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_engine::diff::Diff;
use settle_template::Template;
use settle_template::secrecy::{Leaf, Secrecy, hidden_inputs, outline};
use settle_wire::facts;

use crate::cloudformation::request::{Request, Source};
use crate::cloudformation::stack::{Stack, may_echo, shows_other_than};

/// `deployed` is the stack's template, if it could be read.
pub(super) fn between(
    stack: Option<&Stack>,
    deployed: Option<&Template>,
    request: &Request,
) -> Diff {
    let mut diff = Diff::default();
    if stack.is_none() {
        diff.add("stack", Value::Null, request.stack_name.as_str());
    }
    if let Some(wanted) =
        request.parsed.as_deref().filter(|_| stack.is_none() || deployed.is_some())
    {
        templates(deployed, wanted, &mut diff);
    }
    parameters(stack, deployed, request, &mut diff);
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

fn templates(deployed: Option<&Template>, wanted: &Template, diff: &mut Diff) {
    let (mut before, after) = (deployed.map(outline).unwrap_or_default(), outline(wanted));
    let mut add = |path: &str, old: Option<Leaf>, new: Option<Leaf>| {
        let secrecy = old.iter().chain(&new).filter_map(|leaf| leaf.secrecy).max();
        let [old, new] = [old, new].map(|leaf| leaf.map(|leaf| leaf.value));
        let both = old.as_ref().zip(new.as_ref());
        if !both.is_some_and(|(old, new)| may_echo(&old.to_string(), &new.to_string())) {
            diff.add_as(secrecy.map(as_in_calls), &format!("template.{path}"), old, new);
        }
    };
    for (path, leaf) in after {
        add(&path, before.get_mut(&path).map(std::mem::take), Some(leaf));
    }
    for (path, leaf) in before.into_iter().filter(|(_, leaf)| !leaf.value.is_null()) {
        add(&path, Some(leaf), None);
    }
}

/// A `NoEcho` value cannot be compared, and any value may be one if the template is out of sight.
fn parameters(
    stack: Option<&Stack>,
    deployed: Option<&Template>,
    request: &Request,
    diff: &mut Diff,
) {
    let current = stack.map(|stack| stack.parameters()).unwrap_or_default();
    let mut wanted = request.parameters.clone();
    // One that the task leaves out returns to its default.
    for (key, declared) in request.parsed.iter().flat_map(|template| &template.parameters) {
        wanted.entry(key.clone()).or_insert_with(|| declared.default.clone());
    }
    let is_kept = matches!(request.template, Source::Previous);
    let template = request.parsed.as_deref().or(deployed.filter(|_| is_kept));
    let hidden: Vec<_> = template.into_iter().chain(deployed).map(hidden_inputs).collect();
    for (key, new) in wanted {
        let old = current.get(&key);
        let Some(new) = new.filter(|new| old.is_none_or(|old| shows_other_than(old, new))) else {
            continue;
        };
        let is_known = template.is_some_and(|template| template.parameters.contains_key(&key));
        let secrecy = match is_known || (is_kept && old.is_some()) {
            true => hidden.iter().filter_map(|inputs| inputs.get(&key).copied()).max(),
            false => Some(Secrecy::Secret),
        };
        diff.add_as(secrecy.map(as_in_calls), &format!("parameters.{key}"), old.cloned(), new);
    }
}

fn as_in_calls(secrecy: Secrecy) -> facts::Secrecy {
    match secrecy {
        Secrecy::Withheld => facts::Secrecy::Withheld,
        Secrecy::Secret => facts::Secrecy::Secret,
    }
}
