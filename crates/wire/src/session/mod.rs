//! Settings, resolved against the environment and the shared config files.

mod bridge;
mod credentials;
pub(crate) mod endpoint;
mod profile_roles;
pub(crate) mod role;
pub(crate) mod settings;
pub(crate) mod signing;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use aws_config::profile::ProfileSet;
use aws_runtime::env_config::EnvConfigValue;
use aws_runtime::env_config::file::EnvConfigFiles;
use aws_types::os_shim_internal::{Env, Fs};
use http::HeaderValue;

use crate::error::{Error, with_causes};
use crate::model::Service;
use crate::transport::HttpOptions;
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
        let environment = chain_environment(&settings);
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
        Ok(Self {
            credentials: CredentialSource::new(&settings, environment.clone(), profile),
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
        let switch = |given: Option<bool>, name: &str| {
            given.unwrap_or_else(|| {
                self.configured(name, None).is_some_and(|on| on.value.eq_ignore_ascii_case("true"))
            })
        };
        let settings = &self.settings;
        let ignored =
            switch(settings.ignore_configured_endpoints, "ignore_configured_endpoint_urls");
        let configured = || self.configured("endpoint_url", Some(service)).filter(|_| !ignored);
        endpoint::resolve(
            service,
            region,
            settings.endpoint_url.clone().or_else(configured),
            switch(settings.use_fips, "use_fips_endpoint"),
            dual_stack || switch(settings.use_dual_stack, "use_dualstack_endpoint"),
        )
    }

    pub fn has_heard_from(&self, endpoint: &Endpoint) -> bool {
        self.contacted.lock().unwrap_or_else(PoisonError::into_inner).contains(&endpoint.url)
    }

    pub fn heard_from(&self, endpoint: &Endpoint) {
        self.contacted.lock().unwrap_or_else(PoisonError::into_inner).insert(endpoint.url.clone());
    }

    /// A shared setting, from `AWS_<NAME>` or the profile, with a service's own value first.
    fn configured(&self, name: &str, service: Option<&Service>) -> Option<Sourced<String>> {
        let variable = format!("AWS_{}", name.to_uppercase());
        let mut setting = EnvConfigValue::new().env(&variable).profile(name);
        if let Some(service) = service {
            setting = setting.service_id(service.id);
        }
        let (value, source) = setting.load(&self.environment, Some(&self.profiles))?;
        Some(Sourced::new(value.into_owned(), source.to_string()))
    }
}

async fn read_profiles(environment: &Env) -> Result<ProfileSet, String> {
    let (disk, files) = (Fs::real(), EnvConfigFiles::default());
    let read = aws_config::profile::load(&disk, environment, &files, None);
    read.await.map_err(|error| with_causes(&error))
}

/// The environment as aws-config should see it. When a profile was asked for, the environment's
/// own keys and web identity are hidden, since they may be another account's.
fn chain_environment(settings: &Settings) -> Env {
    let mut variables: HashMap<_, _> =
        settings.environment.0.clone().into_iter().filter(|(_, value)| !value.is_empty()).collect();
    if let Identity::Profile(profile) = &settings.identity {
        variables.remove("AWS_ACCESS_KEY_ID");
        variables.remove("AWS_WEB_IDENTITY_TOKEN_FILE");
        variables.insert("AWS_PROFILE".into(), profile.value.clone());
    }
    variables.into()
}
