//! RDS's events, which alone say why a database or a change to it has failed.

use settle_engine::cause::{Wording, by_wording, says};
use settle_engine::prelude::*;
use settle_wire::api::rds::DESCRIBE_EVENTS;

pub(crate) const PERMISSION: Permission =
    Permission::optional(&DESCRIBE_EVENTS, "why a database, or a change to it, has failed");

const MINUTES_READ: u32 = 24 * 60;
const MOST_SHOWN: usize = 5;

/// RDS files these under other categories than `failure`.
const SETBACKS: &[&str] = &[
    "cannot be upgraded",
    "could not be upgraded",
    "couldn't modify",
    "failed to join",
    "insufficient instance capacity",
    "limitation was exceeded",
    "unable to modify",
    "upgrade failed",
];

#[rustfmt::skip]
const WORDINGS: &[Wording] = &[
    Wording(&["be upgraded", "upgrade failed"], "database-upgrade", "RDS could not upgrade the engine", "Read the upgrade's log among the database's log files, and remove what it objects to."),
    Wording(&["instance capacity", "insufficient capacity"], "database-capacity", "the zone has no capacity for its class", "Try another class, or try again later."),
    Wording(&["enhanced monitoring"], "database-monitoring-role", "RDS cannot use the monitoring role", "Let monitoring.rds.amazonaws.com assume the role, and attach AmazonRDSEnhancedMonitoringRole to it."),
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    date: Moment,
    message: String,
    event_categories: Vec<String>,
}

impl Event {
    fn is_failure(&self) -> bool {
        self.event_categories.iter().any(|it| it == "failure") || says(&self.message, SETBACKS)
    }
}

/// A database's events, the oldest first.
pub(super) struct Events(Vec<Event>);

impl Events {
    /// Those of the last day. There are none if they cannot be read.
    pub async fn read(reader: &Reader<'_>, name: &str) -> Result<Self> {
        let input = json!({
            "SourceType": "db-instance", "SourceIdentifier": name, "Duration": MINUTES_READ,
        });
        let reader = reader.for_evidence();
        let read = reader.read_all::<Event>(&DESCRIBE_EVENTS, input);
        let events = reader.diagnostic("read the database's events", read).await?;
        let mut events = events.unwrap_or_default();
        events.sort_by_key(|it| it.date);
        Ok(Self(events))
    }

    pub fn since(mut self, time: Timestamp) -> Self {
        self.0.retain(|it| it.date.0 >= time);
        self
    }

    pub fn has_failure(&self) -> bool {
        self.0.iter().any(Event::is_failure)
    }

    /// Adds the latest failures, or the latest events if none is one.
    pub fn explain(&self, reader: &Reader<'_>, finding: Finding) -> Finding {
        let has_failure = self.has_failure();
        let telling = Vec::from_iter(self.0.iter().filter(|it| it.is_failure() == has_failure));
        let lines = (telling.iter().skip(telling.len().saturating_sub(MOST_SHOWN)))
            .map(|it| format!("{}: {}", it.date, reader.scrub(&it.message)));
        let last = telling.last().filter(|_| has_failure);
        let cause = last.and_then(|it| by_wording(WORDINGS, &it.message));
        cause.unwrap_or_else(Cause::remark).evidence(lines).explain(reader, finding)
    }
}
