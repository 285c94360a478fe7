//! What is true of an operation beyond its API model. tools/operations.toml is the one place that
//! says so, and explains each fact.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::api::Thing;
use crate::error::AwsError;

pub struct Facts {
    pub reads: bool,
    pub buckets: &'static [Bucket],
    /// A member of the input, and the bucket from which each thing in it draws.
    pub counts: Option<(&'static str, Bucket)>,
    pub batch: usize,
    pub repeatable: bool,
    pub missing: &'static [(Refusal, Thing)],
    /// Each with the seconds that it may last, and the writes of which one must have come first.
    pub passing: &'static [(Refusal, u64, &'static [&'static str])],
    pub conflicts: &'static [Refusal],
    pub in_use: &'static [Refusal],
    pub advice: &'static [(Refusal, &'static str)],
    pub wait: &'static [Command],
    pub look: &'static [Command],
    pub unanswered: &'static [Command],
    /// By path, in the input or the reply.
    pub secrets: &'static [(&'static str, Secrecy)],
    pub action: Option<&'static str>,
    pub root: Option<&'static str>,
}

pub const USUAL: Facts = Facts {
    reads: false,
    buckets: &[],
    counts: None,
    batch: 100,
    repeatable: false,
    missing: &[],
    passing: &[],
    conflicts: &[],
    in_use: &[],
    advice: &[],
    wait: &[],
    look: &[],
    unanswered: &[],
    secrets: &[],
    action: None,
    root: None,
};

/// A rate limit, for each account and region.
pub struct Bucket {
    pub name: &'static str,
    pub burst: u16,
    /// Each second.
    pub refill: u16,
}

pub(crate) const fn bucket(name: &'static str, burst: u16, refill: u16) -> Bucket {
    Bucket { name, burst, refill }
}

pub struct Refusal {
    pub(crate) code: &'static str,
    pub(crate) says: &'static [&'static str],
}

/// A command for the user, with members of a call's input in it.
pub struct Command {
    pub(crate) words: &'static str,
    pub(crate) only_if: Option<(&'static str, &'static str)>,
    pub advice: Option<&'static str>,
}

/// What is true of a [`Thing`]'s ids.
pub struct Identity {
    /// For how many seconds AWS may deny a new one.
    pub spread: u64,
    pub is_global: bool,
    /// AWS chooses them.
    pub is_chosen: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// It may hold a secret, as an environment value may. It is shown only on request.
    Withheld,
    /// It is one, and is never shown.
    Secret,
}

impl Facts {
    /// What an error says is missing, if that is what it says.
    pub fn missing(&self, error: &AwsError) -> Option<Thing> {
        self.missing.iter().find(|(refusal, _)| refusal.is(error)).map(|(_, thing)| *thing)
    }

    /// Whether an error says that the state has moved since it was read.
    pub fn is_conflict(&self, error: &AwsError) -> bool {
        self.conflicts.iter().any(|refusal| refusal.is(error))
    }

    /// Whether an error says that something still uses what was to be deleted.
    pub fn is_in_use(&self, error: &AwsError) -> bool {
        self.in_use.iter().any(|refusal| refusal.is(error))
    }

    /// What the user can do about an error.
    pub fn advice(&self, error: &AwsError) -> Option<&'static str> {
        self.advice.iter().find(|(refusal, _)| refusal.is(error)).map(|(_, step)| *step)
    }

    /// How long an error may last, if it goes away by itself. `wrote` says whether the task has
    /// made a write of that name.
    pub fn passing(&self, error: &AwsError, wrote: impl Fn(&str) -> bool) -> Option<Duration> {
        let follows = |writes: &[&str]| writes.is_empty() || writes.iter().any(|it| wrote(it));
        let found = self.passing.iter().find(|(it, _, after)| it.is(error) && follows(after));
        found.map(|(_, seconds, _)| Duration::from_secs(*seconds))
    }
}

impl Refusal {
    /// A code and a message that it recognises.
    pub fn example(&self) -> (String, String) {
        let first = |text: &'static str| text.split('|').next().unwrap_or(text);
        let phrases = self.says.iter().map(|it| first(it).trim_start_matches('^'));
        (first(self.code).replace('*', "Some"), phrases.collect::<Vec<_>>().join(" "))
    }

    pub fn is(&self, error: &AwsError) -> bool {
        let has_code = |code: &str| match code.strip_prefix('*') {
            Some(end) => error.code.ends_with(end),
            None => error.code == code,
        };
        let says = |phrase: &str| match phrase.strip_prefix('^') {
            Some(start) => error.message.to_lowercase().starts_with(start),
            None => error.says(phrase),
        };
        self.code.split('|').any(has_code) && self.says.iter().all(|it| it.split('|').any(says))
    }
}

/// As the table has it.
impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.code)?;
        match self.says {
            [] => Ok(()),
            says => write!(formatter, " that says \"{}\"", says.join("\" and \"")),
        }
    }
}

impl Command {
    /// The first of `commands` that applies to `input`, with its words filled in. Each word comes
    /// with the pattern that it was made from.
    pub fn first<'c>(
        commands: &'c [Self],
        input: &Value,
    ) -> Option<(&'c Self, Vec<(&'static str, String)>)> {
        commands.iter().find_map(|command| {
            if let Some((text, part)) = command.only_if {
                filled(text, input)?.iter().find(|text| text.contains(part))?;
            }
            let mut words = Vec::new();
            for pattern in command.words.split(' ') {
                words.extend(filled(pattern, input)?.into_iter().map(|word| (pattern, word)));
            }
            Some((command, words))
        })
    }
}

/// A member that is a list gives a word for each of its items.
fn filled(pattern: &str, input: &Value) -> Option<Vec<String>> {
    let Some((before, rest)) = pattern.split_once('{') else { return Some(vec![pattern.into()]) };
    let (choices, after) = rest.split_once('}')?;
    let values = choices.split('|').find_map(|choice| {
        if let Some(text) = choice.strip_prefix('=') {
            return Some(vec![text.to_owned()]);
        }
        let text = |value: &Value| match (value.as_str(), choice.starts_with('/')) {
            (Some(text), true) => text.rsplit('/').next().unwrap_or(text).to_owned(),
            (Some(text), false) => text.to_owned(),
            (None, _) => value.to_string(),
        };
        match input.get(choice.trim_start_matches('/'))? {
            Value::Null => None,
            Value::Array(items) => Some(items.iter().map(text).collect()),
            one => Some(vec![text(one)]),
        }
    })?;
    let after = filled(after, input)?.concat();
    Some(values.into_iter().map(|value| format!("{before}{value}{after}")).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::{SERVICES, ec2, ecs};

    fn words(commands: &[Command], input: Value) -> Option<String> {
        let (_, words) = Command::first(commands, &input)?;
        Some(words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_command_takes_names_lists_and_defaults_from_the_input() {
        let update = |definition| json!({"service": "a/b/{web}", "taskDefinition": definition});
        assert_eq!(
            words(ecs::UPDATE_SERVICE.facts.wait, update("arn:aws:ecs:::task-definition/web:7"))
                .unwrap(),
            "service default/{web} --for stable --task-definition web:7"
        );
        assert_eq!(
            words(ecs::UPDATE_SERVICE.facts.wait, update("arn:aws:ecs:::task-definition/web")),
            None
        );
        assert_eq!(
            words(ec2::STOP_INSTANCES.facts.wait, json!({"InstanceIds": ["i-1", "i-2"]})).unwrap(),
            "instance i-1 i-2 --for stopped"
        );
    }

    #[test]
    fn every_member_that_the_table_names_is_in_the_model() {
        for operation in SERVICES.iter().flat_map(|service| service.operations) {
            let Facts { wait, look, unanswered, counts, .. } = &operation.facts;
            let commands = wait.iter().chain(*look).chain(*unanswered);
            let texts = commands.flat_map(|it| [it.words, it.only_if.unwrap_or_default().0]);
            let slots = texts.flat_map(|text| text.split(['{', '}']).skip(1).step_by(2));
            let members = slots.flat_map(|slot| slot.split('|')).filter(|it| !it.starts_with('='));
            for member in members.chain(counts.iter().map(|(member, _)| *member)) {
                let found = operation.input.member(member.trim_start_matches('/'));
                assert!(found.is_some(), "{operation:?} has no {member}");
            }
        }
    }
}
