//! `settle status`: how a cluster's services stand.

use settle_engine::Command;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::{ecs, elbv2};

use crate::ecs::service::deploy::current;
use crate::ecs::service::overviews;
use crate::ecs::service::view::{self, ServiceName};
pub use crate::ecs::service::{Overview, Trouble};

#[rustfmt::skip]
pub static COMMAND: Command = Command {
    name: "settle status",
    permissions: &[
        Permission::needed(&ecs::DESCRIBE_SERVICES, "always"),
        Permission::needed(&ecs::LIST_SERVICES, "a whole cluster"),
        Permission::optional(&ecs::LIST_TASKS, "healthy tasks, images and crashes"),
        Permission::optional(&ecs::DESCRIBE_TASKS, "healthy tasks, images and crashes"),
        Permission::optional(&ecs::DESCRIBE_TASK_DEFINITION, "the images of a service that has no task"),
        Permission::optional(&ecs::DESCRIBE_CONTAINER_INSTANCES, "matching tasks to instance targets"),
        Permission::optional(&elbv2::DESCRIBE_TARGET_HEALTH, "the health of targets"),
    ],
};

/// Reports `services`, with those that are not well first. `name` is CLUSTER or CLUSTER/SERVICE.
pub async fn run(reader: &Reader<'_>, name: &str) -> Result<()> {
    let is_cluster =
        Arn::read(name).map_or(!name.contains('/'), |it| it.resource.starts_with("cluster/"));
    let (cluster, services) = if is_cluster {
        let arns = view::list(reader, name).await?;
        let keys = Vec::from_iter(arns.iter().map(|it| ServiceName::new(name, it).key()));
        let batches = keys.chunks(settle_wire::batch_size(&ecs::DESCRIBE_SERVICES));
        let found =
            side_by_side(batches.map(|keys| view::find_many(reader, keys)).collect()).await?;
        let services = found.into_iter().flat_map(|it| it.into_values());
        (name.to_owned(), services.filter(|it| it.is_active()).collect())
    } else {
        let name = ServiceName::of(name);
        (name.cluster.clone(), vec![current(reader, &name).await?])
    };
    let mut all = overviews(reader, &cluster, &services).await?;
    all.sort_by(|a, b| (a.is_well, &a.name).cmp(&(b.is_well, &b.name)));
    reader.report("services", json!(all));
    Ok(())
}
