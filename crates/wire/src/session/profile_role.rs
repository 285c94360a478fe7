//! A role that a profile assumes. aws-config's provider for this takes no MFA code.

use aws_config::identity::IdentityCache;
use aws_credential_types::Credentials;
use aws_sdk_sts::error::ProvideErrorMetadata;

use super::files::Profile;
use super::sdk::Sdk;
use super::settings::Sourced;
use crate::error::with_causes;
use crate::secret::{MASK, Secret};

pub(super) struct ProfileRole {
    pub profile: String,
    pub arn: String,
    pub external_id: Option<String>,
    pub session_name: Option<String>,
    pub seconds: Option<i32>,
    pub mfa_serial: Option<String>,
}

impl ProfileRole {
    pub fn of(Profile { name, settings, .. }: &Profile) -> Result<Self, String> {
        let seconds = |Sourced { value, source }: Sourced<String>| {
            (value.parse().ok().filter(|seconds| (900..=43_200).contains(seconds))).ok_or_else(
                || {
                    format!(
                        "`duration_seconds` must be from 900 to 43200, and {source} is {value:?}"
                    )
                },
            )
        };
        Ok(Self {
            profile: name.clone(),
            arn: settings.required("role_arn")?.value,
            external_id: settings.optional("external_id")?.map(|id| id.value),
            session_name: settings.get("role_session_name")?.map(|name| name.value),
            seconds: settings.get("duration_seconds")?.map(seconds).transpose()?,
            mfa_serial: settings.optional("mfa_serial")?.map(|serial| serial.value),
        })
    }

    pub async fn assume(
        &self,
        sdk: Sdk<'_>,
        caller: Credentials,
        code: Option<Secret>,
    ) -> Result<Credentials, String> {
        let token = caller.session_token().map(str::to_owned);
        let config = aws_sdk_sts::config::Builder::from(&sdk.for_sts([]).await?)
            .credentials_provider(caller)
            .identity_cache(IdentityCache::no_cache());
        let usual_name = || format!("settle-{}", sdk.wire.clock().now().as_second());
        let request = aws_sdk_sts::Client::from_conf(config.build())
            .assume_role()
            .role_arn(&self.arn)
            .role_session_name(self.session_name.clone().unwrap_or_else(usual_name))
            .set_external_id(self.external_id.clone())
            .set_duration_seconds(self.seconds)
            .set_serial_number(self.mfa_serial.clone())
            .set_token_code(code.as_ref().map(|code| code.expose().to_owned()));
        let failed = |reason: &str| {
            format!("the role of profile `{}` could not be assumed: {reason}", self.profile)
        };
        let reply = Box::pin(request.send()).await.map_err(|error| {
            let reason = match error.code() {
                Some(name) => format!("{name}: {}", error.message().unwrap_or_default()),
                None => with_causes(&error),
            };
            // STS quotes what it finds fault with.
            let secrets = token.as_deref().into_iter().chain(code.as_ref().map(Secret::expose));
            let secrets = secrets.filter(|secret| !secret.is_empty());
            failed(&secrets.fold(reason, |reason, secret| reason.replace(secret, MASK)))
        })?;
        let issued = reply.credentials.ok_or_else(|| failed("STS's reply holds no keys"))?;
        Ok(Credentials::new(
            issued.access_key_id,
            issued.secret_access_key,
            Some(issued.session_token),
            issued.expiration.try_into().ok(),
            "role",
        ))
    }
}
