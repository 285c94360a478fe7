//! `state: absent`.

use std::time::Duration;

use serde_json::json;
use settle_engine::context::{Context, ReadBack, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::api::ecs;

use super::view::{self, Cluster, ClusterStatus, Reply};
use crate::subject::Kind;

pub(super) struct Absence {
    pub name: String,
    pub timeout: Duration,
}

pub(super) struct Delete;

fn is_going(cluster: &Cluster) -> bool {
    matches!(cluster.status, ClusterStatus::Deprovisioning | ClusterStatus::Inactive)
}

impl Resource for Absence {
    type Observed = Option<Cluster>;
    type Step = Delete;

    async fn observe(&self, context: &Context<'_>) -> Result<Option<Cluster>> {
        context.unless_foreseen(Thing::Cluster, &self.name)?;
        view::find(context, &self.name).await
    }

    fn plan(&self, observed: &Option<Cluster>) -> Result<Plan<Delete>> {
        let Some(cluster) = observed.as_ref().filter(|cluster| !is_going(cluster)) else {
            return Ok(Plan::nothing());
        };
        let mut diff = Diff::default();
        diff.add("status", json!(cluster.status), "INACTIVE");
        Ok(Plan::single(Delete, diff))
    }

    async fn act(
        &self,
        context: &Context<'_>,
        _: Delete,
        observed: &mut Option<Cluster>,
    ) -> Result<()> {
        let Some(cluster) = observed else { return Ok(()) };
        context.unmade(Thing::Cluster, &cluster.cluster_arn);
        let input = json!({"cluster": self.name});
        let Err(finding) = context.write_once(&ecs::DELETE_CLUSTER, input, Deleted(cluster)).await
        else {
            return Ok(());
        };
        let code = finding.refusal().map(|error| error.code.clone()).unwrap_or_default();
        Err(match code.as_str() {
            "UpdateInProgressException" | "ClusterNotFoundException" => finding.into_conflict(),
            "ClusterContainsServicesException" | "ClusterContainsTasksException" => {
                self.occupied(context, cluster, finding).await?
            }
            "ClusterContainsContainerInstancesException" => {
                finding.next_step("Terminate or deregister its container instances first.")
            }
            _ => finding,
        })
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Option<Cluster>) -> Result<()> {
        if observed.as_ref().is_some_and(|cluster| cluster.status != ClusterStatus::Inactive) {
            until_inactive(context, &self.name, self.timeout).await?;
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Option<Cluster>) {
        observed.into_iter().for_each(|cluster| context.report("cluster", cluster.whole));
    }
}

impl Absence {
    /// Services that drain and tasks that are stopping hold up a deletion only for a while.
    async fn occupied(
        &self,
        context: &Context<'_>,
        cluster: &Cluster,
        finding: Finding,
    ) -> Result<Finding> {
        if cluster.active_services_count > 0 {
            return Ok(finding.next_step("Delete its services first."));
        }
        let input = json!({"cluster": self.name, "desiredStatus": "RUNNING"});
        let running = context.read_all::<String>(&ecs::LIST_TASKS, input);
        let running = context.diagnostic("list the cluster's tasks", running).await?;
        let finding = finding.next_step("Stop its tasks first.");
        Ok(match running {
            Some(tasks) if !tasks.is_empty() => {
                finding.evidence(tasks.iter().take(5).map(|arn| format!("running: {arn}")))
            }
            _ => finding.into_conflict(),
        })
    }
}

struct Deleted<'a>(&'a Cluster);

impl ReadBack for Deleted<'_> {
    type Reply = Reply;

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<Reply>> {
        let gone = view::find(context, &self.0.cluster_arn).await?.as_ref().is_none_or(is_going);
        Ok(gone.then(|| Reply { cluster: self.0.clone() }))
    }
}

pub(super) async fn until_inactive(
    context: &Context<'_>,
    name: &str,
    timeout: Duration,
) -> Result<()> {
    let wait = Wait::new(format!("the deletion of cluster {name}"), timeout);
    wait.run(context, &mut Inactive(name)).await
}

struct Inactive<'a>(&'a str);

impl Watch for Inactive<'_> {
    type Observation = Option<Cluster>;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Cluster>> {
        view::find(context, self.0).await
    }

    fn judge(&self, cluster: Option<Cluster>) -> Status<()> {
        deletion(cluster.as_ref())
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Cluster, [self.0.to_owned()], "deleted"))
    }
}

pub(super) fn deletion(cluster: Option<&Cluster>) -> Status<()> {
    match cluster.map(|cluster| cluster.status) {
        None | Some(ClusterStatus::Inactive) => Status::Done(()),
        Some(ClusterStatus::Deprovisioning) => {
            Status::Waiting("its capacity providers are being released".into())
        }
        Some(_) => Status::Waiting("ECS still shows the cluster".into()),
    }
}
