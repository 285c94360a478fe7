//! `state: has_instances`.

use std::time::Duration;

use settle_engine::context::{Context, Thing};
use settle_engine::finding::Result;
use settle_engine::wait::{Awaited, Status, Wait, Watch};

use super::view::{self, Cluster};
use crate::subject::Kind;

pub(super) const NONE_YET: &str = "no container instance has registered";

pub(super) async fn await_first(
    context: &Context<'_>,
    name: &str,
    timeout: Duration,
) -> Result<()> {
    if context.check_mode() {
        // The instances that earlier tasks would have launched will never come.
        if context.foreseen(Thing::Cluster, name).is_some()
            || Registered(name).observe(context).await?.registered_container_instances_count == 0
        {
            context.warn(format!("In {name}, {NONE_YET}. Check mode does not wait for one."));
        }
        return Ok(());
    }
    let resume = format!(
        "Check that the instances have ECS_CLUSTER={name} in /etc/ecs/ecs.config, an instance \
         role and a route to ECS."
    );
    let wait = Wait::new(format!("an instance in cluster {name}"), timeout).resume(resume);
    wait.run(context, &mut Registered(name)).await
}

struct Registered<'a>(&'a str);

impl Watch for Registered<'_> {
    type Observation = Cluster;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Cluster> {
        let cluster = view::expect(context, self.0).await?;
        context.report("cluster", cluster.whole.clone());
        Ok(cluster)
    }

    fn judge(&self, cluster: Cluster) -> Status<()> {
        match cluster.registered_container_instances_count {
            0 => Status::Waiting(NONE_YET.into()),
            _ => Status::Done(()),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Cluster, [self.0.to_owned()], "has-instances"))
    }
}
