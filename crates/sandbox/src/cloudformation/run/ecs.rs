//! The resource types that are real in the sandbox: ECS's clusters, task definitions and services.

use serde_json::{Map, Value, json};
use settle_template::text;
use settle_wire::api::ecs;
use settle_wire::model::{Operation, Shape};

use super::Verb;
use super::work::{Progress, Work};
use crate::cloudformation::Neighbours;
use crate::cloudformation::stack::Resource;
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::protocol::check_input;
use crate::time::{Moment, Seconds};

const POLL: Seconds = Seconds::new(10);

#[derive(Clone)]
pub struct Rollout {
    /// `None` while the service is being deleted.
    deployment: Option<Value>,
    pub next_look: Moment,
    gives_up: Moment,
}

/// Makes the resource's call to ECS, if it has one. Only a service has more to wait for.
pub fn begin(
    verb: Verb,
    resource: &mut Resource,
    patience: Seconds,
    neighbours: &mut Neighbours,
    context: &mut Context,
) -> Result<Option<Work>, Fault> {
    let id = json!(resource.id);
    let (operation, more, arn) = match (resource.kind.as_str(), verb) {
        ("AWS::ECS::Cluster", Verb::Create | Verb::Replace) => {
            (&ecs::CREATE_CLUSTER, json!({"ClusterName": id}), "/cluster/clusterArn")
        }
        ("AWS::ECS::Cluster", Verb::Delete) => (&ecs::DELETE_CLUSTER, json!({"Cluster": id}), ""),
        ("AWS::ECS::TaskDefinition", Verb::Create | Verb::Replace) => {
            let family = resource.properties.get("Family").unwrap_or(&id);
            (
                &ecs::REGISTER_TASK_DEFINITION,
                json!({"Family": family}),
                "/taskDefinition/taskDefinitionArn",
            )
        }
        ("AWS::ECS::TaskDefinition", Verb::Delete) => {
            (&ecs::DEREGISTER_TASK_DEFINITION, json!({"TaskDefinition": id}), "")
        }
        ("AWS::ECS::Service", Verb::Create | Verb::Replace) => {
            let count = resource.properties.get("DesiredCount").cloned().unwrap_or(json!(1));
            (
                &ecs::CREATE_SERVICE,
                json!({"ServiceName": id, "DesiredCount": count}),
                "/service/serviceArn",
            )
        }
        ("AWS::ECS::Service", Verb::Update) => (&ecs::UPDATE_SERVICE, json!({"Service": id}), ""),
        ("AWS::ECS::Service", Verb::Delete) => {
            (&ecs::DELETE_SERVICE, json!({"Service": id, "Force": true}), "")
        }
        _ => return Ok(None),
    };
    // A resource whose creation ECS refused has no ARN, and nothing to delete.
    if verb == Verb::Delete
        && resource.status.ends_with("_FAILED")
        && !resource.attributes.contains_key("Made")
    {
        return Ok(None);
    }
    let reply = call(operation, resource, more, neighbours, context)?;
    if let Some(arn) = reply.pointer(arn).and_then(Value::as_str) {
        resource.attributes.extend([
            ("Arn".into(), arn.into()),
            ("Name".into(), id),
            ("Made".into(), true.into()),
        ]);
        if resource.kind != "AWS::ECS::Cluster" {
            resource.id = arn.into();
        }
    }
    Ok(reply.get("service").map(|service| {
        let deployment = (verb != Verb::Delete).then(|| service["deployments"][0]["id"].clone());
        Work::Service(Rollout {
            deployment,
            next_look: context.now + POLL,
            gives_up: context.now + patience,
        })
    }))
}

impl Rollout {
    pub fn look(
        &self,
        resource: &Resource,
        neighbours: &mut Neighbours,
        context: &mut Context,
    ) -> Progress {
        let fail = |message: &str| {
            Progress::Ended(Some(format!("Resource handler returned message: \"{message}\"")))
        };
        let reply = match call(
            &ecs::DESCRIBE_SERVICES,
            resource,
            json!({"Services": [resource.id]}),
            neighbours,
            context,
        ) {
            Ok(reply) => reply,
            Err(fault) => return fail(&fault.message),
        };
        let (service, primary) = (&reply["services"][0], &reply["services"][0]["deployments"][0]);
        let steady = primary["rolloutState"] != "IN_PROGRESS"
            && service["runningCount"] == service["desiredCount"];
        match &self.deployment {
            None if service["status"] != "DRAINING" => Progress::Ended(None),
            Some(ours) if primary["id"] != *ours || primary["rolloutState"] == "FAILED" => fail(
                "Error occurred during operation 'ECS Deployment Circuit Breaker was triggered'.",
            ),
            Some(_) if steady => Progress::Ended(None),
            _ if context.now >= self.gives_up => fail("Exceeded attempts to wait"),
            _ => Progress::Next(Work::Service(Self {
                next_look: context.now + POLL,
                ..self.clone()
            })),
        }
    }
}

fn call(
    operation: &Operation,
    resource: &Resource,
    more: Value,
    neighbours: &mut Neighbours,
    context: &mut Context,
) -> Reply {
    let both = [&resource.properties, &more].into_iter().filter_map(Value::as_object);
    let properties: Map<String, Value> = both.flat_map(Map::clone).collect();
    let input =
        check_input(operation, translate(Shape::Structure(operation.input), &properties.into()))?;
    neighbours.ecs.call(operation.name, &input, neighbours.elb, context)
}

/// Properties are the API's members with a capital first, and any scalar may be text.
fn translate(shape: Shape, value: &Value) -> Value {
    match (shape, value) {
        (Shape::Structure(structure), Value::Object(properties)) => (properties.iter())
            .filter_map(|(key, value)| {
                let member = structure
                    .members
                    .iter()
                    .find(|member| member.name.eq_ignore_ascii_case(key))?;
                Some((member.name, translate(member.shape, value)))
            })
            .collect(),
        (Shape::List(item), Value::Array(items)) => {
            items.iter().map(|it| translate(item.shape, it)).collect()
        }
        (Shape::String, _) => text(value).map_or_else(|| value.clone(), Value::from),
        (Shape::Integer | Shape::Long | Shape::Double | Shape::Boolean, Value::String(text)) => {
            text.parse().unwrap_or_else(|_| value.clone())
        }
        _ => value.clone(),
    }
}
