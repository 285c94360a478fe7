//! A cluster, as logic reads it.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use crate::ecs::Failure;

pub(in crate::ecs) type Cluster = Described<ClusterView>;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(in crate::ecs) struct ClusterView {
    pub cluster_arn: String,
    pub cluster_name: String,
    pub status: String,
    /// That of the scaling policies and the like that ECS makes for capacity providers.
    attachments_status: String,
    pub capacity_providers: Vec<String>,
    pub default_capacity_provider_strategy: Vec<Share>,
    pub registered_container_instances_count: usize,
    pub active_services_count: usize,
}

/// A provider's part in a strategy.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub(in crate::ecs) struct Share {
    pub capacity_provider: String,
    pub weight: u32,
    pub base: u32,
}

pub(super) fn condition(cluster: &Cluster, with_providers: bool) -> Condition {
    let failed = |step| {
        let name = &cluster.cluster_name;
        Finding::failed(format!("ECS could not set up the capacity providers of {name}"))
            .evidence([format!("providers: {}", cluster.capacity_providers.join(", "))])
            .evidence(cluster.whole.get("attachments").map(|it| format!("attachments: {it}")))
            .next_step(format!("Check the providers' Auto Scaling groups, then {step}."))
    };
    match (&*cluster.status, if with_providers { &*cluster.attachments_status } else { "" }) {
        ("INACTIVE", _) => Condition::Missing,
        ("DEPROVISIONING", _) => Condition::Going("its providers are being released".into()),
        ("FAILED", _) => Condition::Failed(failed("delete the cluster and create it again")),
        (_, "UPDATE_FAILED") => Condition::Failed(failed("set the providers again")),
        ("ACTIVE", "UPDATE_IN_PROGRESS") => {
            Condition::Busy("its providers are being updated".into())
        }
        ("ACTIVE", _) => Condition::Ready,
        _ => Condition::Busy("it is being provisioned".into()),
    }
}

/// Those of these names or ARNs, in any status. Deleted ones come last.
pub(super) async fn describe(reader: &Reader<'_>, names: &[String]) -> Result<Vec<Cluster>> {
    describe_with(reader, names, &[]).await
}

/// The same, with `more` of their parts.
pub(super) async fn describe_with(
    reader: &Reader<'_>,
    names: &[String],
    more: &[&str],
) -> Result<Vec<Cluster>> {
    #[derive(Deserialize, Default)]
    #[serde(default)]
    struct Reply {
        clusters: Vec<Cluster>,
        failures: Vec<Failure>,
    }
    let include = [&["ATTACHMENTS", "SETTINGS", "TAGS"], more].concat();
    let input = |names: &[String]| json!({"clusters": names, "include": include});
    let replies: Vec<Reply> = reader.read_batches(&ecs::DESCRIBE_CLUSTERS, names, input).await?;
    Failure::allow_only_missing(replies.iter().flat_map(|it| &it.failures), "a cluster")?;
    let mut clusters: Vec<Cluster> = replies.into_iter().flat_map(|it| it.clusters).collect();
    clusters.sort_by_key(|it| it.status == "INACTIVE");
    Ok(clusters)
}

pub(in crate::ecs) async fn alive(reader: &Reader<'_>, name: &str) -> Result<Option<Cluster>> {
    Ok(describe(reader, &[name.to_owned()]).await?.into_iter().find(|it| it.status != "INACTIVE"))
}

/// A cluster that ought to exist. An earlier task may just have made it.
pub(in crate::ecs) async fn expect(reader: &Reader<'_>, name: &str) -> Result<Cluster> {
    reader.unless_foreseen(Thing::Cluster, name)?;
    let found = reader.insist(Thing::Cluster, name, || alive(reader, name)).await?;
    found.ok_or_else(|| Finding::failed(format!("There is no cluster {name}")))
}

/// Services that drain and tasks that are stopping hold up a deletion only for a while.
pub(super) async fn explain(
    reader: &Reader<'_>,
    of: &Cluster,
    refusal: Finding,
) -> Result<Finding> {
    let codes = ["ClusterContainsServicesException", "ClusterContainsTasksException"];
    if !refusal.has_code(&codes) || of.active_services_count > 0 {
        return Ok(refusal);
    }
    let input = json!({"cluster": of.cluster_name, "desiredStatus": "RUNNING"});
    let running = reader.read_all::<String>(&ecs::LIST_TASKS, input);
    let running = reader.diagnostic("list the cluster's tasks", running).await?.unwrap_or_default();
    let lines = few(running.iter().map(|arn| format!("running: {arn}")), 5);
    Ok(refusal.evidence(lines).conflict_if(|_| running.is_empty()))
}
