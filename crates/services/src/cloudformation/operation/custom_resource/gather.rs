//! Adds what a rollback leaves, the templates and the logs, to what was read as the failure showed.

use jiff::SignedDuration;
use settle_engine::prelude::*;

use super::super::Operation;
use super::super::judge::Placed;
use super::facts::{Blueprint, Facts, Network};
use super::templates;
use crate::lambda::log::{self, Log};
use crate::lambda::throttling::{self, Span};

/// Metrics are kept by the minute, and clocks differ.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);

/// With the log that says most, to be shown.
pub(super) async fn facts(
    context: &Reader<'_>,
    operation: &Operation,
    resource: Placed<'_>,
) -> Result<(Facts, Option<Log>)> {
    let functions = templates::find(context, operation, resource).await?;
    let framework = templates::physical_id(context, operation, functions.framework).await?;
    let mut handler = templates::physical_id(context, operation, functions.handler).await?;
    let span = span(operation, resource);
    let mut facts = Facts { blueprint: functions.blueprint, ..Facts::default() };
    if let Some(early) = &operation.provider {
        (facts.at_once, facts.quota, facts.throttles) =
            (early.most_at_once, early.quota, early.throttles);
        facts.handler_state.clone_from(&early.handler_state);
        if let Some(seen) = &early.framework {
            handler = handler.or(seen.handler.clone());
            let network = Some(if seen.in_subnets { Network::Vpc } else { Network::Open });
            let blind_role = seen.role_without_grant.clone();
            facts.blueprint.get_or_insert(Blueprint {
                peak: None,
                reserved: seen.reserved,
                blind_role,
                network,
            });
        }
        // The metric lags, so a second look may find what the first could not.
        if let Some(handler) = handler.as_ref().filter(|_| facts.throttles.is_none()) {
            facts.throttles = throttling::throttles(context, handler, span).await?;
        }
    }
    let mut logs = Vec::new();
    for function in Vec::from_iter(handler.iter().chain(&framework)) {
        logs.push(log::errors(context, function, span).await?);
    }
    facts.errors = logs.iter().flat_map(|log| log.lines.clone()).collect();
    facts.handler = handler;
    Ok((facts, logs.into_iter().min_by_key(|log| log.lines.is_empty())))
}

/// From the resource's start until its failure, or until now.
fn span(operation: &Operation, resource: Placed<'_>) -> Span {
    let start = operation.timeline().into_iter().find(|at| at.name() == resource.name());
    let start = start.unwrap_or(resource).event.timestamp.0;
    let end = if resource.event.has_failed() { resource.event.timestamp.0 } else { operation.now };
    (start.checked_sub(MARGIN).unwrap_or(start), end.checked_add(MARGIN).unwrap_or(end))
}
