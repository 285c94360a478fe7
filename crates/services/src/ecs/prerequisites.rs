//! In check mode, looks for what ECS would refuse a call for lacking.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::cluster::view as cluster;
use super::task_definition::view::{self as definition, Status};
use crate::cloudformation::stack::is_change_foreseen;

pub(super) const READ_CLUSTER: Permission =
    Permission::optional(&ecs::DESCRIBE_CLUSTERS, "in check mode, noticing a missing cluster");

pub(super) async fn cluster(context: &Reader<'_>, name: &str) -> Result<()> {
    let look = || async { Ok(cluster::alive(context, name).await?.map(drop)) };
    require(context, Thing::Cluster, "cluster", name, look).await
}

pub(super) async fn definition(context: &Reader<'_>, name: &str) -> Result<()> {
    let look = || async {
        let found = definition::find(context, name).await?;
        Ok(found.filter(|it| it.status == Status::Active).map(drop))
    };
    require(context, Thing::TaskDefinition, "active task definition", name, look).await
}

async fn require<Look: Future<Output = Result<Option<()>>>>(
    context: &Reader<'_>,
    thing: Thing,
    noun: &str,
    name: &str,
    look: impl Fn() -> Look,
) -> Result<()> {
    if context.foreseen(thing, name).is_some() {
        return Ok(());
    }
    let loss = format!("look for the {noun}");
    let found = context.optional(&loss, context.insist(thing, name, look)).await?;
    if found != Some(None) {
        return Ok(());
    }
    let cause = format!("There is no {noun} {name}");
    if is_change_foreseen(context) {
        context.warn(format!("{cause}, but an earlier task's stack may make it."));
        return Ok(());
    }
    context.mark_unchanged();
    Err(Finding::failed(cause))
}
