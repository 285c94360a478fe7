//! The roles that a profile assumes, where aws-config would not do as the profile says.
//!
//! It passes over `mfa_serial` and `duration_seconds` in silence. And it skips the role, for the
//! environment's or the machine's own credentials, if the role's source is missing or is those keys.

use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::profile::{Profile, ProfileSet};
use aws_config::sts::AssumeRoleProvider;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;

use super::base::keys_of;
use crate::error::with_causes;

pub(super) struct ProfileRoles<'a> {
    /// The selected profile first. Each role is assumed with the next one's credentials.
    profiles: Vec<&'a Profile>,
    /// What the last of them is assumed with. `None` if there is no role.
    pub source: Option<Source<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Profile(&'a Profile),
    Environment,
    Container,
    Instance,
}

impl<'a> ProfileRoles<'a> {
    pub fn find(all: &'a ProfileSet) -> Result<Self, String> {
        let mut roles = Self { profiles: Vec::new(), source: None };
        let mut next = all.get_profile(all.selected_profile()).filter(|it| has_role(it));
        while let Some(profile) = next.take() {
            let name = profile.name();
            if roles.profiles.contains(&profile) {
                return Err(needs_source(name));
            }
            if profile.get("mfa_serial").is_some() {
                return Err(format!(
                    "profile `{name}` has `mfa_serial`, and settle cannot ask for a code. Take its \
                     keys from `aws configure export-credentials`, or give it a `credential_process`"
                ));
            }
            roles.profiles.push(profile);
            match source_of(profile, all)? {
                // A source that has keys ends the chain, even if it has a role too.
                Source::Profile(it) if has_role(it) && keys_of(it).is_none() => next = Some(it),
                source => roles.source = Some(source),
            }
        }
        Ok(roles)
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

fn source_of<'a>(profile: &Profile, all: &'a ProfileSet) -> Result<Source<'a>, String> {
    let named = profile.get("credential_source").map(str::to_ascii_lowercase);
    match (profile.get("source_profile"), named.as_deref()) {
        (Some(source), None) => all.get_profile(source).map(Source::Profile).ok_or_else(|| {
            format!(
                "`{source}`, the `source_profile` of `{}`, is not in the AWS config or \
                 credentials file",
                profile.name()
            )
        }),
        (None, Some("environment")) => Ok(Source::Environment),
        (None, Some("ecscontainer")) => Ok(Source::Container),
        (None, Some("ec2instancemetadata")) => Ok(Source::Instance),
        _ => Err(needs_source(profile.name())),
    }
}

fn needs_source(profile: &str) -> String {
    format!(
        "the role of profile `{profile}` needs either a `source_profile` that leads to credentials, \
         or a `credential_source` of Environment, EcsContainer or Ec2InstanceMetadata"
    )
}

/// The role of a web identity takes neither setting, in botocore too.
pub(super) fn has_role(profile: &Profile) -> bool {
    profile.get("role_arn").is_some() && profile.get("web_identity_token_file").is_none()
}
