//! `settle wait stack`: takes up operations that someone else started.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Operation;
use super::inquiry::missing;
use crate::cloudformation::change_set_inquiry::{latest_change, rejection};
use crate::cloudformation::stack::{self, Stack};
use crate::cloudformation::status::{Action, Phase};
use crate::context::{Context, STALE_READS};
use crate::finding::{Finding, Result};
use crate::picture::Row;
use crate::wait::{Awaited, Group, Standings, Status, Watch, never_seen};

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
    awaited: Awaited,
    followed: HashMap<String, Operation>,
    began: Option<Timestamp>,
}

impl Stacks {
    pub fn new(awaited: Awaited) -> Self {
        Self { awaited, followed: HashMap::new(), began: None }
    }

    fn is_pinned(&self) -> bool {
        self.awaited.since.is_some() || self.awaited.request_token.is_some()
    }

    /// The call that started the operation may be only a moment old.
    fn may_be_stale(&self, context: &Context<'_>) -> bool {
        self.began.is_some_and(|began| context.clock().since(began) < STALE_READS)
    }

    fn unless_stale(&self, context: &Context<'_>, finding: Finding) -> Status<String> {
        match self.may_be_stale(context) {
            true => Status::Waiting(finding.cause.clone()),
            false => Status::Failed(finding),
        }
    }

    /// Takes up the stack's operation, or says why there is none of the kind that is awaited.
    async fn join(&mut self, context: &Context<'_>, name: &str) -> Result<Option<Status<String>>> {
        let Awaited { state, since, .. } = self.awaited;
        let Some(stack) = stack::describe(context, name).await? else {
            return Ok(Some(match state {
                "deleted" => never_seen(context, name),
                _ => self.unless_stale(context, missing(context, name)),
            }));
        };
        let status = &stack.status;
        let fits = match status.action {
            _ if status.phase == Phase::Review => false,
            action if state == "complete" => action != Some(Action::Delete),
            action => action.map(state_after) == Some(state),
        };
        let too_early = since.filter(|since| stack.touched().0 < *since);
        // What came after a pinned operation does not bear on it.
        let is_the_one = self.is_pinned() && fits && too_early.is_none();
        if !(is_the_one || status.is_busy() || status.is_deleted() || state == "deleted")
            && let Some(status) = self.by_change_set(context, &stack).await?
        {
            return Ok(Some(status));
        }
        let cause = match too_early {
            Some(since) => {
                format!("Stack {name} is {status}, and no operation has begun since {since}")
            }
            None if !fits => {
                let state = state.replace("complete", "deployed");
                format!("Stack {name} is {status}, and is not being {state}")
            }
            None => {
                self.followed.insert(name.to_owned(), Operation::latest(&stack));
                return Ok(None);
            }
        };
        Ok(Some(self.unless_stale(context, Finding::failed(cause))))
    }

    /// A deployment begins with a change set, which leaves the stack's status as it was.
    async fn by_change_set(
        &self,
        context: &Context<'_>,
        stack: &Stack,
    ) -> Result<Option<Status<String>>> {
        let change = latest_change(context, stack).await?;
        let Some(change) = change.filter(|it| Some(it.creation_time.0) >= self.awaited.since)
        else {
            return Ok(None);
        };
        if let Some(rejected) = rejection(context, &change, Some(stack)).await? {
            return Ok(Some(self.unless_stale(context, rejected)));
        }
        let (name, is_ready) = (&change.change_set_name, change.execution_status == "AVAILABLE");
        let is_new = context.clock().since(change.creation_time.0) < STALE_READS;
        if change.is_pending() || (is_ready && is_new) {
            return Ok(Some(Status::Waiting(format!("change set {name} is not executed yet"))));
        }
        if is_ready {
            context.warn(format!("Change set {name} of {} is not executed.", stack.stack_name));
        }
        Ok(None)
    }

    /// How a stack stands whose events tell of another operation than the awaited one.
    fn mistaken(&mut self, context: &Context<'_>, name: &str) -> Option<Status<String>> {
        let (is_pinned, may_be_stale) = (self.is_pinned(), self.may_be_stale(context));
        let operation = self.followed.get_mut(name)?;
        let (first, described) = (operation.events().first()?, operation.before.as_ref()?);
        let status = if operation.events_lag(is_pinned) {
            if !may_be_stale {
                operation.go_by_description();
                return None;
            }
            Status::Waiting("its events lag behind its status".into())
        } else {
            let token = self.awaited.request_token.as_ref()?;
            let is_signed = first.client_request_token.is_some() || first.operation_id.is_some();
            if !is_signed || first.client_request_token.as_ref() == Some(token) {
                return None;
            }
            let (began, status) = (first.timestamp, &described.status);
            let cause = format!(
                "Stack {name} is {status} by another operation than {token}, which began at {began}"
            );
            let list = ["cloudformation", "describe-stack-events", "--stack-name", name];
            let step = format!("Look for that token: {}", context.aws_command(&list));
            self.unless_stale(context, Finding::failed(cause).next_step(step))
        };
        self.followed.remove(name);
        Some(status)
    }
}

impl Group for Stacks {
    async fn look(&mut self, context: &Context<'_>, standings: &mut Standings) -> Result<()> {
        self.began.get_or_insert(context.clock().now());
        for name in standings.open() {
            if !self.followed.contains_key(&name)
                && let Some(status) = self.join(context, &name).await?
            {
                standings.set(&name, status);
            }
            let Some(operation) = self.followed.get_mut(&name) else { continue };
            operation.observe(context).await?;
            if let Some(status) = self.mistaken(context, &name) {
                standings.set(&name, status);
            }
            let Some(operation) = self.followed.get(&name) else { continue };
            // A rollback can take an hour, and nothing turns it into success.
            let is_lost = operation.has_turned_back() && operation.knows_cause();
            let status = match (operation.trouble().filter(|_| is_lost), operation.status()) {
                (Some(finding), _) => Status::Failed(finding),
                (None, status) => {
                    status.map(|()| operation.ending().map(|it| it.to_string()).unwrap_or_default())
                }
            };
            if matches!(status, Status::Done(_)) {
                let leftovers = operation.leftovers();
                leftovers.iter().for_each(|line| context.warn(operation.scrub(context, line)));
            }
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, context: &Context<'_>, name: &str, finding: Finding) -> Finding {
        let Some(operation) = self.followed.get(name) else { return finding };
        operation.explain(context, finding).await.scrubbed(|text| operation.scrub(context, text))
    }

    fn pinned(&self, name: &str) -> Option<Awaited> {
        Some(self.followed.get(name).filter(|_| !self.is_pinned())?.resumption())
    }

    fn picture(&self, name: &str) -> Vec<Row> {
        self.followed.get(name).map(Operation::rows).unwrap_or_default()
    }
}
