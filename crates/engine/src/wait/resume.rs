//! The way on from an unknown outcome: a `settle wait` command, a read, or another run.

use jiff::Timestamp;

use crate::context::Context;
use crate::subject::Kind;

/// What a wait is still waiting for.
#[derive(Debug, Clone)]
pub(crate) struct Awaited {
    pub kind: Kind,
    pub names: Vec<String>,
    pub state: &'static str,
    pub task_definition: Option<String>,
    /// A stack's operation began no earlier, by AWS's clock.
    pub since: Option<Timestamp>,
    pub request_token: Option<String>,
    /// Of a target group, as `ID` or `ID:PORT`.
    pub targets: Vec<String>,
}

impl Awaited {
    pub fn new(kind: Kind, names: impl IntoIterator<Item = String>, state: &'static str) -> Self {
        Self {
            kind,
            names: names.into_iter().collect(),
            state,
            task_definition: None,
            since: None,
            request_token: None,
            targets: Vec::new(),
        }
    }

    fn command(&self, context: &Context<'_>) -> String {
        let since = self.since.map(|since| since.to_string());
        let is_rollout = (self.kind, self.state) == (Kind::Service, "stable");
        let terms = if is_rollout { context.terms().flags() } else { Vec::new() };
        let mut words = vec!["wait", self.kind.word()];
        words.extend(self.names.iter().map(String::as_str));
        words.extend(["--for", self.state]);
        words.extend(self.task_definition.iter().flat_map(|name| ["--task-definition", name]));
        words.extend(since.iter().flat_map(|since| ["--since", since]));
        words.extend(self.request_token.iter().flat_map(|token| ["--request-token", token]));
        words.extend(self.targets.iter().flat_map(|target| ["--target", target]));
        words.extend(terms.iter().map(String::as_str));
        context.settle_command(&words)
    }
}

/// No unknown outcome can be made without one.
#[derive(Debug, Clone)]
pub(crate) struct Resume {
    /// One step a line.
    steps: String,
    /// Only ever a `settle wait`, whose exit status a script may take for the outcome.
    command: Option<String>,
}

impl Resume {
    pub fn wait(context: &Context<'_>, awaited: &Awaited) -> Self {
        Self::wait_with("Resume the wait", context, awaited)
    }

    /// The same, with other words before the command.
    pub fn wait_with(advice: &str, context: &Context<'_>, awaited: &Awaited) -> Self {
        let command = awaited.command(context);
        Self { steps: format!("{advice}: {command}"), command: Some(command) }
    }

    /// Nothing can be waited for, and this AWS CLI command shows how things stand.
    pub fn read(context: &Context<'_>, advice: &str, command: &[&str]) -> Self {
        Self::by(format!("{advice}: {}", context.aws_command(command)))
    }

    /// Where a context is at hand, [`Context::rerun`] also knows whether that is safe.
    pub fn rerun() -> Self {
        Self::by("Run the task or command again: it goes on from where things stand.")
    }

    pub fn by(step: impl Into<String>) -> Self {
        Self { steps: step.into(), command: None }
    }

    pub fn and(self, step: impl AsRef<str>) -> Self {
        Self { steps: format!("{}\n{}", self.steps, step.as_ref()), ..self }
    }

    /// For a wait whose success would not be the task's. `rest` says how to do what is left.
    pub fn midway(self, rest: &str) -> Self {
        if self.command.is_none() {
            return self;
        }
        let steps = self.steps.lines().filter(|step| !rest.ends_with(step));
        Self::by(steps.chain([rest]).collect::<Vec<_>>().join("\n"))
    }

    pub fn steps(&self) -> &str {
        &self.steps
    }

    pub fn command(&self) -> Option<String> {
        self.command.clone()
    }
}
