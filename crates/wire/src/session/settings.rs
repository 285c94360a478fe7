//! Where, and as whom, calls are made. Each setting remembers where it came from, for messages.

use std::collections::BTreeMap;
use std::fmt;

use crate::secret::Secret;
use crate::transport::HttpOptions;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sourced<T> {
    pub value: T,
    /// Such as "the `region` option" or "AWS_REGION".
    pub source: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Keys {
    pub access_key: String,
    pub secret_key: Secret,
    pub session_token: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub enum Identity {
    /// The standard chain: environment, profile, web identity, container, instance.
    #[default]
    Ambient,
    Profile(Sourced<String>),
    Keys(Sourced<Keys>),
}

/// Environment variables. Their values can be secrets, so `Debug` shows only names.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
pub struct Environment(pub BTreeMap<String, String>);

/// What is left out here comes from `environment` and the shared config files.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub struct Settings {
    pub region: Option<Sourced<String>>,
    /// For when the profile has no region either.
    pub fallback_region: Option<Sourced<String>>,
    pub identity: Identity,
    pub endpoint_url: Option<Sourced<String>>,
    pub use_fips: Option<bool>,
    pub use_dual_stack: Option<bool>,
    pub ignore_configured_endpoints: Option<bool>,
    pub user_agent_extra: Option<String>,
    /// How often a call is sent in the face of server and network errors.
    pub fault_attempts: Option<u32>,
    pub http: HttpOptions,
    /// Stands in for the process's whole environment.
    pub environment: Environment,
}

impl<T> Sourced<T> {
    pub fn new(value: T, source: impl Into<String>) -> Self {
        Self { value, source: source.into() }
    }
}

impl Environment {
    pub fn of_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// These variables, with `other`'s laid over them.
    pub fn under(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set.
    pub fn first(&self, names: &[&str]) -> Option<Sourced<String>> {
        names.iter().find_map(|name| Some(Sourced::new(self.get(name)?.to_owned(), *name)))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

impl Settings {
    /// Where botocore is left to choose, AWS_DEFAULT_PROFILE comes first.
    pub(crate) fn profile_name(&self) -> &str {
        match &self.identity {
            Identity::Profile(profile) => &profile.value,
            _ => (self.environment.get("AWS_DEFAULT_PROFILE"))
                .or(self.environment.get("AWS_PROFILE"))
                .unwrap_or("default"),
        }
    }

    /// Keeps only the region, and reads no config file.
    pub(crate) fn sealed(self, region: &str) -> Self {
        let keys = Keys {
            access_key: "AKIASEALED".into(),
            secret_key: Secret::new("sealed"),
            session_token: None,
        };
        let no_file = |name: &str| (name.to_owned(), "/dev/null".to_owned());
        Self {
            region: self.region.or_else(|| Some(Sourced::new(region.to_owned(), "the default"))),
            identity: Identity::Keys(Sourced::new(keys, "the built-in keys")),
            environment: Environment(
                ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].map(no_file).into(),
            ),
            ..Self::default()
        }
    }
}
