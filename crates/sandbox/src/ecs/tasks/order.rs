//! Starts a task: places it, and lays out its life from what its images do.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::task::{Binding, Cause, Container, Interface, Task};
use crate::context::Context;
use crate::ecs::definitions::{ContainerSpec, Definition, NetworkMode, units};
use crate::ecs::fleet::{Fleet, Misfit, Resources, Seat};
use crate::ecs::launch::Launch;
use crate::ecs::tags::Tags;
use crate::ecs::{Behaviour, Timing, fill};
use crate::elb::{Check, Symptom, Target, TargetGroup};
use crate::time::{Moment, Seconds};

/// A container port that is registered with a target group.
#[derive(Clone)]
pub struct Route {
    pub group: Arc<TargetGroup>,
    pub container: String,
    pub port: u16,
    /// The tasks' security groups keep the load balancer out.
    pub is_blocked: bool,
}

pub struct Order<'a> {
    pub cluster: &'a str,
    pub definition: &'a Arc<Definition>,
    pub launch: &'a Launch,
    pub routes: &'a [Route],
    /// Only a service's tasks have one, and only they are replaced when unhealthy.
    pub grace_period: Option<Seconds>,
    pub group: String,
    pub started_by: Option<String>,
    pub overrides: Option<Value>,
    pub execute_command: bool,
    pub tags: Tags,
}

#[derive(Default, Deserialize)]
pub struct Size {
    pub cpu: Option<String>,
    pub memory: Option<String>,
}

impl Size {
    pub fn of(definition: &Definition, overrides: Option<&Value>) -> Self {
        let Self { cpu, memory } =
            overrides.and_then(|it| Self::deserialize(it).ok()).unwrap_or_default();
        let spec = &definition.spec;
        Self {
            cpu: cpu.or_else(|| spec.cpu.clone()),
            memory: memory.or_else(|| spec.memory.clone()),
        }
    }
}

impl Order<'_> {
    /// The first word of the command that overrides a container's.
    fn command_of(&self, container: &ContainerSpec) -> Option<&str> {
        let overrides = self.overrides.as_ref()?["containerOverrides"].as_array()?;
        overrides.iter().find(|it| it["name"] == container.name)?["command"][0].as_str()
    }

    pub fn start(
        &self,
        fleet: &mut Fleet,
        eligible: &dyn Fn(usize) -> bool,
        behaviour: &Behaviour,
        context: &mut Context,
    ) -> Result<Task, Misfit> {
        let spec = &self.definition.spec;
        let seat =
            (!self.launch.is_fargate()).then(|| fleet.place(self.needs(), eligible)).transpose()?;
        let interface = (spec.network_mode == NetworkMode::Awsvpc).then(|| Interface {
            attachment_id: context.uuid(),
            id: format!("eni-0{}", context.hex(16)),
            address: fleet.new_address(),
        });
        let containers = spec.containers.iter().map(|container| Container {
            id: context.uuid(),
            image: behaviour.image(&container.image, self.command_of(container)),
            bindings: self.bindings(container, seat.as_ref(), fleet),
            check: None,
        });
        let containers = containers.collect();
        let mut overrides = self.overrides.clone().unwrap_or_else(|| json!({}));
        let untouched: Value = spec.containers.iter().map(|it| json!({"name": it.name})).collect();
        fill(&mut overrides, json!({"containerOverrides": untouched}));
        let resource = format!("task/{}/{}", self.cluster, context.hex(32));
        let mut task = Task {
            arn: context.identity.arn("ecs", &resource),
            definition: self.definition.clone(),
            launch: self.launch.clone(),
            capacity_provider: self.launch.capacity_provider(),
            group: self.group.clone(),
            started_by: self.started_by.clone(),
            overrides,
            execute_command: self.execute_command,
            tags: self.tags.clone(),
            zone: seat
                .as_ref()
                .map_or(format!("{}a", context.identity.region), |it| it.zone.clone()),
            seat,
            released: false,
            interface,
            containers,
            targets: Vec::new(),
            created: context.now,
            running: None,
            ready: None,
            end: None,
        };
        self.lay_out(&mut task, &behaviour.timing);
        Ok(task)
    }

    fn needs(&self) -> Resources {
        let spec = &self.definition.spec;
        let size = Size::of(self.definition, self.overrides.as_ref());
        let containers = || spec.containers.iter();
        let reserved =
            |container: &ContainerSpec| container.memory_reservation.or(container.memory);
        let on_host = matches!(spec.network_mode, NetworkMode::Bridge | NetworkMode::Host);
        let ports = containers().flat_map(|it| &it.port_mappings).map(|mapping| mapping.host_port);
        Resources {
            cpu: units(&size.cpu).unwrap_or_else(|| containers().map(|it| it.cpu).sum()),
            memory: units(&size.memory).unwrap_or_else(|| containers().filter_map(reserved).sum()),
            ports: ports.filter(|port| on_host && *port != 0).collect(),
        }
    }

    fn bindings(
        &self,
        spec: &ContainerSpec,
        seat: Option<&Seat>,
        fleet: &mut Fleet,
    ) -> Vec<Binding> {
        let (Some(seat), NetworkMode::Bridge | NetworkMode::Host) =
            (seat, self.definition.spec.network_mode)
        else {
            return Vec::new();
        };
        let bindings = spec.port_mappings.iter().filter_map(|mapping| {
            let container_port = mapping.container_port?;
            let host_port = match mapping.host_port {
                0 => fleet.dynamic_port(seat),
                fixed => fixed,
            };
            Some(Binding {
                bind_ip: "0.0.0.0",
                container_port,
                host_port,
                protocol: mapping.protocol,
            })
        });
        bindings.collect()
    }

    fn lay_out(&self, task: &mut Task, timing: &Timing) {
        let slowest = task.containers.iter().filter_map(|it| it.image.starts_in).max();
        let running = task.created + slowest.unwrap_or(timing.start).max(Seconds::TICK);
        if let Some(cause) = failure_to_start(task) {
            return task.stop(running, cause, timing);
        }
        task.running = Some(running);
        task.targets =
            self.routes.iter().filter_map(|route| target(task, route, running)).collect();
        for (spec, container) in self.definition.spec.containers.iter().zip(&mut task.containers) {
            container.check = spec.health_check.as_ref().map(|check| {
                let image = &container.image;
                let answers =
                    (!image.fails_container_health).then_some(running + image.ready_after);
                let patience = Seconds::new(check.start_period + check.interval * check.retries);
                Check::new(answers, Seconds::new(check.interval), running + patience)
            });
        }

        let essential = || task.each_container().filter(|(spec, _)| spec.essential).map(|it| it.1);
        let targets = task.targets.iter().enumerate().filter(|it| it.1.group.health_check.enabled);
        let checks: Vec<_> = (targets
            .map(|(at, target)| (target.check, Cause::UnhealthyTarget(at))))
        .chain(essential().filter_map(|it| Some((it.check?, Cause::UnhealthyContainer))))
        .collect();
        let ready = match checks.is_empty() {
            true => Some(running + timing.steady),
            false => {
                checks.iter().try_fold(running, |all, (check, _)| Some(all.max(check.passes?)))
            }
        };

        let replacements = checks.into_iter().filter_map(|(check, cause)| {
            let at = check.fails?.max(running + self.grace_period?) + timing.replace;
            check.passes.is_none_or(|passes| at < passes).then_some((at, cause))
        });
        let exits = essential().filter_map(|container| {
            let at = running + container.image.exit()?.0;
            let counts_as_failure =
                !container.image.evades_breaker && ready.is_none_or(|ready| at < ready);
            Some((at, Cause::Exited { counts_as_failure }))
        });
        let end = replacements.chain(exits).min_by_key(|(at, _)| *at);
        task.ready = ready;
        if let Some((at, cause)) = end {
            task.stop(at, cause, timing);
        }
    }
}

fn failure_to_start(task: &Task) -> Option<Cause> {
    task.each_container().enumerate().find_map(|(position, (spec, Container { image, .. }))| {
        let unpulled = format!(
            "CannotPullContainerError: pull image manifest has been retried 1 time(s): failed to \
             resolve ref {0}: {0}: not found",
            spec.image
        );
        (image.missing_secret.clone().map(Cause::MissingSecret))
            .or(image.cannot_start.clone().map(|why| Cause::CannotStart(position, why)))
            .or(image.cannot_pull.then_some(Cause::CannotStart(position, unpulled)))
    })
}

fn target(task: &Task, route: &Route, running: Moment) -> Option<Target> {
    let (spec, container) = task.each_container().find(|(spec, _)| spec.name == route.container)?;
    let (id, port, zone) = match &task.interface {
        Some(interface) => (interface.address.to_string(), route.port, Some(task.zone.clone())),
        None => {
            let binding = container.bindings.iter().find(|it| it.container_port == route.port)?;
            (task.seat.as_ref()?.ec2_id.clone(), binding.host_port, None)
        }
    };
    let checked = route.group.health_check.port.filter(|checked| *checked != port);
    let unserved = checked.is_some_and(|checked| !spec.maps(checked));
    let symptom = (route.is_blocked.then_some(Symptom::Timeout))
        .or(unserved.then_some(Symptom::Refused))
        .or(container.image.symptom_in(&route.group.name));
    let answers = symptom.is_none().then_some(running + container.image.ready_after);
    Some(Target {
        group: route.group.clone(),
        id,
        port,
        zone,
        registered: running,
        deregistered: None,
        check: route.group.check(running, answers),
        symptom: symptom.unwrap_or(Symptom::Refused),
    })
}
