//! Settings, resolved against the environment and the shared config files.

mod base;
mod bridge;
mod configured;
mod credentials;
pub(crate) mod endpoint;
mod profile_roles;
pub(crate) mod role;
pub(crate) mod settings;
pub(crate) mod signing;

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::file::EnvConfigFiles;
use aws_types::os_shim_internal::{Env, Fs};
use http::HeaderValue;

use crate::error::{Error, with_causes};
use crate::model::Service;
use crate::transport::HttpOptions;
use base::Variables;
use configured::Configured;
use credentials::CredentialSource;
use endpoint::Endpoint;
use settings::{Identity, Settings, Sourced};

pub(crate) struct Session {
    pub credentials: CredentialSource,
    pub roles: role::Roles,
    pub user_agent: HeaderValue,
    settings: Settings,
    environment: Env,
    profiles: ProfileSet,
    /// The endpoints that have answered.
    contacted: Mutex<HashSet<String>>,
}

impl Session {
    pub async fn open(mut settings: Settings) -> Result<Self, Error> {
        let variables = chain_variables(&settings);
        let environment = Env::from(variables.clone());
        let profiles = read_profiles(&environment).await.map_err(Error::Settings)?;
        if let Identity::Profile(Sourced { value, source }) = &settings.identity
            && profiles.get_profile(value).is_none()
        {
            return Err(Error::Settings(format!(
                "the profile `{value}` (from {source}) is not in the AWS config or credentials file"
            )));
        }
        let profile = profiles.selected_profile();
        settings.region = settings.region.or_else(|| {
            Some(Sourced::new(profiles.get("region")?.into(), format!("profile `{profile}`")))
        });
        settings.region = settings.region.or(settings.fallback_region.take());
        let http = &mut settings.http;
        http.ca_bundle = http.ca_bundle.take().or_else(|| Some(profiles.get("ca_bundle")?.into()));
        let agent = format!(
            "settle/{} {}",
            env!("CARGO_PKG_VERSION"),
            settings.user_agent_extra.as_deref().unwrap_or_default()
        );
        let sts =
            Configured { settings: &settings, environment: &environment, profiles: &profiles }
                .endpoint_for_credentials();
        Ok(Self {
            credentials: CredentialSource::new(&settings, variables, profile, sts),
            user_agent: HeaderValue::from_str(agent.trim_end())
                .map_err(|_| Error::Settings("the user agent holds a control character".into()))?,
            roles: role::Roles::default(),
            settings,
            environment,
            profiles,
            contacted: Mutex::default(),
        })
    }

    pub fn region(&self) -> Option<&Sourced<String>> {
        self.settings.region.as_ref()
    }

    pub fn named_profile(&self) -> Option<&str> {
        match &self.settings.identity {
            Identity::Profile(profile) => Some(&profile.value),
            _ => None,
        }
    }

    pub fn fault_attempts(&self) -> Option<u32> {
        self.settings.fault_attempts
    }

    pub fn http(&self) -> &HttpOptions {
        &self.settings.http
    }

    pub fn endpoint(
        &self,
        service: &Service,
        region: Option<&Sourced<String>>,
        dual_stack: bool,
    ) -> Result<Endpoint, Error> {
        let Self { settings, environment, profiles, .. } = self;
        Configured { settings, environment, profiles }.endpoint(service, region, dual_stack)
    }

    pub fn has_heard_from(&self, endpoint: &Endpoint) -> bool {
        self.contacted.lock().unwrap_or_else(PoisonError::into_inner).contains(&endpoint.url)
    }

    pub fn heard_from(&self, endpoint: &Endpoint) {
        self.contacted.lock().unwrap_or_else(PoisonError::into_inner).insert(endpoint.url.clone());
    }
}

async fn read_profiles(environment: &Env) -> Result<ProfileSet, String> {
    let (disk, files) = (Fs::real(), EnvConfigFiles::default());
    let read = aws_config::profile::load(&disk, environment, &files, None);
    read.await.map_err(|error| with_causes(&error))
}

/// The environment as aws-config should see it. When a profile was asked for, the environment's
/// own keys and web identity are hidden, since they may be another account's.
fn chain_variables(settings: &Settings) -> Variables {
    let mut variables: Variables =
        settings.environment.0.clone().into_iter().filter(|(_, value)| !value.is_empty()).collect();
    if let Identity::Profile(profile) = &settings.identity {
        variables.remove("AWS_ACCESS_KEY_ID");
        variables.remove("AWS_WEB_IDENTITY_TOKEN_FILE");
        variables.insert("AWS_PROFILE".into(), profile.value.clone());
    } else if let Some(profile) = variables.remove("AWS_DEFAULT_PROFILE") {
        // Where botocore is left to choose, this one comes first.
        variables.insert("AWS_PROFILE".into(), profile);
    }
    variables
}
