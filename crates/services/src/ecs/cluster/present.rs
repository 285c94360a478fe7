//! `state: present`: the cluster is active, with the providers that the task asks for.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use settle_engine::context::{Context, ReadBack, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::STALE_READS;
use settle_engine::view::name_in;
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::api::ecs;

use super::absent::until_inactive;
use super::providers::{Providers, Wanted};
use super::view::{self, Attachments, Cluster, ClusterStatus, Reply};
use crate::subject::Kind;

pub(super) struct Presence {
    pub name: String,
    pub wanted: Wanted,
    pub timeout: Duration,
}

pub(super) struct Observed {
    cluster: Option<Cluster>,
    written: bool,
    /// An update of the attachments has begun, as far as this task can tell.
    attaching: bool,
}

pub(super) enum Step {
    AwaitDeletion,
    Create(Providers),
    Put(Providers),
}

impl Resource for Presence {
    type Observed = Observed;
    type Step = Step;
    const READS_BACK_ITS_CREATION: bool = true;

    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        let cluster = view::find(context, &self.name).await?;
        let cluster = cluster.filter(|cluster| cluster.status != ClusterStatus::Inactive);
        let attaching = self.wanted.manages_any()
            && cluster
                .as_ref()
                .is_some_and(|it| it.attachments_status == Attachments::UpdateInProgress);
        Ok(Observed { cluster, written: false, attaching })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        let cluster = match &observed.cluster {
            None => return self.plan_creation(Vec::new()),
            Some(cluster) if cluster.status == ClusterStatus::Deprovisioning => {
                return self.plan_creation(vec![Step::AwaitDeletion]);
            }
            Some(cluster) if cluster.status == ClusterStatus::Failed => {
                return Err(failure(cluster));
            }
            Some(cluster) => cluster,
        };
        let held = Providers::of(cluster);
        let after = self.wanted.over(&held)?;
        let mut diff = held.diff_to(&after);
        // After a failed update the lists can be right although the providers do not work.
        if self.wanted.manages_any() && cluster.attachments_status == Attachments::UpdateFailed {
            diff.add("attachmentsStatus", "UPDATE_FAILED", "UPDATE_COMPLETE");
        }
        Ok(if diff.is_empty() { Plan::nothing() } else { Plan::single(Step::Put(after), diff) })
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let providers = match step {
            Step::AwaitDeletion => return until_inactive(context, &self.name, self.timeout).await,
            Step::Create(providers) => {
                let cluster = self.create(context, &providers).await?;
                let is_whole =
                    Providers::of(&cluster) == self.wanted.over(&Providers::of(&cluster))?;
                *observed = Observed { cluster: Some(cluster), written: true, attaching: false };
                if is_whole {
                    return Ok(());
                }
                providers
            }
            Step::Put(providers) => providers,
        };
        let cluster = self.put(context, &providers).await?;
        // After a lost reply this is a read, whose status may be an earlier update's.
        let attaching = cluster.whole.contains_key("attachmentsStatus");
        *observed = Observed { cluster: Some(cluster), written: true, attaching };
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if !observed.written && matches!(self.judge(observed.cluster.as_ref()), Status::Done(())) {
            return Ok(());
        }
        let (lag_ends, attaching) = (Some(context.clock().after(STALE_READS)), observed.attaching);
        let mut watch =
            Ready { presence: self, latest: &mut observed.cluster, lag_ends, attaching };
        Wait::new(format!("cluster {}", self.name), self.timeout)
            .resume("Running the task again also checks its providers.")
            .run(context, &mut watch)
            .await
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        observed.cluster.is_none().then(|| format!("cluster {}", self.name))
    }

    async fn foresee(&self, context: &Context<'_>, observed: &Observed) -> Result<()> {
        if observed.cluster.is_none() {
            let name = name_in(&self.name);
            let arn = context.would_be_arn("ecs", &format!("cluster/{name}")).await?;
            context.would_make(Thing::Cluster, &[name, &arn]);
            context.report("cluster", json!({"clusterArn": arn, "clusterName": name}));
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        observed.cluster.into_iter().for_each(|cluster| context.report("cluster", cluster.whole));
    }
}

impl Presence {
    fn plan_creation(&self, mut steps: Vec<Step>) -> Result<Plan<Step>> {
        let providers = self.wanted.over(&Providers::default())?;
        let mut diff = Providers::default().diff_to(&providers);
        diff.add("clusterName", Value::Null, name_in(&self.name));
        steps.push(Step::Create(providers));
        Ok(Plan { steps, diff, warnings: Vec::new() })
    }

    async fn create(&self, context: &Context<'_>, providers: &Providers) -> Result<Cluster> {
        let mut request = providers.request();
        request.retain(|_, list| *list != json!([]));
        request.insert("clusterName".into(), name_in(&self.name).into());
        let Reply { cluster } = context.write(&ecs::CREATE_CLUSTER, request.into()).await?;
        context.made(Thing::Cluster, &cluster.cluster_arn, &[&cluster.cluster_name]);
        // If somebody else has just made it, ECS may return theirs, as it is. One that only lacks
        // something cannot be told from a create that did not take, and loses nothing by an update.
        let held = Providers::of(&cluster);
        if self.wanted.over(&held)? != held && !held.is_part_of(providers) {
            let cause = format!("The cluster {} exists already, with other providers", self.name);
            return Err(Finding::failed(cause).into_conflict());
        }
        context.started(format!("cluster {}", cluster.cluster_arn));
        Ok(cluster)
    }

    async fn put(&self, context: &Context<'_>, providers: &Providers) -> Result<Cluster> {
        let mut request = providers.request();
        request.insert("cluster".into(), self.name.as_str().into());
        let check = Attached { name: &self.name, providers };
        let reply = context.write_once(&ecs::PUT_CLUSTER_CAPACITY_PROVIDERS, request.into(), check);
        let busy = |finding: Finding| {
            finding.conflict_if(|error| error.code == "UpdateInProgressException")
        };
        Ok(reply.await.map_err(busy)?.cluster)
    }

    /// For a cluster that is at rest, and still not as asked.
    fn shortfall(&self, cluster: &Cluster) -> Option<Finding> {
        let is_at_rest = (cluster.status, cluster.attachments_status)
            == (ClusterStatus::Active, Attachments::AtRest);
        let held = Providers::of(cluster);
        let diff = held.diff_to(&self.wanted.over(&held).ok()?);
        (is_at_rest && !diff.is_empty()).then(|| {
            let (name, fields) = (&self.name, diff.fields().join(", "));
            Finding::failed(format!("ECS shows cluster {name} with other values for: {fields}"))
                .next_step("Check that nothing else sets its capacity providers.")
        })
    }

    fn judge(&self, cluster: Option<&Cluster>) -> Status<()> {
        let waiting = |reason: &str| Status::Waiting(reason.into());
        let Some(cluster) = cluster else { return waiting("ECS does not show the cluster") };
        let (held, managed) = (Providers::of(cluster), self.wanted.manages_any());
        match (cluster.status, cluster.attachments_status) {
            (ClusterStatus::Failed, _) => Status::Failed(failure(cluster)),
            (ClusterStatus::Provisioning, _) => waiting("the cluster is being provisioned"),
            (ClusterStatus::Deprovisioning | ClusterStatus::Inactive, _) => {
                waiting("ECS shows the cluster as deleted")
            }
            (_, Attachments::UpdateInProgress) if managed => {
                waiting("its capacity providers are being updated")
            }
            (_, Attachments::UpdateFailed) if managed => Status::Failed(failure(cluster)),
            _ if self.wanted.over(&held).is_ok_and(|after| after == held) => Status::Done(()),
            _ => waiting("ECS does not show the new capacity providers yet"),
        }
    }
}

pub(super) fn failure(cluster: &Cluster) -> Finding {
    let step = match cluster.status {
        ClusterStatus::Failed => "delete the cluster and create it again",
        _ => "set the providers again",
    };
    Finding::failed(format!(
        "ECS could not set up the capacity providers of {}",
        cluster.cluster_name
    ))
    .evidence([format!("providers: {}", cluster.capacity_providers.join(", "))])
    .evidence(cluster.whole.get("attachments").map(|it| format!("attachments: {it}")))
    .next_step(format!("Check the providers' Auto Scaling groups, then {step}."))
}

/// The call cannot just be repeated: ECS refuses it while the first one's update is under way.
struct Attached<'a> {
    name: &'a str,
    providers: &'a Providers,
}

impl ReadBack for Attached<'_> {
    type Reply = Reply;

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<Reply>> {
        let shown = view::find(context, self.name).await?.filter(|cluster| {
            Providers::of(cluster) == *self.providers
                && cluster.attachments_status != Attachments::UpdateFailed
        });
        Ok(shown.map(|cluster| Reply { cluster }))
    }
}

struct Ready<'a> {
    presence: &'a Presence,
    latest: &'a mut Option<Cluster>,
    /// Until then, a read may be stale.
    lag_ends: Option<Timestamp>,
    /// Nothing names the update that a status belongs to, so a stale read can show the end of an
    /// earlier one, to the same providers.
    attaching: bool,
}

impl Watch for Ready<'_> {
    type Observation = Option<Cluster>;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Cluster>> {
        self.lag_ends.take_if(|end| *end <= context.clock().now());
        let cluster = view::find(context, &self.presence.name).await?;
        if cluster.is_some() {
            self.latest.clone_from(&cluster);
        }
        Ok(cluster)
    }

    fn judge(&self, cluster: Option<Cluster>) -> Status<()> {
        let fresh = cluster.as_ref().filter(|_| self.lag_ends.is_none());
        if let Some(finding) = fresh.and_then(|cluster| self.presence.shortfall(cluster)) {
            return Status::Failed(finding);
        }
        match self.presence.judge(cluster.as_ref()) {
            Status::Done(()) | Status::Failed(_) if self.attaching && self.lag_ends.is_some() => {
                Status::Waiting(
                    "making sure that ECS shows this update, and not an earlier one".into(),
                )
            }
            status => status,
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Cluster, [self.presence.name.clone()], "active"))
    }
}
