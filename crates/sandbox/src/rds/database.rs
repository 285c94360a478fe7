//! One database, and how it moves on as time passes.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value};

use super::world::Failure;
use super::{items, text};
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

#[derive(Clone, Default)]
pub(super) struct Database {
    pub id: String,
    pub status: String,
    /// Under the names that CreateDBInstance has for them.
    pub settings: Value,
    pub pending: Map<String, Value>,
    pub agenda: VecDeque<(Moment, Turn)>,
    /// It has an address from then on.
    pub created: Option<Moment>,
    /// The id of the database that it follows.
    pub source: Option<String>,
    /// By feature: the role, and when it is active.
    pub roles: BTreeMap<String, (String, Moment)>,
    pub tags: Tags,
    pub needs_reboot: bool,
}

#[derive(Clone)]
pub(super) enum Turn {
    Status(String),
    /// These pending values come into force.
    Apply(Vec<String>),
    /// The same are given up.
    Drop(Vec<String>),
    /// An event's category and message.
    Tell(&'static str, String),
    Created,
    Promoted,
    Gone,
}

#[derive(Clone)]
pub(super) struct Event {
    pub name: String,
    pub at: Moment,
    pub category: &'static str,
    pub message: String,
}

impl Database {
    pub fn name(&self) -> &str {
        text(&self.settings["DBInstanceIdentifier"])
    }

    pub fn is_available(&self) -> bool {
        matches!(self.status.as_str(), "available" | "storage-optimization")
    }

    pub fn plan(&mut self, at: Moment, turns: impl IntoIterator<Item = Turn>) {
        self.agenda.extend(turns.into_iter().map(|turn| (at, turn)));
        self.agenda.make_contiguous().sort_by_key(|it| it.0);
    }

    /// It has the first status from `now`, and the second after `time`, unless there is a `failure`.
    pub fn pass_through(
        &mut self,
        [during, after]: [&str; 2],
        (now, time): (Moment, Seconds),
        (category, message): (&'static str, &str),
        failure: Option<&Failure>,
    ) {
        self.status = during.into();
        let turns = match failure {
            Some(failure) => failure.turns(),
            None => [Turn::Status(after.into()), Turn::Tell(category, message.into())],
        };
        self.plan(now + time, turns);
    }

    pub fn apply(&mut self, member: &str, value: Value) {
        match member {
            "MasterUserPassword" => {}
            "PendingCloudwatchLogsExports" => {
                let logs = &mut self.settings["EnableCloudwatchLogsExports"];
                let kept = items(logs)
                    .filter(|it| !items(&value["LogTypesToDisable"]).any(|off| off == *it));
                *logs = kept.chain(items(&value["LogTypesToEnable"])).cloned().collect();
            }
            _ => self.settings[member] = value,
        }
    }

    /// Says whether it still exists.
    pub fn advance(&mut self, to: Moment, events: &mut Vec<Event>) -> bool {
        while self.agenda.front().is_some_and(|it| it.0 <= to) {
            let Some((at, turn)) = self.agenda.pop_front() else { break };
            match turn {
                Turn::Status(status) => self.status = status,
                Turn::Apply(members) => {
                    for member in members {
                        self.pending
                            .shift_remove(&member)
                            .into_iter()
                            .for_each(|it| self.apply(&member, it));
                    }
                }
                Turn::Drop(members) => self.pending.retain(|member, _| !members.contains(member)),
                Turn::Tell(category, message) => {
                    events.push(Event { name: self.name().into(), at, category, message });
                }
                Turn::Created => self.created = Some(at),
                Turn::Promoted => self.source = None,
                Turn::Gone => return false,
            }
        }
        true
    }
}
