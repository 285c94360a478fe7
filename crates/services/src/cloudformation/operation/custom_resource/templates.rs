//! What the stacks' own templates say of the functions behind a custom resource.

use std::collections::HashMap;
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::assembly::Stack;
use settle_template::concurrency::{Pool, Schedule};
use settle_template::graph::{Graph, Id, Input, Provider};
use settle_template::{Template, Values};

use super::super::Operation;
use super::super::judge::Placed;
use super::facts::{Blueprint, Facts, Network};
use crate::cloudformation::stack::{self, Deployed, HIDDEN};
use crate::cloudformation::status::Action;

/// With more nested stacks, the peak is that of these.
const MOST_TEMPLATES: usize = 30;

/// Logical paths, such as `Provider/Handler`.
#[derive(Default)]
pub(super) struct Functions {
    pub framework: Option<String>,
    pub handler: Option<String>,
    pub blueprint: Option<Blueprint>,
}

pub(super) async fn find(
    context: &Reader<'_>,
    operation: &Operation,
    resource: Placed<'_>,
) -> Result<Functions> {
    let template = async |id| Deployed::of(id).evidence(context, "read the templates").await;
    let Some(root) = template(&operation.stack_id).await? else { return Ok(Functions::default()) };
    let mut nested = HashMap::new();
    for (arn, one) in operation.nested.iter().take(MOST_TEMPLATES) {
        let path = one.path.trim_end_matches('/').to_owned();
        nested.extend(template(arn).await?.map(|template| (path, template)));
    }
    let given = operation.stack.iter().flat_map(|stack| stack.parameters());
    let values = given.filter(|(_, value)| value != HIDDEN).filter_map(|(name, value)| {
        let value = root.parameters.get(&name).filter(|it| !it.is_looked_up())?.value(&value);
        Some((name, value))
    });
    let values: Values = values.collect();
    let stack = Stack::of_template(Arc::unwrap_or_clone(root));
    let Ok(graph) = Graph::deployed(Input { stack: &stack, values, environment: 0 }, nested) else {
        return Ok(Functions::default());
    };
    let (framework, handler) = match graph.find(0, &resource.name()).map(|id| graph.provider(id)) {
        Some(Provider::Framework { function, handler }) => (Some(function), handler),
        Some(Provider::Function(function)) => (None, Some(function)),
        Some(Provider::Outside) | None => (None, None),
    };
    let path = |id| graph.logical_path(id).join("/");
    // After an update has turned back, CloudFormation has only the templates from before it.
    let is_stale = operation.action == Action::Update && operation.has_turned_back();
    Ok(Functions {
        framework: framework.map(path),
        handler: handler.map(path),
        blueprint: (!is_stale).then(|| blueprint(&graph, framework, handler, operation.action)),
    })
}

fn blueprint(
    graph: &Graph<'_>,
    framework: Option<Id>,
    handler: Option<Id>,
    action: Action,
) -> Blueprint {
    let path = |id| graph.logical_path(id).join("/");
    let network = |function| match &graph.subnets_without_lambda(function)[..] {
        [] if graph.is_in_vpc(function) => Network::Vpc,
        [] => Network::Open,
        subnets => Network::CutOff(subnets.iter().map(|(subnet, _)| path(*subnet)).collect()),
    };
    let peak = Schedule::new(graph, Default::default()).peak(Pool::Unreserved(0));
    Blueprint {
        // An update runs only the resources that it changes.
        peak: (action != Action::Update).then_some(peak.executions),
        reserved: handler.and_then(|handler| graph.reserved_concurrency(handler)),
        blind_role: framework.and_then(|it| graph.role_without_get_function(it, handler)).map(path),
        network: framework.map(network),
    }
}

/// Goes from the resource's service token to the framework's function. The CDK keeps that, its role
/// and its policy in one template, which a rollback may spare.
pub(super) async fn by_token(
    context: &Reader<'_>,
    operation: &Operation,
    resource: Placed<'_>,
) -> Result<Option<Facts>> {
    let token = resource.event.service_token().unwrap_or_default();
    let Some(function) = token.split(':').nth(6) else { return Ok(None) };
    // An update has events only for what it touches, and a deleted stack has nothing but events.
    let told = operation.timeline().into_iter().map(|at| at.event.clone());
    let told = told.map(|it| (it.stack_id, it.logical_resource_id, it.physical_resource_id));
    let mut known = Vec::from_iter(told.filter(|(.., id)| !id.is_empty()));
    if known.iter().all(|(.., id)| id != function) {
        for stack_id in operation.nested.keys().chain([&operation.stack_id]) {
            for one in stack::resources(context, stack_id).await? {
                let (name, id) =
                    (one.logical_resource_id.clone(), one.physical_resource_id.clone());
                known.extend(id.map(|id| (stack_id.clone(), name, id)));
            }
        }
    }
    let Some((stack_id, name, _)) = known.iter().find(|(.., id)| id == function) else {
        return Ok(None);
    };
    let physical = |logical: &str| {
        let found = known.iter().find(|(within, it, _)| within == stack_id && it == logical);
        found.map(|(.., id)| id.clone())
    };
    let template = Deployed::of(stack_id).template(context).await?;
    Ok(template.and_then(|it| framework_in(Arc::unwrap_or_clone(it), name, physical)))
}

fn framework_in(
    template: Template,
    name: &str,
    physical: impl Fn(&str) -> Option<String>,
) -> Option<Facts> {
    let stack = Stack::of_template(template);
    let graph =
        Graph::new(vec![Input { stack: &stack, values: Values::new(), environment: 0 }]).ok()?;
    let function = graph.find(0, name)?;
    let Provider::Framework { handler, .. } = graph.provided_by(function) else { return None };
    // It may be the template from before an update, whose routes prove nothing.
    let network = Some(if graph.is_in_vpc(function) { Network::Vpc } else { Network::Open });
    let blueprint =
        Blueprint { network, ..blueprint(&graph, Some(function), handler, Action::Update) };
    let handler = handler.and_then(|id| physical(&graph.nodes[id].name));
    Some(Facts { blueprint: Some(blueprint), handler, ..Facts::default() })
}

/// A resource's own name. The events have it if this operation touched the resource.
pub(super) async fn physical_id(
    context: &Reader<'_>,
    operation: &Operation,
    path: Option<String>,
) -> Result<Option<String>> {
    let Some(path) = path else { return Ok(None) };
    let mut timeline = operation.timeline().into_iter();
    let told = timeline.find(|at| at.name() == path && !at.event.physical_resource_id.is_empty());
    if let Some(at) = told {
        return Ok(Some(at.event.physical_resource_id.clone()));
    }
    let mut id = operation.stack_id.clone();
    for name in path.split('/') {
        let listed = stack::resources(context, &id);
        let listed = context.diagnostic("list the stack's resources", listed).await?;
        let found = listed.into_iter().flatten().find(|it| it.logical_resource_id == name);
        match found.and_then(|it| it.physical_resource_id.clone()) {
            Some(inner) => id = inner,
            None => return Ok(None),
        }
    }
    Ok(Some(id))
}
