//! Clusters that someone else set up: `settle why` and `settle wait`.

use serde::Deserialize;
use serde_json::json;
use settle_engine::context::Context;
use settle_engine::finding::{Finding, Result};
use settle_engine::wait::{Awaited, Group, Standings, Status, never_seen};
use settle_wire::api::ecs;

use super::absent::deletion;
use super::instances::NONE_YET;
use super::present::failure;
use super::view::{self, Attachments, Cluster, ClusterStatus};
use crate::ecs::Failure;
use crate::ecs::service::survey;
use crate::subject::{Kind, again, under_way};

const CLUSTERS_A_CALL: usize = 100;

fn missing(name: &str) -> Finding {
    Finding::failed(format!("There is no cluster {name}"))
        .next_step("Check the name and the region.")
}

fn readiness(cluster: &Cluster) -> Status<String> {
    match (cluster.status, cluster.attachments_status) {
        (ClusterStatus::Failed, _) | (_, Attachments::UpdateFailed) => {
            Status::Failed(failure(cluster))
        }
        (ClusterStatus::Deprovisioning | ClusterStatus::Inactive, _) => Status::Failed(
            Finding::failed(format!("Cluster {} is being deleted", cluster.cluster_name)),
        ),
        (ClusterStatus::Provisioning, _) => Status::Waiting("it is being provisioned".into()),
        (_, Attachments::UpdateInProgress) => {
            Status::Waiting("its capacity providers are being updated".into())
        }
        (ClusterStatus::Active, Attachments::AtRest) => Status::Done(format!(
            "active; container instances: {}, services: {}",
            cluster.registered_container_instances_count, cluster.active_services_count
        )),
    }
}

pub(crate) async fn why(context: &Context<'_>, name: &str) -> Result<String> {
    let cluster =
        view::find(context, name).await?.filter(|it| it.status != ClusterStatus::Inactive);
    let cluster =
        cluster.ok_or_else(|| missing(name).left_open(again(context, Kind::Cluster, name)))?;
    let unfinished = |reason, state| {
        let awaited = Awaited::new(Kind::Cluster, [name.to_owned()], state);
        under_way(context, format!("Cluster {name}: {reason}"), &awaited)
    };
    match readiness(&cluster) {
        _ if cluster.status == ClusterStatus::Deprovisioning => {
            Err(unfinished("it is being deleted".to_owned(), "deleted"))
        }
        Status::Done(summary) => {
            let services = survey(context, &cluster.cluster_name).await?;
            Ok(format!("cluster {name} is {summary}; {services}"))
        }
        Status::Waiting(reason) => Err(unfinished(reason, "active")),
        Status::Failed(finding) => Err(finding),
    }
}

pub(crate) struct Clusters {
    state: &'static str,
}

impl Clusters {
    pub fn new(state: &'static str) -> Self {
        Self { state }
    }

    /// `early` is while a read may still be from before the cluster was made.
    fn status(
        &self,
        context: &Context<'_>,
        name: &str,
        found: Option<&Cluster>,
        early: bool,
    ) -> Status<String> {
        let alive = found.filter(|cluster| cluster.status != ClusterStatus::Inactive);
        match (self.state, alive) {
            ("deleted", _) if found.is_none() => never_seen(context, name),
            ("deleted", _) => deletion(found).map(|()| "deleted".into()),
            (_, None) if early => Status::Waiting("ECS does not show it yet".into()),
            (_, None) => Status::Failed(missing(name)),
            ("has-instances", Some(cluster))
                if !matches!(
                    cluster.status,
                    ClusterStatus::Failed | ClusterStatus::Deprovisioning
                ) =>
            {
                match cluster.registered_container_instances_count {
                    0 => Status::Waiting(NONE_YET.into()),
                    count => Status::Done(format!("container instances: {count}")),
                }
            }
            (_, Some(cluster)) => readiness(cluster),
        }
    }
}

impl Group for Clusters {
    fn goal(&self, state: &'static str) -> &'static str {
        if state == "has-instances" { "given an instance" } else { state }
    }

    async fn look(&mut self, context: &Context<'_>, standings: &mut Standings) -> Result<()> {
        #[derive(Deserialize, Default)]
        #[serde(default)]
        struct Reply {
            clusters: Vec<Cluster>,
            failures: Vec<Failure>,
        }
        for names in standings.open().chunks(CLUSTERS_A_CALL) {
            let input = json!({"clusters": names, "include": ["ATTACHMENTS"]});
            let Reply { clusters, failures } = context.read(&ecs::DESCRIBE_CLUSTERS, input).await?;
            Failure::allow_only_missing(&failures, "a cluster")?;
            let early = standings.may_be_stale(context);
            for name in names {
                let named = clusters.iter().filter(|cluster| cluster.cluster_name == *name);
                let found = named.min_by_key(|cluster| cluster.status == ClusterStatus::Inactive);
                standings.set(name, self.status(context, name, found, early));
            }
        }
        Ok(())
    }
}
