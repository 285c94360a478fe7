//! Credentials that stay fresh for as long as their source can supply them.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_types::os_shim_internal::Env;
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::base::{Base, Variables, keys_in};
use super::endpoint::Endpoint;
use super::profile_roles::ProfileRoles;
use super::settings::{Environment, Identity, Settings, Sourced};
use super::{bridge, read_profiles};
use crate::clock::system_time;
use crate::error::{Error, with_causes};
use crate::transport::HttpOptions;
use crate::wire::Wire;

const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);
/// How often a source that hands back nearly expired credentials is asked again.
const RENEW_INTERVAL: Duration = Duration::from_secs(20);

pub(crate) struct CredentialSource {
    identity: Identity,
    profile: String,
    region: String,
    environment: Environment,
    /// The same, as aws-config is to see it.
    variables: Variables,
    /// The URL of STS, or why there is none.
    sts: Result<String, String>,
    http: HttpOptions,
    held: Mutex<Option<(Credentials, Timestamp)>>,
}

impl CredentialSource {
    pub(super) fn new(
        settings: &Settings,
        variables: Variables,
        profile: &str,
        sts: Result<Endpoint, Error>,
    ) -> Self {
        Self {
            identity: settings.identity.clone(),
            profile: profile.to_owned(),
            region: settings.region.as_ref().map_or("us-east-1", |region| &region.value).to_owned(),
            environment: settings.environment.clone(),
            variables,
            sts: sts.map(|endpoint| endpoint.url).map_err(|error| error.to_string()),
            http: settings.http.clone(),
            held: Mutex::default(),
        }
    }

    /// Where the credentials come from, for messages.
    pub fn origin(&self) -> String {
        match &self.identity {
            Identity::Keys(keys) => keys.source.clone(),
            Identity::Profile(Sourced { value, source }) => {
                format!("profile `{value}` (chosen by {source})")
            }
            Identity::Ambient => format!(
                "the environment, profile `{}`, or this machine's web identity, container or \
                 instance role",
                self.profile
            ),
        }
    }

    /// Tells one source from another without asking STS whose it is.
    pub fn fingerprint(&self) -> &str {
        match &self.identity {
            Identity::Keys(keys) => &keys.value.access_key,
            _ => &self.profile,
        }
    }

    pub async fn current(&self, wire: &Wire) -> Result<Credentials, Error> {
        let clock = wire.clock();
        let mut held = self.held.lock().await;
        let expires_within = |credentials: &Credentials, margin: Duration| {
            credentials.expiry().is_some_and(|expiry| expiry <= system_time(clock.after(margin)))
        };
        if let Some((credentials, resolved)) = &*held {
            let asked_lately = clock.since(*resolved) < RENEW_INTERVAL;
            let margin = if asked_lately { Duration::ZERO } else { RENEW_BEFORE_EXPIRY };
            if !expires_within(credentials, margin) {
                return Ok(credentials.clone());
            }
        }
        let credentials = match (self.resolve(wire).await, held.take()) {
            (Ok(fresh), _) => fresh,
            (Err(_), Some((old, _))) if !expires_within(&old, Duration::ZERO) => old,
            (Err(reason), Some(_)) => {
                return Err(Error::ExpiredCredentials { origin: self.origin(), reason });
            }
            (Err(reason), None) => {
                return Err(Error::NoCredentials { origin: self.origin(), reason });
            }
        };
        *held = Some((credentials.clone(), clock.now()));
        Ok(credentials)
    }

    /// Other credentials than those that AWS turned down, if the source has any.
    pub async fn replace(&self, wire: &Wire, stale: &Credentials) -> Option<Credentials> {
        let mut held = self.held.lock().await;
        let fresh = self.resolve(wire).await.ok().filter(|fresh| {
            fresh.access_key_id() != stale.access_key_id()
                || fresh.secret_access_key() != stale.secret_access_key()
                || fresh.session_token() != stale.session_token()
        })?;
        *held = Some((fresh.clone(), wire.clock().now()));
        Some(fresh)
    }

    /// Builds the chain anew each time, because a chain reads its files only once.
    async fn resolve(&self, wire: &Wire) -> Result<Credentials, String> {
        if let Identity::Keys(Sourced { value: keys, .. }) = &self.identity {
            let token = keys.session_token.as_ref().map(|token| token.expose().to_owned());
            return Ok(Credentials::new(
                &keys.access_key,
                keys.secret_key.expose(),
                token,
                None,
                "keys",
            ));
        }
        // The environment's keys come before any profile that was not asked for.
        if self.variables.contains_key("AWS_ACCESS_KEY_ID") {
            let half = "AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not";
            return keys_in(&self.environment).ok_or_else(|| half.into());
        }
        let profiles = read_profiles(&self.variables.clone().into()).await?;
        let roles = ProfileRoles::find(&profiles)?;
        let base = Base::find(&roles, &profiles, self.variables.clone(), &self.environment);
        let base = match base.await? {
            Base::Keys(keys) => keys,
            Base::Chain(variables) => provided(&self.config(wire, variables.into()).await).await?,
            Base::WebIdentity(variables) => provided(&self.for_sts(wire, variables).await?).await?,
        };
        if roles.source.is_none() {
            return Ok(base);
        }
        roles.assume(base, &self.for_sts(wire, self.variables.clone()).await?).await
    }

    /// aws-config's providers take an endpoint only from a variable, and refuse one beside these
    /// switches, which the URL already follows.
    async fn for_sts(&self, wire: &Wire, mut variables: Variables) -> Result<SdkConfig, String> {
        let url = self.sts.as_ref()?.trim_end_matches('/');
        variables.insert("AWS_ENDPOINT_URL_STS".into(), url.into());
        let switches = [
            "AWS_USE_FIPS_ENDPOINT",
            "AWS_USE_DUALSTACK_ENDPOINT",
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
        ];
        variables.extend(switches.map(|name| (name.into(), "false".into())));
        Ok(self.config(wire, variables.into()).await)
    }

    async fn config(&self, wire: &Wire, environment: Env) -> SdkConfig {
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .env(environment)
            .region(Region::new(self.region.clone()))
            .retry_config(RetryConfig::standard().with_max_attempts(5))
            .http_client(bridge::http_client(wire.transport.clone(), self.http.clone()));
        Box::pin(loader.load()).await
    }
}

async fn provided(config: &SdkConfig) -> Result<Credentials, String> {
    let chain = config.credentials_provider().ok_or("no provider is set up")?;
    chain.provide_credentials().await.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => "none of them has any".to_owned(),
        other => with_causes(&other),
    })
}
