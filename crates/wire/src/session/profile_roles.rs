//! The roles that a profile assumes, where aws-config would not do as the profile says.
//!
//! It passes over `mfa_serial` and `duration_seconds` in silence. And with `credential_source =
//! Environment` it would use the environment's keys themselves, and skip the role.

use std::collections::HashMap;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::profile::{Profile, ProfileSet};
use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_types::os_shim_internal::Env;

use super::settings::Environment;
use crate::error::with_causes;

pub(super) struct ProfileRoles<'a> {
    /// The selected profile first. Each role is assumed with the next one's credentials.
    profiles: Vec<&'a Profile>,
    /// The profile after the last of them, unless that one has a `credential_source`.
    source: Option<&'a Profile>,
}

/// The credentials with which the first role is assumed.
pub(super) enum Base {
    Keys(Credentials),
    /// What the standard chain finds in this environment, which leaves it only one source.
    Chain(Env),
}

impl<'a> ProfileRoles<'a> {
    /// `None` if aws-config can serve the selected profile.
    pub fn find(all: &'a ProfileSet) -> Result<Option<Self>, String> {
        let (mut profiles, mut next) = (Vec::new(), all.get_profile(all.selected_profile()));
        // A source that has keys ends the chain, even if it has a role too.
        while let Some(profile) = next.filter(|it| has_role(it) && !profiles.contains(it))
            && (profiles.is_empty() || keys_of(profile).is_none())
        {
            profiles.push(profile);
            next = profile.get("source_profile").and_then(|name| all.get_profile(name));
        }
        if let Some(profile) = profiles.iter().find(|it| it.get("mfa_serial").is_some()) {
            return Err(format!(
                "profile `{}` has `mfa_serial`, and settle cannot ask for a code. Take its keys \
                 from `aws configure export-credentials`, or give it a `credential_process`",
                profile.name()
            ));
        }
        let is_ours = profiles.iter().any(|profile| {
            profile.get("duration_seconds").is_some()
                || profile.get("credential_source") == Some("Environment")
        });
        Ok(is_ours.then_some(Self { profiles, source: next }))
    }

    pub fn base(&self, environment: &Environment) -> Result<Base, String> {
        let mut variables: HashMap<_, _> = environment.0.clone().into_iter().collect();
        let hidden = ["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_PROFILE"];
        variables.retain(|name, value| !value.is_empty() && !hidden.contains(&name.as_str()));
        let named = self.profiles.last().and_then(|last| last.get("credential_source"));
        match (self.source, named) {
            (Some(source), None) if let Some(keys) = keys_of(source) => {
                return Ok(Base::Keys(keys));
            }
            (Some(source), None) if !has_role(source) => {
                variables.insert("AWS_PROFILE".into(), source.name().into());
            }
            (None, Some("Environment")) => {
                let keys = keys(|name| environment.get(&name.to_uppercase()));
                let none = "its `credential_source` is the environment, which has no keys";
                return keys.map(Base::Keys).ok_or_else(|| none.into());
            }
            (None, Some("EcsContainer" | "Ec2InstanceMetadata")) => {
                let files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"];
                variables.extend(files.map(|name| (name.into(), "/dev/null".into())));
            }
            _ => {
                return Err("its role needs either a `source_profile` that leads to credentials, \
                            or a `credential_source`"
                    .into());
            }
        }
        if named != Some("EcsContainer") {
            variables.retain(|name, _| !name.starts_with("AWS_CONTAINER_CREDENTIALS_"));
        }
        if named != Some("Ec2InstanceMetadata") {
            variables.insert("AWS_EC2_METADATA_DISABLED".into(), "true".into());
        }
        Ok(Base::Chain(variables.into()))
    }

    pub async fn assume(
        &self,
        mut credentials: Credentials,
        config: &SdkConfig,
    ) -> Result<Credentials, String> {
        for profile in self.profiles.iter().rev() {
            let arn = profile.get("role_arn").unwrap_or_default();
            let mut role = AssumeRoleProvider::builder(arn).configure(config);
            if let Some(id) = profile.get("external_id") {
                role = role.external_id(id);
            }
            if let Some(name) = profile.get("role_session_name") {
                role = role.session_name(name);
            }
            if let Some(text) = profile.get("duration_seconds") {
                let seconds: u16 = text.parse().map_err(|_| {
                    format!("`duration_seconds` must be from 900 to 43200, not {text:?}")
                })?;
                role = role.session_length(Duration::from_secs(seconds.into()));
            }
            let provider = role.build_from_provider(credentials).await;
            credentials =
                provider.provide_credentials().await.map_err(|error| with_causes(&error))?;
        }
        Ok(credentials)
    }
}

/// The role of a web identity takes neither setting, in botocore too.
fn has_role(profile: &Profile) -> bool {
    profile.get("role_arn").is_some() && profile.get("web_identity_token_file").is_none()
}

fn keys_of(profile: &Profile) -> Option<Credentials> {
    keys(|name| profile.get(name))
}

fn keys<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Option<Credentials> {
    let (id, secret) = get("aws_access_key_id").zip(get("aws_secret_access_key"))?;
    Some(Credentials::new(id, secret, get("aws_session_token").map(Into::into), None, "keys"))
}
