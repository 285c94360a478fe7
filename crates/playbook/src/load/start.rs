//! `--start-at-task`, which sees only the tasks that are known before the run.

use super::Loader;
use crate::Options;
use crate::inventory::wildcard;
use crate::model::{Play, Step};
use crate::refusal::Place;

impl Loader<'_> {
    pub(super) fn start_at_task(&mut self, plays: &mut [Play]) {
        let store = self.store.clone();
        let Some(name) = &store.options.start_at_task else { return };
        for play in plays {
            if play.sections.iter_mut().any(|steps| drop_before(steps, name, &store.options)) {
                return;
            }
            play.gathering = None;
        }
        self.invalid(
            &Place::whole("--start-at-task"),
            format!("no task is named '{name}'; one inside an include cannot be the start"),
        );
    }
}

/// Drops the steps before the named task, and returns whether it is there.
fn drop_before(steps: &mut Vec<Step>, name: &str, options: &Options) -> bool {
    let start = steps.iter_mut().position(|step| match step {
        Step::Task(task) => {
            let own = task.name.as_written();
            task.scope.is_selected(options)
                && [task.title(&own), own]
                    .iter()
                    .any(|title| wildcard(name, title).unwrap_or(false))
        }
        Step::Block { body, always, .. } => {
            drop_before(body, name, options) || drop_before(always, name, options)
        }
        Step::Role { steps, .. } => drop_before(steps, name, options),
    });
    steps.drain(..start.unwrap_or(steps.len()));
    start.is_some()
}
