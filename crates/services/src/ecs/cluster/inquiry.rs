//! Clusters that someone else set up: `settle why`, `settle wait` and `state: has_instances`.

use settle_engine::prelude::*;
use settle_engine::wait::never_seen;

use super::view::{self, Cluster};
use crate::ecs::service::survey;
use crate::subject::{Kind, again, answer, missing};

const NONE_YET: &str = "no container instance has registered";

fn standing(cluster: &Cluster, state: &str) -> Status<String> {
    let (instances, services) =
        (cluster.registered_container_instances_count, cluster.active_services_count);
    match (state, view::condition(cluster, state == "active")) {
        ("deleted", Condition::Missing) => Status::Done("deleted".into()),
        ("deleted", Condition::Going(why)) | ("active", Condition::Busy(why)) => {
            Status::Waiting(why)
        }
        ("deleted", _) => Status::Waiting("ECS still shows the cluster".into()),
        (_, Condition::Failed(finding)) => Status::Failed(finding),
        (_, Condition::Going(_)) => Status::Failed(Finding::failed(format!(
            "Cluster {} is being deleted",
            cluster.cluster_name
        ))),
        ("active", _) => {
            Status::Done(format!("active; container instances: {instances}, services: {services}"))
        }
        _ => Status::of(
            (instances > 0).then(|| format!("container instances: {instances}")),
            NONE_YET,
        ),
    }
}

pub(crate) async fn why(reader: &Reader<'_>, name: &str) -> Result<String> {
    let unknown = || missing("cluster", name).left_open(again(reader, Kind::Cluster, name));
    let cluster = view::alive(reader, name).await?.ok_or_else(unknown)?;
    let (state, status) = match cluster.status == "DEPROVISIONING" {
        true => ("deleted", Status::Waiting("it is being deleted".into())),
        false => ("active", standing(&cluster, "active")),
    };
    let awaited = Awaited::new(Kind::Cluster, [name.to_owned()], state);
    let summary = answer(reader, &awaited, status.map(|it| format!("is {it}")))?;
    Ok(format!("{summary}; {}", survey(reader, &cluster.cluster_name).await?))
}

pub(super) async fn await_instance(
    reader: &Reader<'_>,
    name: &str,
    timeout: Duration,
) -> Result<()> {
    let look = async |reader: &Reader<'_>, _| {
        let cluster = view::expect(reader, name).await?;
        reader.report("cluster", cluster.whole.clone());
        Ok(standing(&cluster, "has-instances").map(drop))
    };
    if reader.check_mode() {
        // The instances that earlier tasks would have launched will never come.
        let is_foreseen = reader.foreseen(Thing::Cluster, name).is_some();
        if is_foreseen || !matches!(look(reader, Default::default()).await?, Status::Done(())) {
            reader.warn(format!("In {name}, {NONE_YET}. Check mode does not wait for one."));
        }
        return Ok(());
    }
    Wait::new(format!("an instance in cluster {name}"), timeout)
        .awaiting(Awaited::new(Kind::Cluster, [name.to_owned()], "has-instances"))
        .resume(format!("Check that the instances have ECS_CLUSTER={name} in /etc/ecs/ecs.config, an instance role and a route to ECS."))
        .until(reader, look)
        .await
}

/// With the state that they are to reach.
pub(crate) struct Clusters(pub &'static str);

impl Group for Clusters {
    fn goal(&self, state: &'static str) -> &'static str {
        if state == "has-instances" { "given an instance" } else { state }
    }

    async fn look(&mut self, reader: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let clusters = view::describe(reader, &standings.open()).await?;
        for name in standings.open() {
            let status = match clusters.iter().find(|cluster| cluster.cluster_name == name) {
                Some(it) if it.status != "INACTIVE" || self.0 == "deleted" => standing(it, self.0),
                None if self.0 == "deleted" => never_seen(reader, &name),
                _ => standings.unseen(reader, "ECS", missing("cluster", &name)),
            };
            standings.set(&name, status);
        }
        Ok(())
    }
}
