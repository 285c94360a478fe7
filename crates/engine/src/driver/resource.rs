//! The plan for a described thing, and its steps.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use settle_wire::model::Operation;

use super::read_back::{Effect, Shown};
use super::{Description, Driven, Held, Intent, Likeness, Reader, tagging};
use crate::context::{Context, unless_absent};
use crate::converge::{Plan, Resource, own};
use crate::diff::Diff;
use crate::finding::{Finding, Result};
use crate::patience::READ_BACK;
use crate::tags::{TagChanges, Tags};
use crate::wait::Wait;

pub(super) struct Driver<D> {
    driven: D,
    pub description: Description,
    /// However often it plans again, [`Intent::Anew`] deletes nothing that was made after its first try.
    deleted: OnceLock<Option<i64>>,
    has_created: AtomicBool,
}

pub(super) struct Seen {
    held: Option<Held>,
    /// What is held is to go, although the task wants one.
    is_replaced: bool,
    /// When the one that this plan deleted was born.
    pub deleted: Option<i64>,
    /// There was none.
    pub is_new: bool,
    wrote: bool,
}

pub(super) enum Step {
    Delete,
    Create,
    /// The field at this position.
    Set(usize),
    Retag(TagChanges),
}

impl<D: Driven> Driver<D> {
    pub fn new(driven: D) -> Self {
        let (description, deleted) = (driven.describe(), OnceLock::new());
        Self { driven, description, deleted, has_created: AtomicBool::new(false) }
    }

    pub async fn find(&self, context: &Context<'_>) -> Result<Option<Held>> {
        self.driven.find(&Reader(context)).await
    }

    pub fn wanted_tags(&self) -> Option<&Tags> {
        self.description.tagging.as_ref()?.wanted.as_ref()
    }

    /// What a thing that exists needs.
    pub fn changes(&self, held: &Held) -> Plan<Step> {
        let mut plan = Plan::nothing();
        for (at, field) in self.description.fields.iter().enumerate() {
            if field.likeness(held) != Likeness::Same {
                plan.diff.add(field.option, field.held(held).clone(), field.wanted.clone());
                plan.steps.push(Step::Set(at));
            }
        }
        if let Some((tags, changes)) =
            self.description.tagging.as_ref().and_then(|it| it.changes(held))
        {
            plan.diff.add("tags", &tags, &tags.after(&changes));
            plan.steps.push(Step::Retag(changes));
        }
        plan
    }

    /// False for a step that is planned only because a read hides what it would change.
    pub fn would_show(&self, held: &Held, step: &Step) -> bool {
        match step {
            Step::Retag(_) => held.tags.is_some(),
            Step::Set(at) => self.description.fields[*at].likeness(held) != Likeness::Unknown,
            Step::Delete | Step::Create => true,
        }
    }

    /// One side of the diff of a creation or a deletion.
    fn side(
        &self,
        state: &str,
        tags: Option<&Tags>,
        value: impl Fn(&super::Field) -> Value,
    ) -> Value {
        let fields = self.description.fields.iter().map(|field| (field.option, value(field)));
        [("state", state.into())].into_iter().chain(fields).chain([("tags", json!(tags))]).collect()
    }

    async fn write(
        &self,
        context: &Context<'_>,
        call: &'static Operation,
        own: Map<String, Value>,
    ) -> Result<()> {
        let reply = context.write::<IgnoredAny>(call, self.description.input(call, own)).await;
        reply.map(drop).map_err(|finding| as_conflict(call, finding))
    }

    async fn delete(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let Description { delete, thing, name, .. } = &self.description;
        let (old, input) =
            (seen.held.as_ref().and_then(|it| it.born), self.description.input(delete, Map::new()));
        let answer = context.write_once(delete, input, Effect::Gone(self, old)).await;
        unless_absent(delete, answer).map_err(|finding| as_conflict(delete, finding))?;
        self.deleted.get_or_init(|| old);
        context.unmade(*thing, name);
        (seen.held, seen.deleted) = (None, old);
        Ok(())
    }

    async fn create(&self, context: &Context<'_>, seen: &Seen) -> Result<()> {
        let Description { create, thing, name, fields, .. } = &self.description;
        let carried = fields.iter().filter(|field| field.is_part_of(create));
        let tags = self.wanted_tags().into_iter().flat_map(|tags| tagging::members(create, tags));
        let members = carried.flat_map(|field| field.members()).chain(tags).collect();
        if seen.deleted.is_some() {
            own(context, &self.description.subject());
        }
        let effect = seen.deleted.map_or(Effect::Fresh(self), |old| Effect::Remade(self, old));
        let reply =
            context.write_once(create, self.description.input(create, members), effect).await;
        reply.map_err(|finding| as_conflict(create, finding))?;
        self.has_created.store(true, Ordering::Relaxed);
        context.made(*thing, name, &[]);
        context.started(self.description.subject());
        Ok(())
    }
}

fn as_conflict(operation: &Operation, finding: Finding) -> Finding {
    finding.conflict_if(|error| operation.facts.is_conflict(error))
}

impl<D: Driven> Resource for Driver<D> {
    type Observed = Seen;
    type Step = Step;
    const WAITS_ONLY_TO_READ_BACK: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Seen> {
        let Description { thing, name, intent, .. } = &self.description;
        let held = loop {
            let held = self.find(context).await?;
            if held.is_some() || !context.doubts_absence(*thing, name).await? {
                break held;
            }
        };
        let born = held.as_ref().and_then(|held| held.born);
        let is_replaced = *intent == Intent::Anew
            && !self.has_created.load(Ordering::Relaxed)
            && self.deleted.get().is_none_or(|old| born <= *old);
        Ok(Seen { is_new: held.is_none(), held, is_replaced, deleted: None, wrote: false })
    }

    fn plan(&self, seen: &Seen) -> Result<Plan<Step>> {
        let Description { intent, create, fields, .. } = &self.description;
        let old = match &seen.held {
            Some(held) if *intent != Intent::Absent && !seen.is_replaced => {
                return Ok(self.changes(held));
            }
            held => held.as_ref(),
        };
        let mut steps = Vec::from_iter(old.map(|_| Step::Delete));
        let absent = || json!({"state": "absent"});
        let before = old.map_or_else(absent, |old| {
            self.side("present", old.tags.as_ref(), |it| it.held(old).clone())
        });
        let mut after = absent();
        if *intent != Intent::Absent {
            let is_left = |at: &usize| fields[*at].has_value() && !fields[*at].is_part_of(create);
            steps.push(Step::Create);
            steps.extend((0..fields.len()).filter(is_left).map(Step::Set));
            let state = if old.is_some() { "created again, empty" } else { "present" };
            after =
                self.side(state, self.wanted_tags(), |it| it.wanted.clone().unwrap_or_default());
        }
        Ok(Plan { steps, diff: Diff::between(&before, &after), warnings: Vec::new() })
    }

    async fn act(&self, context: &Context<'_>, step: Step, seen: &mut Seen) -> Result<()> {
        seen.wrote = true;
        match step {
            Step::Delete => self.delete(context, seen).await,
            Step::Create => self.create(context, seen).await,
            Step::Set(at) => {
                let field = &self.description.fields[at];
                self.write(context, field.writer(), field.members()).await
            }
            Step::Retag(changes) => {
                let calls = self.description.tagging.as_ref().map(|it| it.calls(&changes));
                for (operation, members) in calls.unwrap_or_default() {
                    self.write(context, operation, members).await?;
                }
                Ok(())
            }
        }
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        if seen.wrote {
            let wait = Wait::new(self.description.subject(), READ_BACK);
            seen.held = wait.run(context, &mut Shown::new(context, self, seen)).await?;
        }
        Ok(())
    }

    fn missing(&self, seen: &Seen) -> Option<String> {
        let is_missing = self.description.intent != Intent::Absent && seen.held.is_none();
        is_missing.then(|| self.description.subject())
    }

    fn can_show(&self, seen: &Seen, step: &Step) -> bool {
        seen.held.as_ref().is_none_or(|held| self.would_show(held, step))
    }

    fn report(&self, context: &Context<'_>, seen: Seen) {
        self.driven.report(context, seen.held);
    }
}
