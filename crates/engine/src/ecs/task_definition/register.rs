//! `state: present`: a revision with the wanted content exists.

use serde_json::{Map, Value};
use settle_wire::api::ecs;

use super::normal::differences;
use super::view::{self, Definition, Reply, Status};
use crate::context::{Context, ReadBack, Thing};
use crate::converge::{Plan, Resource};
use crate::finding::{Finding, Result};

/// How many revisions by other pipelines may hide ours, when its reply was lost.
const MOST_RIVALS: u32 = 20;

pub(super) struct Registration {
    pub family: String,
    pub revision: Option<u32>,
    pub force: bool,
    pub request: Map<String, Value>,
}

pub(super) struct Observed {
    /// The revision that the task may already be: the one that it names, else the latest active.
    candidate: Option<Definition>,
    /// The revision that a new one would follow.
    previous: Option<Definition>,
}

pub(super) struct Register {
    expected: Option<u32>,
}

impl Registration {
    async fn numbered(&self, context: &Context<'_>, revision: u32) -> Result<Option<Definition>> {
        view::find(context, &format!("{}:{revision}", self.family)).await
    }
}

impl Resource for Registration {
    type Observed = Observed;
    type Step = Register;

    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        let Some(revision) = self.revision else {
            let latest = view::find(context, &self.family).await?;
            return Ok(Observed { candidate: latest.clone(), previous: latest });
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
        Ok(Observed { candidate, previous })
    }

    fn plan(&self, Observed { candidate, previous }: &Observed) -> Result<Plan<Register>> {
        let family = &self.family;
        let next = previous.as_ref().map_or(1, |previous| previous.revision + 1);
        match (self.revision, candidate) {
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
                let diff = differences(Some(&existing.whole), &self.request);
                if diff.is_empty() {
                    return Ok(Plan::nothing());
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
        let mut diff =
            differences(previous.as_ref().map(|previous| &previous.whole), &self.request);
        if diff.is_empty() {
            diff.add("revision", next - 1, next);
        }
        let expected = self.revision.filter(|_| candidate.is_none());
        Ok(Plan::single(Register { expected }, diff))
    }

    async fn act(
        &self,
        context: &Context<'_>,
        step: Register,
        observed: &mut Observed,
    ) -> Result<()> {
        let after = observed.previous.as_ref().map_or(0, |previous| previous.revision);
        let (input, check) = (self.request.clone().into(), NewRevision { wanted: self, after });
        observed.candidate = None;
        let made =
            context.write_once(&ecs::REGISTER_TASK_DEFINITION, input, check).await?.task_definition;
        let name = format!("{}:{}", made.family, made.revision);
        context.made(Thing::TaskDefinition, &made.task_definition_arn, &[&name, &made.family]);
        context.outdate_observation();
        context.started(format!("task definition {name}"));
        let revision = observed.candidate.insert(made).revision;
        match step.expected {
            Some(expected) if expected != revision => Err(Finding::failed(format!(
                "AWS registered {name}, and not revision {expected} as the task asks"
            ))
            .next_step(
                "Another registration came first. Check which revision your services should run.",
            )),
            _ => Ok(()),
        }
    }

    /// The reply to the registration is the read-back.
    async fn wait(&self, _: &Context<'_>, _: &mut Observed) -> Result<()> {
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        // In check mode, a revision that would be replaced is not the task's result.
        let replaced =
            context.check_mode() && self.plan(&observed).is_ok_and(|plan| !plan.steps.is_empty());
        if let Some(definition) = observed.candidate.filter(|_| !replaced) {
            context.report("taskdefinition", definition.whole);
        }
    }
}

/// A revision with the wanted content that was not there before the write.
struct NewRevision<'a> {
    wanted: &'a Registration,
    after: u32,
}

impl ReadBack for NewRevision<'_> {
    type Reply = Reply;

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<Reply>> {
        let mut next = view::find(context, &self.wanted.family).await?;
        for _ in 0..MOST_RIVALS {
            let Some(found) = next.filter(|found| found.revision > self.after) else { break };
            if found.status == Status::Active
                && differences(Some(&found.whole), &self.wanted.request).is_empty()
            {
                return Ok(Some(Reply { task_definition: found }));
            }
            if found.revision - 1 <= self.after {
                break;
            }
            next = self.wanted.numbered(context, found.revision - 1).await?;
        }
        Ok(None)
    }
}
