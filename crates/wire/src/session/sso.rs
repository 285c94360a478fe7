//! IAM Identity Center. aws-config makes the calls, from a profile and a token that are written
//! out for it in memory, in the one spelling that it reads.

use std::collections::HashMap;

use aws_credential_types::Credentials;
use aws_types::os_shim_internal::Fs;
use jiff::Timestamp;
use serde_json::Value;

use super::configured::Configured;
use super::files::{Profile, Section, SharedFiles};
use super::sdk::{Sdk, Variables, provided};
use super::settings::Sourced;
use super::supplied;
use super::token_cache::{Document, RENEW_WITHIN, TokenCache, sha1_name, text};

/// What aws-config knows the session by, whatever its real name holds.
const STAND_IN: &str = "session";
const HOME: &str = "/memory";
const CONFIG_FILE: &str = "/memory/config";
const RENEWED: [&str; 3] = ["accessToken", "expiresAt", "refreshToken"];

pub(super) struct Sso {
    profile: String,
    account: String,
    role: String,
    region: String,
    /// The name of the `sso-session`, or without one the start URL.
    cache_name: String,
    /// Only the token of an `sso-session` can be renewed.
    has_session: bool,
}

impl Sso {
    pub fn find(profile: &Profile, files: &SharedFiles) -> Result<Option<Self>, String> {
        let own = &profile.settings;
        if !own.has("sso_account_id") && !own.has("sso_role_name") {
            return Ok(None);
        }
        let session = session(own, files)?;
        for (key, shared) in session.iter().flat_map(|session| session.entries()) {
            if let Some(own) = own.lines(key).filter(|own| own.value != shared.value) {
                return Err(format!("{} differs from {}", own.source, shared.source));
            }
        }
        let shared = session.unwrap_or(own);
        let either = |key| word(if shared.has(key) { shared } else { own }, key);
        let start_url = shared.required("sso_start_url")?;
        Ok(Some(Self {
            profile: profile.name.clone(),
            account: either("sso_account_id")?,
            role: either("sso_role_name")?,
            region: word(shared, "sso_region")?,
            cache_name: own.get("sso_session")?.unwrap_or(start_url).value,
            has_session: session.is_some(),
        }))
    }

    pub async fn credentials(&self, sdk: Sdk<'_>) -> Result<Credentials, String> {
        let cache = TokenCache::of_sso(&sdk.configured.settings.environment, &self.cache_name);
        let failed = |reason: String| {
            format!("{reason}. To sign in again, run `aws sso login --profile {}`", self.profile)
        };
        let read = || {
            token(&cache).map_err(|why| failed(format!("cannot use the SSO token {cache}: {why}")))
        };
        let clock = sdk.wire.clock();
        let is_due = self.has_session && clock.until(read()?.1) <= RENEW_WITHIN;
        let _lock = if is_due { cache.lock(clock).await } else { None };
        let (mut token, _) = read()?;

        let path = format!("{HOME}/.aws/sso/cache/{}", sha1_name(STAND_IN));
        let handed = Value::from(token.clone()).to_string();
        let files = [(CONFIG_FILE.into(), self.config()), (path.clone(), handed.clone())];
        let files = Fs::from_map(HashMap::from(files));
        let config = sdk.config(variables(sdk.configured)?, files.clone()).await;
        let credentials = provided(&config).await;

        if let Ok(after) = files.read_to_end(&path).await
            && after != handed.as_bytes()
            && let Ok(after) = serde_json::from_slice::<Document>(&after)
        {
            token.extend(after.into_iter().filter(|(name, _)| RENEWED.contains(&name.as_str())));
            cache.save(&token);
        }
        credentials.map_err(|reason| failed(format!("SSO gave no credentials: {reason}")))
    }

    fn config(&self) -> String {
        let Self { account, role, region, .. } = self;
        let session = match self.has_session {
            true => format!("sso_session={STAND_IN}\n[sso-session {STAND_IN}]\n"),
            false => String::new(),
        };
        format!(
            "[default]\nsso_account_id={account}\nsso_role_name={role}\n{session}\
             sso_region={region}\nsso_start_url={STAND_IN}\n"
        )
    }
}

/// The `sso-session` that a profile names. botocore wants it whole even where it goes unused.
pub(super) fn session<'a>(
    profile: &Section,
    files: &'a SharedFiles,
) -> Result<Option<&'a Section>, String> {
    let Some(Sourced { value: name, source }) = profile.optional("sso_session")? else {
        return Ok(None);
    };
    let session = files.sso_sessions.get(&name).ok_or_else(|| {
        format!("{source} names [sso-session {name}], which is not in the AWS config file")
    })?;
    match ["sso_start_url", "sso_region"].into_iter().find(|key| !session.has(key)) {
        Some(key) => Err(format!("{source} names [sso-session {name}], which has no `{key}`")),
        None => Ok(Some(session)),
    }
}

/// AWS allows no white space in these, and aws-config would take what follows some for a comment.
fn word(section: &Section, key: &str) -> Result<String, String> {
    let Sourced { value, source } = section.required(key)?;
    match value.contains(char::is_whitespace) {
        true => Err(format!("{source} holds white space; a comment needs a line of its own")),
        false => Ok(value),
    }
}

/// The token with its times respelt, and when it expires.
fn token(cache: &TokenCache) -> Result<(Document, Timestamp), String> {
    let mut token = cache.read()?;
    let mut respell = |member: &str| {
        let time = supplied::time(text(&token, member)?, member)?;
        token.insert(member.into(), time.to_string().into());
        Ok::<_, String>(time)
    };
    let expiry = respell("expiresAt")?;
    // Without it the token cannot be renewed, but still serves until it expires.
    if respell("registrationExpiresAt").is_err() {
        token.remove("registrationExpiresAt");
    }
    Ok((token, expiry))
}

fn variables(configured: Configured<'_>) -> Result<Variables, String> {
    let mut variables = Variables::new();
    for service in ["SSO", "SSO_OIDC"] {
        let url = configured.url(service)?;
        variables.extend(url.map(|url| (format!("AWS_ENDPOINT_URL_{service}"), url.value)));
    }
    // aws-config refuses these switches beside an endpoint.
    if variables.is_empty() {
        variables.insert("AWS_USE_FIPS_ENDPOINT".into(), configured.fips().to_string());
        variables.insert("AWS_USE_DUALSTACK_ENDPOINT".into(), configured.dual_stack().to_string());
    }
    variables.insert("HOME".into(), HOME.into());
    variables.insert("AWS_CONFIG_FILE".into(), CONFIG_FILE.into());
    Ok(variables)
}
