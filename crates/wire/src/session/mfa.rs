//! The sessions of roles that need an MFA code. A code is asked for once in a run, since a second
//! question could hold up a wait that nobody is watching.

use std::collections::HashMap;
use std::time::Duration;

use aws_credential_types::Credentials;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::sync::Mutex;

use super::issuer::Issuer;
use super::profile_role::ProfileRole;
use super::supplied::{self, expires_within};
use super::token_cache::TokenCache;
use crate::secret::Secret;

/// The AWS CLI takes a session with less than this to live for one that has ended.
const WORTH_STARTING_WITH: Duration = Duration::from_secs(15 * 60);

/// Puts a question to a person, and gives the answer.
pub type AskSecret = fn(String) -> BoxFuture<'static, Option<Secret>>;

#[derive(Default)]
pub(crate) struct Mfa {
    pub ask: Option<AskSecret>,
    /// A failure is kept too, or every task and host would ask again.
    sessions: Mutex<HashMap<String, Result<Credentials, String>>>,
}

impl Mfa {
    pub(super) async fn session(
        &self,
        issuer: Issuer<'_>,
        role: &ProfileRole,
        caller: Credentials,
    ) -> Result<Credentials, String> {
        let (clock, name, profile) = (issuer.wire.clock(), cache_name(role), &role.profile);
        let mut sessions = self.sessions.lock().await;
        let earlier = sessions.get(&name);
        let ask = self.ask.filter(|_| earlier.is_none());
        let margin = if ask.is_some() { WORTH_STARTING_WITH } else { Duration::ZERO };
        let cache = TokenCache::of_cli(&issuer.configured.settings.environment, &name);
        let saved = cache.read().ok().and_then(|it| supplied::read(it.get("Credentials")?).ok());
        let usable = (saved.iter().chain(earlier.into_iter().flatten()))
            .filter(|session| !expires_within(session, clock, margin))
            .max_by_key(|session| session.expiry());
        let way_out = format!(
            "Run `aws sts get-caller-identity --profile {profile}` first: the AWS CLI asks for the \
             code, and settle then uses its session"
        );
        let session = match (usable, ask, earlier) {
            (Some(session), ..) => Ok(session.clone()),
            (None, Some(ask), _) => with_code(ask, issuer, role, caller).await,
            (None, None, Some(Err(reason))) => Err(reason.clone()),
            (None, None, Some(Ok(_))) => Err(format!(
                "the MFA session of profile `{profile}` has ended, and settle asks for a code only \
                 once in a run. A higher `duration_seconds` makes it last longer"
            )),
            (None, None, None) => Err(format!(
                "profile `{profile}` has `mfa_serial`, and settle cannot ask for a code without a \
                 terminal, or under Ansible. {way_out}"
            )),
        };
        sessions.insert(name, session.clone());
        session
    }
}

async fn with_code(
    ask: AskSecret,
    issuer: Issuer<'_>,
    role: &ProfileRole,
    caller: Credentials,
) -> Result<Credentials, String> {
    let (profile, serial) = (&role.profile, role.mfa_serial.as_deref().unwrap_or_default());
    // Anything else may be a password that was typed by mistake, and is not sent.
    let is_code = |code: &Secret| {
        code.expose().len() == 6 && code.expose().bytes().all(|byte| byte.is_ascii_digit())
    };
    let code = (ask(format!("MFA code for {serial} (profile {profile}):")).await.filter(is_code))
        .ok_or_else(|| format!("profile `{profile}` needs an MFA code of six digits"))?;
    role.assume(issuer, caller, Some(code)).await
}

/// What the AWS CLI files a session under: its request, as Python writes JSON, with sorted keys.
fn cache_name(role: &ProfileRole) -> String {
    let request = [
        ("DurationSeconds", json!(role.seconds)),
        ("ExternalId", json!(role.external_id)),
        ("RoleArn", json!(role.arn)),
        ("RoleSessionName", json!(role.session_name)),
        ("SerialNumber", json!(role.mfa_serial)),
    ];
    let given = request.iter().filter(|(_, value)| !value.is_null());
    let members: Vec<_> = given.map(|(name, value)| format!("\"{name}\": {value}")).collect();
    format!("{{{}}}", members.join(", "))
}
