//! What these commands share: one interrupt, one console, and one way to tell an outcome.

use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture, Shared};
use serde_json::{Value, json};
use settle_engine::context::Context;
use settle_engine::finding::{Finding, Result};
use settle_engine::{Command, Engine, Outcome, Task, Verdict};
use settle_services::commands::{Audience, LogLine};

use crate::exit::Exit;
use crate::interrupt::interrupt;
use crate::render::terminal::{has_a_person, is_answered_yes};
use crate::render::{Console, Line, Notice, diff, output, services};

pub struct Front<'e> {
    engine: &'e Engine,
    console: Mutex<Console>,
    interrupt: Shared<BoxFuture<'static, ()>>,
    json: bool,
    pub check_mode: bool,
    pub shows_diffs: bool,
    /// Each line has its time and its stream before it.
    pub labels_lines: bool,
    pub has_agreed: bool,
    /// Each line of progress starts with its service.
    pub is_crowded: bool,
}

impl<'e> Front<'e> {
    pub fn new(engine: &'e Engine, json: bool) -> Self {
        Self {
            engine,
            console: Mutex::new(Console::new()),
            interrupt: interrupt().shared(),
            json,
            check_mode: false,
            shows_diffs: true,
            labels_lines: false,
            has_agreed: false,
            is_crowded: false,
        }
    }

    pub fn console(&self) -> MutexGuard<'_, Console> {
        self.console.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn perform(
        &self,
        (command, name): (&Command, &str),
        work: impl AsyncFnOnce(&Context<'_>) -> Result<()>,
    ) -> Outcome {
        let (console, lead) =
            (&self.console, if self.is_crowded { format!("{name}: ") } else { String::new() });
        let progress = &|line: &str| {
            console
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .progress(&format!("{lead}{line}"));
        };
        let (arguments, environment) = Default::default();
        let (check_mode, interrupt) = (self.check_mode, self.interrupt.clone().boxed());
        let task = Task { arguments, environment, check_mode, diff: true, progress, interrupt };
        self.engine.perform(*command, task, work).await
    }

    /// `success` is what is printed if it has settled.
    pub fn tell(&self, (command, name): (&Command, &str), outcome: &Outcome, success: Vec<Line>) {
        if self.json {
            let mut event = json!({"event": "result", "name": name, "outcome": outcome.verdict});
            event.as_object_mut().into_iter().for_each(|it| it.extend(outcome.shown.clone()));
            self.console().event(&event);
        } else {
            self.console().print(&services::ending(name, outcome, &success, services::width()));
        }
        let failed = outcome.verdict != Verdict::Settled;
        if failed || command.writes() {
            let lines = services::ending(name, outcome, &success, None);
            let text = Vec::from_iter(lines.iter().map(Line::text)).join("\n");
            Notice { title: &format!("{} {name}", command.name), text: &text, failed, place: None }
                .post();
        }
    }
}

/// A refusal is the whole command's only if nothing has changed.
pub fn worst(outcomes: &[Outcome]) -> Exit {
    let has = |verdict| outcomes.iter().any(|it| it.verdict == verdict);
    let has_changed = outcomes.iter().any(|it| it.result["changed"] == true);
    let order = [Verdict::Interrupted, Verdict::Failed, Verdict::Unknown, Verdict::Refused];
    match order.into_iter().find(|verdict| has(*verdict)) {
        Some(Verdict::Refused) if has_changed => Exit::Failed,
        verdict => verdict.unwrap_or(Verdict::Settled).into(),
    }
}

impl Audience for Front<'_> {
    fn see_diff(&self, changes: &Value) {
        if self.shows_diffs && !self.json {
            let aside = |line: &Line| Line::aside(line.tone, line.text());
            self.console().print(&Vec::from_iter(diff::lines(changes).iter().map(aside)));
        }
    }

    fn see_lines(&self, lines: &[LogLine]) -> bool {
        let mut console = self.console();
        if self.json {
            lines.iter().for_each(|line| console.json(&services::log_event(line).to_string()));
        } else if !lines.is_empty() {
            console.print(&Vec::from_iter(
                lines.iter().flat_map(|it| services::log_lines(it, self.labels_lines)),
            ));
        }
        !output::is_lost()
    }

    fn agrees(&self, question: String) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            if self.has_agreed {
                return Ok(true);
            } else if !has_a_person() {
                let cause = format!("There is no terminal on which to ask: {question}");
                return Err(Finding::refused(cause).next_step("Give --yes."));
            }
            self.console().prompt(&format!("{question} [y/N] "));
            Ok(is_answered_yes().await)
        })
    }
}
