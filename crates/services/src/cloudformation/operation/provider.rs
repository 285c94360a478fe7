//! Evidence about the provider behind a custom resource that failed. It is read as soon as the
//! failure shows, since the rollback deletes the functions and puts the old template back.

use std::collections::HashSet;

use settle_engine::prelude::*;
use settle_template::graph::{Graph, Input, Provider};
use settle_template::{Template, Values, assembly};

use super::Operation;
use super::custom_resource::Symptom;
use crate::cloudformation::event::Event;
use crate::cloudformation::stack;
use crate::lambda::throttling;
use crate::lambda::view::{self, State};

#[derive(Default)]
pub(super) struct Facts {
    /// The most custom resources that were in progress together.
    pub most_at_once: usize,
    pub quota: Option<u32>,
    pub framework: Option<Framework>,
    /// Set only if the handler was seen in another state than Active.
    pub handler_state: Option<String>,
    pub throttles: Option<u64>,
}

/// The framework's function, as its template has it.
pub(super) struct Framework {
    /// The handler's function name, if the stack's resources tell it.
    pub handler: Option<String>,
    pub reserved: Option<u32>,
    pub role_without_grant: Option<String>,
    pub in_subnets: bool,
}

impl Operation {
    pub(super) async fn read_provider(&mut self, context: &Reader<'_>) -> Result<()> {
        let failures = self.failures();
        let failure =
            failures.first().filter(|at| at.event.is_custom_resource() && self.provider.is_none());
        let Some((failure, symptom)) = failure
            .map(|at| (at.event, Symptom::read(&at.event.reason)))
            .filter(|it| it.1.may_be_throttling())
        else {
            return Ok(());
        };
        let context = &self.reader(&context.for_evidence()).await?;
        let mut facts = Facts { most_at_once: self.most_at_once(), ..Facts::default() };
        if let Some(token) = &failure.service_token() {
            facts.framework = context
                .diagnostic("read the provider", self.framework(context, token))
                .await?
                .flatten();
        }
        facts.quota = throttling::unreserved_concurrency(context).await?;
        if let Some(handler) = facts.framework.as_ref().and_then(|it| it.handler.as_ref()) {
            if symptom != Symptom::Throttled {
                let found = context
                    .diagnostic("read the handler", view::find(context, handler))
                    .await?
                    .flatten();
                let unwell =
                    found.map(|it| it.configuration.clone()).filter(|it| it.state != State::Active);
                facts.handler_state =
                    unwell.map(|it| format!("{:?}: {}", it.state, it.state_reason));
            }
            // The span is the resource's own, so that a metric that still lags is not read as zero.
            let same = |event: &&Event| {
                (&event.stack_id, &event.logical_resource_id)
                    == (&failure.stack_id, &failure.logical_resource_id)
            };
            let began =
                self.timeline().iter().map(|at| at.event).find(same).unwrap_or(failure).timestamp;
            let end = failure
                .timestamp
                .0
                .checked_add(Duration::from_secs(60))
                .unwrap_or(failure.timestamp.0);
            facts.throttles = throttling::throttles(context, handler, (began.0, end)).await?;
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

    /// Every resource whose id is known, as its stack, its logical id and its physical id. An update
    /// has events only for what it touches, and a deleted stack has nothing but events.
    async fn known_resources(
        &self,
        context: &Reader<'_>,
        wanted: &str,
    ) -> Result<Vec<[String; 3]>> {
        let events = self.timeline().into_iter().map(|at| at.event);
        let mut known: Vec<[String; 3]> = events
            .filter(|event| !event.physical_resource_id.is_empty())
            .map(|event| {
                [&event.stack_id, &event.logical_resource_id, &event.physical_resource_id]
                    .map(String::clone)
            })
            .collect();
        if known.iter().all(|[.., id]| id != wanted) {
            for stack_id in self.nested.keys().chain([&self.stack_id]) {
                let listed = stack::resources(context, stack_id).await?.into_iter();
                known.extend(listed.filter_map(|one| {
                    Some([
                        stack_id.clone(),
                        one.logical_resource_id.clone(),
                        one.physical_resource_id.clone()?,
                    ])
                }));
            }
        }
        Ok(known)
    }

    /// The CDK keeps the framework's function, its role and its policy in one template.
    async fn framework(
        &self,
        context: &Reader<'_>,
        service_token: &str,
    ) -> Result<Option<Framework>> {
        let Some(function_name) = service_token.split(':').nth(6) else { return Ok(None) };
        let known = self.known_resources(context, function_name).await?;
        let Some([stack_id, name, _]) = known.iter().find(|[.., id]| id == function_name) else {
            return Ok(None);
        };
        let text = stack::template(context, stack_id).await?.unwrap_or_default();
        let physical = |logical: &str| {
            known
                .iter()
                .find(|[within, it, _]| within == stack_id && it == logical)
                .map(|[.., id]| id.clone())
        };
        Ok(Template::parse(&text, stack_id)
            .ok()
            .and_then(|template| in_template(template, name, physical)))
    }
}

fn in_template(
    template: Template,
    name: &str,
    physical: impl Fn(&str) -> Option<String>,
) -> Option<Framework> {
    let in_subnets = template.resources.get(name)?.properties.get("VpcConfig").is_some();
    let stack = assembly::Stack::of_template(template);
    let graph =
        Graph::new(vec![Input { stack: &stack, values: Values::new(), environment: 0 }]).ok()?;
    let (function, _) =
        graph.existing().find(|(_, node)| node.parent.is_some() && node.name == name)?;
    let Provider::Framework { handler, .. } = graph.provided_by(function) else { return None };
    Some(Framework {
        handler: handler.and_then(|id| physical(&graph.nodes[id].name)),
        reserved: handler.and_then(|id| graph.reserved_concurrency(id)),
        role_without_grant: graph
            .role_without_get_function(function, handler)
            .map(|id| graph.nodes[id].name.clone()),
        in_subnets,
    })
}
