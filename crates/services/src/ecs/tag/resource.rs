//! Finds the ARN of what is to be tagged.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use crate::ecs::service::view::{ServiceName, ServiceStatus};
use crate::ecs::task_view::Instances;
use crate::ecs::{Failure, cluster, task, task_definition};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ResourceType {
    Cluster,
    Task,
    Service,
    TaskDefinition,
    Container,
}

pub(super) async fn arn_of(
    context: &Reader<'_>,
    cluster: &str,
    kind: ResourceType,
    name: &str,
) -> Result<String> {
    let (found, what) = match kind {
        ResourceType::Cluster => {
            return Ok(cluster::view::expect(context, name).await?.cluster_arn.clone());
        }
        ResourceType::Task => {
            return Ok(task::expect(context, cluster, name).await?.task_arn.clone());
        }
        ResourceType::Service => {
            let service = ServiceName::new(cluster, name);
            context.unless_foreseen(Thing::Service, &service.key())?;
            let look = || async {
                let found = service.find(context).await?;
                let found = found.filter(|it| it.status != ServiceStatus::Inactive);
                Ok(found.map(|it| it.service_arn.clone()))
            };
            let found = context.insist(Thing::Service, &service.key(), look).await?;
            (found, format!("service {name} in cluster {cluster}"))
        }
        ResourceType::TaskDefinition => {
            // A bare family would by then mean the new revision.
            context.unless_foreseen(Thing::TaskDefinition, name)?;
            let look = || task_definition::view::find(context, name);
            let found = context.insist(Thing::TaskDefinition, name, look).await?;
            (found.map(|it| it.task_definition_arn.clone()), format!("task definition {name}"))
        }
        ResourceType::Container => {
            let look = || container_instance(context, cluster, name);
            let found = context.insist(Thing::ContainerInstance, name, look).await?;
            (found, format!("container instance {name} in cluster {cluster}"))
        }
    };
    found.ok_or_else(|| Finding::failed(format!("There is no {what}")))
}

async fn container_instance(
    context: &Reader<'_>,
    cluster: &str,
    name: &str,
) -> Result<Option<String>> {
    let input = json!({"cluster": cluster, "containerInstances": [name]});
    let reply: Instances = context.read(&ecs::DESCRIBE_CONTAINER_INSTANCES, input).await?;
    Failure::allow_only_missing(&reply.failures, "the instance")?;
    Ok(reply.container_instances.into_iter().next().map(|it| it.container_instance_arn))
}
