//! An instance, and how it moves from state to state by itself.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Ec2, not_found};
use crate::fault::Fault;
use crate::time::{Moment, Seconds};

pub const MISSING: (&str, &str) = ("instance ID", "InvalidInstanceID.NotFound");
pub const BY_USER: &str = "Client.UserInitiatedShutdown: User initiated shutdown";
pub const FROM_INSIDE: &str = "Client.InstanceInitiatedShutdown: Instance initiated shutdown";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Pending = 0,
    #[default]
    Running = 16,
    ShuttingDown = 32,
    Terminated = 48,
    Stopping = 64,
    Stopped = 80,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub state: State,
    /// When an in-between state ends, or a terminated instance is forgotten.
    pub until: Option<Moment>,
    /// `Code: message`.
    pub reason: Option<String>,
    pub created: Moment,
    pub started: Moment,
    pub has_run: bool,
    pub reservation: String,
    /// Members of its description that are only stored.
    pub stored: Map<String, Value>,
    pub instance_type: String,
    pub subnet: String,
    pub interfaces: Vec<String>,
    pub volumes: Vec<String>,
    pub profile: Option<String>,
    pub user_data: Option<String>,
    pub cpu_credits: Option<String>,
    /// When new metadata options stop being `pending`.
    pub metadata_applies: Option<Moment>,
    /// Until then, a start does not know of its new type.
    pub retyped: Option<Moment>,
    pub termination_protection: bool,
    pub stop_protection: bool,
    pub terminates_on_shutdown: bool,
    pub spot_request: Option<String>,
    pub quirks: Quirks,
}

#[derive(Clone, Default)]
pub struct Quirks {
    /// The reason with which every start fails.
    pub dies: Option<String>,
    /// The same, for the present start alone.
    pub dies_once: Option<String>,
    pub fails_status_checks: bool,
    /// It never leaves `stopping` or `shutting-down`.
    pub stuck: bool,
    pub shuts_down_at: Option<Moment>,
}

#[derive(Clone)]
pub struct Volume {
    /// None once its instance is gone.
    pub instance: Option<String>,
    pub device: String,
    pub delete_on_termination: bool,
    /// Members of DescribeVolumes.
    pub stored: Map<String, Value>,
}

impl State {
    pub fn describe(self) -> Value {
        json!({"Code": self as u8, "Name": self})
    }
}

impl Instance {
    pub fn enter(&mut self, state: State, at: Moment, lasts: Seconds, reason: Option<&str>) {
        let stuck = self.quirks.stuck && state != State::Pending;
        (self.state, self.until) = (state, (!stuck).then_some(at + lasts));
        self.reason = reason.map(str::to_owned);
        if state == State::Pending {
            self.started = at;
        }
    }

    pub fn require(&self, id: &str, states: &[State]) -> Result<(), Fault> {
        if states.contains(&self.state) {
            return Ok(());
        }
        let message = format!("The instance '{id}' is not in a valid state for this operation.");
        Err(Fault::new("IncorrectInstanceState", message))
    }

    /// Takes the next step that is due. Returns whether there was one.
    fn step(&mut self, to: Moment, timing: &super::Timing) -> bool {
        let running = self.state == State::Running;
        if let Some(at) = self.quirks.shuts_down_at.take_if(|at| running && *at <= to) {
            let (state, lasts) = match self.terminates_on_shutdown {
                true => (State::ShuttingDown, timing.terminate),
                false => (State::Stopping, timing.stop),
            };
            self.enter(state, at, lasts, Some(FROM_INSIDE));
            return true;
        }
        let terminated = self.state == State::Terminated;
        let Some(at) = self.until.take_if(|at| !terminated && *at <= to) else { return false };
        match (self.state, self.quirks.dies_once.take().or(self.quirks.dies.clone())) {
            (State::Pending, None) => (self.state, self.has_run) = (State::Running, true),
            (State::Pending, reason) if self.has_run => {
                (self.state, self.reason) = (State::Stopped, reason)
            }
            (State::Pending, reason) => {
                self.enter(State::ShuttingDown, at, timing.terminate, reason.as_deref())
            }
            (State::Stopping, _) => self.state = State::Stopped,
            _ => (self.state, self.until) = (State::Terminated, Some(at + Seconds::HOUR)),
        }
        true
    }
}

impl Ec2 {
    pub(super) fn instance(&self, id: &str) -> Result<&Instance, Fault> {
        self.instances.get(id).ok_or_else(|| not_found(MISSING, id))
    }

    pub(super) fn instance_mut(&mut self, id: &str) -> Result<&mut Instance, Fault> {
        self.instances.get_mut(id).ok_or_else(|| not_found(MISSING, id))
    }

    pub(super) fn advance_instances(&mut self, to: Moment) {
        let (mut interfaces, mut volumes, mut forgotten) = (Vec::new(), Vec::new(), Vec::new());
        for (id, instance) in &mut self.instances {
            while instance.step(to, &self.timing) {}
            if instance.metadata_applies.take_if(|at| *at <= to).is_some() {
                instance.stored["MetadataOptions"]["State"] = "applied".into();
            }
            if instance.state == State::Terminated {
                interfaces.append(&mut instance.interfaces);
                volumes.append(&mut instance.volumes);
                forgotten.extend(instance.until.filter(|until| *until <= to).map(|_| id.clone()));
            }
        }
        for id in interfaces {
            let attachment = self.interfaces.get_mut(&id).and_then(|it| it.attachment.take());
            forgotten.extend(attachment.filter(|it| it.delete_on_termination).map(|_| id));
        }
        for id in volumes {
            if let Some(volume) = self.volumes.get_mut(&id) {
                volume.instance = None;
                forgotten.extend(volume.delete_on_termination.then_some(id));
            }
        }
        for id in forgotten {
            self.instances.remove(&id);
            self.interfaces.remove(&id);
            self.volumes.remove(&id);
            self.tags.remove(&id);
        }
    }
}
