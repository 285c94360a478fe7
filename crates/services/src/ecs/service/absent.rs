//! `state: absent` and `state: deleting`.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::options::Options;
use super::view::{Reply, Service, ServiceName, ServiceStatus};
use crate::subject::Kind;

pub(super) struct Absence(pub Options);

impl Absence {
    pub async fn await_deletion(&self, context: &Reader<'_>) -> Result<()> {
        let Some(service) = self.observe(context).await? else {
            return Err(Finding::failed(format!("There is no service {}", self.0.service().key())));
        };
        if service.status != ServiceStatus::Inactive {
            if !context.check_mode() {
                until_inactive(context, &self.0.service(), self.0.timeout(Duration::ZERO)).await?;
            }
            context.mark_changed();
        }
        Ok(())
    }
}

impl Resource for Absence {
    type Observed = Option<Service>;
    /// The ARN to delete.
    type Step = String;

    async fn observe(&self, context: &Reader<'_>) -> Result<Option<Service>> {
        context.unless_foreseen(Thing::Service, &self.0.service().key())?;
        self.0.service().find(context).await
    }

    fn plan(&self, observed: &Option<Service>) -> Result<Plan<String>> {
        let Some(service) = observed.as_ref().filter(|service| service.is_active()) else {
            return Ok(Plan::nothing());
        };
        let mut diff = Diff::default();
        diff.add("status", "ACTIVE", "INACTIVE");
        diff.add("desiredCount", service.desired_count, 0);
        Ok(Plan::single(service.service_arn.clone(), diff))
    }

    async fn act(&self, context: &Context<'_>, arn: String, _: &mut Option<Service>) -> Result<()> {
        let (name, force) = (self.0.service(), self.0.force_deletion);
        let input = json!({"cluster": name.cluster, "service": name.name, "force": force});
        let effect = async || {
            let going = name.find(context).await?.filter(|service| !service.is_active());
            Ok(going.map(|service| Reply { service }))
        };
        context.doubts().unmade(Thing::Service, &arn);
        match context.write_once(&ecs::DELETE_SERVICE, input, effect).await {
            Ok(_) => Ok(()),
            Err(finding) if finding.refusal().is_some_and(|it| it.says("scaled above 0")) => {
                let step = "Set `desired_count: 0` first, or give `force_deletion: true`.";
                Err(finding.next_step(step))
            }
            Err(finding) => Err(finding.conflict_if(|it| it.code == "ServiceNotActiveException")),
        }
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Option<Service>) -> Result<()> {
        let lingers = observed.as_ref().is_some_and(|it| it.status != ServiceStatus::Inactive);
        if lingers && self.0.wait == Some(true) {
            until_inactive(context, &self.0.service(), self.0.timeout(Duration::ZERO)).await?;
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Option<Service>) {
        if let Some(mut service) = observed {
            service.whole.retain(|field, _| field != "deployments" && field != "events");
            context.report("ansible_facts", service.whole);
        }
    }
}

pub(super) async fn until_inactive(
    context: &Reader<'_>,
    service: &ServiceName,
    timeout: Duration,
) -> Result<()> {
    Wait::new(format!("the deletion of service {}", service.key()), timeout)
        .awaiting(Awaited::new(Kind::Service, [service.key()], "deleted"))
        .until(context, async |reader, poll| {
            Ok(match service.find(reader).await? {
                // ECS goes on showing a deleted service, so this may be from before it was made.
                None if poll.may_lag => Status::Waiting("ECS does not show the service".into()),
                found => deletion(found),
            })
        })
        .await
}

pub(super) fn deletion(service: Option<Service>) -> Status<()> {
    match service.map(|service| (service.status, service.running_count)) {
        None | Some((ServiceStatus::Inactive, _)) => Status::Done(()),
        Some((ServiceStatus::Active, _)) => Status::Waiting("the service is still active".into()),
        Some((ServiceStatus::Draining, running)) => {
            Status::Waiting(format!("the service is draining; running tasks: {running}"))
        }
    }
}
