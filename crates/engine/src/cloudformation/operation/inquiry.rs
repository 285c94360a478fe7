//! Stacks that someone else deploys: `settle why` and `settle wait`.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::Operation;
use super::custom_resource::{self, Symptom};
use super::observe::STALE_READS;
use crate::cloudformation::change_set::{self, says_no_changes};
use crate::cloudformation::stack::{self, Stack};
use crate::cloudformation::status::{Action, Phase};
use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::outcome::Verdict;
use crate::picture::Row;
use crate::subject::Kind;
use crate::view::Moment;
use crate::wait::{Awaited, Group, Standings, Status, Watch, never_seen};
use crate::why::under_way;

/// A custom resource that is this old has its function's logs read.
const SLOW: Duration = Duration::from_secs(120);
const BUSY_SHOWN: usize = 10;

fn missing(context: &Context<'_>, name: &str) -> Finding {
    let list = ["cloudformation", "list-stacks", "--stack-status-filter", "DELETE_COMPLETE"];
    Finding::failed(format!("There is no stack {name}")).next_step(format!(
        "Check the region. A deleted stack answers only to its ARN: {}",
        context.aws_command(&list)
    ))
}

pub(crate) async fn why(context: &Context<'_>, name: &str) -> Result<String> {
    let stack = stack::describe(context, name).await?;
    let stack = stack.ok_or_else(|| missing(context, name).with_verdict(Verdict::Unknown))?;
    let (name, status) = (&stack.stack_name, &stack.status);
    if !status.is_busy()
        && !status.is_deleted()
        && let Some(rejected) = rejected_change(context, &stack).await?
    {
        return Err(rejected);
    }
    if status.phase == Phase::Review {
        let cause = format!("Stack {name} holds only change sets that were never executed");
        return Err(Finding::unknown(cause));
    }
    let mut operation = Operation::latest(&stack);
    operation.skips_deletion = status.is_deleted();
    let finding = operation.diagnose(context).await?;
    if let Some(finding) =
        finding.filter(|_| !(status.is_deleted() && operation.action == Action::Delete))
    {
        return Err(finding);
    }
    if status.is_busy() {
        let stall = operation.stall(context).await?;
        return Err(stall.scrubbed(|text| operation.scrub(context, text)));
    }
    operation.leftovers().iter().for_each(|line| context.warn(operation.scrub(context, line)));
    Ok(format!("stack {name} is {status}, as of {}", stack.touched()))
}

/// A change set that failed since the last operation. Such a failure leaves no event on the stack.
async fn rejected_change(context: &Context<'_>, stack: &Stack) -> Result<Option<Finding>> {
    let listed = context
        .diagnostic("look for rejected change sets", change_set::list(context, &stack.stack_id));
    let latest = listed.await?.into_iter().flatten().max_by_key(|it| it.creation_time);
    let Some(rejected) = latest.filter(|it| {
        it.status == "FAILED"
            && it.creation_time >= stack.touched()
            && !says_no_changes(&it.status_reason)
    }) else {
        return Ok(None);
    };
    let (name, reason) = (&stack.stack_name, &rejected.status_reason);
    let made = format!(
        "{} change set {} was made; the stack is {}",
        rejected.creation_time, rejected.change_set_name, stack.status
    );
    let mut finding =
        Finding::failed(format!("CloudFormation rejected the last change to {name}: {reason}"))
            .evidence([made]);
    if reason.to_lowercase().contains("validation") {
        let errors = change_set::validation_errors(
            context,
            json!({"ChangeSetName": rejected.change_set_id}),
        )
        .await?;
        if let Some(cause) = errors.first().and_then(|error| super::causes::of_resource(error)) {
            finding = cause.explain(context, finding);
        }
        finding = finding.evidence(errors);
    }
    Ok(Some(finding))
}

impl Operation {
    /// What an operation in which nothing has failed is waiting for.
    async fn stall(&self, context: &Context<'_>) -> Result<Finding> {
        let (starts, name, noun) = (self.starts(), &self.stack_name, self.action.noun());
        let mut busy: Vec<_> = self
            .in_progress()
            .into_iter()
            .filter_map(|at| Some((*starts.get(&at.name())?, at)))
            .collect();
        busy.sort_by_key(|(start, _)| *start);
        let lines = busy.iter().take(BUSY_SHOWN).map(|(start, at)| {
            format!(
                "{} {} {}, for {} s now",
                Moment(*start),
                at.subject(),
                at.event.status,
                context.clock().since(*start).as_secs()
            )
        });
        let lines: Vec<String> = lines.collect();
        let slow = busy.iter().find(|(start, at)| {
            at.event.is_custom_resource() && context.clock().since(*start) >= SLOW
        });
        if let Some((_, resource)) = slow {
            let held = Finding::failed(format!(
                "The {noun} of stack {name} is held up by {}",
                resource.subject()
            ));
            let held = custom_resource::explain(
                context,
                self,
                *resource,
                Symptom::Silence,
                held.evidence(lines.clone()),
            )
            .await?;
            if !held.because.is_empty() {
                return Ok(held);
            }
        }
        let awaited = Awaited::new(Kind::Stack, [name.clone()], state_after(self.action));
        let cause = format!("The {noun} of stack {name} is under way, and no failure shows");
        Ok(under_way(context, cause, &awaited).evidence(lines))
    }
}

/// What `settle wait` calls an action's success.
pub(super) fn state_after(action: Action) -> &'static str {
    match action {
        Action::Create => "created",
        Action::Update => "updated",
        Action::Delete => "deleted",
        Action::Import => "complete",
    }
}

pub(crate) struct Stacks {
    state: &'static str,
    followed: HashMap<String, Operation>,
    began: Option<Timestamp>,
}

impl Stacks {
    pub fn new(state: &'static str) -> Self {
        Self { state, followed: HashMap::new(), began: None }
    }

    /// Takes up the stack's operation, or says why there is none of the kind that is awaited.
    async fn join(&mut self, context: &Context<'_>, name: &str) -> Result<Option<Status<String>>> {
        let began = *self.began.get_or_insert(context.clock().now());
        let fits = |stack: &Stack| match stack.status.action {
            _ if stack.status.phase == Phase::Review => false,
            action if self.state == "complete" => action != Some(Action::Delete),
            action => action.map(state_after) == Some(self.state),
        };
        let finding = match stack::describe(context, name).await? {
            None if self.state == "deleted" => return Ok(Some(never_seen(context, name))),
            None => missing(context, name),
            Some(stack) if fits(&stack) => {
                self.followed.insert(name.to_owned(), Operation::latest(&stack));
                return Ok(None);
            }
            Some(stack) => Finding::failed(format!(
                "Stack {name} is {}, and is not being {}",
                stack.status,
                self.state.replace("complete", "deployed")
            )),
        };
        // The call that started the operation may be only a moment old.
        Ok(Some(match context.clock().since(began) < STALE_READS {
            true => Status::Waiting(finding.cause.clone()),
            false => Status::Failed(finding),
        }))
    }
}

impl Group for Stacks {
    async fn look(&mut self, context: &Context<'_>, standings: &mut Standings) -> Result<()> {
        for name in standings.open() {
            if !self.followed.contains_key(&name)
                && let Some(status) = self.join(context, &name).await?
            {
                standings.set(&name, status);
            }
            let Some(operation) = self.followed.get_mut(&name) else { continue };
            operation.observe(context).await?;
            // A rollback can take an hour, and nothing turns it into success.
            let status = match operation
                .trouble()
                .filter(|_| operation.has_turned_back() && operation.knows_cause())
            {
                Some(finding) => Status::Failed(finding),
                None => operation
                    .status()
                    .map(|()| operation.ending().map(|it| it.to_string()).unwrap_or_default()),
            };
            if matches!(status, Status::Done(_)) {
                operation
                    .leftovers()
                    .iter()
                    .for_each(|line| context.warn(operation.scrub(context, line)));
            }
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, context: &Context<'_>, name: &str, finding: Finding) -> Finding {
        let Some(operation) = self.followed.get(name) else { return finding };
        operation.explain(context, finding).await.scrubbed(|text| operation.scrub(context, text))
    }

    fn picture(&self, name: &str) -> Vec<Row> {
        self.followed.get(name).map(Operation::rows).unwrap_or_default()
    }
}
