//! A file in which the AWS CLI keeps a session. Its name is a hash, so only one can match.

use std::fmt;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};
use settle_python::{expand, expand_user};
use sha1::Sha1;
use sha2::Sha256;
use tempfile::NamedTempFile;

use super::settings::Environment;
use crate::clock::Clock;

/// A token with less than this to live is renewed.
pub(super) const RENEW_WITHIN: Duration = Duration::from_secs(300);
const LOCK_INTERVAL: Duration = Duration::from_millis(50);
const LOCK_ATTEMPTS: u32 = 600;

pub(super) type Document = Map<String, Value>;

pub(super) struct TokenCache {
    folder: PathBuf,
    path: PathBuf,
}

impl TokenCache {
    pub fn of_sso(environment: &Environment, name: &str) -> Self {
        Self::new(in_home("~/.aws/sso/cache", environment), &sha1_name(name))
    }

    pub fn of_cli(environment: &Environment, name: &str) -> Self {
        Self::new(in_home("~/.aws/cli/cache", environment), &sha1_name(name))
    }

    pub fn of_login(environment: &Environment, session: &str) -> Self {
        let folder = environment.get("AWS_LOGIN_CACHE_DIRECTORY").unwrap_or("~/.aws/login/cache");
        let name = file_name(&<Sha256 as sha2::Digest>::digest(session));
        Self::new(expand(folder, |name| environment.0.get(name)), &name)
    }

    fn new(folder: String, name: &str) -> Self {
        let folder = PathBuf::from(folder);
        Self { path: folder.join(name), folder }
    }

    pub fn read(&self) -> Result<Document, String> {
        let bytes = std::fs::read(&self.path).map_err(|error| error.to_string())?;
        // The parser's own message could quote a token.
        serde_json::from_slice(&bytes).map_err(|_| "it is not a JSON object".into())
    }

    /// Replaces the file in one step, for its owner alone to read. A cache that cannot be written
    /// is no reason to stop.
    pub fn save(&self, document: &Document) {
        let write = || -> io::Result<()> {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(document)?)?;
            file.persist(&self.path)?;
            Ok(())
        };
        let _ = write();
    }

    /// Keeps settle's other processes, such as Ansible's forks, from renewing at the same time: a
    /// renewal can use up the refresh token. The lock lasts as long as the result.
    pub async fn lock(&self, clock: Clock) -> Option<File> {
        let folder = File::open(&self.folder).ok()?;
        for _ in 0..LOCK_ATTEMPTS {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => clock.sleep(LOCK_INTERVAL).await,
                _ => break,
            }
        }
        Some(folder)
    }
}

impl fmt::Display for TokenCache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(formatter)
    }
}

pub(super) fn text<'a>(document: &'a Document, member: &str) -> Result<&'a str, String> {
    document.get(member).and_then(Value::as_str).ok_or_else(|| format!("it has no `{member}`"))
}

fn sha1_name(name: &str) -> String {
    file_name(&<Sha1 as sha1::Digest>::digest(name))
}

fn file_name(hash: &[u8]) -> String {
    hash.iter().map(|byte| format!("{byte:02x}")).chain([".json".into()]).collect()
}

fn in_home(path: &str, environment: &Environment) -> String {
    expand_user(path, |name| environment.0.get(name))
}
