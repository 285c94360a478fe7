//! Provider frameworks that will hide an error, or cannot reach Lambda.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_template::graph::{Graph, Id, Provider};

use super::report::{Check, Severity};
use super::scene::{LINES_SHOWN, Scene};

/// The role whose missing permission would hide a custom resource's real error.
pub(super) fn masked_by(graph: &Graph, custom_resource: Id) -> Option<Id> {
    let Provider::Framework { function, handler } = graph.provider(custom_resource) else {
        return None;
    };
    graph.role_without_get_function(function, handler)
}

pub(super) fn check(scene: &Scene) {
    let graph = scene.graph;
    let (mut frameworks, mut outside) = (BTreeMap::<Id, Vec<Id>>::new(), Vec::new());
    for (id, node) in scene.nodes().filter(|(_, node)| node.is_custom()) {
        match graph.provider(id) {
            Provider::Framework { function, .. } => {
                frameworks.entry(function).or_default().push(id)
            }
            Provider::Outside if node.runs => outside.push(id),
            _ => {}
        }
    }
    if let Some(first) = outside.first() {
        let more = (outside.len() > 1).then(|| format!(" and {} more", outside.len() - 1));
        let what = format!("the provider of {}{}", graph.path(*first), more.unwrap_or_default());
        scene.skip(&what, "no template here defines it, so each counts as one execution");
    }
    for (function, served) in frameworks {
        if let Some(role) = masked_by(graph, served[0]) {
            let finding = Finding::failed("This provider framework may not call lambda:GetFunction")
                .evidence([
                    format!("no policy of {} allows it on the handler", graph.path(role)),
                    "when the handler is throttled or inactive, the only message is \"Waiter has timed out\"".into(),
                ])
                .next_step("Upgrade to aws-cdk-lib 2.178.1 or later, which grants it.");
            scene.add(Severity::Warning, Check::ProviderPermission, function, finding);
        }
        let cut_off = graph.subnets_without_lambda(function);
        if !cut_off.is_empty() {
            // A VPC that exists already may have been given a route outside its template.
            let is_new = cut_off.iter().any(|(_, vpc)| graph.nodes[*vpc].is_new);
            let is_used = served.iter().any(|id| graph.nodes[*id].runs);
            let severity = Severity::failure_if(is_new && is_used);
            let line = |(subnet, _): &(Id, Id)| {
                format!("{} has no route through a NAT or transit gateway", graph.path(*subnet))
            };
            let finding = Finding::failed("This provider framework cannot reach the Lambda API to call its handler")
                .likely()
                .evidence(few(cut_off.iter().map(line), LINES_SHOWN))
                .evidence(["the VPC has no endpoint for Lambda".into()])
                .next_step("Add an interface endpoint for Lambda, or put the provider in subnets with a NAT gateway.");
            scene.add(severity, Check::ProviderNetwork, function, finding);
        }
    }
}
