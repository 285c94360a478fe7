//! Takes one thing through its life with the real modules, and judges each step.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use serde_json::Value;
use settle_engine::context::Context;
use settle_engine::finding::Finding;
use settle_engine::permission::Action;
use settle_engine::{Engine, Outcome, Task, Verdict, patience};
use settle_services::catalog;
use settle_wire::model::Operation;

use crate::belief::{Beliefs, Claim, Kind, Standing, Why};
use crate::probes::Probe;
use crate::run::{Event, Operator};
use crate::scene::Scene;
use crate::sweep::{Found, Removal, Search, Trail};
use crate::table;
use crate::witness::Watcher;

pub type Amendment = fn(&Scene, &mut Value);

pub struct Exercise {
    pub noun: &'static str,
    /// What the user is told before the question.
    pub makes: &'static str,
    pub needs_role: bool,
    /// The first creates the thing, with the run's name and tag. Each must change something.
    pub steps: &'static [Step],
    /// Where a step's result has the id that `search` gives, unless that is the name.
    pub id: Option<&'static str>,
    /// Adds the tag to a create that the module sends without one, so that no kill comes between.
    pub tagged_by: Option<(&'static Operation, Amendment)>,
    /// Made while the thing exists.
    pub probes: &'static [Probe],
    pub search: Search,
    pub removal: Removal,
}

pub struct Step {
    pub module: &'static str,
    /// Completes "it can ...".
    pub does: &'static str,
    pub arguments: fn(&Scene) -> Value,
}

/// What runs modules, until `stop`.
pub struct Bench<'a> {
    pub engine: &'a Engine,
    pub context: Context<'a>,
    pub operator: &'a dyn Operator,
    pub stop: Shared<BoxFuture<'a, ()>>,
}

impl Bench<'_> {
    pub fn say(&self, noun: &str, line: &str) {
        self.operator.tell(Event::Progress { message: format!("{noun}: {line}") });
    }

    pub async fn run(
        &self,
        engine: &Engine,
        module: &str,
        arguments: &Value,
        check_mode: bool,
    ) -> Outcome {
        let operator = self.operator;
        let progress =
            |line: &str| operator.tell(Event::Progress { message: format!("{module}: {line}") });
        let task = Task {
            arguments: arguments.as_object().cloned().unwrap_or_default(),
            environment: BTreeMap::new(),
            check_mode,
            diff: true,
            progress: &progress,
            interrupt: self.stop.clone().boxed(),
        };
        match catalog::find(module) {
            Some(module) => Box::pin(engine.run(module, task)).await,
            None => {
                let finding = Finding::refused(format!("There is no module {module}"));
                Outcome::new(Err(finding), Default::default(), Default::default())
            }
        }
    }
}

/// One run of an exercise.
struct Trial<'t, 'a> {
    bench: &'t Bench<'a>,
    /// The one that `watcher` is the witness of.
    engine: &'t Engine,
    watcher: &'t Watcher,
    beliefs: &'t Beliefs,
    /// Every step so far has made its change, so the next must find one to make.
    is_on_course: Cell<bool>,
}

impl Exercise {
    /// Gives everything that it would have tried, and has not, a reason.
    pub fn excuse(&self, standing: &Standing, beliefs: &Beliefs) {
        let claims = self.steps.iter().map(Step::claim).chain([self.deletion(), self.lag()]);
        let modules = self.steps.iter().filter_map(|step| catalog::find(step.module));
        let repeats =
            modules.flat_map(|module| module.permissions).filter_map(|it| match it.action {
                Action::Call(operation) => table::repeat(operation),
                Action::Implied(_) => None,
            });
        claims.chain(repeats).for_each(|claim| beliefs.record(claim, standing.clone()));
        self.probes.iter().for_each(|probe| probe.excuse(standing, beliefs));
    }

    pub async fn run(&'static self, bench: &Bench<'_>, scene: &Scene, beliefs: &Beliefs) -> Trail {
        let watcher = Arc::new(Watcher::new(self, scene.clone(), bench.engine.clock()));
        let engine = bench.engine.witnessed_by(watcher.clone());
        let is_on_course = Cell::new(true);
        let trial = Trial { bench, engine: &engine, watcher: &watcher, beliefs, is_on_course };
        let mut trail = Trail::default();
        if let Err(excuse) = self.live(&trial, scene.clone(), &mut trail).await {
            trail.is_in_doubt = true;
            self.excuse(&excuse, beliefs);
        }
        let seen = watcher.seen();
        let standing = match seen.lag.longest {
            Some(lag) if lag > patience::STALE_READS => Standing::differs(
                format!("at most {} s", patience::STALE_READS.as_secs()),
                format!("a stale answer after {:.1} s", lag.as_secs_f64()),
            ),
            Some(lag) => Standing::held(format!("the longest was {:.1} s", lag.as_secs_f64())),
            None => Standing::not_tried(Why::CannotBeProvoked, "no read showed a write"),
        };
        beliefs.record(self.lag(), standing);
        Trail { last_write: seen.last_write, ..trail }
    }

    /// Fails with the reason for which the rest is not tried.
    async fn live(
        &self,
        trial: &Trial<'_, '_>,
        mut scene: Scene,
        trail: &mut Trail,
    ) -> Result<(), Standing> {
        for (number, step) in self.steps.iter().enumerate() {
            trial.bench.say(self.noun, step.does);
            let arguments = (step.arguments)(&scene);
            // Check mode on a new stack makes one, which a kill would leave without its tag.
            let (standing, result) = trial.step(step.module, &arguments, number > 0).await;
            trial.beliefs.record(step.claim(), standing.clone());
            trail.is_in_doubt |= result.is_none();
            let id = result.as_ref().and_then(|result| match self.id {
                Some(pointer) => result.pointer(pointer)?.as_str(),
                None => Some(scene.name.as_str()),
            });
            if let Some(id) = id.filter(|id| trail.made.iter().all(|it| it.id != *id)) {
                trail.made.push(Found::made(&scene.name, id));
            }
            match (standing, trail.made.first()) {
                (excuse, _) if excuse == Standing::stopped() => return Err(excuse),
                (excuse @ Standing::NotTried { .. }, None) => return Err(excuse),
                (_, None) => return Err(Standing::not_tried(Why::Stopped, "the creation failed")),
                (_, Some(made)) => scene.id = made.id.clone(),
            }
            if number == 0 {
                for probe in self.probes {
                    probe.make(&trial.bench.context, &scene, trial.beliefs).await;
                }
            }
        }
        trial.bench.say(self.noun, "delete it");
        for made in &trail.made {
            let arguments = (self.removal.arguments)(made);
            let (standing, result) = trial.step(self.removal.module, &arguments, false).await;
            trial.beliefs.record(self.deletion(), standing);
            if result.is_some() && self.removal.purge(&trial.bench.context, made).await.is_ok() {
                trail.removed.push(made.clone());
            } else {
                trail.is_in_doubt = true;
            }
        }
        Ok(())
    }

    fn deletion(&self) -> Claim {
        Claim::new(Kind::Module, self.removal.module, format!("it can delete a {}", self.noun))
    }

    fn lag(&self) -> Claim {
        let text = format!("reads lag for at most {} s", patience::STALE_READS.as_secs());
        Claim::new(Kind::Lag, self.noun, text)
    }
}

impl Step {
    fn claim(&self) -> Claim {
        Claim::new(Kind::Module, self.module, format!("it can {}", self.does))
    }
}

impl Trial<'_, '_> {
    /// Makes a change, and runs again. Also gives the result, if the change was made.
    async fn step(
        &self,
        module: &str,
        arguments: &Value,
        predict: bool,
    ) -> (Standing, Option<Value>) {
        let mut result = None;
        let judged = async {
            let prediction = match predict {
                true => self.expect(module, arguments, true, true).await.map(drop),
                false => Ok(()),
            };
            result = Some(self.change(module, arguments).await?);
            self.expect(module, arguments, false, false).await.and(prediction)
        };
        let standing = judged.await.err();
        self.is_on_course.set(self.is_on_course.get() && result.is_some());
        self.watcher.judge_repeats(standing.is_none(), self.beliefs);
        let held = || Standing::held("it made the change, and a second run found none to make");
        (standing.unwrap_or_else(held), result)
    }

    /// A module gives up on a write that reads do not show. One more look, much later, tells a lag
    /// beyond its patience from a write that had no effect.
    async fn change(&self, module: &str, arguments: &Value) -> Result<Value, Standing> {
        let earlier_write = self.watcher.seen().last_write;
        let changed = self.expect(module, arguments, false, true).await;
        let has_written = self.watcher.seen().last_write != earlier_write;
        if has_written && matches!(changed, Err(Standing::Differs { .. })) {
            self.bench.say(module, "waiting to see whether AWS shows the change later");
            if self.bench.context.pause(patience::READ_BACK).await.is_ok() {
                self.bench.run(self.engine, module, arguments, true).await;
            }
        }
        changed
    }

    async fn expect(
        &self,
        module: &str,
        arguments: &Value,
        check_mode: bool,
        changed: bool,
    ) -> Result<Value, Standing> {
        self.watcher.seen().excuse = None;
        let Outcome { verdict, shown, .. } =
            self.bench.run(self.engine, module, arguments, check_mode).await;
        let shown = Value::from(shown);
        let came = match (verdict, self.watcher.seen().excuse.take()) {
            (Verdict::Settled, _) if shown["changed"] == changed => return Ok(shown),
            (Verdict::Interrupted, _) => return Err(Standing::stopped()),
            (_, Some(excuse)) => return Err(excuse),
            (Verdict::Settled, _) if changed && !self.is_on_course.get() => {
                return Err(Standing::not_tried(Why::Stopped, "an earlier step made no change"));
            }
            (Verdict::Settled, _) if changed => "no change".to_owned(),
            (Verdict::Settled, _) if shown["diff"].is_null() => "a change, with no diff".to_owned(),
            (Verdict::Settled, _) => format!("a change: {}", shown["diff"]),
            _ => {
                let finding = &shown["finding"];
                let evidence = finding["evidence"].as_array().cloned().unwrap_or_default();
                let lines = [finding["cause"].clone()].into_iter().chain(evidence);
                let lines: Vec<_> = lines.filter_map(|it| it.as_str().map(str::to_owned)).collect();
                lines.join("; ")
            }
        };
        let expected = match (check_mode, changed) {
            (true, _) => "check mode to predict a change",
            (false, true) => "a change that reads back as asked",
            (false, false) => "a second run to change nothing",
        };
        Err(Standing::differs(expected, came))
    }
}
