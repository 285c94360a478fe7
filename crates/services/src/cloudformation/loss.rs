//! The data that an update would lose, or would stop protecting.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::data::{self, Cleaner, DELETION, Keeps, REPLACEMENT};
use settle_template::{Evaluator, Resource, Template, resource_type};

use super::change_set::ResourceChange;
use super::changes::{Action, Change};
use super::sides::Sides;
use super::stack::{self, Deployed, ResourceView};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Loss {
    /// Its logical id, after those of the nested stacks around it.
    pub resource: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub fate: Fate,
    /// CloudFormation takes a snapshot first.
    pub snapshot: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Deleted,
    Replaced,
    MayBeReplaced,
    /// It stays, and a custom resource deletes what is in it.
    Emptied,
    LosesReplica,
    /// A later deletion or replacement would keep less of it than today.
    NoLongerRetained,
    /// A nested stack changes or goes, and what it holds could not be read.
    Unseen,
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = match self.fate {
            Fate::Deleted => "is deleted",
            Fate::Replaced => "is replaced by an empty one",
            Fate::MayBeReplaced => "may be replaced by an empty one",
            Fate::Emptied => "is emptied by the custom resource that cleans up after it",
            Fate::LosesReplica => "loses a replica",
            Fate::NoLongerRetained => "is no longer retained",
            Fate::Unseen => "may hold data, and could not be read",
        };
        let snapshot = if self.snapshot { ", after a snapshot" } else { "" };
        write!(formatter, "{} ({}) {fate}{snapshot}", self.resource, self.kind)
    }
}

/// `leave` is what the user must add to let the data go.
pub fn refusal(stack: &str, losses: &[Loss], leave: &str) -> Finding {
    let remedy = |loss: &Loss| match loss.fate {
        Fate::Emptied => ", or first deploy with `autoDeleteObjects` or `autoDeleteImages` off",
        Fate::LosesReplica => "",
        _ => ", or first deploy `DeletionPolicy: Retain` and `UpdateReplacePolicy: Retain`",
    };
    let remedies = String::from_iter(BTreeSet::from_iter(losses.iter().map(remedy)));
    Finding::refused(format!("The changes to {stack} can lose data"))
        .evidence(losses.iter().map(Loss::to_string))
        .next_step(format!(
            "To keep the data, undo that change{remedies}.\nTo let it go, add: {leave}"
        ))
}

/// The changes in one stack or nested stack, by logical id.
type Siblings = BTreeMap<String, Change>;

/// `nested` holds the wanted templates of nested stacks, by their path of logical ids.
pub async fn find(
    context: &Reader<'_>,
    top: Sides,
    nested: &BTreeMap<String, Arc<Template>>,
    changes: Vec<Change>,
) -> Result<Vec<Loss>> {
    let mut levels = BTreeMap::from([(String::new(), (top, Siblings::new()))]);
    let (mut pending, mut losses) = (VecDeque::from(changes), Vec::new());
    while let Some(change) = pending.pop_front() {
        let Change { action, resource: path, kind, detail, .. } = &change;
        let name = &detail.logical_resource_id;
        let loss =
            |fate, snapshot| Loss { resource: path.clone(), kind: kind.clone(), fate, snapshot };
        let (sides, siblings) =
            levels.entry(path[..path.len() - name.len()].to_owned()).or_default();
        siblings.insert(name.clone(), change.clone());
        let keeps = sides.keeps(detail, *action);
        let fate = match action {
            Action::Add | Action::Import => continue,
            Action::Delete if keeps == Keeps::Resource => continue,
            Action::Delete => Some(Fate::Deleted),
            Action::Replace if keeps < Keeps::Resource => Some(Fate::Replaced),
            Action::MayReplace if keeps < Keeps::Resource => Some(Fate::MayBeReplaced),
            _ if sides.drops_a_replica(name, kind) => Some(Fate::LosesReplica),
            _ => sides.may_end_retention(name, detail).then_some(Fate::NoLongerRetained),
        };
        let fate = fate.filter(|_| sides.is_store(name, kind));
        losses.extend(fate.map(|it| loss(it, keeps == Keeps::Snapshot)));
        let is_stack = kind == resource_type::STACK;
        let Some(id) = detail.physical_resource_id.as_ref().filter(|_| is_stack) else { continue };

        let deployed = Deployed::of(id).evidence(context, "read a nested template").await?;
        let inner = Sides { deployed, wanted: nested.get(path).cloned(), ..Sides::default() };
        let above = format!("{path}/");
        let goes = matches!(action, Action::Delete | Action::Replace);
        let is_listed = pending.iter().any(|it| it.resource.starts_with(&above));
        if !is_listed && (goes || detail.change_set_id.is_none()) {
            let read = stack::resources(context, id);
            match context.diagnostic("list a nested stack's resources", read).await? {
                Some(all) => {
                    pending.extend(all.iter().filter_map(|it| inner.infer(&above, it, goes)))
                }
                None => losses.push(loss(Fate::Unseen, false)),
            }
        }
        levels.insert(above, (inner, Siblings::new()));
    }
    for (above, (sides, siblings)) in &levels {
        let cleaned = siblings.values().filter_map(|change| sides.cleaned_by(change, siblings));
        let ended = sides.ended_retentions();
        let ended = ended.map(|(name, it)| (name.clone(), it.kind.clone(), Fate::NoLongerRetained));
        for (name, kind, fate) in cleaned.chain(ended) {
            let resource = format!("{above}{name}");
            if !losses.iter().any(|loss| loss.resource == resource) {
                losses.push(Loss { resource, kind, fate, snapshot: false });
            }
        }
    }
    Ok(losses)
}

impl Sides {
    /// With no change set, any resource that may change may be replaced. If they could not be
    /// `listed`, the deployed template names them.
    pub(super) fn guess(&self, listed: Option<&[Described<ResourceView>]>) -> Vec<Change> {
        if let Some(listed) = listed {
            return listed.iter().filter_map(|it| self.infer("", it, false)).collect();
        }
        let declared = self.deployed.iter().flat_map(|it| &it.resources);
        let declared = declared.map(|(name, it)| ResourceView {
            logical_resource_id: name.clone(),
            resource_type: it.kind.clone(),
            ..ResourceView::default()
        });
        declared.filter_map(|it| self.infer("", &it, false)).collect()
    }

    fn old(&self, name: &str) -> Option<&Resource> {
        self.deployed.as_ref()?.resources.get(name)
    }

    fn next(&self, name: &str) -> Option<&Resource> {
        self.wanted.as_ref()?.resources.get(name)
    }

    fn properties_before(&self, name: &str) -> Option<Value> {
        let evaluator = Evaluator::new(self.deployed.as_ref()?, &self.before);
        Some(evaluator.resolve(&self.old(name)?.properties))
    }

    fn properties_after(&self, name: &str) -> Option<Value> {
        Some(
            Evaluator::new(self.wanted.as_ref()?, &self.after)
                .resolve(&self.next(name)?.properties),
        )
    }

    /// Whether it holds data of which it is no mere copy.
    fn is_store(&self, name: &str, kind: &str) -> bool {
        let declared = self.deployed.as_ref().zip(self.old(name));
        data::is_store(kind)
            && !declared.is_some_and(|(template, it)| template.is_copy(it, &self.before))
    }

    fn drops_a_replica(&self, name: &str, kind: &str) -> bool {
        let both = self.properties_before(name).zip(self.properties_after(name));
        both.is_some_and(|(before, after)| data::drops_a_replica(kind, &before, &after))
    }

    /// The name, type and fate of what is lost if this change deletes a [`Cleaner`], or replaces it.
    fn cleaned_by(&self, change: &Change, siblings: &Siblings) -> Option<(String, String, Fate)> {
        let (name, cleaner) = (&change.detail.logical_resource_id, Cleaner::of(&change.kind)?);
        let (before, after) = (self.properties_before(name), self.properties_after(name));
        if before.as_ref().is_some_and(|it| cleaner.is_off(it)) {
            return None;
        }
        let named = before.as_ref().and_then(|it| it[cleaner.subject[0]]["Ref"].as_str());
        let store = named.and_then(|name| Some((name, self.old(name)?)));
        let store_goes = store.and_then(|(name, _)| siblings.get(name)).is_some_and(|it| {
            matches!(it.action, Action::Delete | Action::Replace | Action::MayReplace)
        });
        let moves = before.as_ref().zip(after).is_some_and(|(before, after)| {
            cleaner.subject.iter().any(|key| before[key] != after[key])
        });
        let keeps = match change.action {
            Action::Add | Action::Import => return None,
            Action::Delete => self.keeps(&change.detail, Action::Delete),
            _ if moves || store_goes => self.keeps(&change.detail, Action::Replace),
            _ => return None,
        };
        if keeps == Keeps::Resource {
            return None;
        }
        let Some((name, store)) = store.filter(|_| cleaner.tag.is_some()) else {
            return Some((name.into(), change.kind.clone(), Fate::Deleted));
        };
        // CloudFormation takes the tag off a store that stays before it deletes anything.
        let is_spared =
            !store_goes && self.properties_after(name).is_some_and(|it| cleaner.spares(&it));
        (!is_spared).then(|| (name.into(), store.kind.clone(), Fate::Emptied))
    }

    fn kept_before(&self, name: &str, policy: &str) -> Option<Keeps> {
        self.deployed.as_ref()?.keeps(self.old(name)?, policy, &self.before)
    }

    fn kept_after(&self, name: &str, policy: &str) -> Option<Keeps> {
        self.wanted.as_ref()?.keeps(self.next(name)?, policy, &self.after)
    }

    /// What is left of a resource that the change deletes or replaces.
    fn keeps(&self, change: &ResourceChange, action: Action) -> Keeps {
        let name = &change.logical_resource_id;
        let declared = match change.policy_action.as_deref() {
            Some(policy) if policy.ends_with("Retain") => Some(Keeps::Resource),
            Some(policy) if policy.ends_with("Snapshot") => Some(Keeps::Snapshot),
            Some(_) => None,
            None if action == Action::Delete => self.kept_before(name, DELETION),
            None if action == Action::Modify => None,
            None => self.kept_after(name, REPLACEMENT),
        };
        declared.unwrap_or(Keeps::Nothing)
    }

    /// With one of the templates out of sight, only the change set shows that a policy changes.
    fn may_end_retention(&self, name: &str, change: &ResourceChange) -> bool {
        let ends = |policy: &&str| {
            change.scope.iter().any(|attribute| attribute == policy)
                && self.kept_before(name, policy) != Some(Keeps::Nothing)
                && self.kept_after(name, policy) != Some(Keeps::Resource)
        };
        self.old(name).and(self.next(name)).is_none() && [DELETION, REPLACEMENT].iter().any(ends)
    }

    fn ended_retentions(&self) -> impl Iterator<Item = (&String, &Resource)> {
        let resources = self.deployed.iter().flat_map(|template| &template.resources);
        resources.filter(|(name, old)| {
            let holds_data = old.is_stack() || self.is_store(name, &old.kind);
            let Some(new) = self.next(name).filter(|_| holds_data) else { return false };
            let ends = |policy: &&str| {
                let (before, after) =
                    (self.kept_before(name, policy), self.kept_after(name, policy));
                match before.or(after) {
                    None => old.attributes.get(*policy) != new.attributes.get(*policy),
                    Some(_) => after.unwrap_or(Keeps::Nothing) < before.unwrap_or(Keeps::Resource),
                }
            };
            [DELETION, REPLACEMENT].iter().any(ends)
        })
    }

    /// What can become of a resource in a stack that no change set looks into.
    fn infer(&self, above: &str, resource: &ResourceView, goes: bool) -> Option<Change> {
        let name = &resource.logical_resource_id;
        let is_stack = resource.resource_type == resource_type::STACK;
        let is_removed =
            self.wanted.as_ref().is_some_and(|it| !it.transformed) && self.next(name).is_none();
        // A reference may come to another value than before.
        let is_same = self.old(name).zip(self.next(name)).is_some_and(|(old, new)| {
            let after = self.properties_after(name);
            (&old.kind, &old.condition) == (&new.kind, &new.condition)
                && new.condition.is_none()
                && after == self.properties_before(name)
                && after.as_ref().is_some_and(settle_template::is_known)
        });
        let detail = ResourceChange {
            action: if goes || is_removed { "Remove" } else { "Modify" }.into(),
            replacement: if is_stack { "False" } else { "Conditional" }.into(),
            logical_resource_id: name.clone(),
            physical_resource_id: resource.physical_resource_id.clone(),
            resource_type: resource.resource_type.clone(),
            ..ResourceChange::default()
        };
        (goes || is_stack || !is_same).then(|| Change::new(above, detail))
    }
}
