//! A task. Its life is laid out when it starts, so its state is a function of time; only an
//! earlier stop changes it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::ecs::definitions::{ContainerSpec, Definition, Transport};
use crate::ecs::fleet::{Fleet, Seat};
use crate::ecs::launch::Launch;
use crate::ecs::tags::Tags;
use crate::ecs::{Image, Timing, short_name};
use crate::elb::{Check, Target};
use crate::time::{Moment, Seconds};

#[derive(Clone)]
pub struct Task {
    pub arn: String,
    pub definition: Arc<Definition>,
    pub launch: Launch,
    pub capacity_provider: Option<String>,
    pub group: String,
    pub started_by: Option<String>,
    pub overrides: Value,
    pub execute_command: bool,
    pub tags: Tags,
    pub zone: String,
    pub seat: Option<Seat>,
    pub released: bool,
    pub interface: Option<Interface>,
    pub containers: Vec<Container>,
    pub targets: Vec<Target>,
    pub created: Moment,
    pub running: Option<Moment>,
    /// When the scheduler starts to count it as healthy.
    pub ready: Option<Moment>,
    pub end: Option<End>,
}

#[derive(Clone)]
pub struct Interface {
    pub attachment_id: String,
    pub id: String,
    pub address: Ipv4Addr,
}

#[derive(Clone)]
pub struct Container {
    pub id: String,
    pub image: Image,
    pub bindings: Vec<Binding>,
    pub check: Option<Check>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    #[serde(rename = "bindIP")]
    pub bind_ip: &'static str,
    pub container_port: u16,
    pub host_port: u16,
    pub protocol: Transport,
}

#[derive(Clone)]
pub struct End {
    /// When its desired status becomes STOPPED.
    pub at: Moment,
    pub drained: Moment,
    pub stopped: Moment,
    pub cause: Cause,
}

#[derive(Clone)]
pub enum Cause {
    /// The container's position, and its reason.
    CannotStart(usize, String),
    MissingSecret(String),
    Exited {
        counts_as_failure: bool,
    },
    /// The target's position.
    UnhealthyTarget(usize),
    UnhealthyContainer,
    /// By this deployment.
    Scaling(String),
    User(String),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Provisioning,
    Pending,
    Running,
    Deactivating,
    Stopping,
    Stopped,
}

impl Task {
    pub fn id(&self) -> &str {
        short_name(&self.arn)
    }

    pub fn each_container(&self) -> impl Iterator<Item = (&ContainerSpec, &Container)> {
        self.definition.spec.containers.iter().zip(&self.containers)
    }

    /// Ends it at `at`, unless it ends sooner anyway.
    pub fn stop(&mut self, at: Moment, cause: Cause, timing: &Timing) {
        if !self.is_live(at) {
            return;
        }
        self.running.take_if(|running| at < *running);
        self.ready.take_if(|ready| at < *ready);
        self.targets.retain(|target| target.registered <= at);
        let mut drained = at;
        for target in &mut self.targets {
            target.deregistered = Some(at);
            drained = drained.max(at + target.group.deregistration_delay);
        }
        self.end = Some(End { at, drained, stopped: drained + timing.stop, cause });
    }

    pub fn end_begun(&self, now: Moment) -> Option<&End> {
        self.end.as_ref().filter(|end| end.at <= now)
    }

    /// Its desired status is RUNNING.
    pub fn is_live(&self, now: Moment) -> bool {
        self.end_begun(now).is_none()
    }

    pub fn is_ready(&self, now: Moment) -> bool {
        self.is_live(now) && self.ready.is_some_and(|ready| ready <= now)
    }

    pub fn has_stopped(&self, now: Moment) -> bool {
        self.status(now) == Status::Stopped
    }

    /// A stopped task can be described for an hour.
    pub fn is_forgotten(&self, now: Moment) -> bool {
        self.end.as_ref().is_some_and(|end| end.stopped + Seconds::HOUR < now)
    }

    pub fn status(&self, now: Moment) -> Status {
        match self.end_begun(now) {
            Some(end) if end.stopped <= now => Status::Stopped,
            Some(end) if end.drained <= now => Status::Stopping,
            Some(_) => Status::Deactivating,
            None if self.running.is_some_and(|running| running <= now) => Status::Running,
            None if self.interface.is_some() && now < self.created + Seconds::new(2) => {
                Status::Provisioning
            }
            None => Status::Pending,
        }
    }

    /// Gives back its seat if it has stopped, and tells whether that happened just now.
    pub fn release(&mut self, fleet: &mut Fleet, now: Moment) -> bool {
        if self.released || !self.has_stopped(now) {
            return false;
        }
        self.released = true;
        self.seat.iter().for_each(|seat| fleet.release(seat));
        true
    }

    /// The alarms that it sets off, and from when.
    pub fn alarms(&self) -> impl Iterator<Item = (String, Moment)> {
        self.containers.iter().filter_map(|container| {
            let (name, after) = container.image.alarm()?;
            Some((name, self.running? + after))
        })
    }

    /// The moments at which the scheduler may have something to do about it.
    pub fn milestones(&self) -> impl Iterator<Item = Moment> {
        let end = self.end.iter().flat_map(|end| [end.at, end.stopped]);
        self.running.into_iter().chain(self.ready).chain(end).chain(self.alarms().map(|(_, at)| at))
    }

    pub fn log_streams(
        &self,
        now: Moment,
    ) -> impl Iterator<Item = (&str, String, Option<Vec<(Moment, &String)>>)> {
        self.each_container().filter_map(move |(spec, container)| {
            let (group, prefix) = spec.log_group()?;
            let stream = match prefix {
                Some(prefix) => format!("{prefix}/{}/{}", spec.name, self.id()),
                None => container.runtime_id(),
            };
            let began = self.running.filter(|running| *running <= now);
            let image = &container.image;
            let written = began.map(|began| {
                let ready = began + image.ready_after;
                let lives = ready <= now && !self.has_stopped(ready);
                let later =
                    image.logs_when_ready.iter().filter(|_| lives).map(|line| (ready, line));
                image.logs.iter().map(|line| (began, line)).chain(later).collect()
            });
            Some((group, stream, written))
        })
    }
}

impl Container {
    pub fn runtime_id(&self) -> String {
        self.id.replace('-', "").repeat(2)
    }
}
