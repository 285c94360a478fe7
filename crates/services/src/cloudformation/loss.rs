//! The data that an update would lose, or would stop protecting.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::data::{self, Cleaner, DELETION, Keeps, REPLACEMENT};
use settle_template::{Evaluator, Resource, Template, Values, resource_type};

use super::change_set::{Effect, Replacement, ResourceChange};
use super::changes::{Action, Change, Listed};
use super::stack;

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

/// A stack before and after the update, as far as its templates and their values are at hand.
pub struct Sides<'a> {
    pub deployed: Option<&'a Template>,
    pub wanted: Option<&'a Template>,
    pub before: Values,
    pub after: Values,
    /// The wanted templates of nested stacks, by their path of logical ids.
    pub nested: &'a BTreeMap<String, Arc<Template>>,
}

pub enum Known<'a> {
    Changes(Listed),
    /// There is no change set, so any of these that may change may be replaced. If they could not
    /// be listed, the deployed template names them.
    Resources(Option<&'a [Described<stack::ResourceView>]>),
}

/// A stack or a nested stack, before and after.
#[derive(Default)]
struct Level<'a> {
    deployed: Option<Template>,
    wanted: Option<&'a Template>,
    before: Values,
    after: Values,
    /// By logical id.
    changes: BTreeMap<String, (Action, ResourceChange)>,
}

pub async fn find(context: &Reader<'_>, sides: Sides<'_>, known: Known<'_>) -> Result<Vec<Loss>> {
    let Sides { deployed, wanted, before, after, nested } = sides;
    let top = Level { deployed: deployed.cloned(), wanted, before, after, ..Level::default() };
    let listed = match known {
        Known::Changes(listed) => listed,
        Known::Resources(resources) => {
            let declared = deployed.iter().flat_map(|it| &it.resources).map(|(name, it)| {
                stack::ResourceView {
                    logical_resource_id: name.clone(),
                    resource_type: it.kind.clone(),
                    ..stack::ResourceView::default()
                }
            });
            let change = |it: &stack::ResourceView| {
                Some((it.logical_resource_id.clone(), top.infer(it, false)?))
            };
            match resources {
                Some(resources) => resources.iter().filter_map(|it| change(it)).collect(),
                None => declared.filter_map(|it| change(&it)).collect(),
            }
        }
    };
    let mut levels = BTreeMap::from([(String::new(), top)]);
    let (mut pending, mut losses) = (VecDeque::from(listed), Vec::new());
    while let Some((path, change)) = pending.pop_front() {
        let (above, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let shown = Change::new(&path, &change);
        let loss = |fate, snapshot| Loss {
            resource: path.clone(),
            kind: change.resource_type.clone(),
            fate,
            snapshot,
        };
        let level = levels.entry(above.to_owned()).or_default();
        let keeps = level.keeps(name, &change, shown.action);
        let is_stack = change.resource_type == resource_type::STACK;
        let holds_data = data::is_store(&change.resource_type) && !level.is_copy(name);
        level.changes.insert(name.to_owned(), (shown.action, change.clone()));
        let fate = match shown.action {
            Action::Add | Action::Import => continue,
            Action::Delete if keeps == Keeps::Resource => continue,
            Action::Delete => Some(Fate::Deleted),
            Action::Replace if keeps < Keeps::Resource => Some(Fate::Replaced),
            Action::MayReplace if keeps < Keeps::Resource => Some(Fate::MayBeReplaced),
            _ if level.drops_a_replica(name, &change.resource_type) => Some(Fate::LosesReplica),
            _ => level.may_end_retention(name, &change).then_some(Fate::NoLongerRetained),
        };
        losses.extend(fate.filter(|_| holds_data).map(|it| loss(it, keeps == Keeps::Snapshot)));
        let Some(id) = change.physical_resource_id.as_deref().filter(|_| is_stack) else {
            continue;
        };

        let read = stack::parsed_template(context, id);
        let deployed = context.diagnostic("read a nested template", read).await?.flatten();
        let wanted = nested.get(&path).map(|template| &**template);
        let inner = Level { deployed, wanted, ..Level::default() };
        let prefix = format!("{path}/");
        let goes = shown.action == Action::Delete || shown.action == Action::Replace;
        let is_listed = pending.iter().any(|(path, _)| path.starts_with(&prefix));
        if !is_listed && (goes || change.change_set_id.is_none()) {
            let read = stack::resources(context, id);
            match context.diagnostic("list a nested stack's resources", read).await? {
                Some(resources) => pending.extend(resources.iter().filter_map(|resource| {
                    let change = inner.infer(resource, goes)?;
                    Some((format!("{prefix}{}", resource.logical_resource_id), change))
                })),
                None => losses.push(loss(Fate::Unseen, false)),
            }
        }
        levels.insert(path, inner);
    }
    for (above, level) in &levels {
        let cleaned = level.changes.keys().filter_map(|name| level.cleaned_by(name));
        let ended = level.ended_retentions();
        let ended = ended.map(|(name, it)| (name.clone(), it.kind.clone(), Fate::NoLongerRetained));
        for (name, kind, fate) in cleaned.chain(ended) {
            let path = if above.is_empty() { name } else { format!("{above}/{name}") };
            if !losses.iter().any(|loss| loss.resource == path) {
                losses.push(Loss { resource: path, kind, fate, snapshot: false });
            }
        }
    }
    Ok(losses)
}

impl Level<'_> {
    fn old(&self, name: &str) -> Option<&Resource> {
        self.deployed.as_ref()?.resources.get(name)
    }

    fn next(&self, name: &str) -> Option<&Resource> {
        self.wanted?.resources.get(name)
    }

    fn properties_before(&self, name: &str) -> Option<Value> {
        let evaluator = Evaluator::new(self.deployed.as_ref()?, &self.before);
        Some(evaluator.resolve(&self.old(name)?.properties))
    }

    fn properties_after(&self, name: &str) -> Option<Value> {
        Some(Evaluator::new(self.wanted?, &self.after).resolve(&self.next(name)?.properties))
    }

    fn is_copy(&self, name: &str) -> bool {
        let declared = self.deployed.as_ref().zip(self.old(name));
        declared.is_some_and(|(template, it)| template.is_copy(it, &self.before))
    }

    fn drops_a_replica(&self, name: &str, kind: &str) -> bool {
        let both = self.properties_before(name).zip(self.properties_after(name));
        both.is_some_and(|(before, after)| data::drops_a_replica(kind, &before, &after))
    }

    /// The name, type and fate of what is lost if this change deletes a [`Cleaner`], or replaces it.
    fn cleaned_by(&self, name: &str) -> Option<(String, String, Fate)> {
        let (action, change) = self.changes.get(name)?;
        let cleaner = Cleaner::of(&change.resource_type)?;
        let (before, after) = (self.properties_before(name), self.properties_after(name));
        if before.as_ref().is_some_and(|it| cleaner.is_off(it)) {
            return None;
        }
        let named = before.as_ref().and_then(|it| it[cleaner.subject[0]]["Ref"].as_str());
        let store = named.and_then(|name| Some((name, self.old(name)?)));
        let store_goes = store.and_then(|(name, _)| self.changes.get(name)).is_some_and(|it| {
            matches!(it.0, Action::Delete | Action::Replace | Action::MayReplace)
        });
        let moves = before.as_ref().zip(after).is_some_and(|(before, after)| {
            cleaner.subject.iter().any(|key| before[key] != after[key])
        });
        let keeps = match action {
            Action::Add | Action::Import => return None,
            Action::Delete => self.keeps(name, change, *action),
            _ if moves || store_goes => self.keeps(name, change, Action::Replace),
            _ => return None,
        };
        if keeps == Keeps::Resource {
            return None;
        }
        let Some((name, store)) = store.filter(|_| cleaner.tag.is_some()) else {
            return Some((name.into(), change.resource_type.clone(), Fate::Deleted));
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
        self.wanted?.keeps(self.next(name)?, policy, &self.after)
    }

    /// What is left of a resource that the change deletes or replaces.
    fn keeps(&self, name: &str, change: &ResourceChange, action: Action) -> Keeps {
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
            let holds_data = old.is_stack() || (data::is_store(&old.kind) && !self.is_copy(name));
            let Some(new) = self.next(name).filter(|_| holds_data) else {
                return false;
            };
            let ends = |policy: &&str| match (
                self.kept_before(name, policy),
                self.kept_after(name, policy),
            ) {
                (None, None) => old.attributes.get(*policy) != new.attributes.get(*policy),
                (before, after) => {
                    after.unwrap_or(Keeps::Nothing) < before.unwrap_or(Keeps::Resource)
                }
            };
            [DELETION, REPLACEMENT].iter().any(ends)
        })
    }

    /// What can become of a resource in a stack that no change set looks into.
    fn infer(&self, resource: &stack::ResourceView, goes: bool) -> Option<ResourceChange> {
        let name = &resource.logical_resource_id;
        let is_stack = resource.resource_type == resource_type::STACK;
        let is_removed = self.wanted.is_some_and(|it| !it.transformed) && self.next(name).is_none();
        // A reference may come to another value than before.
        let is_same = self.old(name).zip(self.next(name)).is_some_and(|(old, new)| {
            let after = self.properties_after(name);
            (&old.kind, &old.condition) == (&new.kind, &new.condition)
                && new.condition.is_none()
                && after == self.properties_before(name)
                && after.as_ref().is_some_and(settle_template::is_known)
        });
        (goes || is_stack || !is_same).then(|| ResourceChange {
            action: if goes || is_removed { Effect::Remove } else { Effect::Modify },
            replacement: if is_stack { Replacement::False } else { Replacement::Conditional },
            logical_resource_id: name.clone(),
            physical_resource_id: resource.physical_resource_id.clone(),
            resource_type: resource.resource_type.clone(),
            ..ResourceChange::default()
        })
    }
}
