//! A cluster, as logic reads it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_engine::context::{Context, Thing};
use settle_engine::finding::{Finding, Result};
use settle_engine::view::Described;
use settle_wire::api::ecs;

use crate::ecs::Failure;

pub(in crate::ecs) type Cluster = Described<ClusterView>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(in crate::ecs) struct ClusterView {
    pub cluster_arn: String,
    pub cluster_name: String,
    pub status: ClusterStatus,
    pub attachments_status: Attachments,
    pub capacity_providers: Vec<String>,
    pub default_capacity_provider_strategy: Vec<Share>,
    pub registered_container_instances_count: usize,
    pub active_services_count: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(in crate::ecs) enum ClusterStatus {
    Active,
    Failed,
    Deprovisioning,
    Inactive,
    #[default]
    #[serde(other)]
    Provisioning,
}

/// The scaling policies and the like that ECS makes for a cluster's capacity providers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(in crate::ecs) enum Attachments {
    UpdateInProgress,
    UpdateFailed,
    #[default]
    #[serde(other)]
    AtRest,
}

/// A provider's part in a strategy.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(in crate::ecs) struct Share {
    pub capacity_provider: String,
    pub weight: u32,
    pub base: u32,
}

/// What the calls that change a cluster reply.
#[derive(Deserialize)]
pub(super) struct Reply {
    pub cluster: Cluster,
}

/// The cluster of this name or ARN in any status, or `None` if there is none.
pub(in crate::ecs) async fn find(context: &Context<'_>, name: &str) -> Result<Option<Cluster>> {
    #[derive(Deserialize, Default)]
    #[serde(default)]
    struct Reply {
        clusters: Vec<Cluster>,
        failures: Vec<Failure>,
    }
    loop {
        let input = json!({"clusters": [name], "include": ["ATTACHMENTS", "SETTINGS", "TAGS"]});
        let Reply { clusters, failures } = context.read(&ecs::DESCRIBE_CLUSTERS, input).await?;
        let found = clusters.into_iter().min_by_key(|it| it.status == ClusterStatus::Inactive);
        if found.is_none() && !failures.iter().any(Failure::is_missing) {
            return Err(Finding::failed(format!("ECS did not describe the cluster {name}"))
                .evidence(failures.iter().map(Failure::to_string)));
        }
        let gone = found.as_ref().is_none_or(|cluster| cluster.status == ClusterStatus::Inactive);
        if !(gone && context.doubts_absence(Thing::Cluster, name).await?) {
            return Ok(found);
        }
    }
}

/// A cluster that ought to exist. An earlier task may just have made it.
pub(in crate::ecs) async fn expect(context: &Context<'_>, name: &str) -> Result<Cluster> {
    context.unless_foreseen(Thing::Cluster, name)?;
    let look = || async {
        Ok(find(context, name).await?.filter(|it| it.status != ClusterStatus::Inactive))
    };
    let found = context.insist(Thing::Cluster, name, look).await?;
    found.ok_or_else(|| Finding::failed(format!("There is no cluster {name}")))
}
