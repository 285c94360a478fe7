//! `pause`: for a time, or until the user answers.

use futures_util::future::{Either, select};
use jiff::Timestamp;

use super::Turn;
use super::done::Done;
use crate::event::Event;
use crate::model::Task;
use crate::value::{Map, Result, Value};

impl Turn<'_, '_> {
    pub(super) async fn pause(&self, task: &Task, options: &Map, own: &Map) -> Result<Done> {
        let (run, start) = (self.run, Timestamp::now());
        let (unit, length) =
            if options.contains_key("seconds") { ("seconds", 1.0) } else { ("minutes", 60.0) };
        let echoes = options.get("echo").map_or(Ok(true), Value::switch);
        let echoes = echoes.map_err(|fault| fault.within("echo"))?;
        let prompt = options.get("prompt").map(|it| run.store.secrets.flows.masked(it).to_text());
        let prompt = prompt.transpose()?.map(|prompt| run.masked(&prompt));
        let (seconds, answer) = if let Some(given) = options.get(unit) {
            // Ansible counts whole units, and pauses for at least a second.
            let seconds =
                (given.quantity().map_err(|fault| fault.within(unit))?.trunc() * length).max(1.0);
            if !self.is_hidden(task, own) {
                let prompt = prompt.map(|prompt| format!(": {prompt}")).unwrap_or_default();
                let message = format!("pausing for {seconds} s{prompt}");
                self.tell(Event::Progress { host: self.host.name.clone(), message });
            }
            if !run.sleep(seconds).await {
                return Ok(Done::interrupted());
            }
            (seconds, String::new())
        } else {
            let prompt = prompt.unwrap_or_else(|| "Press Enter to go on, or Ctrl-C to stop".into());
            let asking = run.registry.prompt(format!("{}:", prompt.trim_end()), !echoes);
            let Either::Right((answer, _)) = select(run.interrupt.clone(), asking).await else {
                return Ok(Done::interrupted());
            };
            if answer.is_none() {
                run.warn(&format!(
                    "{}: there is no terminal to ask on, so the run goes on",
                    task.place
                ));
            }
            run.store.plugins.forget_answers();
            (Timestamp::now().duration_since(start).as_secs_f64(), answer.unwrap_or_default())
        };
        if !echoes {
            run.store.secrets.learn(&answer);
        }
        let clock = |moment: Timestamp| moment.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
        let paused = Value::from((seconds / length * 100.0).round() / 100.0).quoted();
        Ok(Done::settled()
            .with("start", clock(start))
            .with("stop", clock(Timestamp::now()))
            .with("delta", seconds as i64)
            .with("stdout", format!("Paused for {paused} {unit}"))
            .with("stderr", "")
            .with("rc", 0_i64)
            .with("echo", echoes)
            .with("user_input", answer))
    }
}
