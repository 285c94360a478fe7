//! A task as DescribeTasks shows it.

use serde_json::{Value, json};

use super::order::Size;
use super::task::{Cause, Container, Interface, Status, Task};
use crate::context::Context;
use crate::ecs::definitions::ContainerSpec;
use crate::time::Moment;

/// What a process exits with when SIGTERM ends it.
const TERMINATED: u8 = 143;

fn health_status(healthy: Option<bool>) -> &'static str {
    healthy.map_or("UNKNOWN", |healthy| if healthy { "HEALTHY" } else { "UNHEALTHY" })
}

impl Task {
    pub fn describe(&self, with_tags: bool, context: &Context) -> Value {
        let now = context.now;
        let end = self.end_begun(now);
        let (stop_code, stopped_reason) = end.map(|end| self.stop_words(&end.cause)).unzip();
        let cluster = self.arn.split('/').nth(1).unwrap_or_default();
        let size = Size::of(&self.definition, Some(&self.overrides));
        let containers = (self.each_container().enumerate())
            .map(|(position, (spec, it))| self.describe_container(position, spec, it, context));
        let attachments = self.interface.iter().map(|it| self.describe_attachment(it, now));
        json!({
            "attachments": attachments.collect::<Value>(),
            "attributes": [{"name": "ecs.cpu-architecture", "value": "x86_64"}],
            "availabilityZone": self.zone,
            "capacityProviderName": self.capacity_provider,
            "clusterArn": context.identity.arn("ecs", &format!("cluster/{cluster}")),
            "containerInstanceArn": self.seat.as_ref().map(|seat| &seat.arn),
            "containers": containers.collect::<Value>(),
            "cpu": size.cpu,
            "createdAt": context.time(self.created),
            "desiredStatus": if end.is_some() { Status::Stopped } else { Status::Running },
            "enableExecuteCommand": self.execute_command,
            "group": self.group,
            "healthStatus": health_status(self.healthy(now)),
            "lastStatus": self.status(now),
            "launchType": self.launch.task_launch_type(),
            "memory": size.memory,
            "overrides": self.overrides,
            "platformVersion": self.launch.actual_platform_version(),
            "platformFamily": self.launch.platform_family(),
            "startedAt": context.past(self.running),
            "startedBy": self.started_by,
            "stopCode": stop_code,
            "stoppedAt": context.past(end.map(|end| end.stopped)),
            "stoppedReason": stopped_reason,
            "stoppingAt": context.past(end.map(|end| end.at)),
            "tags": if with_tags { self.tags.describe() } else { json!([]) },
            "taskArn": self.arn,
            "taskDefinitionArn": self.definition.arn,
            "version": 1 + self.milestones().filter(|moment| *moment <= now).count(),
        })
    }

    /// Health checks end with the task's life.
    fn last_checked(&self, now: Moment) -> Moment {
        self.end_begun(now).map_or(now, |end| end.at)
    }

    fn healthy(&self, now: Moment) -> Option<bool> {
        let verdicts: Vec<_> = (self.each_container().filter(|(spec, _)| spec.essential))
            .filter_map(|(_, container)| Some(container.check?.healthy(self.last_checked(now))))
            .collect();
        if verdicts.contains(&Some(false)) {
            return Some(false);
        }
        (!verdicts.is_empty() && !verdicts.contains(&None)).then_some(true)
    }

    fn stop_words(&self, cause: &Cause) -> (&'static str, String) {
        const SCHEDULER: &str = "ServiceSchedulerInitiated";
        match cause {
            Cause::CannotStart(_, why) if self.launch.is_fargate() => {
                ("TaskFailedToStart", why.clone())
            }
            // On an instance, only the container tells why.
            Cause::CannotStart(..) => ("TaskFailedToStart", "Task failed to start".into()),
            Cause::MissingSecret(name) => (
                "TaskFailedToStart",
                format!(
                    "ResourceInitializationError: unable to pull secrets or registry auth: \
                     execution resource retrieval failed: unable to retrieve secret from asm: \
                     service call has been retried 1 time(s): failed to fetch secret {name} from \
                     secrets manager: ResourceNotFoundException: Secrets Manager can't find the \
                     specified secret."
                ),
            ),
            Cause::Exited { .. } => {
                ("EssentialContainerExited", "Essential container in task exited".into())
            }
            Cause::UnhealthyTarget(position) => {
                let arn = &self.targets[*position].group.arn;
                (SCHEDULER, format!("Task failed ELB health checks in (target-group {arn})"))
            }
            Cause::UnhealthyContainer => (SCHEDULER, "Task failed container health checks".into()),
            Cause::Scaling(id) => {
                (SCHEDULER, format!("Scaling activity initiated by (deployment {id})"))
            }
            Cause::User(reason) => ("UserInitiated", reason.clone()),
        }
    }

    fn describe_container(
        &self,
        position: usize,
        spec: &ContainerSpec,
        container: &Container,
        context: &Context,
    ) -> Value {
        let now = context.now;
        let started = self.running.filter(|running| *running <= now);
        let own_exit = (container.image.exit())
            .and_then(|(after, code)| (started? + after <= self.last_checked(now)).then_some(code));
        let stopped = own_exit.is_some() || self.has_stopped(now);
        let reason = match self.end_begun(now).map(|end| &end.cause) {
            Some(Cause::CannotStart(culprit, why)) if *culprit == position => Some(&**why),
            _ if own_exit.is_some() && container.image.out_of_memory => {
                Some("OutOfMemoryError: Container killed due to memory usage")
            }
            _ => None,
        };
        let status = match started {
            _ if stopped => Status::Stopped,
            Some(_) => Status::Running,
            None => Status::Pending,
        };
        let interfaces =
            (self.interface.iter().filter(|_| self.status(now) != Status::Provisioning)).map(
                |it| json!({"attachmentId": it.attachment_id, "privateIpv4Address": it.address}),
            );
        let healthy = container.check.and_then(|check| check.healthy(self.last_checked(now)));
        json!({
            "containerArn": format!("{}/{}", self.arn.replace(":task/", ":container/"), container.id),
            "taskArn": self.arn,
            "name": spec.name,
            "image": spec.image,
            "runtimeId": started.map(|_| container.runtime_id()),
            "lastStatus": status,
            "exitCode": own_exit.or(started.filter(|_| stopped).map(|_| TERMINATED)),
            "reason": reason,
            "networkBindings": started.map(|_| &container.bindings),
            "networkInterfaces": interfaces.collect::<Value>(),
            "healthStatus": health_status(healthy),
            "cpu": spec.cpu.to_string(),
            "memory": spec.memory.map(|memory| memory.to_string()),
            "memoryReservation": spec.memory_reservation.map(|memory| memory.to_string()),
        })
    }

    fn describe_attachment(&self, interface: &Interface, now: Moment) -> Value {
        let details = [
            json!({"name": "subnetId", "value": self.launch.subnet()}),
            json!({"name": "networkInterfaceId", "value": interface.id}),
            json!({"name": "privateIPv4Address", "value": interface.address}),
        ];
        let (status, details) = match self.status(now) {
            Status::Provisioning => ("PRECREATED", &details[..1]),
            Status::Stopped => ("DELETED", &details[..]),
            _ => ("ATTACHED", &details[..]),
        };
        json!({
            "id": interface.attachment_id,
            "type": "ElasticNetworkInterface",
            "status": status,
            "details": details,
        })
    }
}
