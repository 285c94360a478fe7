//! `settle logs`: where a service, a task or a function writes its lines.

use std::collections::BTreeSet;

use settle_engine::Command;
use settle_engine::prelude::*;
use settle_wire::api::{ecs, lambda, logs};

use super::Audience;
use crate::ecs::service::deploy::current;
use crate::ecs::service::view::ServiceName;
use crate::ecs::task;
use crate::ecs::task_definition::copy;
use crate::logs::reading::{self, Streams};

#[rustfmt::skip]
pub static COMMAND: Command = Command {
    name: "settle logs",
    permissions: &[
        Permission::needed(&logs::FILTER_LOG_EVENTS, "always"),
        Permission::needed(&ecs::DESCRIBE_SERVICES, "a service"),
        Permission::needed(&ecs::DESCRIBE_TASKS, "a task"),
        Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "a service or a task"),
        Permission::optional(&lambda::GET_FUNCTION, "a function that does not log to its usual group"),
    ],
};

pub enum Writer {
    /// As CLUSTER/SERVICE.
    Service(String),
    /// As CLUSTER/ID, or its ARN.
    Task(String),
    Function(String),
}

pub struct Logs {
    pub writer: Writer,
    pub container: Option<String>,
    pub since: Timestamp,
    pub follows: bool,
}

impl Logs {
    /// The streams of one task, or with an empty `task` those of all.
    async fn of_containers(
        &self,
        reader: &Reader<'_>,
        definitions: BTreeSet<&str>,
        task: &str,
    ) -> Result<Vec<Streams>> {
        let (mut streams, mut silent) = (BTreeSet::new(), BTreeSet::new());
        for name in definitions {
            let definition = copy::expect(reader, name).await?;
            let names = definition.container_definitions.iter().map(|it| &it.name);
            for name in names.filter(|it| self.container.as_ref().is_none_or(|only| only == *it)) {
                match definition.logging(name).and_then(|it| it.stream(task)) {
                    Some(found) => drop(streams.insert(found)),
                    None => drop(silent.insert(name.clone())),
                }
            }
        }
        let unread = Vec::from_iter(silent).join(", ");
        let cause = match (unread.is_empty(), streams.is_empty()) {
            (true, false) => return Ok(streams.into_iter().collect()),
            (true, true) => {
                format!("There is no container {}", self.container.as_deref().unwrap_or_default())
            }
            (false, _) => {
                format!("These containers do not log with awslogs and a stream prefix: {unread}")
            }
        };
        refuse_if(streams.is_empty(), &cause)?;
        reader.warn(format!("{cause}."));
        Ok(streams.into_iter().collect())
    }

    /// A function's log outlasts it.
    async fn of_function(&self, reader: &Reader<'_>, name: &str) -> Result<Vec<Streams>> {
        refuse_if(self.container.is_some(), "A function has no --container")?;
        let read = reader.find::<Value>(&lambda::GET_FUNCTION, json!({"FunctionName": name}));
        let function = reader.optional("find the function's log group", read).await?.flatten();
        let short =
            name.split(":function:").last().and_then(|it| it.split(':').next()).unwrap_or(name);
        let usual = format!("/aws/lambda/{short}");
        let own = function
            .as_ref()
            .and_then(|it| it["Configuration"]["LoggingConfig"]["LogGroup"].as_str());
        // In a group that functions share, a stream is called DATE/FUNCTION[VERSION]ID.
        let (group, holding) = match own.filter(|group| *group != usual) {
            Some(group) => (group.to_owned(), format!("/{short}[")),
            None => (usual, String::new()),
        };
        Ok(vec![Streams { group, region: None, name: String::new(), holding }])
    }

    pub async fn run(&self, reader: &Reader<'_>, audience: &dyn Audience) -> Result<()> {
        let sources = match &self.writer {
            Writer::Service(name) => {
                let service = current(reader, &ServiceName::of(name)).await?;
                let older = service.deployments.iter().map(|it| it.task_definition.as_str());
                self.of_containers(reader, older.chain([service.definition()?]).collect(), "")
                    .await?
            }
            Writer::Task(name) => {
                let ServiceName { cluster, name: id } = ServiceName::of(name);
                let task = task::expect(reader, &cluster, &id).await?;
                self.of_containers(reader, [task.task_definition_arn.as_str()].into(), task.id())
                    .await?
            }
            Writer::Function(name) => self.of_function(reader, name).await?,
        };
        reading::read(reader, &sources, (self.since, self.follows), &|lines| {
            audience.see_lines(lines)
        })
        .await
    }
}
