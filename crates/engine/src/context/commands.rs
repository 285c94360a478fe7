//! Commands for the user to run, which reach the same account as this context's calls.

use settle_wire::Role;

use super::Context;
use crate::arn::Arn;

/// What a shell that has only the run's environment would lack, beside the region and the profile.
#[derive(Clone, Default)]
pub(crate) struct Reach {
    pub endpoint_url: Option<String>,
    pub has_own_keys: bool,
    pub role: Option<Role>,
}

impl Context<'_> {
    /// An AWS CLI command for this task's region, profile and endpoint, quoted for a shell.
    pub fn aws_command(&self, words: &[&str]) -> String {
        self.aws_command_in(None, words)
    }

    pub fn aws_command_in(&self, region: Option<&str>, words: &[&str]) -> String {
        let command = self.command("aws", region, words);
        match self.reach.role.as_ref().and_then(|role| Arn::read(&role.arn)) {
            // The AWS CLI assumes a role only through a profile, and this one may be only for reading.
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

    fn command(&self, program: &str, region: Option<&str>, words: &[&str]) -> String {
        let region = region.or(self.client.region()).map(|region| ["--region", region]);
        let profile = self.client.profile().map(|profile| ["--profile", profile]);
        let flags = region.into_iter().chain(profile).flatten();
        let command = quoted([program].into_iter().chain(words.iter().copied()).chain(flags));
        match self.reach.endpoint_url.as_deref() {
            // It may hold a password. The shell refuses to go on, to AWS itself, without it.
            Some(url) if url.contains(['@', '?']) => {
                command + r#" --endpoint-url "${ENDPOINT_URL:?}""#
            }
            Some(url) => format!("{command} --endpoint-url {}", quoted([url])),
            None => command,
        }
    }

    fn whose_keys(&self) -> &'static str {
        if self.reach.has_own_keys { " # with the keys that the task has" } else { "" }
    }
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}
