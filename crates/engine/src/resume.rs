//! The way on from an unknown outcome: a `settle wait` command, a read, or another run.

use std::str::FromStr;

/// Writes commands for the user, which reach the same account as the task.
pub trait Shell {
    /// Takes the words after `aws`.
    fn aws(&self, words: &[&str]) -> String;

    /// The `settle wait` that waits for this.
    fn wait(&self, awaited: &Awaited) -> String;
}

/// What a wait is still waiting for.
#[derive(Debug, Clone)]
pub struct Awaited {
    /// As `settle wait` spells it.
    pub kind: &'static str,
    pub names: Vec<String>,
    pub state: &'static str,
    /// The flags that hold the wait to one deployment or operation, without their hyphens.
    pub pins: Vec<(&'static str, String)>,
}

impl Awaited {
    pub fn new(
        kind: impl Into<&'static str>,
        names: impl IntoIterator<Item = String>,
        state: &'static str,
    ) -> Self {
        Self { kind: kind.into(), names: names.into_iter().collect(), state, pins: Vec::new() }
    }

    pub fn pinned(
        mut self,
        flag: &'static str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        self.pins.extend(values.into_iter().map(|value| (flag, value.to_string())));
        self
    }

    pub fn pins(&self, flag: &str) -> impl Iterator<Item = &String> {
        self.pins.iter().filter(move |(name, _)| *name == flag).map(|(_, value)| value)
    }

    pub fn pin<T: FromStr>(&self, flag: &str) -> Option<T> {
        self.pins(flag).next()?.parse().ok()
    }
}

/// No unknown outcome can be made without one.
#[derive(Debug, Clone)]
pub struct Resume {
    /// One step a line.
    steps: String,
    /// Only ever a `settle wait`, whose exit status a script may take for the outcome.
    command: Option<String>,
}

impl Resume {
    pub fn wait(shell: &impl Shell, awaited: &Awaited) -> Self {
        Self::wait_with("Resume the wait", shell, awaited)
    }

    /// The same, with other words before the command.
    pub fn wait_with(advice: &str, shell: &impl Shell, awaited: &Awaited) -> Self {
        let command = shell.wait(awaited);
        Self { steps: format!("{advice}: {command}"), command: Some(command) }
    }

    /// Nothing can be waited for, and this AWS CLI command shows how things stand.
    pub fn read(shell: &impl Shell, advice: &str, command: &[&str]) -> Self {
        Self::by(format!("{advice}: {}", shell.aws(command)))
    }

    /// Where a context is at hand, `Context::rerun` also knows whether that is safe.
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
