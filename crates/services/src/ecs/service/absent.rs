//! `state: absent` and `state: deleting`.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::view::{Reply, Service, ServiceName, ServiceStatus};
use crate::subject::Kind;

pub(super) struct Absence {
    pub service: ServiceName,
    pub force: bool,
    pub wait: bool,
    pub timeout: Duration,
}

pub(super) struct Delete;

impl Absence {
    pub async fn await_deletion(&self, context: &Reader<'_>) -> Result<()> {
        let Some(service) = self.observe(context).await? else {
            return Err(Finding::failed(format!("There is no service {}", self.service.key())));
        };
        if service.status != ServiceStatus::Inactive {
            if !context.check_mode() {
                until_inactive(context, &self.service, self.timeout).await?;
            }
            context.mark_changed();
        }
        Ok(())
    }
}

impl Resource for Absence {
    type Observed = Option<Service>;
    type Step = Delete;

    async fn observe(&self, context: &Reader<'_>) -> Result<Option<Service>> {
        context.unless_foreseen(Thing::Service, &self.service.key())?;
        self.service.find(context).await
    }

    fn plan(&self, observed: &Option<Service>) -> Result<Plan<Delete>> {
        let Some(service) =
            observed.as_ref().filter(|service| service.status == ServiceStatus::Active)
        else {
            return Ok(Plan::nothing());
        };
        let mut diff = Diff::default();
        diff.add("status", "ACTIVE", "INACTIVE");
        diff.add("desiredCount", service.desired_count, 0);
        Ok(Plan::single(Delete, diff))
    }

    async fn act(
        &self,
        context: &Context<'_>,
        _: Delete,
        observed: &mut Option<Service>,
    ) -> Result<()> {
        let input = json!({"cluster": self.service.cluster, "service": self.service.name, "force": self.force});
        observed
            .iter()
            .for_each(|service| context.doubts().unmade(Thing::Service, &service.service_arn));
        context
            .write_once(&ecs::DELETE_SERVICE, input, async || self.read_back(context).await)
            .await
            .map(drop)
            .map_err(|finding| {
                if finding.refusal().is_some_and(|error| error.says("scaled above 0")) {
                    finding
                        .next_step("Set `desired_count: 0` first, or give `force_deletion: true`.")
                } else {
                    finding.conflict_if(|error| error.code == "ServiceNotActiveException")
                }
            })
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Option<Service>) -> Result<()> {
        if self.wait
            && observed.as_ref().is_some_and(|service| service.status != ServiceStatus::Inactive)
        {
            until_inactive(context, &self.service, self.timeout).await?;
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

impl Absence {
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<Reply>> {
        let service = self.service.find(context).await?;
        Ok(service
            .filter(|service| service.status != ServiceStatus::Active)
            .map(|service| Reply { service }))
    }
}

pub(super) async fn until_inactive(
    context: &Reader<'_>,
    service: &ServiceName,
    timeout: Duration,
) -> Result<()> {
    Wait::new(format!("the deletion of service {}", service.key()), timeout)
        .run(context, &mut Inactive(service))
        .await
}

struct Inactive<'a>(&'a ServiceName);

impl Watch for Inactive<'_> {
    type Observation = Option<Service>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Option<Service>> {
        self.0.find(context).await
    }

    fn judge(&self, service: Option<Service>) -> Status<()> {
        deletion(service)
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Service, [self.0.key()], "deleted"))
    }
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
