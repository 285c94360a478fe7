//! What a change set does to each resource, through its nested stacks.

use std::collections::VecDeque;

use settle_engine::prelude::*;

use super::change_set::{self, ChangeSet, Effect, Replacement, ResourceChange};

/// Each change, with its resource's path of logical ids.
pub type Listed = Vec<(String, ResourceChange)>;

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
    pub fn new(path: &str, change: &ResourceChange) -> Self {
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

pub async fn list(context: &Reader<'_>, change_set: &ChangeSet) -> Result<Listed> {
    let top = change_set.changes.iter().map(|it| (String::new(), it.resource_change.clone()));
    let (mut pending, mut listed) = (VecDeque::from_iter(top), Vec::new());
    while let Some((above, change)) = pending.pop_front() {
        let resource = format!("{above}{}", change.logical_resource_id);
        if let Some(id) = &change.change_set_id {
            for inner in change_set::changes(context, id).await?.iter().rev() {
                pending.push_front((format!("{resource}/"), inner.resource_change.clone()));
            }
        }
        listed.push((resource, change));
    }
    Ok(listed)
}
