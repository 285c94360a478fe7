//! The report of the app's validation plugins. A failure in it stops a deployment.

use std::path::Path;

use serde::Deserialize;

use super::Stack;
use super::manifest::read_json;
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
    for plugin in report.plugin_reports.iter().filter(|plugin| plugin.conclusion == "failure") {
        let is_grave = |it: &Violation| !matches!(&*it.severity, "info" | "warning");
        // A plugin can fail on warnings alone.
        let has_grave = plugin.violations.iter().any(is_grave);
        for violation in plugin.violations.iter().filter(|it| is_grave(it) || !has_grave) {
            let Violation { rule_name, description, violating_constructs, .. } = violation;
            let message = format!("{description} ({}: {rule_name})", plugin.plugin_name);
            for stack in stacks.iter_mut() {
                let scope = format!("{}/", stack.id);
                let is_within =
                    |path: &&str| path.is_empty() || format!("{path}/").starts_with(&scope);
                let paths = violating_constructs.iter().map(|it| it.construct_path.as_str());
                let paths = paths.chain(violating_constructs.is_empty().then_some(""));
                let errors = paths.filter(is_within).map(|path| (path.into(), message.clone()));
                stack.errors.extend(errors);
            }
        }
    }
    Ok(())
}
