//! Looks over all the services of a cluster in a few calls, and examines those that look wrong.

use std::cmp::Reverse;

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::join::is_rollback;
use super::record::Rollout;
use crate::ecs::service::view::{self, RolloutState, Service};
use crate::ecs::stopped;
use crate::ecs::task_view::{self, Task};
use crate::subject::{Kind, under_way};

/// Each costs about four calls.
const MOST_EXAMINED: usize = 10;
const NAMES_SHOWN: usize = 10;

/// A service that does not look at rest.
struct Suspect<'a> {
    key: String,
    service: Service,
    /// Newest first.
    failed: Vec<&'a Task>,
}

/// A service that is not well, with the record that can explain it, if ECS runs its deployments.
struct Patient<'a> {
    suspect: Suspect<'a>,
    finding: Finding,
    rollout: Option<Rollout>,
}

/// What is well with a cluster's services, or the finding of the worst one, with the others listed.
pub(in crate::ecs) async fn survey(context: &Reader<'_>, cluster: &str) -> Result<String> {
    let Some(services) = context.optional("see the services", services(context, cluster)).await?
    else {
        return Ok("its services were not read".into());
    };
    let total = services.len();
    let failed = match total {
        0 => None,
        _ => context.diagnostic("read the tasks", failed_tasks(context, cluster)).await?,
    };
    let failed = failed.unwrap_or_default();
    let mut suspects: Vec<Suspect> = (services.into_iter())
        .filter_map(|(key, service)| Suspect::among(&failed, key, service))
        .collect();
    suspects.sort_by_key(|it| (!it.has_lost(), Reverse(it.failed.len()), it.key.clone()));
    let unexamined = suspects.split_off(suspects.len().min(MOST_EXAMINED));
    let mut patients = Vec::new();
    for suspect in suspects {
        patients.extend(suspect.examine(context).await?);
    }
    patients.sort_by_key(|patient| patient.finding.verdict != Verdict::Failed);
    let failing = patients.iter().filter(|it| it.finding.verdict == Verdict::Failed).count();
    let finding = match patients.first().filter(|_| failing > 0) {
        Some(worst) => {
            let bound = if unexamined.is_empty() { "" } else { "at least " };
            let verb = if failing == 1 { "is" } else { "are" };
            let cause =
                format!("Cluster {cluster}: {bound}{failing} of {total} services {verb} failing");
            Finding::failed(cause).caused_by("service-failing", &worst.explained(context).await?)
        }
        None => {
            let open = patients.iter().map(|it| &it.suspect).chain(&unexamined);
            let open = Awaited::new(Kind::Service, open.map(|it| it.key.clone()), "stable");
            let cause = match open.names.len() {
                0 => return Ok("no service is failing".into()),
                count => format!("Cluster {cluster}: {count} of {total} services are not at rest"),
            };
            under_way(context, cause, &open)
        }
    };
    let others = patients.iter().skip(failing.min(1)).map(|it| it.finding.cause.clone());
    Err(finding.evidence(others).evidence(roll_call(&unexamined)))
}

async fn services(context: &Reader<'_>, cluster: &str) -> Result<Vec<(String, Service)>> {
    let arns = view::list(context, cluster).await?;
    let keys = Vec::from_iter(arns.iter().map(|arn| format!("{cluster}/{}", name_in(arn))));
    let services = view::find_many(context, &keys).await?.into_iter();
    Ok(services.filter(|(_, service)| service.is_active()).collect())
}

/// Newest first. Between two crashes, only these show that a service is not well.
async fn failed_tasks(context: &Reader<'_>, cluster: &str) -> Result<Vec<Task>> {
    let input = json!({"cluster": cluster, "desiredStatus": "STOPPED"});
    let arns: Vec<String> = context.read_all(&ecs::LIST_TASKS, input).await?;
    let mut tasks: Vec<Task> = task_view::describe(context, cluster, &arns).await?;
    tasks.retain(Task::has_failed);
    tasks.sort_by_key(|task| Reverse(task.ended_at()));
    Ok(tasks)
}

pub(super) fn is_at_rest(service: &Service) -> bool {
    let state = service.primary().and_then(|primary| primary.rollout_state);
    // ECS posts these two events together, in either order.
    let last = service.events.iter().find(|it| !it.says("deployment completed"));
    service.running_count == service.desired_count
        && service.deployments.len() <= 1
        && state != Some(RolloutState::InProgress)
        && (last.is_some_and(|it| it.is_steady()) || service.outside_controller().is_some())
}

fn roll_call(unexamined: &[Suspect]) -> Option<String> {
    let names = Vec::from_iter(unexamined.iter().take(NAMES_SHOWN).map(|it| it.key.as_str()));
    let (count, rest) =
        (unexamined.len(), if unexamined.len() > NAMES_SHOWN { ", ..." } else { "" });
    (count > 0).then(|| {
        format!("{count} more look unsettled, and were not examined: {}{rest}", names.join(", "))
    })
}

impl<'a> Suspect<'a> {
    fn among(failed: &'a [Task], key: String, service: Service) -> Option<Self> {
        let failed =
            failed.iter().filter(|task| task.service() == Some(&service.service_name)).collect();
        let suspect = Self { key, service, failed };
        (suspect.is_looping() || suspect.has_lost() || !is_at_rest(&suspect.service))
            .then_some(suspect)
    }

    fn is_looping(&self) -> bool {
        self.failed.len() >= super::explain::LOOP
    }

    /// ECS has failed its last deployment.
    fn has_lost(&self) -> bool {
        self.service.primary().is_some_and(|it| it.has_failed()) || is_rollback(&self.service)
    }

    async fn examine(self, context: &Reader<'_>) -> Result<Option<Patient<'a>>> {
        let (key, service) = (&self.key, &self.service);
        if service.outside_controller().is_none() {
            let rollout = Rollout::look_at(context, key, service.clone()).await?;
            let finding = rollout.verdict(context).err();
            let rollout = Some(rollout);
            return Ok(finding.map(|finding| Patient { suspect: self, finding, rollout }));
        }
        // Its deployments cannot be followed, and its counts and its tasks still speak.
        let (running, desired) = (service.running_count, service.desired_count);
        let state = format!("Service {key} runs {running} of {desired} tasks");
        let latest = self.failed.first().filter(|_| self.is_looping());
        let finding = match latest {
            Some(task) => {
                let (count, kind) = (self.failed.len(), task.kind_of_failure());
                Finding::failed(format!("{state}, and {count} {kind} within the hour"))
            }
            None => Finding::unknown(state, crate::subject::again(context, Kind::Service, key)),
        };
        Ok(Some(Patient { suspect: self, finding, rollout: None }))
    }
}

impl Patient<'_> {
    async fn explained(&self, context: &Reader<'_>) -> Result<Finding> {
        match &self.rollout {
            Some(rollout) => Ok(rollout.explain(context, self.finding.clone()).await),
            None => stopped::explain(context, self.finding.clone(), &self.suspect.failed).await,
        }
    }
}
