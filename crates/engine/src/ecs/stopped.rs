//! Evidence from tasks that stopped: why, with what exit code, and where their logs are.

use serde::Deserialize;
use serde_json::json;
use settle_wire::api::{ecs, logs};

use super::task_definition::view::{self, Definition};
use super::task_view::{Container, StopCode, Task};
use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::module::Permission;

const TASKS_SHOWN: usize = 5;
const LOG_LINES: usize = 20;

pub(super) const READ_DEFINITION: Permission =
    Permission::optional(&ecs::DESCRIBE_TASK_DEFINITION, "health checks, and the way to the logs");
pub(super) const READ_LOGS: Permission =
    Permission::optional(&logs::GET_LOG_EVENTS, "a failed task's last log lines");

/// What kind of failure a task had, to complete "the tasks ...".
pub(super) fn kind_of_failure(task: &Task) -> &'static str {
    let said = |phrase| {
        task.stopped_reason.as_ref().is_some_and(|reason| reason.to_lowercase().contains(phrase))
    };
    if task.containers.iter().any(ran_out_of_memory) {
        "ran out of memory"
    } else if task.stop_code == Some(StopCode::TaskFailedToStart) {
        "could not start"
    } else if said("container health check") {
        "failed the container health check"
    } else if said("health check") {
        "failed the load balancer's health check"
    } else {
        "exited"
    }
}

fn ran_out_of_memory(container: &Container) -> bool {
    container.reason.as_ref().is_some_and(|reason| reason.contains("OutOfMemory"))
}

/// Adds a line for each of the first few tasks, and the way to the first one's logs.
pub(super) async fn explain(
    context: &Context<'_>,
    finding: Finding,
    tasks: &[&Task],
) -> Result<Finding> {
    let Some(first) = tasks.first() else { return Ok(finding) };
    let definition = read_definition(context, &first.task_definition_arn).await?;
    let mut lines: Vec<String> =
        tasks.iter().take(TASKS_SHOWN).map(|task| context.scrub(&summary(task))).collect();
    if tasks.len() > TASKS_SHOWN {
        lines.push(format!("and {} more", tasks.len() - TASKS_SHOWN));
    }
    // A task that never started wrote nothing.
    let ran = tasks.iter().find(|task| task.stop_code != Some(StopCode::TaskFailedToStart));
    let stream = definition.zip(ran).and_then(|(definition, task)| log_stream(&definition, task));
    let Some(LogStream { group, name, region }) = stream else {
        let mut describe = vec!["ecs", "describe-tasks", "--tasks", &first.task_arn];
        // A task's ARN ends in its cluster's name and its id.
        describe.extend(
            first
                .task_arn
                .split('/')
                .rev()
                .nth(1)
                .into_iter()
                .flat_map(|cluster| ["--cluster", cluster]),
        );
        let step = format!("See all that ECS knows: {}", context.aws_command(&describe));
        return Ok(finding.evidence(lines).next_step(step));
    };
    if context.may_show_logs() && region.is_none() {
        lines.extend(last_lines(context, &group, &name).await?);
    }
    let fetch = ["logs", "get-log-events", "--log-group-name", &group, "--log-stream-name", &name];
    let command = context.aws_command_in(region.as_deref(), &fetch);
    Ok(finding.evidence(lines).next_step(format!("Read the logs: {command}")))
}

/// Reads a task definition if IAM allows, and notes its secrets.
pub(super) async fn read_definition(
    context: &Context<'_>,
    name: &str,
) -> Result<Option<Definition>> {
    let definition =
        context.diagnostic("read the task definition", view::find(context, name)).await?.flatten();
    definition
        .iter()
        .for_each(|definition| context.learn_secrets(&definition.whole.clone().into()));
    Ok(definition)
}

fn summary(task: &Task) -> String {
    let after = task
        .lifetime()
        .map(|lifetime| format!(" after {} s", lifetime.as_secs()))
        .unwrap_or_default();
    let reason = task.stopped_reason.as_deref().unwrap_or("no reason given");
    let mut line = format!("task {} stopped{after}: {reason}", task.id());
    for container in &task.containers {
        let exit = container.exit_code.map(|code| format!("exit code {code}"));
        let own_reason = container.reason.clone().filter(|own| !reason.contains(own.as_str()));
        let facts: Vec<String> = exit.into_iter().chain(own_reason).collect();
        if !facts.is_empty() {
            line += &format!("; container {}: {}", container.name, facts.join(", "));
        }
    }
    line
}

struct LogStream {
    group: String,
    name: String,
    /// Set when the logs go to another region than the task's own.
    region: Option<String>,
}

/// The stream of the container most likely to blame: one that exited by itself, else an essential one.
fn log_stream(definition: &Definition, task: &Task) -> Option<LogStream> {
    let exit_code =
        |name: &str| task.containers.iter().find(|container| container.name == name)?.exit_code;
    let streams = definition.container_definitions.iter().filter_map(|container| {
        let logging = container
            .log_configuration
            .as_ref()
            .filter(|logging| logging.log_driver == "awslogs")?;
        let option = |name: &str| logging.options.get(name).cloned();
        let stream = LogStream {
            group: option("awslogs-group")?,
            name: format!("{}/{}/{}", option("awslogs-stream-prefix")?, container.name, task.id()),
            region: option("awslogs-region")
                .filter(|region| task.task_arn.split(':').nth(3) != Some(region)),
        };
        // 137 and 143 are what ECS's own signals cause in the containers that it stops.
        let blame = match exit_code(&container.name) {
            None | Some(0) => 0,
            Some(137 | 143) => 1,
            Some(_) => 2,
        };
        Some(((container.essential != Some(false), blame), stream))
    });
    streams.rev().max_by_key(|(rank, _)| *rank).map(|(_, stream)| stream)
}

async fn last_lines(context: &Context<'_>, group: &str, stream: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(default)]
        events: Vec<Event>,
    }
    #[derive(Deserialize)]
    struct Event {
        message: String,
    }
    let input = json!({"logGroupName": group, "logStreamName": stream, "limit": LOG_LINES, "startFromHead": false});
    let reply = context
        .diagnostic("read the logs", context.find::<Reply>(&logs::GET_LOG_EVENTS, input))
        .await?;
    let events = reply.flatten().map(|reply| reply.events).unwrap_or_default();
    let lines = events.iter().map(|event| context.scrub(&event.message));
    Ok(lines
        .flat_map(|text| text.lines().map(|line| format!("log: {line}")).collect::<Vec<_>>())
        .collect())
}
