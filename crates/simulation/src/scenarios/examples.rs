//! The scenario that a module on the driver gets from its declaration and its examples.
//!
//! The truth is what the module's own check mode finds, past every fault. So this holds the engine to
//! its promises for that module, and takes the module's word for what counts as a difference.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::{Map, Value, json};
use settle_engine::options::{Kind, Opt};
use settle_engine::{Defaults, Engine, Module, Outcome, Verdict};
use settle_sandbox::{Sandbox, World};
use settle_services::catalog::MODULES;
use settle_wire::Wire;
use settle_wire::clock::Clock;
use settle_wire::pacing::Pacer;

use super::setting::Setting;
use super::{Pace, Scenario};
use crate::dice::Dice;
use crate::task::Task;
use crate::truth::{Truth, text};

type Arguments = Map<String, Value>;

const OWN: &str = "thing/own";

pub struct Examples {
    module: &'static Module,
    setting: Setting,
    /// Those that make it, all under the first one's name.
    tasks: Vec<Arguments>,
    /// Those in the diff of its creation. One can hold several options, which are written together.
    fields: Vec<String>,
}

pub fn all() -> impl Iterator<Item = Examples> {
    MODULES.iter().copied().filter_map(Examples::of)
}

/// Runs a module past every fault, until it ends or first waits.
fn backstage(
    sandbox: &Arc<Sandbox>,
    module: &'static Module,
    arguments: Arguments,
    check_mode: bool,
) -> Option<Outcome> {
    let wire = Wire::new(sandbox.backstage(), sandbox.clock(), Pacer::private());
    let engine = Engine::new(wire.seeded(0).sealed("us-east-1"), Defaults::default());
    let (environment, interrupt) = (BTreeMap::new(), Box::pin(std::future::pending()));
    let progress = &|_: &str| {};
    let task =
        settle_engine::Task { arguments, environment, check_mode, diff: true, progress, interrupt };
    tokio::task::unconstrained(Box::pin(engine.run(module, task))).now_or_never()
}

/// The result of check mode, or null.
fn rehearse(sandbox: &Arc<Sandbox>, module: &'static Module, arguments: Arguments) -> Value {
    let outcome = backstage(sandbox, module, arguments, true);
    outcome.filter(|it| it.verdict == Verdict::Settled).map(|it| it.result).into()
}

impl Examples {
    /// Only if its first example would create a thing in the world of its setting.
    fn of(module: &'static Module) -> Option<Self> {
        let listed: Vec<Arguments> = serde_saphyr::from_str(module.example).ok()?;
        let given = listed.iter().filter_map(|task| task.get(module.name)?.as_object().cloned());
        let mut tasks: Vec<Arguments> =
            given.filter(|it| it.get("state").is_none_or(|it| it == "present")).collect();
        let mut first = tasks.first()?.clone();
        let setting = Setting::of(module, &first)?;
        first.retain(|option, _| setting.identity.contains(option));
        for task in &mut tasks {
            task.extend(first.clone());
            task.retain(|_, value| !value.to_string().contains("{{"));
            task.extend(setting.given.clone());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().ok()?;
        let _within = runtime.enter();
        let sandbox =
            Sandbox::new(World::parse("setting", &setting.world.to_string()).ok()?, Clock::System);
        let diff = rehearse(&sandbox, module, tasks[0].clone())["diff"].take();
        let fields = diff["after"].as_object()?.keys().cloned().collect();
        (diff["before"]["state"] == "absent").then_some(Self { module, setting, tasks, fields })
    }

    fn bystander(&self) -> Arguments {
        let mut task = self.tasks[0].clone();
        task.extend(self.setting.bystander.clone());
        task
    }

    /// An example with some options left out, switches turned, and other tags.
    fn present(&self, dice: &mut Dice) -> Arguments {
        let mut task = self.tasks[dice.number(0..=self.tasks.len() - 1)].clone();
        let is_free = |it: &&Opt| !it.required && !self.setting.keeps(it.name);
        for option in self.module.options.iter().filter(is_free) {
            let given = task.shift_remove(option.name);
            let value = match (option.kind, given) {
                _ if dice.one_in(5) => None,
                _ if option.name == "tags" => Some(Value::from(dice.tags())),
                (Kind::Boolean, Some(_)) if option.default.is_none() => Some(dice.one_in(2).into()),
                (_, given) => given,
            };
            task.extend(value.map(|value| (option.name.to_owned(), value)));
        }
        task
    }

    fn any(&self, dice: &mut Dice) -> Arguments {
        let mut task = self.present(dice);
        if dice.one_in(5) {
            task.retain(|option, _| self.setting.keeps(option));
            task.extend(self.setting.deleting.clone());
            task.insert("state".into(), "absent".into());
        }
        task
    }
}

impl Scenario for Examples {
    fn name(&self) -> &str {
        self.module.short_name()
    }

    fn world(&self, _: &mut Dice, _: Pace) -> Value {
        self.setting.world.clone()
    }

    fn prepare(&self, dice: &mut Dice, sandbox: &Arc<Sandbox>) {
        let own = (!dice.one_in(3)).then(|| self.present(dice));
        for task in
            own.into_iter().chain((!self.setting.bystander.is_empty()).then(|| self.bystander()))
        {
            backstage(sandbox, self.module, task, false);
        }
    }

    fn survey(&self, sandbox: &Arc<Sandbox>, truth: &mut Truth) {
        let mut result = rehearse(sandbox, self.module, self.tasks[0].clone());
        let (before, mut options) = (result["diff"]["before"].take(), json!({}));
        for (field, value) in before.as_object().into_iter().flatten() {
            options[field.split('.').next().unwrap_or(field)][field] = value.clone();
        }
        if before["state"] != "absent" {
            let called = self.setting.identity.first().and_then(|it| self.tasks[0].get(it));
            truth.add(
                "thing",
                "own",
                json!({"called": called, "result": result, "options": options}),
            );
        }
    }

    fn task(&self, dice: &mut Dice, _: &Truth) -> Task {
        let (module, arguments) = (self.module, self.any(dice));
        let task = Task::new(module.short_name(), arguments.clone().into());
        let spared = self.setting.bystander.values().next();
        let task = spared.into_iter().fold(task, |task, name| task.sparing(text(name)));
        if arguments.get("state").is_some_and(|state| state == "absent") {
            return task.wanting_gone(OWN);
        }
        // Leaving an option out may leave too little to create the thing from.
        let is_whole = self.tasks.iter().any(|it| it.keys().all(|key| arguments.contains_key(key)));
        let is_touched = |option: &str| {
            let mut shared = self.fields.iter().filter(|it| it.split('.').next() == Some(option));
            arguments.contains_key(option)
                || shared.any(|it| it.split('.').any(|part| arguments.contains_key(part)))
        };
        let left = module.options.iter().filter(|it| !is_touched(it.name) && it.default.is_none());
        let task = left.fold(task, |task, it| task.leaving(&format!("/options/{}", it.name)));
        task.on(OWN).making("thing", 1).refused_if(!is_whole).until(move |scene| {
            let result = rehearse(scene.sandbox, module, arguments.clone());
            let sides = ["before", "after"].map(|side| result["diff"][side].as_object());
            let fields = sides.into_iter().flatten().flat_map(Map::keys);
            let differences = fields.map(|field| format!("{field} differs"));
            differences.chain(result.is_null().then(|| "check mode fails".into())).collect()
        })
    }

    fn intrude(&self, dice: &mut Dice, truth: &Truth, sandbox: &Arc<Sandbox>) -> Option<String> {
        if self.setting.has_twins && !truth.has(OWN) {
            return None;
        }
        let task = self.any(dice);
        let outcome = backstage(sandbox, self.module, task.clone(), false);
        outcome.is_none_or(|it| it.result["changed"] == true).then(|| Value::from(task).to_string())
    }
}
