//! What `settle check` reports of a playbook.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use settle_playbook::Playbook;
use settle_playbook::refusal::Refusal;
use settle_playbook::survey::{ListedTask, Unfollowed};
use settle_services::{catalog, plugins};

use crate::upstream::is_upstream;

#[derive(Serialize)]
pub struct Readiness {
    pub playbook: String,
    pub would_run: bool,
    pub refusals: Vec<Refusal>,
    pub unreached: Vec<Refusal>,
    pub unfollowed: Vec<Unfollowed>,
    pub warnings: Vec<String>,
    /// How many plays no host matches.
    pub skipped_plays: usize,
    pub served: Vec<ListedTask>,
    pub upstream: Vec<ListedTask>,
    pub iam_actions: BTreeMap<String, Need>,
}

/// Why the served tasks may use one IAM action.
#[derive(Serialize)]
pub struct Need {
    /// Every task succeeds without it.
    pub optional: bool,
    /// What each module wants it for.
    pub modules: BTreeMap<&'static str, &'static str>,
}

impl Readiness {
    pub fn of(path: &Path, playbook: &Playbook<'_>) -> Self {
        let survey = playbook.survey();
        let (mut served, mut upstream) = (Vec::new(), Vec::new());
        let mut modules: Vec<_> =
            plugins::all().filter(|plugin| survey.plugins.contains(plugin.name)).collect();
        for task in survey.tasks {
            let Some(module) = task.full_name.as_deref().and_then(catalog::find) else {
                upstream.extend(is_upstream(&task.module).then_some(task));
                continue;
            };
            served.push(task);
            modules.push(module);
        }
        let mut iam_actions = BTreeMap::new();
        for module in modules {
            for permission in module.permissions {
                let need = iam_actions
                    .entry(permission.action())
                    .or_insert(Need { optional: true, modules: BTreeMap::new() });
                need.optional &= permission.optional;
                need.modules.entry(module.short_name()).or_insert(permission.purpose);
            }
        }
        let idle = survey.idle_plays.iter().map(|(place, pattern)| {
            format!("{place}: no host matches {pattern}, so this play would be skipped")
        });
        Self {
            playbook: path.display().to_string(),
            would_run: playbook.refusals().is_empty(),
            refusals: playbook.refusals().to_vec(),
            unreached: survey.unreached.into_iter().collect(),
            unfollowed: survey.unfollowed.into_iter().collect(),
            skipped_plays: survey.idle_plays.len(),
            warnings: idle.chain(survey.warnings).collect(),
            served,
            upstream,
            iam_actions,
        }
    }
}
