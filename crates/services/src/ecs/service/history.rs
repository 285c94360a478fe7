//! Which revisions a service has run, and which of them ran well.

use std::cmp::Reverse;
use std::collections::HashMap;

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::view::Service;

pub(crate) const LIST: Permission = Permission::optional(
    &ecs::LIST_SERVICE_DEPLOYMENTS,
    "the last good revision, once ECS no longer lists its deployment",
);
pub(crate) const DESCRIBE: Permission = Permission::optional(
    &ecs::DESCRIBE_SERVICE_REVISIONS,
    "the last good revision, once ECS no longer lists its deployment",
);

/// As many as one DescribeServiceRevisions takes.
const REMEMBERED: usize = 20;

pub(in crate::ecs) struct Entry {
    /// Its task definition's ARN.
    pub definition: String,
    pub ran_well: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    #[serde(default)]
    created_at: Moment,
    target_service_revision_arn: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    service_revision_arn: String,
    task_definition: String,
}

/// Its last deployments, the newest first. ECS keeps them for 90 days.
pub(in crate::ecs) async fn read(reader: &Reader<'_>, service: &Service) -> Result<Vec<Entry>> {
    let (cluster, name) = (service.whole.get("clusterArn"), &service.service_arn);
    let input = json!({"cluster": cluster, "service": name, "maxResults": 100});
    let mut listed: Vec<Listed> = reader.read_all(&ecs::LIST_SERVICE_DEPLOYMENTS, input).await?;
    listed.sort_by_key(|it| Reverse(it.created_at));
    listed.truncate(REMEMBERED);
    if listed.is_empty() {
        return Ok(Vec::new());
    }
    let arns = Vec::from_iter(listed.iter().map(|it| &it.target_service_revision_arn));
    let (describe, input) =
        (&ecs::DESCRIBE_SERVICE_REVISIONS, json!({"serviceRevisionArns": arns}));
    let revisions: Vec<Revision> = reader.read_member(describe, input, "serviceRevisions").await?;
    let definitions: HashMap<_, _> =
        revisions.into_iter().map(|it| (it.service_revision_arn, it.task_definition)).collect();
    let entry = |it: Listed| {
        let definition = definitions.get(&it.target_service_revision_arn)?.clone();
        Some(Entry { definition, ran_well: it.status == "SUCCESSFUL" })
    };
    Ok(listed.into_iter().filter_map(entry).collect())
}

/// The task definition of the last deployment that ECS completed, unless that is `failing` itself.
/// One that the service still lists takes no call.
pub(super) async fn last_good(
    reader: &Reader<'_>,
    service: &Service,
    failing: &str,
) -> Result<Option<String>> {
    let listed = service.deployments.iter().filter(|it| it.is_completed());
    let good = match listed.max_by_key(|it| it.created_at) {
        Some(completed) => Some(completed.task_definition.clone()),
        // It has had no other deployment.
        None if service.deployments.len() == 1 && service.is_on_its_first_deployment() => None,
        None => {
            let history = reader.diagnostic("find the last good revision", read(reader, service));
            history.await?.into_iter().flatten().find(|it| it.ran_well).map(|it| it.definition)
        }
    };
    Ok(good.filter(|good| good != failing))
}
