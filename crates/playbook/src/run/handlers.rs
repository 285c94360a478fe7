//! Notifies handlers, and runs those that are due.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::steps::running;
use super::{Run, Turn};
use crate::inventory::Host;
use crate::model::Task;
use crate::value::{Map, Result, Value, fail};
use crate::variables::Variables;

impl Run<'_> {
    /// In the order in which they are written, whatever the order of the notifications.
    pub(super) fn flush<'s>(
        &'s self,
        hosts: &'s [Rc<Host>],
        guarded: bool,
    ) -> LocalBoxFuture<'s, ()> {
        Box::pin(async move {
            for position in 0.. {
                let Some(handler) = self.handlers.borrow().get(position).cloned() else { return };
                let mut due = running(hosts);
                due.retain(|host| host.notified.borrow_mut().remove(&position));
                self.task(&handler.task, &due, guarded).await;
            }
        })
    }

    /// The handler of that name, and every one that listens for it.
    fn answering(&self, topic: &str) -> Vec<usize> {
        let handlers = self.handlers.borrow();
        let mut ordered: Vec<_> = handlers.iter().enumerate().collect();
        ordered.sort_by_key(|(_, handler)| Reverse(handler.list));
        let (mut found, mut listening, mut is_named) = (Vec::new(), HashSet::new(), false);
        for (position, handler) in ordered {
            let task = &handler.task;
            let name = self.title(&task.name, Variables::without_host(&self.store, &task.scope));
            let in_role =
                task.scope.roles.last().map(|role| format!("{} : {name}", role.short_name()));
            let has_name = name != task.action.written;
            if has_name
                && !is_named
                && (name == topic
                    || task.title(&name) == topic
                    || in_role.as_deref() == Some(topic))
            {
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

    pub(super) fn notify(&self, topics: &[Value]) -> Result<()> {
        for topic in topics {
            let handlers = self.run.answering(&topic.to_text()?);
            if handlers.is_empty() {
                return fail(format!("no handler is named {}, or listens for it", topic.quoted()));
            }
            self.host.notified.borrow_mut().extend(handlers);
        }
        Ok(())
    }
}
