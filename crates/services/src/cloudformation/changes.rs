//! What a change set does to each resource, through its nested stacks.

use std::collections::VecDeque;

use settle_engine::prelude::*;

use super::change_set::{self, ChangeSet, ResourceChange};

#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub action: Action,
    /// Its logical id, after those of the nested stacks around it.
    pub resource: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// A policy keeps the resource that is removed or replaced.
    pub retained: bool,
    #[serde(skip)]
    pub(super) detail: ResourceChange,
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
    /// `above` is the path of the nested stack that it is in, such as `Network/`.
    pub(super) fn new(above: &str, detail: ResourceChange) -> Self {
        let action = match (detail.action.as_str(), detail.replacement.as_str()) {
            ("Add", _) => Action::Add,
            ("Import", _) => Action::Import,
            ("Remove", _) => Action::Delete,
            (_, "True") => Action::Replace,
            ("Modify", replacement) if replacement != "Conditional" => Action::Modify,
            _ => Action::MayReplace,
        };
        let resource = format!("{above}{}", detail.logical_resource_id);
        let retained = detail.policy_action.as_ref().is_some_and(|it| it.ends_with("Retain"));
        Self { action, resource, kind: detail.resource_type.clone(), retained, detail }
    }
}

pub async fn list(context: &Reader<'_>, change_set: &ChangeSet) -> Result<Vec<Change>> {
    let top = change_set.changes.iter().map(|it| Change::new("", it.resource_change.clone()));
    let (mut pending, mut listed) = (VecDeque::from_iter(top), Vec::new());
    while let Some(change) = pending.pop_front() {
        if let Some(id) = &change.detail.change_set_id {
            let above = format!("{}/", change.resource);
            for inner in change_set::changes(context, id).await?.iter().rev() {
                pending.push_front(Change::new(&above, inner.resource_change.clone()));
            }
        }
        listed.push(change);
    }
    Ok(listed)
}
