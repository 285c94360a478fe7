//! An operation as a terminal shows it: the stack's resources as a tree.

use std::collections::HashMap;

use jiff::Timestamp;
use settle_engine::picture::{Mark, Row};

use super::Operation;
use super::judge::Placed;
use crate::cloudformation::event::Event;

impl Operation {
    pub(super) fn rows(&self) -> Vec<Row> {
        let status = self.events().iter().rev().find_map(Event::stack_status);
        let (Some(status), Some(first)) = (status, self.events().first()) else {
            return Vec::new();
        };
        let root = Row::new(0, Mark::Working, &self.stack_name, status.as_str());
        let mut rows = vec![root.lasting(first.timestamp.0, self.now)];
        self.branch("", &self.standings(), &self.starts(), &mut rows);
        rows
    }

    /// When each resource began what it is doing or last did.
    pub(super) fn starts(&self) -> HashMap<String, Timestamp> {
        let mut starts = HashMap::<String, (Timestamp, &str)>::new();
        for at in self.timeline() {
            let start = starts.entry(at.name()).or_insert((at.event.timestamp.0, &at.event.status));
            if at.event.is_in_progress() && start.1 != at.event.status {
                start.0 = at.event.timestamp.0;
            }
            start.1 = &at.event.status;
        }
        starts.into_iter().map(|(name, (start, _))| (name, start)).collect()
    }

    /// When the resource began what then failed.
    fn start_of(&self, failure: &Placed<'_>) -> Timestamp {
        let status = failure.event.status.replace("_FAILED", "_IN_PROGRESS");
        let opens = |at: &Placed<'_>| at.event.status == status && at.name() == failure.name();
        self.timeline().into_iter().find(opens).unwrap_or(*failure).event.timestamp.0
    }

    fn branch(
        &self,
        path: &str,
        all: &[Placed<'_>],
        starts: &HashMap<String, Timestamp>,
        rows: &mut Vec<Row>,
    ) {
        let (depth, failures) = (path.matches('/').count() + 1, self.failures());
        for at in all.iter().filter(|at| at.path == path) {
            // A rollback goes on to delete the resource that failed, and the failure matters more.
            let failure = failures.iter().find(|failure| failure.name() == at.name());
            let Event { logical_resource_id: name, status, physical_resource_id: id, .. } =
                at.event;
            let tasks = self.services.get(id).and_then(|(tasks, _)| tasks.finding.as_ref());
            let (mark, state) = match (failure, tasks) {
                (Some(Placed { event, .. }), _) => {
                    (Mark::Failed, format!("{}: {}", event.status, event.reason))
                }
                (_, Some(tasks)) if at.event.is_in_progress() => {
                    (Mark::Failed, format!("{status}: {}", tasks.cause))
                }
                _ if at.event.is_in_progress() => (Mark::Working, status.clone()),
                _ if status.starts_with("DELETE") || at.event.has_failed() => {
                    (Mark::Leaving, status.clone())
                }
                _ => (Mark::Done, status.clone()),
            };
            let end = if at.event.is_in_progress() { self.now } else { at.event.timestamp.0 };
            let (start, end) = match failure {
                Some(failure) => (self.start_of(failure), failure.event.timestamp.0),
                None => (starts.get(&at.name()).copied().unwrap_or(end), end),
            };
            let row = Row::new(depth, mark, name, self.undisclosed.scrub(&state));
            rows.push(row.lasting(start, end));
            if at.event.nested_stack().is_some() {
                self.branch(&format!("{}/", at.name()), all, starts, rows);
            }
        }
    }
}
