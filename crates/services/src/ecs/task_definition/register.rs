//! `state: present`: a revision with the wanted content exists.

use std::cell::RefCell;
use std::rc::Rc;

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::normal::{differences, sides, succession};
use super::view::{self, Definition, Reply, Status};
use super::{copy, foreseen};
use crate::ecs::tagging;
use crate::ecs::untaken::refuse_untaken;

/// How many revisions by other pipelines may hide ours, when its reply was lost.
const MOST_RIVALS: u32 = 20;

pub(super) struct Registration {
    pub family: String,
    pub revision: Option<u32>,
    pub force: bool,
    /// Without the tags.
    pub request: Map<String, Value>,
    pub lists_compatibilities: bool,
    pub tags: Tags,
    /// The revision that it is a copy of. Then every field is compared, given or not.
    pub base: Option<Definition>,
    /// That of the revision that it comes to, once it has ended.
    pub arn: Rc<RefCell<String>>,
}

pub(super) struct Observed {
    /// The revision that the task may already be: the one that it names, else the latest active.
    candidate: Option<Definition>,
    /// The revision that a new one would follow.
    previous: Option<Definition>,
    /// In check mode, the last one that an earlier task would register.
    foreseen: Option<u32>,
}

pub(super) enum Step {
    Register { expected: Option<u32> },
    Tag,
}

impl Registration {
    async fn numbered(&self, context: &Reader<'_>, revision: u32) -> Result<Option<Definition>> {
        view::find(context, &format!("{}:{revision}", self.family)).await
    }

    fn differences(&self, existing: &Definition) -> Diff {
        match self.base {
            Some(_) => copy::difference(&existing.whole, &self.request),
            None => differences(&existing.whole, &self.request, self.lists_compatibilities),
        }
    }

    /// The number that a new revision would get.
    fn next(&self, Observed { previous, foreseen, .. }: &Observed) -> u32 {
        let next = previous.as_ref().map_or(1, |previous| previous.revision + 1);
        // Otherwise the earlier task may be this one, for another host.
        let follows = |after: &u32| self.force || self.revision == Some(*after);
        foreseen.map(|last| last + 1).filter(follows).map_or(next, |after| after.max(next))
    }

    /// Tags are no part of a revision's content, so they need no new one.
    fn plan_tags(&self, existing: &Definition) -> Plan<Step> {
        let (changes, mut diff) = (existing.tags.changes_to(&self.tags, false), Diff::default());
        diff.add("tags", &existing.tags, &existing.tags.after(&changes));
        if changes.is_empty() { Plan::nothing() } else { Plan::single(Step::Tag, diff) }
    }

    fn plan_revision(&self, observed: &Observed) -> Plan<Step> {
        let previous = self.base.as_ref().or(observed.previous.as_ref());
        let (mut diff, mut lost) = succession(previous.map(|it| &it.whole), &self.request);
        let held = previous.map(|previous| previous.tags.clone()).unwrap_or_default();
        let tags = held.changes_to(&self.tags, true);
        diff.add("tags", &held, &held.after(&tags));
        if diff.is_empty() {
            diff.add("revision", self.next(observed) - 1, self.next(observed));
        }
        let expected = self.revision.filter(|_| observed.candidate.is_none());
        let mut plan = Plan::single(Step::Register { expected }, diff);
        lost.extend(tags.remove.iter().map(|key| format!("the tag {key}")));
        if let Some(previous) = previous.filter(|_| !lost.is_empty() && self.base.is_none()) {
            plan.warnings.push(format!(
                "The new revision drops what {}:{} has and this task does not give: {}.",
                self.family,
                previous.revision,
                lost.join(", ")
            ));
        }
        plan
    }

    /// A revision with the wanted content that is later than `after`.
    async fn newer(&self, context: &Reader<'_>, after: u32) -> Result<Option<Reply>> {
        let mut next = view::find(context, &self.family).await?;
        for _ in 0..MOST_RIVALS {
            let Some(found) = next.filter(|found| found.revision > after) else { break };
            if found.status == Status::Active && self.differences(&found).is_empty() {
                return Ok(Some(found.into()));
            }
            if found.revision - 1 <= after {
                break;
            }
            next = self.numbered(context, found.revision - 1).await?;
        }
        Ok(None)
    }

    async fn register(
        &self,
        context: &Context<'_>,
        expected: Option<u32>,
        observed: &mut Observed,
    ) -> Result<()> {
        let after = observed.previous.as_ref().map_or(0, |previous| previous.revision);
        let mut input = self.request.clone();
        if !self.tags.0.is_empty() {
            input.insert("tags".into(), self.tags.to_pairs("key", "value").into());
        }
        observed.candidate = None;
        let effect = async || self.newer(context, after).await;
        let reply =
            context.write_once(&ecs::REGISTER_TASK_DEFINITION, input.into(), effect).await?;
        let made = observed.candidate.insert(reply.definition());
        let (name, arn) = (format!("{}:{}", made.family, made.revision), &made.task_definition_arn);
        context.doubts().made(Thing::TaskDefinition, arn, &[&name, &made.family]);
        context.outdate_observation();
        context.started(format!("task definition {name}"));
        if let Some(expected) = expected.filter(|expected| *expected != made.revision) {
            let cause =
                format!("AWS registered {name}, and not revision {expected} as the task asks");
            let step =
                "Another registration came first. Check which revision your services should run.";
            return Err(Finding::failed(cause).next_step(step));
        }
        let (held, asked) = sides(Some(&made.whole), &self.request);
        refuse_untaken(&name, &asked.into(), &held.into()).map_err(|finding| {
            finding.next_step("A revision cannot be changed. Deregister it if nothing may run it.")
        })?;
        self.tag(context, made).await
    }

    async fn tag(&self, context: &Context<'_>, revision: &mut Definition) -> Result<()> {
        let arn = revision.task_definition_arn.clone();
        tagging::add(context, &arn, &self.tags, &mut revision.view_mut().tags).await
    }
}

impl Resource for Registration {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let foreseen = context.foreseen(Thing::TaskDefinition, &self.family);
        let is_enough = |base: &&Definition| {
            !self.force && base.status == Status::Active && self.differences(base).is_empty()
        };
        if let Some(base) = self.base.as_ref().filter(is_enough) {
            return Ok(Observed { candidate: Some(base.clone()), previous: None, foreseen });
        }
        let Some(revision) = self.revision else {
            let latest = view::find(context, &self.family).await?;
            return Ok(Observed { candidate: latest.clone(), previous: latest, foreseen });
        };
        let candidate = self.numbered(context, revision).await?;
        let mut previous = None;
        // The number before it may be deregistered, and a bare family would not show that one.
        if candidate.is_none() && revision > 1 {
            previous = self.numbered(context, revision - 1).await?;
        }
        if previous.is_none() && (candidate.is_none() || self.force) {
            previous = view::find(context, &self.family).await?;
        }
        Ok(Observed { candidate, previous, foreseen })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let (family, next) = (&self.family, self.next(observed));
        match (self.revision, &observed.candidate) {
            (Some(revision), None) if observed.foreseen == Some(revision) => {}
            (Some(revision), Some(existing)) if existing.status == Status::Inactive => {
                let cause = format!(
                    "{family}:{revision} is deregistered, and ECS cannot bring a revision back"
                );
                return Err(Finding::refused(cause)
                    .next_step("Give the next revision number, or leave `revision` out."));
            }
            (Some(revision), None) if revision != next => {
                let cause = format!(
                    "{family}:{revision} does not exist, and the next revision would be {next}"
                );
                return Err(Finding::refused(cause)
                    .next_step(format!("Give `revision: {next}`, or leave it out.")));
            }
            (_, Some(existing)) if !self.force => {
                let diff = self.differences(existing);
                if diff.is_empty() {
                    let mut plan = self.plan_tags(existing);
                    // The service that runs the base changes as much as if this were new.
                    plan.diff.extend(self.base.iter().map(|base| self.differences(base)).collect());
                    return Ok(plan);
                }
                if let Some(revision) = self.revision {
                    let cause = format!(
                        "{family}:{revision} exists, and differs from this task in: {}",
                        diff.fields().join(", ")
                    );
                    return Err(Finding::refused(cause).next_step("A revision cannot be changed. Give the next number, or leave `revision` out."));
                }
            }
            _ => {}
        }
        Ok(self.plan_revision(observed))
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        match (step, &mut observed.candidate) {
            (Step::Register { expected }, _) => self.register(context, expected, observed).await,
            (Step::Tag, Some(existing)) => {
                let ending = self.tag(context, existing).await;
                context.outdate_observation();
                ending
            }
            (Step::Tag, None) => Ok(()),
        }
    }

    /// The reply to the registration is the read-back.
    async fn wait(&self, _: &Context<'_>, _: &mut Observed) -> Result<()> {
        Ok(())
    }

    async fn foresee(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let [Step::Register { expected }] = self.plan(observed)?.steps[..] else { return Ok(()) };
        let (family, revision) = (&self.family, expected.unwrap_or(self.next(observed)));
        let previous = observed.previous.as_ref().or(self.base.as_ref());
        let mut definition = foreseen::identity(context, family, revision, previous).await?;
        let arn = definition.get("taskDefinitionArn").and_then(Value::as_str).unwrap_or_default();
        let bare_arn = arn.rsplit_once(':').map_or(arn, |(stem, _)| stem);
        let names = [family, &format!("{family}:{revision}"), arn, bare_arn];
        context.would_make_revision(Thing::TaskDefinition, &names, revision);
        self.arn.replace(filled(Some(arn)).map_or(names[1].to_owned(), str::to_owned));
        definition.extend(self.request.clone());
        context.report("taskdefinition", definition);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        // In check mode, a revision that would be replaced is not the task's result.
        let registers = |plan: Plan<Step>| matches!(plan.steps[..], [Step::Register { .. }]);
        let replaced = context.check_mode() && self.plan(&observed).is_ok_and(registers);
        if let Some(definition) = observed.candidate.filter(|_| !replaced) {
            self.arn.replace(definition.task_definition_arn.clone());
            context.report("taskdefinition", definition.whole);
        }
    }
}
