//! `credential_process`, run as botocore runs it: with no shell, and in the task's environment.
//! The program may choose the account by a variable.

use std::process::Stdio;

use aws_credential_types::Credentials;
use serde_json::Value;
use settle_python::split_words;
use tokio::process::Command;

use super::settings::{Environment, Sourced};
use super::supplied;

pub(super) async fn credentials(
    Sourced { value: command, source }: &Sourced<String>,
    environment: &Environment,
) -> Result<Credentials, String> {
    // The command's words are never quoted, since they can hold a password.
    let words = split_words(command).unwrap_or_default();
    let (program, arguments) = (words.split_first())
        .ok_or_else(|| format!("{source} is empty, or has a quote that is not closed"))?;
    let mut command = Command::new(program);
    command.args(arguments).envs(&environment.0).stdin(Stdio::inherit()).kill_on_drop(true);
    let output = command.output().await.map_err(|error| {
        format!("cannot start {source}: {error}. No shell reads it, so `~` and `$` are plain text")
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{source} failed ({}): {}", output.status, complaint.trim()));
    }
    let unusable = |reason: &str| format!("cannot use what {source} printed: {reason}");
    let document: Value =
        serde_json::from_slice(&output.stdout).map_err(|_| unusable("it is not JSON"))?;
    if document["Version"] != 1 {
        return Err(unusable("its `Version` is not 1"));
    }
    supplied::read(&document).map_err(|reason| unusable(&reason))
}
