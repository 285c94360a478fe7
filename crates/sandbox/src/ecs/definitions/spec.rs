//! The parts of a task definition that decide how it runs, and AWS's rules for them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ecs::is_legal_name;
use crate::ecs::launch::LaunchType;
use crate::fault::Fault;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkMode {
    #[default]
    Bridge,
    Host,
    Awsvpc,
    None,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub family: String,
    pub network_mode: NetworkMode,
    #[serde(rename = "containerDefinitions")]
    pub containers: Vec<ContainerSpec>,
    requires_compatibilities: Vec<LaunchType>,
    pub cpu: Option<String>,
    pub memory: Option<String>,
    execution_role_arn: Option<String>,
    volumes: Vec<Volume>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerSpec {
    pub name: String,
    pub image: String,
    pub essential: bool,
    pub cpu: u64,
    pub memory: Option<u64>,
    pub memory_reservation: Option<u64>,
    pub port_mappings: Vec<PortMapping>,
    pub health_check: Option<HealthCheck>,
    log_configuration: Option<LogConfiguration>,
    links: Vec<String>,
    privileged: bool,
    secrets: Vec<serde::de::IgnoredAny>,
    mount_points: Vec<MountPoint>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PortMapping {
    pub container_port: Option<u16>,
    #[serde(default)]
    pub host_port: u16,
    pub protocol: Transport,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Tcp,
    Udp,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheck {
    pub interval: u32,
    timeout: u32,
    pub retries: u32,
    #[serde(default)]
    pub start_period: u32,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LogConfiguration {
    log_driver: String,
    #[serde(default)]
    options: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize)]
struct Volume {
    name: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MountPoint {
    source_volume: Option<String>,
}

fn rule(kept: bool, message: impl Into<String>) -> Result<(), Fault> {
    if kept { Ok(()) } else { Err(Fault::new("ClientException", message)) }
}

/// A task's size, which has been made a plain number.
pub fn units(size: &Option<String>) -> Option<u64> {
    size.as_ref()?.parse::<u32>().ok().map(u64::from)
}

fn is_fargate_size(cpu: u64, memory: u64) -> bool {
    let (gigabytes, step) = match cpu {
        256 if memory == 512 => return true,
        256 => (1..=2, 1),
        512 => (1..=4, 1),
        1024 => (2..=8, 1),
        2048 => (4..=16, 1),
        4096 => (8..=30, 1),
        8192 => (16..=60, 4),
        16384 => (32..=120, 8),
        _ => return false,
    };
    memory.is_multiple_of(1024 * step) && gigabytes.contains(&(memory / 1024))
}

impl Spec {
    pub fn requires_fargate(&self) -> bool {
        self.requires_compatibilities.contains(&LaunchType::Fargate)
    }

    /// Why it cannot run on Fargate.
    pub fn fargate_objection(&self) -> Option<&'static str> {
        if self.network_mode != NetworkMode::Awsvpc {
            return Some("Fargate only supports network mode 'awsvpc'.");
        }
        match (units(&self.cpu), units(&self.memory)) {
            (None, _) => Some("Fargate requires that 'cpu' be defined at the task level."),
            (_, None) => Some("Fargate requires that 'memory' be defined at the task level."),
            (Some(cpu), Some(memory)) if !is_fargate_size(cpu, memory) => {
                Some("No Fargate configuration exists for given values.")
            }
            _ if self.containers.iter().any(|container| container.privileged) => Some(
                "Fargate requires that the 'privileged' setting be 'false' at the container level.",
            ),
            _ => None,
        }
    }

    pub fn check(&self) -> Result<(), Fault> {
        rule(is_legal_name(&self.family), "Family contains invalid characters.")?;
        rule(!self.containers.is_empty(), "Container list cannot be empty.")?;
        rule(self.containers.len() <= 10, "Too many containers.")?;
        rule(
            self.containers.iter().any(|container| container.essential),
            "Task definition doesn't have any essential container.",
        )?;
        let names: BTreeSet<_> = self.containers.iter().map(|container| &container.name).collect();
        rule(names.len() == self.containers.len(), "Container names must be unique.")?;
        rule(self.cpu.is_none() || units(&self.cpu).is_some(), "Invalid 'cpu' setting for task.")?;
        rule(
            self.memory.is_none() || units(&self.memory).is_some(),
            "Invalid 'memory' setting for task.",
        )?;
        if let Some(objection) = self.fargate_objection() {
            rule(!self.requires_fargate(), objection)?;
        }
        self.containers.iter().try_for_each(|container| self.check_container(container))
    }

    fn check_container(&self, container: &ContainerSpec) -> Result<(), Fault> {
        let ContainerSpec { name, memory, memory_reservation: reservation, .. } = container;
        rule(is_legal_name(name), "Container.name should not be null or empty, or hold symbols.")?;
        rule(!container.image.is_empty(), "Container.image should not be null or empty.")?;
        let invalid = |why| format!("Invalid setting for container '{name}'. {why}");
        rule(
            self.memory.is_some() || memory.is_some() || reservation.is_some(),
            invalid("At least one of 'memory' or 'memoryReservation' must be specified."),
        )?;
        rule(
            memory.zip(*reservation).is_none_or(|(limit, reserved)| reserved <= limit),
            invalid("'memory' must be greater than or equal to 'memoryReservation'."),
        )?;
        rule(
            units(&self.memory).is_none_or(|task| memory.max(reservation).unwrap_or(0) <= task),
            invalid("Its memory must not be greater than the task's."),
        )?;
        if let Some(check) = &container.health_check {
            let in_range = (5..=300).contains(&check.interval)
                && (2..=60).contains(&check.timeout)
                && (1..=10).contains(&check.retries)
                && check.start_period <= 300;
            rule(in_range, invalid("A health check's setting is out of range."))?;
        }
        for source in container.mount_points.iter().filter_map(|it| it.source_volume.as_ref()) {
            let known = self.volumes.iter().any(|volume| volume.name.as_ref() == Some(source));
            rule(known, format!("Unknown volume '{source}'."))?;
        }
        let has_role = self.execution_role_arn.is_some();
        rule(
            has_role || container.secrets.is_empty(),
            "When you are specifying container secrets, you must also specify a value for \
             'executionRoleArn'.",
        )?;
        rule(
            has_role || !self.requires_fargate() || container.log_group().is_none(),
            "Fargate requires task definition to have execution role ARN to support log driver \
             awslogs.",
        )?;
        let mode = match self.network_mode {
            NetworkMode::Awsvpc => "awsvpc",
            NetworkMode::Host => "host",
            NetworkMode::Bridge | NetworkMode::None => return Ok(()),
        };
        rule(
            container.links.is_empty(),
            format!("Links are not supported when networkMode={mode}."),
        )?;
        rule(
            (container.port_mappings.iter())
                .all(|mapping| mapping.container_port.is_none_or(|port| port == mapping.host_port)),
            format!(
                "When networkMode={mode}, the host ports and container ports in port mappings \
                 must match."
            ),
        )
    }
}

impl ContainerSpec {
    /// Its `awslogs` group, and its streams' prefix.
    pub fn log_group(&self) -> Option<(&str, Option<&String>)> {
        let logging = self.log_configuration.as_ref().filter(|it| it.log_driver == "awslogs")?;
        Some((logging.options.get("awslogs-group")?, logging.options.get("awslogs-stream-prefix")))
    }

    pub fn maps(&self, port: u16) -> bool {
        self.port_mappings.iter().any(|mapping| mapping.container_port == Some(port))
    }
}
