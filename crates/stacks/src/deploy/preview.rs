//! A change set as the user is shown it, through its nested stacks.

use std::collections::VecDeque;

use serde::Serialize;
use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_services::cloudformation::change_set::{
    self, ChangeSet, Effect, Replacement, ResourceChange,
};

use super::loss::{self, Loss};
use crate::check::site::Site;

#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    pub stack: String,
    /// The account and the region.
    pub environment: String,
    pub creates: bool,
    pub changes: Vec<Change>,
    /// What changes in the stack itself, such as `tags` or `parameter Size`.
    pub settings: Vec<String>,
    pub losses: Vec<Loss>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub action: Action,
    /// Its logical id, after those of the nested stacks around it.
    pub resource: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// A policy keeps the resource that is removed or replaced.
    pub retained: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Add,
    Import,
    Modify,
    /// CloudFormation cannot tell before it runs.
    MayReplace,
    Replace,
    Delete,
}

impl Change {
    pub(super) fn new(path: &str, change: &ResourceChange) -> Self {
        let action = match (change.action, change.replacement) {
            (Effect::Add, _) => Action::Add,
            (Effect::Import, _) => Action::Import,
            (Effect::Remove, _) => Action::Delete,
            (_, Replacement::True) => Action::Replace,
            (_, Replacement::Conditional) | (Effect::Dynamic, _) => Action::MayReplace,
            (Effect::Modify, Replacement::False) => Action::Modify,
        };
        let retained = change.policy_action.as_ref().is_some_and(|it| it.ends_with("Retain"));
        Self { action, resource: path.into(), kind: change.resource_type.clone(), retained }
    }
}

impl Preview {
    pub(super) async fn new(
        context: &Context<'_>,
        site: &Site<'_>,
        change_set: Option<&ChangeSet>,
    ) -> Result<Self> {
        let mut pending: VecDeque<(String, ResourceChange)> = change_set
            .iter()
            .flat_map(|it| &it.changes)
            .map(|change| (String::new(), change.resource_change.clone()))
            .collect();
        let mut listed = Vec::new();
        while let Some((above, change)) = pending.pop_front() {
            let resource = format!("{above}{}", change.logical_resource_id);
            if let Some(id) = &change.change_set_id {
                for inner in change_set::changes(context, id).await?.iter().rev() {
                    pending.push_front((format!("{resource}/"), inner.resource_change.clone()));
                }
            }
            listed.push((resource, change));
        }
        let changes = listed.iter().map(|(path, change)| Change::new(path, change)).collect();
        let losses = match change_set {
            Some(_) => Box::pin(loss::find(context, site, listed)).await?,
            None => Vec::new(),
        };
        let mut settings = if change_set.is_some() { site.changed_settings() } else { Vec::new() };
        let role = site.new_role().filter(|_| change_set.is_some());
        settings.extend(role.map(|arn| format!("execution role {arn}")));
        let protection = site.new_protection().map(|on| if on { "on" } else { "off" });
        settings.extend(protection.map(|state| format!("termination protection {state}")));
        Ok(Self {
            stack: site.stack.id.clone(),
            environment: site.place.to_string(),
            creates: site.live().is_none(),
            changes,
            settings,
            losses,
        })
    }
}
