//! `settle wait stack`: takes up operations that someone else started.

use std::collections::HashMap;

use settle_engine::picture::Row;
use settle_engine::prelude::*;
use settle_engine::wait::never_seen;

use super::inquiry::missing;
use super::overture::{Overture, Overtures};
use super::{Operation, REQUEST_TOKEN, SINCE};
use crate::cloudformation::stack;
use crate::cloudformation::status::{Action, Phase};

/// What `settle wait` calls an action's success.
pub(super) fn state_after(action: Action) -> &'static str {
    match action {
        Action::Create => "created",
        Action::Update => "updated",
        Action::Delete => "deleted",
        Action::Import => "complete",
    }
}

pub struct Stacks {
    awaited: Awaited,
    followed: HashMap<String, Operation>,
    overtures: Overtures,
    /// The call that started the operation may be only a moment old.
    may_be_stale: bool,
}

impl Stacks {
    pub fn new(awaited: Awaited) -> Self {
        Self {
            awaited,
            followed: HashMap::new(),
            overtures: Overtures::default(),
            may_be_stale: true,
        }
    }

    fn is_pinned(&self) -> bool {
        self.awaited.pin::<Timestamp>(SINCE).is_some()
            || self.awaited.pin::<String>(REQUEST_TOKEN).is_some()
    }

    fn unless_stale(&self, finding: Finding) -> Status<String> {
        match self.may_be_stale {
            true => Status::Waiting(finding.cause.clone()),
            false => Status::Failed(finding),
        }
    }

    /// Takes up the stack's operation, or says why there is none of the kind that is awaited.
    async fn join(
        &mut self,
        context: &Reader<'_>,
        name: &str,
        began: Timestamp,
    ) -> Result<Option<Status<String>>> {
        let (state, since) = (self.awaited.state, self.awaited.pin::<Timestamp>(SINCE));
        let Some(stack) = stack::describe(context, name).await? else {
            return Ok(Some(match state {
                "deleted" => never_seen(context, name),
                _ => self.unless_stale(missing(context, name)),
            }));
        };
        let status = &stack.status;
        let fits = match status.action {
            _ if status.phase == Phase::Review => false,
            action if state == "complete" => action != Some(Action::Delete),
            action => action.map(state_after) == Some(state),
        };
        let too_early = since.filter(|since| stack.touched().0 < *since);
        let stands = fits && too_early.is_none();
        // What came after a pinned operation does not bear on it, and a stack is created only once.
        let is_the_one = stands && (self.is_pinned() || state == "created");
        if !(is_the_one || status.is_busy() || status.is_deleted() || state == "deleted") {
            // Where the last operation settles the wait anyway, its events may show a later one.
            let is_usable = (status.phase == Phase::Succeeded && !stands)
                || (status.phase == Phase::RolledBack && status.action != Some(Action::Create));
            let is_any_deployment =
                state == "complete" && self.awaited.pin::<String>(REQUEST_TOKEN).is_none();
            match self.overtures.read(context, &stack, &self.awaited, began).await? {
                Overture::Coming(reason) => return Ok(Some(Status::Waiting(reason))),
                Overture::Rejected { finding, is_old: true } if stands => {
                    context.warn(format!("Long before this wait, {}", finding.cause));
                }
                Overture::Rejected { finding, .. } => return Ok(Some(self.unless_stale(finding))),
                Overture::Needless(change) if is_usable && is_any_deployment => {
                    let summary =
                        format!("{status}, and change set {change} found nothing to change");
                    return Ok(Some(Status::Done(summary)));
                }
                Overture::Needless(_) | Overture::None => {}
            }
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
        Ok(Some(self.unless_stale(Finding::failed(cause))))
    }

    /// How a stack stands whose events tell of another operation than the awaited one.
    fn mistaken(&mut self, context: &Reader<'_>, name: &str) -> Option<Status<String>> {
        let is_pinned = self.is_pinned();
        let operation = self.followed.get_mut(name)?;
        let (first, described) = (operation.events().first()?, operation.before.as_ref()?);
        let status = if operation.events_lag(is_pinned) {
            if !self.may_be_stale {
                operation.go_by_description();
                return None;
            }
            Status::Waiting("its events lag behind its status".into())
        } else {
            let token = self.awaited.pins(REQUEST_TOKEN).next()?;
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
            self.unless_stale(Finding::failed(cause).next_step(step))
        };
        self.followed.remove(name);
        Some(status)
    }
}

impl Group for Stacks {
    async fn look(&mut self, context: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        self.may_be_stale = standings.may_be_stale(context);
        for name in standings.open() {
            if !self.followed.contains_key(&name)
                && let Some(status) = self.join(context, &name, standings.began).await?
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
            // A creation that fails may delete its stack, which is all that `deleted` asks.
            let deletes_itself =
                self.awaited.state == "deleted" && operation.action != Action::Delete;
            let status = match (operation.trouble().filter(|_| is_lost), operation.status()) {
                (_, Status::Waiting(reason)) if deletes_itself => Status::Waiting(reason),
                _ if deletes_itself && operation.ending().is_some_and(|it| it.is_deleted()) => {
                    Status::Done("DELETE_COMPLETE".into())
                }
                (Some(finding), _) => Status::Failed(finding),
                (None, status) => {
                    status.map(|()| operation.ending().map(|it| it.to_string()).unwrap_or_default())
                }
            };
            if matches!(status, Status::Done(_)) {
                operation.warn_of_leftovers(context);
            }
            standings.set(&name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, context: &Reader<'_>, name: &str, finding: Finding) -> Finding {
        let Some(operation) = self.followed.get(name) else { return finding };
        operation.explain(context, finding).await
    }

    fn pinned(&self, name: &str) -> Option<Awaited> {
        let is_open = !self.is_pinned() && self.awaited.state != "deleted";
        Some(self.followed.get(name).filter(|_| is_open)?.resumption())
    }

    fn picture(&self, name: &str) -> Vec<Row> {
        self.followed.get(name).map(Operation::rows).unwrap_or_default()
    }
}
