//! The report of the app's validation plugins. A failure in it stops a deployment.

use std::path::Path;

use serde::Deserialize;

use super::manifest::read_json;
use super::{Remark, Stack};
use crate::Error;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    plugin_reports: Vec<Plugin>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    plugin_name: String,
    conclusion: String,
    violations: Vec<Violation>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Violation {
    rule_name: String,
    description: String,
    severity: String,
    violating_constructs: Vec<Construct>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Construct {
    construct_path: String,
}

pub fn read(folder: &Path, stacks: &mut [Stack]) -> Result<(), Error> {
    let path = folder.join("validation-report.json");
    if !path.exists() {
        return Ok(());
    }
    let report: Report = read_json(&path)?;
    for Plugin { plugin_name, conclusion, violations } in &report.plugin_reports {
        let has_failed = conclusion == "failure";
        if has_failed && violations.is_empty() {
            note(stacks, true, "", "", &format!("the validation plugin {plugin_name} failed"));
        }
        let is_grave = |it: &Violation| !matches!(&*it.severity, "info" | "warning");
        // A plugin can fail on warnings alone.
        let has_grave = violations.iter().any(is_grave);
        for violation in violations {
            let Violation { rule_name, description, severity, violating_constructs } = violation;
            let is_error = has_failed && (is_grave(violation) || !has_grave);
            let message = format!("{description} ({plugin_name}: {rule_name})");
            let paths = violating_constructs.iter().map(|it| it.construct_path.as_str());
            let paths = paths.chain(violating_constructs.is_empty().then_some(""));
            for path in paths.filter(|_| is_error || severity != "info") {
                note(stacks, is_error, path, description, &message);
            }
        }
    }
    Ok(())
}

/// A construct lies within a stack, or around some, as a stage does. One that does neither bears
/// on all of them.
fn note(stacks: &mut [Stack], is_error: bool, path: &str, description: &str, message: &str) {
    let path = path.trim_start_matches('/');
    let is_within =
        |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    let bears_on = |stack: &Stack| is_within(path, &stack.id) || is_within(&stack.id, path);
    let is_for_all = !stacks.iter().any(bears_on);
    for stack in stacks.iter_mut().filter(|stack| is_for_all || bears_on(stack)) {
        // The report repeats the constructs' own annotations.
        let is_repeat = |it: &Remark| {
            it.path == path && it.is_error == is_error && it.message.starts_with(description)
        };
        if description.is_empty() || !stack.remarks.iter().any(is_repeat) {
            stack.remarks.push(Remark { is_error, path: path.into(), message: message.into() });
        }
    }
}
