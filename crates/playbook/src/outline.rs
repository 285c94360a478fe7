//! What a playbook holds, for those who list it and do not run it.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Options;
use crate::model::{Play, Step};
use crate::scope::Scope;

/// A play as `--list-tasks` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PlayOutline {
    pub hosts: String,
    pub name: String,
    pub tags: BTreeSet<String>,
    /// Those that the tags select, without what includes, `rescue` and `always` hold.
    pub tasks: Vec<TaskOutline>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TaskOutline {
    pub name: String,
    pub tags: BTreeSet<String>,
}

pub(crate) fn of_play(play: &Play, options: &Options) -> PlayOutline {
    let terms = play.pattern.as_sequence().unwrap_or(std::slice::from_ref(&play.pattern));
    PlayOutline {
        hosts: terms.iter().map(|term| term.as_written()).collect::<Vec<_>>().join(","),
        name: play.scope.play.name.as_written(),
        tags: tags(&play.scope),
        tasks: play.sections.iter().flat_map(|steps| tasks(steps, options)).collect(),
    }
}

fn tags(scope: &Scope) -> BTreeSet<String> {
    scope.gathered(|keywords| &keywords.tags).into_iter().cloned().collect()
}

fn tasks(steps: &[Step], options: &Options) -> Vec<TaskOutline> {
    let of_step = |step: &Step| match step {
        Step::Task(task) if task.scope.is_selected(options) => {
            let name = task.name.as_written();
            // Ansible leaves the role off a task that has no name of its own.
            let written = &task.action.written;
            let name = if name.split(" : ").next() == Some(written) {
                written.clone()
            } else {
                task.title(&name)
            };
            vec![TaskOutline { name, tags: tags(&task.scope) }]
        }
        Step::Task(_) => Vec::new(),
        Step::Block { body: steps, .. } | Step::Role { steps, .. } => tasks(steps, options),
    };
    steps.iter().flat_map(of_step).collect()
}
