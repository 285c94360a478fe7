//! One task, from its banner to its effect on the variables and the tally.

use super::done::{CENSORED, Done};
use super::looping::Brought;
use super::{Run, Stop};
use crate::event::{Event, Status};
use crate::model::{ActionKind, Step, Task};
use crate::value::{Map, Value};

impl Run<'_> {
    /// Returns the steps that the task included, a list for each round of its loop.
    pub(super) async fn task(
        &mut self,
        task: &Task,
        guarded: bool,
    ) -> Result<Vec<Vec<Step>>, Stop> {
        let options = self.loader.store.options;
        if !task.scope.is_selected(&options.tags, &options.skip_tags) {
            return Ok(Vec::new());
        }
        if self.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        let name = self.title(&task.name, &task.scope);
        let title = task
            .scope
            .roles
            .last()
            .map_or_else(|| name.clone(), |role| format!("{} : {name}", role.name));
        (self.listener)(Event::Task {
            name: title.clone(),
            action: task.action.full_name.clone(),
            place: task.place.clone(),
        });

        let (mut done, brought, looped) = match &task.control.repeat {
            Some(repeat) => self.repeat(task, repeat, &title).await,
            None => {
                let mut done = self.once(task, &mut Map::new(), &title).await;
                let brought = Vec::from_iter(
                    done.included.take().map(|included| Brought { included, label: None }),
                );
                (done, brought, false)
            }
        };
        let status = done.status();
        let ignored = matches!(status, Status::Failed | Status::Unknown) && done.errors_ignored;
        self.pass_on_warnings();
        (self.listener)(Event::Result { looped, ignored, report: done.report(self.host()) });
        self.store(task, &mut done);

        match (status, &task.action.kind) {
            (Status::Interrupted, _) => return Err(Stop::Interrupted),
            (Status::Failed | Status::Unknown, _) if !ignored => {
                return Err(self.fail(task, name, done, guarded));
            }
            (Status::Ok, ActionKind::Meta { ends_play: true }) => return Err(Stop::EndOfPlay),
            (_, ActionKind::Meta { .. }) => {}
            (Status::Skipped, _) => self.counts.skipped += 1,
            _ => {
                self.counts.ok += brought.len().max(1) as u64;
                self.counts.changed += u64::from(done.is("changed"));
                self.counts.ignored += u64::from(ignored);
            }
        }
        let announce = |Brought { included, label }| {
            let name = if done.hidden { CENSORED.to_owned() } else { included.name };
            (self.listener)(Event::Included { host: self.host(), name, label });
            included.steps
        };
        Ok(brought.into_iter().map(announce).collect())
    }

    fn store(&mut self, task: &Task, done: &mut Done) {
        let store = &mut self.loader.store;
        if matches!(done.status(), Status::Ok | Status::Changed) {
            let target = if matches!(task.action.kind, ActionKind::IncludeVariables) {
                &mut store.included
            } else {
                &mut store.facts
            };
            target.extend(std::mem::take(&mut done.facts));
        }
        if let Some(name) = &task.control.register {
            store.facts.insert(name.clone(), done.registered());
        }
    }

    fn fail(&mut self, task: &Task, name: String, done: Done, guarded: bool) -> Stop {
        if guarded {
            self.counts.rescued += 1;
            // Ansible's task has an empty name when none was written.
            let name = if name == task.action.written { String::new() } else { name };
            let failed_task = Value::map([
                ("name", name.into()),
                ("action", task.action.written.as_str().into()),
            ]);
            self.loader.store.facts.extend([
                ("ansible_failed_task".into(), failed_task),
                ("ansible_failed_result".into(), done.registered()),
            ]);
        } else {
            self.counts.failed += 1;
        }
        Stop::Failed(done.verdict)
    }
}
