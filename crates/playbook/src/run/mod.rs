//! Runs plays, blocks and roles, and keeps the tally.

mod attempt;
mod builtin;
mod done;
mod looping;
mod module;
mod secrets;
mod task;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, LocalBoxFuture, Shared, select};

use crate::Listener;
use crate::event::{Counts, Ending, Event, Recap};
use crate::load::Loader;
use crate::model::{Play, Step};
use crate::registry::Verdict;
use crate::scope::Scope;
use crate::value::{Lazy, Map, Value};
use crate::variables::Variables;

pub struct Run<'a> {
    loader: Loader<'a>,
    listener: Listener<'a>,
    interrupt: Shared<BoxFuture<'a, ()>>,
    secrets: secrets::Secrets,
    counts: Counts,
    /// A module has changed something, or may have.
    has_changed: bool,
    started: Vec<String>,
    in_flight: Vec<String>,
    finished_roles: HashSet<String>,
}

/// Why the steps that follow do not run.
enum Stop {
    Failed(Verdict),
    EndOfPlay,
    Interrupted,
}

type Flow = Result<(), Stop>;

impl<'a> Run<'a> {
    pub fn new(loader: Loader<'a>, listener: Listener<'a>, interrupt: BoxFuture<'a, ()>) -> Self {
        Self {
            loader,
            listener,
            interrupt: interrupt.shared(),
            secrets: secrets::Secrets::default(),
            counts: Counts::default(),
            has_changed: false,
            started: Vec::new(),
            in_flight: Vec::new(),
            finished_roles: HashSet::new(),
        }
    }

    pub async fn plays(mut self, plays: &[Play]) -> Ending {
        self.pass_on_warnings();
        let mut ending = Ending::Settled;
        for play in plays {
            let name = self.title(&play.name, &play.scope);
            (self.listener)(Event::Play { name, check_mode: self.loader.store.options.check_mode });
            self.finished_roles.clear();
            ending = match self.steps(&play.steps, false).await {
                Ok(()) | Err(Stop::EndOfPlay) => continue,
                Err(Stop::Interrupted) => Ending::Interrupted,
                Err(Stop::Failed(Verdict::Unknown)) => Ending::Unknown,
                Err(Stop::Failed(Verdict::Refused)) if !self.has_changed => Ending::Refused,
                Err(Stop::Failed(_)) => Ending::Failed,
            };
            break;
        }
        let Self { counts, started, in_flight, .. } = self;
        (self.listener)(Event::Recap(Recap {
            host: self.loader.store.host,
            counts,
            ending,
            started,
            in_flight,
        }));
        ending
    }

    /// With `guarded`, a `rescue` section stands ready for a failure.
    fn steps<'s>(&'s mut self, steps: &'s [Step], guarded: bool) -> LocalBoxFuture<'s, Flow> {
        Box::pin(async move {
            for step in steps {
                match step {
                    Step::Task(task) => {
                        for included in Box::pin(self.task(task, guarded)).await? {
                            self.steps(&included, guarded).await?;
                        }
                    }
                    Step::Block { body, rescue, always } => {
                        self.block(body, rescue, always, guarded).await?
                    }
                    Step::Role { identity, repeats, steps }
                        if *repeats || !self.finished_roles.contains(identity) =>
                    {
                        // A role whose tasks were all skipped has not had its run.
                        let before = Counts { skipped: 0, ..self.counts };
                        self.steps(steps, guarded).await?;
                        if before != (Counts { skipped: 0, ..self.counts }) {
                            self.finished_roles.insert(identity.clone());
                        }
                    }
                    Step::Role { .. } => {}
                }
            }
            Ok(())
        })
    }

    async fn block(
        &mut self,
        body: &[Step],
        rescue: &[Step],
        always: &[Step],
        guarded: bool,
    ) -> Flow {
        let mut flow = self.steps(body, guarded || !rescue.is_empty()).await;
        if let (Err(Stop::Failed(first)), false) = (&flow, rescue.is_empty()) {
            let first = *first;
            flow = match self.steps(rescue, guarded).await {
                // A rescue that only reports the failure does not make its outcome known.
                Err(Stop::Failed(second)) => Err(Stop::Failed(done::worse(first, second))),
                other => other,
            };
        }
        match flow {
            Ok(()) => self.steps(always, guarded).await,
            Err(Stop::Failed(first)) => Err(match self.steps(always, guarded).await {
                Err(Stop::Interrupted) => Stop::Interrupted,
                Err(Stop::Failed(second)) => Stop::Failed(done::worse(first, second)),
                Ok(()) | Err(Stop::EndOfPlay) => Stop::Failed(first),
            }),
            stopped => stopped,
        }
    }

    fn variables<'v>(&'v self, scope: &'v Scope, own: &'v Map) -> Variables<'v> {
        Variables { store: &self.loader.store, scope, task: Some(own) }
    }

    /// A name that cannot be rendered, say for want of a loop's item, is shown as written.
    fn title(&self, name: &Value, scope: &Scope) -> String {
        match (
            self.variables(scope, &Map::new()).finish(name).and_then(|name| name.to_text()),
            name,
        ) {
            (Ok(title), _) => title.to_string(),
            (_, Value::Lazy(lazy)) => match &**lazy {
                Lazy::Template(template) => template.source.clone(),
                _ => String::new(),
            },
            _ => String::new(),
        }
    }

    fn host(&self) -> String {
        self.loader.store.host.clone()
    }

    fn pass_on_warnings(&mut self) {
        self.loader
            .warnings
            .drain(..)
            .for_each(|message| (self.listener)(Event::Warning { message }));
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.clone().now_or_never().is_some()
    }

    /// Returns whether the whole time passed without an interruption.
    async fn sleep(&self, seconds: f64) -> bool {
        const A_YEAR: f64 = 365.0 * 86_400.0;
        let duration = Duration::try_from_secs_f64(seconds.min(A_YEAR)).unwrap_or_default();
        matches!(
            select(self.interrupt.clone(), self.loader.registry.sleep(duration)).await,
            Either::Right(_)
        )
    }
}
