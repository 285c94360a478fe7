//! The `settle wait` command that takes a wait up again.

use crate::context::Context;
use crate::subject::Kind;

/// What a wait is still waiting for.
#[derive(Debug, Clone)]
pub(crate) struct Awaited {
    pub kind: Kind,
    pub names: Vec<String>,
    pub state: &'static str,
    pub task_definition: Option<String>,
}

impl Awaited {
    pub fn new(kind: Kind, names: impl IntoIterator<Item = String>, state: &'static str) -> Self {
        Self { kind, names: names.into_iter().collect(), state, task_definition: None }
    }

    pub fn command(&self, context: &Context<'_>) -> String {
        let mut words = vec!["wait", self.kind.word()];
        words.extend(self.names.iter().map(String::as_str));
        words.extend(["--for", self.state]);
        words.extend(self.task_definition.iter().flat_map(|name| ["--task-definition", name]));
        context.settle_command(&words)
    }
}
