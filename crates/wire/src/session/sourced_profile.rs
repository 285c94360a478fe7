//! A named profile whose role is assumed with the environment's keys (`credential_source`).
//!
//! The standard chain cannot serve it: if it saw those keys, it would use them and skip the role.

use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};

use super::settings::{Environment, Identity, Settings};

pub(super) struct SourcedProfile {
    name: String,
    keys: Credentials,
    files: EnvConfigFiles,
}

impl SourcedProfile {
    pub fn find(settings: &Settings, profiles: &ProfileSet) -> Option<Self> {
        let Identity::Profile(name) = &settings.identity else { return None };
        let first = profiles.get_profile(&name.value);
        std::iter::successors(first, |profile| {
            profiles.get_profile(profile.get("source_profile")?)
        })
        .take(profiles.profiles().count())
        .find(|profile| profile.get("credential_source") == Some("Environment"))?;
        let variable = |name| settings.environment.get(name).map(str::to_owned);
        let (id, secret) = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"))?;
        let keys = Credentials::new(id, secret, variable("AWS_SESSION_TOKEN"), None, "environment");
        Some(Self { name: name.value.clone(), keys, files: files(&settings.environment) })
    }

    pub fn provider(&self, config: &ProviderConfig) -> ProfileFileCredentialsProvider {
        ProfileFileCredentialsProvider::builder()
            .configure(config)
            .profile_name(&self.name)
            .profile_files(self.files.clone())
            .with_custom_provider("Environment", self.keys.clone())
            .build()
    }
}

fn files(environment: &Environment) -> EnvConfigFiles {
    let files = match environment.get("AWS_CONFIG_FILE") {
        Some(path) => EnvConfigFiles::builder().with_file(EnvConfigFileKind::Config, path),
        None => EnvConfigFiles::builder().include_default_config_file(true),
    };
    // A file that is named here must exist, unlike a default one.
    match environment
        .get("AWS_SHARED_CREDENTIALS_FILE")
        .filter(|path| std::path::Path::new(path).exists())
    {
        Some(path) => files.with_file(EnvConfigFileKind::Credentials, path).build(),
        None => files.include_default_credentials_file(true).build(),
    }
}
