//! Hands aws-config one source of credentials, and nothing else that it could choose.

use std::collections::HashMap;

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_types::os_shim_internal::{Env, Fs};

use super::bridge;
use super::configured::Configured;
use super::files::Profile;
use super::keys::check_header;
use super::settings::Environment;
use crate::error::with_causes;
use crate::wire::Wire;

/// An environment for aws-config.
pub(super) type Variables = HashMap<String, String>;

/// What it takes to ask for credentials.
#[derive(Clone, Copy)]
pub(super) struct Sdk<'a> {
    pub wire: &'a Wire,
    pub configured: Configured<'a>,
}

/// The variables that describe it to aws-config.
pub(super) struct WebIdentity(Variables);

impl WebIdentity {
    /// Each of the variables outranks its setting in the profile.
    pub fn find(profile: &Profile, ambient: &Environment) -> Result<Option<Self>, String> {
        let setting = |key: &str| {
            let variable = format!("AWS_{}", key.to_uppercase());
            let found = match ambient.first(&[&variable]) {
                None => profile.settings.get(key)?,
                found => found,
            };
            Ok::<_, String>(found.map(|found| (variable, found)))
        };
        let Some(token) = setting("web_identity_token_file")? else { return Ok(None) };
        let role = setting("role_arn")?.ok_or_else(|| {
            format!("{} needs a role, in `role_arn` or AWS_ROLE_ARN", token.1.source)
        })?;
        let all = [token, role].into_iter().chain(setting("role_session_name")?);
        Ok(Some(Self(all.map(|(variable, found)| (variable, found.value)).collect())))
    }

    pub async fn credentials(self, sdk: Sdk<'_>) -> Result<Credentials, String> {
        let credentials = provided(&sdk.for_sts(self.0).await?).await;
        credentials.map_err(|reason| format!("cannot assume the web identity's role: {reason}"))
    }
}

impl Sdk<'_> {
    pub async fn container_credentials(self) -> Result<Credentials, String> {
        let environment = &self.configured.settings.environment;
        let variable = "AWS_CONTAINER_AUTHORIZATION_TOKEN";
        match environment.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            Some(path) => {
                let token = std::fs::read_to_string(path).map_err(|error| {
                    format!("cannot read {path} (from {variable}_FILE): {error}")
                })?;
                check_header(&token, path)?;
            }
            None => check_header(environment.get(variable).unwrap_or_default(), variable)?,
        }
        let mut variables = Variables::from_iter(environment.0.clone());
        variables.retain(|name, value| name.starts_with("AWS_CONTAINER_") && !value.is_empty());
        let credentials = provided(&self.config(variables, Fs::real()).await).await;
        credentials.map_err(|reason| format!("cannot get the container's credentials: {reason}"))
    }

    pub async fn for_sts(
        self,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<SdkConfig, String> {
        let mut variables = Variables::from_iter(variables);
        variables.insert("AWS_ENDPOINT_URL_STS".into(), self.configured.sts_url()?);
        Ok(self.config(variables, Fs::real()).await)
    }

    pub async fn config(self, mut variables: Variables, files: Fs) -> SdkConfig {
        for (name, value) in [
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ] {
            variables.entry(name.into()).or_insert_with(|| value.into());
        }
        let http = self.configured.settings.http.clone();
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .env(Env::from(variables))
            .fs(files)
            .region(Region::new(self.configured.region().to_owned()))
            .retry_config(RetryConfig::standard().with_max_attempts(5))
            .http_client(bridge::http_client(self.wire.transport.clone(), http));
        Box::pin(loader.load()).await
    }
}

pub(super) async fn provided(config: &SdkConfig) -> Result<Credentials, String> {
    let chain = config.credentials_provider().ok_or("no provider is set up")?;
    chain.provide_credentials().await.map_err(|error| with_causes(&error))
}
