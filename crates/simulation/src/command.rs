//! The commands for ECS services, given as tasks are.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use settle_engine::finding::Result;
use settle_engine::{Engine, Outcome, Task};
use settle_services::commands::{
    Audience, Edits, LogLine, Source, Variable, job, logs, release, rollback, status,
};

use crate::truth::{items, text};

/// They stand where a module's name would.
pub const NAMES: [&str; 5] = ["release", "rollback", "job", "logs", "status"];

struct Agreeable<'a>(&'a (dyn Fn(&str) + Send + Sync));

impl Audience for Agreeable<'_> {
    fn see_diff(&self, diff: &Value) {
        self.0(&diff.to_string());
    }

    fn see_lines(&self, lines: &[LogLine]) -> bool {
        lines.iter().for_each(|line| self.0(&line.message));
        true
    }

    fn agrees(&self, _: String) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(async { Ok(true) })
    }
}

/// Its arguments are `service`, `tag`, `key`, `command`, `to` and `wait_timeout`.
pub async fn run(engine: &Engine, name: &str, task: Task<'_>) -> Outcome {
    let (given, audience) = (Value::from(task.arguments.clone()), &Agreeable(task.progress));
    let word = |key: &str| given[key].as_str().map(str::to_owned);
    let (service, timeout) = (text(&given["service"]).to_owned(), given["wait_timeout"].as_u64());
    let command = Vec::from_iter(items(&given["command"]).map(|it| text(it).to_owned()));
    let key = word("key").map(|it| Variable {
        container: None,
        name: "KEY".into(),
        source: Source::Value(it),
    });
    let edits =
        Edits { tag: word("tag"), variables: key.into_iter().collect(), ..Edits::default() };
    match name {
        "release" => {
            let before = Some(command).filter(|it| !it.is_empty());
            let it = release::Release { service, edits, before, timeout, ..Default::default() };
            engine
                .perform(release::COMMAND, task, async |context| it.run(context, audience).await)
                .await
        }
        "rollback" => {
            let it = rollback::Rollback { service, to: word("to"), timeout };
            engine
                .perform(rollback::COMMAND, task, async |context| it.run(context, audience).await)
                .await
        }
        "job" => {
            let it = job::Job { service, edits, container: None, command, timeout };
            engine
                .perform(job::COMMAND, task, async |context| it.run(context, audience).await)
                .await
        }
        "logs" => {
            let (writer, since) = (logs::Writer::Service(service), Default::default());
            let it = logs::Logs { writer, container: None, since, follows: false };
            engine
                .perform(logs::COMMAND, task, async |context| it.run(context, audience).await)
                .await
        }
        _ => {
            engine
                .perform(status::COMMAND, task, async |context| {
                    status::run(context, &service).await
                })
                .await
        }
    }
}
