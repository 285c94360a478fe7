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
use super::facts::{Blueprint, Network};
use crate::cloudformation::stack::{self, HIDDEN};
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
    let Some(root) = template(context, &operation.stack_id).await? else {
        return Ok(Functions::default());
    };
    let mut nested = HashMap::new();
    for (arn, one) in operation.nested.iter().take(MOST_TEMPLATES) {
        let path = one.path.trim_end_matches('/').to_owned();
        nested.extend(template(context, arn).await?.map(|template| (path, Arc::new(template))));
    }
    let given = operation.stack.iter().flat_map(|stack| stack.parameters());
    let values = given.filter(|(_, value)| value != HIDDEN).filter_map(|(name, value)| {
        let value = root.parameters.get(&name).filter(|it| !it.is_looked_up())?.value(&value);
        Some((name, value))
    });
    let values: Values = values.collect();
    let stack = Stack::of_template(root);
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

async fn template(context: &Reader<'_>, stack_id: &str) -> Result<Option<Template>> {
    let body = context.diagnostic("read the templates", stack::template(context, stack_id)).await?;
    Ok(body.flatten().and_then(|body| Template::parse(&body, stack_id).ok()))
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
        let listed = context
            .diagnostic("list the stack's resources", stack::resources(context, &id))
            .await?;
        let found = listed.into_iter().flatten().find(|it| it.logical_resource_id == name);
        let Some(inner) = found.and_then(|it| it.physical_resource_id.clone()) else {
            return Ok(None);
        };
        id = inner;
    }
    Ok(Some(id))
}
