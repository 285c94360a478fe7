//! Calls a module of the registry: its arguments, defaults and environment, and what it returns.

use std::collections::BTreeMap;

use futures_util::FutureExt;

use super::Run;
use super::done::{CENSORED, Done};
use crate::event::Event;
use crate::load::group_covers;
use crate::model::{ActionKind, Task};
use crate::registry::{Call, Module, Verdict};
use crate::template::Evaluation;
use crate::value::{Map, Result, Value};

/// What every attempt of a task is given.
pub struct Arguments {
    pub options: Map,
    environment: BTreeMap<String, String>,
}

impl Run<'_> {
    pub(super) fn arguments(&self, task: &Task, own: &Map) -> Result<Arguments> {
        let variables = self.variables(&task.scope, own);
        let mut evaluation = Evaluation::new(&variables);
        // Arguments are merged first, so an omitted one also removes its default.
        let mut options = Map::new();
        for layer in defaults(task).into_iter().chain(&task.action.arguments) {
            options
                .extend(evaluation.entries(layer).map_err(|fault| fault.within("the arguments"))?);
        }
        let options = evaluation.finish_entries(options)?;
        // An omitted environment variable leaves the outer one in place.
        let mut environment = Map::new();
        for layer in task.scope.gathered(|keywords| &keywords.environment) {
            let entries = evaluation.entries(layer).map_err(|fault| fault.within("environment"))?;
            environment.extend(evaluation.finish_entries(entries)?);
        }
        let environment = environment
            .iter()
            .map(|(name, value)| Ok((name.to_text()?.to_string(), value.to_text()?.to_string())));
        Ok(Arguments { options, environment: environment.collect::<Result<_>>()? })
    }

    pub(super) async fn call(
        &mut self,
        module: &dyn Module,
        task: &Task,
        arguments: &Arguments,
        own: &Map,
    ) -> Result<Done> {
        let options = self.loader.store.options;
        let check_mode =
            self.switch(task, own, |keywords| &keywords.check_mode)?.unwrap_or(options.check_mode);
        let diff = self.switch(task, own, |keywords| &keywords.diff)?.unwrap_or(options.diff);
        let (listener, hidden) = (self.listener, self.is_hidden(task, own));
        let progress = move |message: &str| {
            if !hidden {
                listener(Event::Progress { message: message.to_owned() });
            }
        };
        let outcome = module
            .run(Call {
                arguments: Value::to_object(&arguments.options),
                environment: arguments.environment.clone(),
                check_mode,
                diff,
                progress: &progress,
                interrupt: self.interrupt.clone().boxed(),
            })
            .await;

        for (key, value) in outcome.result.iter().filter(|(key, _)| *key != "diff") {
            self.secrets.learn(value, outcome.shown.get(key));
        }
        let mut done = Done {
            result: Value::from_object(&outcome.result),
            shown: outcome.shown,
            ..Done::new(outcome.verdict)
        };
        done.set("failed", outcome.verdict != Verdict::Settled);
        done.set("changed", done.is("changed"));
        self.has_changed |= (done.is("changed") && !check_mode)
            || !outcome.started.is_empty()
            || outcome.verdict == Verdict::Unknown;
        let listed =
            |line: String| if hidden { format!("{}: {CENSORED}", task.place) } else { line };
        self.started.extend(outcome.started.into_iter().map(listed));
        self.in_flight.extend(outcome.in_flight.into_iter().map(listed));
        Ok(done)
    }
}

/// The defaults of the module's groups, then its own. An inner entry replaces an outer one whole.
fn defaults(task: &Task) -> Vec<&Value> {
    let entries = task.scope.gathered(|keywords| &keywords.module_defaults);
    let entries: indexmap::IndexMap<_, _> =
        entries.into_iter().map(|(target, layer)| (target.as_str(), layer)).collect();
    let groups = match &task.action.kind {
        ActionKind::Module(module) if !entries.is_empty() => module.groups(),
        _ => Vec::new(),
    };
    let covers = |target: &str| {
        target
            .strip_prefix("group/")
            .is_some_and(|target| groups.iter().any(|group| group_covers(target, group)))
    };
    let of_groups = entries.iter().filter(|(target, _)| covers(target)).map(|(_, layer)| *layer);
    of_groups.chain(entries.get(task.action.full_name.as_str()).copied()).collect()
}
