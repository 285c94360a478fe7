//! Evidence about the provider behind a custom resource. Some is read as soon as the failure shows,
//! since the rollback deletes the functions and puts the old template back.

use std::collections::HashSet;

use jiff::SignedDuration;
use settle_engine::prelude::*;

use super::super::Operation;
use super::super::judge::Placed;
use super::facts::Facts;
use super::symptom::Symptom;
use super::templates;
use crate::lambda::log::{self, Log};
use crate::lambda::throttling::{self, Span};
use crate::lambda::view::{self, State};

/// Metrics are kept by the minute, and clocks differ.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

impl Operation {
    pub(in super::super) async fn read_provider(&mut self, context: &Reader<'_>) -> Result<()> {
        let first = self.failures().first().copied().filter(|_| self.provider.is_none());
        let Some(failure) = first.filter(|at| at.event.is_custom_resource()) else { return Ok(()) };
        let symptom = Symptom::read(&failure.event.reason);
        if !symptom.may_be_throttling() {
            return Ok(());
        }
        let context = &self.reader(&context.for_evidence()).await?;
        let read = templates::by_token(context, self, failure);
        let mut facts =
            context.diagnostic("read the provider", read).await?.flatten().unwrap_or_default();
        facts.at_once = self.most_at_once();
        facts.quota = throttling::unreserved_concurrency(context).await?;
        if let Some(handler) = &facts.handler {
            if symptom != Symptom::Throttled {
                let read = context.diagnostic("read the handler", view::find(context, handler));
                let found = read.await?.flatten().map(|it| it.configuration.clone());
                let unwell = found.filter(|it| it.state != State::Active);
                facts.handler_state =
                    unwell.map(|it| format!("{:?}: {}", it.state, it.state_reason));
            }
            // It starts with the resource, so that a metric that still lags is not read as zero.
            facts.throttles = throttling::throttles(context, handler, self.span(failure)).await?;
        }
        self.provider = Some(facts);
        Ok(())
    }

    fn most_at_once(&self) -> usize {
        let (mut running, mut most) = (HashSet::new(), 0);
        for at in self.timeline().iter().take_while(|at| !at.event.has_failed()) {
            if at.event.is_custom_resource() && at.event.is_in_progress() {
                running.insert(at.name());
            } else {
                running.remove(&at.name());
            }
            most = most.max(running.len());
        }
        most
    }

    /// From the resource's start until just after its failure, or after now.
    fn span(&self, resource: Placed<'_>) -> Span {
        let start = self.timeline().into_iter().find(|at| at.name() == resource.name());
        let end = if resource.event.has_failed() { resource.event.timestamp.0 } else { self.now };
        (start.unwrap_or(resource).event.timestamp.0, end.checked_add(MARGIN).unwrap_or(end))
    }
}

/// Adds what a rollback leaves: the templates and the logs. Gives the log that says most too.
pub(super) async fn facts(
    context: &Reader<'_>,
    operation: &Operation,
    resource: Placed<'_>,
) -> Result<(Facts, Option<Log>)> {
    let functions = templates::find(context, operation, resource).await?;
    let framework = templates::physical_id(context, operation, functions.framework).await?;
    let handler = templates::physical_id(context, operation, functions.handler).await?;
    let mut facts = operation.provider.clone().unwrap_or_default();
    facts.blueprint = functions.blueprint.or(facts.blueprint);
    facts.handler = handler.or(facts.handler);
    let (start, end) = operation.span(resource);
    let span = (start.checked_sub(MARGIN).unwrap_or(start), end);
    // The metric lags, so a second look may find what the first could not.
    let looks_again = operation.provider.is_some() && facts.throttles.is_none();
    if let Some(handler) = facts.handler.as_ref().filter(|_| looks_again) {
        facts.throttles = throttling::throttles(context, handler, span).await?;
    }
    let mut logs = Vec::new();
    for function in facts.handler.iter().chain(&framework) {
        logs.push(log::errors(context, function, span).await?);
    }
    facts.errors = logs.iter().flat_map(|log| log.lines.clone()).collect();
    Ok((facts, logs.into_iter().min_by_key(|log| log.lines.is_empty())))
}
