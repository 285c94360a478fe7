//! The credentials that come before any role, chosen in botocore's order.
//!
//! aws-config has another order, and so could act on another account. It is left one source.

use std::collections::HashMap;

use aws_config::profile::{Profile, ProfileSet};
use aws_credential_types::Credentials;

use super::profile_roles::{ProfileRoles, Source, has_role};
use super::read_profiles;
use super::settings::Environment;

/// An environment for aws-config.
pub(super) type Variables = HashMap<String, String>;

const CONFIG_FILE: &str = "AWS_CONFIG_FILE";
const WEB_IDENTITY: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const NO_FILE: &str = "/dev/null";

pub(super) enum Base {
    Keys(Credentials),
    /// What the standard chain finds in this environment.
    Chain(Variables),
    /// The same, where that takes a call to STS.
    WebIdentity(Variables),
}

impl Base {
    /// `environment` has the keys that `variables` may hide.
    pub async fn find(
        roles: &ProfileRoles<'_>,
        all: &ProfileSet,
        mut variables: Variables,
        environment: &Environment,
    ) -> Result<Self, String> {
        let (name, selected) = (all.selected_profile(), all.get_profile(all.selected_profile()));
        match (roles.source, selected) {
            (None, None) if name != "default" => {
                Err(format!("the profile `{name}` is not in the AWS config or credentials file"))
            }
            (None, _) if variables.contains_key(WEB_IDENTITY) => {
                Ok(Self::WebIdentity(without_profiles(variables)))
            }
            (None, None) => Ok(Self::Chain(variables)),
            (None, Some(profile)) => Self::of_profile(profile, variables).await,
            (Some(Source::Environment), _) => {
                keys_in(environment).map(Self::Keys).ok_or_else(|| {
                    "its `credential_source` is the environment, which has no keys".into()
                })
            }
            (Some(Source::Profile(source)), _) => {
                variables.insert("AWS_PROFILE".into(), source.name().into());
                Self::of_profile(source, without_instance(without_container(variables))).await
            }
            (Some(Source::Container), _) => {
                Ok(Self::Chain(without_instance(without_profiles(without_identity(variables)))))
            }
            (Some(Source::Instance), _) => {
                for name in ["ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"]
                {
                    if let Some(value) = all.get(name) {
                        let variable = format!("AWS_{}", name.to_uppercase());
                        variables.entry(variable).or_insert_with(|| value.into());
                    }
                }
                Ok(Self::Chain(without_container(without_profiles(without_identity(variables)))))
            }
        }
    }

    async fn of_profile(profile: &Profile, variables: Variables) -> Result<Self, String> {
        let (has, variables) = (|key| profile.get(key).is_some(), without_identity(variables));
        if has("web_identity_token_file") {
            return Ok(Self::WebIdentity(variables));
        }
        if (has("sso_account_id") || has("sso_role_name")) && !has_role(profile) {
            return Ok(Self::Chain(variables));
        }
        // Keys in the credentials file outrank these two. Those in the config file do not.
        let is_outranked = (has("login_session") || has("credential_process"))
            && !has_role(profile)
            && !has_saved_keys(profile.name(), variables.clone()).await?;
        match keys_of(profile) {
            Some(keys) if !is_outranked => Ok(Self::Keys(keys)),
            _ if has("login_session") => Err(format!(
                "profile `{0}` has `login_session`, and settle cannot use a session of `aws login`. \
                 Use another profile that has `credential_process = aws configure \
                 export-credentials --profile {0} --format process`",
                profile.name()
            )),
            _ => Ok(Self::Chain(variables)),
        }
    }
}

async fn has_saved_keys(profile: &str, mut variables: Variables) -> Result<bool, String> {
    variables.insert(CONFIG_FILE.into(), NO_FILE.into());
    Ok(read_profiles(&variables.into()).await?.get_profile(profile).and_then(keys_of).is_some())
}

fn without_profiles(mut variables: Variables) -> Variables {
    variables.remove("AWS_PROFILE");
    let files = [CONFIG_FILE, "AWS_SHARED_CREDENTIALS_FILE"];
    variables.extend(files.map(|name| (name.into(), NO_FILE.into())));
    variables
}

fn without_identity(mut variables: Variables) -> Variables {
    variables.remove(WEB_IDENTITY);
    variables
}

fn without_container(mut variables: Variables) -> Variables {
    variables.retain(|name, _| !name.starts_with("AWS_CONTAINER_CREDENTIALS_"));
    variables
}

fn without_instance(mut variables: Variables) -> Variables {
    variables.insert("AWS_EC2_METADATA_DISABLED".into(), "true".into());
    variables
}

pub(super) fn keys_in(environment: &Environment) -> Option<Credentials> {
    keys(|name| environment.get(&name.to_uppercase()))
}

pub(super) fn keys_of(profile: &Profile) -> Option<Credentials> {
    keys(|name| profile.get(name))
}

fn keys<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Option<Credentials> {
    let (id, secret) = get("aws_access_key_id").zip(get("aws_secret_access_key"))?;
    let token = get("aws_session_token").or_else(|| get("aws_security_token"));
    Some(Credentials::new(id, secret, token.map(Into::into), None, "keys"))
}
