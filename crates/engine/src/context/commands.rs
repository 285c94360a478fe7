//! Commands for the user to run, which reach the same account as this context's calls.

use std::any::Any;
use std::sync::Arc;

use super::{Context, Reader, Rehearsal};
use crate::arn::Arn;
use crate::resume::{Awaited, Shell};

/// What a task asks of its waits beyond their state. A command that resumes one must ask the same.
pub trait Terms: Any + Send + Sync {
    /// Those of `settle wait`.
    fn flags(&self, awaited: &Awaited) -> Vec<String>;
}

impl Shell for Reader<'_> {
    fn aws(&self, words: &[&str]) -> String {
        self.aws_command(words)
    }

    fn wait(&self, awaited: &Awaited) -> String {
        let mut words = vec!["wait".to_owned(), awaited.kind.to_owned()];
        words.extend(awaited.names.iter().cloned().chain(["--for".into(), awaited.state.into()]));
        words.extend(awaited.pins.iter().flat_map(|(flag, it)| [format!("--{flag}"), it.clone()]));
        words.extend(self.terms.iter().flat_map(|terms| terms.flags(awaited)));
        self.settle_command(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }
}

impl Shell for Context<'_> {
    fn aws(&self, words: &[&str]) -> String {
        self.aws_command(words)
    }

    fn wait(&self, awaited: &Awaited) -> String {
        Reader::wait(self, awaited)
    }
}

impl Reader<'_> {
    /// The same context, whose waits are held to `terms`.
    pub fn on_terms(&self, terms: impl Terms) -> Self {
        Self { terms: Some(Arc::new(terms)), ..self.clone() }
    }

    pub fn terms<T: Terms + Copy + Default>(&self) -> T {
        let terms = self.terms.as_deref().and_then(|terms| (terms as &dyn Any).downcast_ref());
        terms.copied().unwrap_or_default()
    }

    /// An AWS CLI command for this task's region, profile and endpoint, quoted for a shell.
    pub fn aws_command(&self, words: &[&str]) -> String {
        self.aws_command_in(None, words)
    }

    pub fn aws_command_in(&self, region: Option<&str>, words: &[&str]) -> String {
        self.without_role(self.command("aws", region, words))
    }

    /// The same for a command of settle's that writes.
    pub fn own_settle_command(&self, words: &[&str]) -> String {
        self.without_role(self.command("settle", None, words))
    }

    fn without_role(&self, command: String) -> String {
        match self.reach.role.as_ref().and_then(|role| Arn::read(&role.arn)) {
            // Such a command assumes a role only through a profile, and this one may be only for reading.
            Some(role) => format!("{command} # in account {}", quoted([role.account])),
            None => command + self.whose_keys(),
        }
    }

    /// The same for `settle wait` or `settle why`.
    pub fn settle_command(&self, words: &[&str]) -> String {
        let mut command = self.command("settle", None, words);
        if let Some(role) = &self.reach.role {
            command += &format!(" --assume-role {}", quoted([role.arn.as_str()]));
            if role.external_id.is_some() {
                command += r#" --external-id "${EXTERNAL_ID:?}""#;
            }
        }
        command + self.whose_keys()
    }

    /// A command of the CDK's, which names its own region and has no flag for an endpoint.
    pub fn cdk_command(&self, words: &[&str]) -> String {
        let profile = self.client.profile().map(|profile| ["--profile", profile]);
        let command = quoted(words.iter().copied().chain(profile.into_iter().flatten()));
        match (&self.run.rehearsal, self.endpoint_word()) {
            // A variable for one service's endpoint would outrank this one, so the keys are idle too.
            (Some(_), Some(url)) => format!(
                "AWS_ENDPOINT_URL={url} AWS_PROFILE= AWS_ACCESS_KEY_ID=none \
                 AWS_SECRET_ACCESS_KEY=none {command}"
            ),
            (None, Some(url)) => format!("AWS_ENDPOINT_URL={url} {command}"),
            (_, None) => command,
        }
    }

    fn command(&self, program: &str, region: Option<&str>, words: &[&str]) -> String {
        let region = region.or(self.client.region()).map(|region| ["--region", region]);
        let profile = self.client.profile().map(|profile| ["--profile", profile]);
        let flags = region.into_iter().chain(profile).flatten();
        let command = quoted([program].into_iter().chain(words.iter().copied()).chain(flags));
        match (&self.run.rehearsal, self.endpoint_word()) {
            (Some(Rehearsal { flag, .. }), _) if program == "settle" => {
                format!("{command} {}", quoted_flag(flag))
            }
            (_, Some(url)) => format!("{command} --endpoint-url {url}"),
            (_, None) => command,
        }
    }

    /// The endpoint that printed commands are given, if they need one.
    pub fn endpoint_word(&self) -> Option<String> {
        let rehearsed = self.run.rehearsal.as_ref().map(|it| &it.endpoint_url);
        Some(match rehearsed.or(self.reach.endpoint_url.as_ref())? {
            // It may hold a password. The shell refuses to go on, to AWS itself, without it.
            url if url.contains(['@', '?']) => r#""${ENDPOINT_URL:?}""#.to_owned(),
            url => quoted([url.as_str()]),
        })
    }

    fn whose_keys(&self) -> &'static str {
        let are_needed = self.reach.has_own_keys && self.run.rehearsal.is_none();
        if are_needed { " # with the keys that the task has" } else { "" }
    }
}

/// Quotes only the value, so that `--flag=value` stays readable.
fn quoted_flag(flag: &str) -> String {
    let with_value = |(name, value)| format!("{name}={}", quoted([value]));
    flag.split_once('=').map_or_else(|| flag.to_owned(), with_value)
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}
