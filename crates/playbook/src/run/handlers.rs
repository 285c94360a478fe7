//! Notifies handlers, and runs those that are due.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::steps::running;
use super::{Run, Turn};
use crate::inventory::Host;
use crate::model::{Handler, Task};
use crate::value::{Map, Result, Value, fail};
use crate::variables::Variables;

/// A play's handlers, in the order in which they run.
#[derive(Default)]
pub struct Handlers {
    all: Vec<Rc<Handler>>,
    /// The positions of those that may answer to each topic, and of those with computed names.
    by_topic: HashMap<String, Vec<usize>>,
    computed: Vec<usize>,
}

/// A handler's own name, and the same after its role's.
fn titles(task: &Task, name: &str) -> impl Iterator<Item = String> + use<> {
    let in_role = task.scope.roles.last().map(|role| format!("{} : {name}", role.short_name()));
    [name.to_owned(), task.title(name)].into_iter().chain(in_role)
}

impl Handlers {
    pub fn extend(&mut self, handlers: impl IntoIterator<Item = Rc<Handler>>) {
        for handler in handlers {
            let (position, task) = (self.all.len(), &handler.task);
            self.computed.extend(task.name.is_lazy().then_some(position));
            for topic in titles(task, &task.name.as_written()).chain(task.control.listen.clone()) {
                self.by_topic.entry(topic).or_default().push(position);
            }
            self.all.push(handler);
        }
    }
}

impl Run<'_> {
    /// In the order in which they are written, whatever the order of the notifications.
    pub(super) fn flush<'s>(
        &'s self,
        hosts: &'s [Rc<Host>],
        guarded: bool,
    ) -> LocalBoxFuture<'s, ()> {
        Box::pin(async move {
            for host in running(hosts) {
                let due = host.topics.take().into_iter().flat_map(|topic| self.answering(&topic));
                host.notified.borrow_mut().extend(due);
            }
            for position in 0.. {
                let Some(handler) = self.handlers.borrow().all.get(position).cloned() else {
                    return;
                };
                let mut due = running(hosts);
                due.retain(|host| host.notified.borrow_mut().remove(&position));
                self.task(&handler.task, &due, guarded).await;
            }
        })
    }

    /// The handler of that name, and every one that listens for it.
    fn answering(&self, topic: &str) -> Vec<usize> {
        let handlers = self.handlers.borrow();
        let candidates = handlers.by_topic.get(topic).into_iter().flatten();
        let candidates: BTreeSet<_> = candidates.chain(&handlers.computed).collect();
        let mut ordered =
            Vec::from_iter(candidates.into_iter().map(|at| (*at, &handlers.all[*at])));
        ordered.sort_by_key(|(_, handler)| Reverse(handler.list));
        let (mut found, mut listening, mut is_named) = (Vec::new(), HashSet::new(), false);
        for (position, handler) in ordered {
            let task = &handler.task;
            let name = self
                .title(&task.name, Variables::without_host(&self.store, &task.scope))
                .as_written();
            let has_name = name != task.action.written;
            if has_name && !is_named && titles(task, &name).any(|title| title == topic) {
                is_named = true;
                found.push(position);
            }
            if task.control.listen.iter().any(|own| own == topic)
                && (!has_name || listening.insert(name))
            {
                found.push(position);
            }
        }
        found
    }
}

impl Turn<'_, '_> {
    /// What the task's `notify` names.
    pub(super) fn topics(&self, task: &Task, own: &Map) -> Result<Vec<Value>> {
        let given = self.variables(&task.scope, own).inherited(|keywords| &keywords.notify)?;
        Ok(given
            .iter()
            .flat_map(|given| given.as_sequence().unwrap_or(std::slice::from_ref(given)))
            .cloned()
            .collect())
    }

    pub(super) fn notify(&self, task: &Task, topics: &[Value]) -> Result<()> {
        for topic in topics {
            let text = topic.to_text()?;
            let handlers = self.run.answering(&text);
            if handlers.is_empty() {
                return fail(format!("no handler is named {}, or listens for it", topic.quoted()));
            }
            if task.scope.is_handler() {
                self.host.notified.borrow_mut().extend(handlers);
            } else {
                self.host.topics.borrow_mut().insert(text.to_string());
            }
        }
        Ok(())
    }
}
