//! A service and its deployments.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value;

use super::history::Record;
use super::revision::Revision;
use super::settings::Settings;
use crate::context::Context;
use crate::ecs::Timing;
use crate::ecs::tags::Tags;
use crate::ecs::tasks::Task;
use crate::time::Moment;

#[derive(Clone)]
pub struct Service {
    pub name: String,
    pub arn: String,
    pub cluster: String,
    pub life: Life,
    pub created: Moment,
    /// The request that made it, for when its client token comes again.
    pub request: Value,
    pub settings: Settings,
    pub desired: usize,
    pub tags: Tags,
    /// The primary one comes first.
    pub deployments: Vec<Deployment>,
    pub last_completed: Option<Deployment>,
    /// Oldest first.
    pub history: Vec<Record>,
    pub tasks: Vec<Task>,
    /// Newest first.
    pub events: VecDeque<Event>,
    pub steady: bool,
    /// When the scheduler last looked, when it looks next, and when it may next launch tasks.
    pub seen: Moment,
    pub wake: Option<Moment>,
    pub next_launch: Moment,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Active,
    /// With its end, once the last task has stopped.
    Draining(Option<Moment>),
    Inactive,
}

#[derive(Clone)]
pub struct Event {
    pub id: String,
    pub at: Moment,
    pub message: String,
}

#[derive(Clone)]
pub struct Deployment {
    pub id: String,
    pub revision: Revision,
    pub created: Moment,
    pub updated: Moment,
    pub state: RolloutState,
    pub reason: String,
    pub failed_tasks: usize,
    pub is_rollback: bool,
    pub ignores_alarms: bool,
    pub bake_ends: Option<Moment>,
    /// When it stops being listed, once it has been replaced and its tasks have stopped.
    pub vanishes: Option<Moment>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RolloutState {
    InProgress,
    Completed,
    Failed,
}

impl Deployment {
    pub fn new(revision: Revision, context: &mut Context) -> Self {
        let id = format!("ecs-svc/{}", context.digits(19));
        Self {
            reason: format!("ECS deployment {id} in progress."),
            id,
            revision,
            created: context.now,
            updated: context.now,
            state: RolloutState::InProgress,
            failed_tasks: 0,
            is_rollback: false,
            ignores_alarms: false,
            bake_ends: None,
            vanishes: None,
        }
    }

    pub fn owns(&self, task: &Task) -> bool {
        task.started_by.as_ref() == Some(&self.id)
    }
}

impl Service {
    pub fn is_active(&self) -> bool {
        self.life == Life::Active
    }

    pub fn deploy(&mut self, revision: Revision, context: &mut Context) {
        // ECS ignores alarms for a deployment that starts while one is already firing.
        let ignores_alarms = self.alarm_is_firing(context.now);
        let new = Deployment { ignores_alarms, ..Deployment::new(revision.clone(), context) };
        self.record("IN_PROGRESS", "STOPPED");
        self.record("ROLLBACK_IN_PROGRESS", "STOPPED");
        let number = crate::ecs::short_name(&new.id).to_owned();
        self.history.push(Record { number, revision, created: context.now, status: "IN_PROGRESS" });
        self.deployments.insert(0, new);
        self.steady = false;
    }

    /// Has the scheduler look soon, after a write.
    pub fn nudge(&mut self, now: Moment, timing: &Timing) {
        let soon = now + timing.schedule;
        self.next_launch = soon;
        self.wake = Some(self.wake.map_or(soon, |wake| wake.min(soon)));
    }

    /// DescribeServices gives the last 100 events.
    pub fn report(&mut self, message: impl std::fmt::Display, context: &mut Context) {
        let message = format!("(service {}) {message}", self.name);
        self.events.push_front(Event { id: context.uuid(), at: context.now, message });
        self.events.truncate(100);
    }
}
