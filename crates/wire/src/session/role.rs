//! The credentials of an assumed role, which are renewed before they expire.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_credential_types::Credentials;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::sts::ASSUME_ROLE;
use crate::client::{Client, Policy};
use crate::clock::Clock;
use crate::error::Error;

/// A role's session lasts an hour. The time is counted here, so that a clock that differs from
/// AWS's does no harm.
const RENEW_AFTER: Duration = Duration::from_secs(50 * 60);

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Role {
    pub arn: String,
    pub external_id: Option<String>,
    pub session_tags: BTreeMap<String, String>,
}

/// The roles that one set of credentials has assumed.
#[derive(Default)]
pub(crate) struct Roles(Mutex<HashMap<Role, Arc<AssumedRole>>>);

pub(crate) struct AssumedRole {
    role: Role,
    held: tokio::sync::Mutex<Held>,
}

#[derive(Default)]
struct Held {
    credentials: Option<(Credentials, Timestamp)>,
    was_assumed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    credentials: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
}

impl Roles {
    pub fn get(&self, role: Role) -> Arc<AssumedRole> {
        let mut roles = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let new =
            |role: &Role| Arc::new(AssumedRole { role: role.clone(), held: Default::default() });
        roles.entry(role).or_insert_with_key(new).clone()
    }
}

impl AssumedRole {
    pub fn origin(&self) -> String {
        format!("role {}", self.role.arn)
    }

    /// The roles of an account see the same resources, and share its rate limits.
    pub fn account(&self) -> &str {
        self.role.arn.split(':').nth(4).unwrap_or(&self.role.arn)
    }

    /// Boxed, since a call can lead here and this leads to a call.
    pub fn current<'a>(
        &'a self,
        caller: Client,
        clock: Clock,
        policy: Policy<'a>,
    ) -> BoxFuture<'a, Result<Credentials, Error>> {
        Box::pin(async move {
            let mut held = self.held.lock().await;
            if let Some((credentials, issued)) = &held.credentials
                && clock.since(*issued) < RENEW_AFTER
            {
                return Ok(credentials.clone());
            }
            let issued = clock.now();
            let credentials = self.assume(&caller, policy).await.map_err(|error| match error {
                // The refusal must not be taken for one of the call that needed the credentials.
                Error::Refused(refusal) if held.was_assumed => {
                    Error::ExpiredCredentials { origin: self.origin(), reason: refusal.to_string() }
                }
                other => other,
            })?;
            *held = Held { credentials: Some((credentials.clone(), issued)), was_assumed: true };
            Ok(credentials)
        })
    }

    /// Drops credentials that AWS turned down, unless another call has replaced them already.
    pub async fn forget(&self, stale: &Credentials) {
        let mut held = self.held.lock().await;
        held.credentials.take_if(|(held, _)| held.access_key_id() == stale.access_key_id());
    }

    async fn assume(&self, caller: &Client, policy: Policy<'_>) -> Result<Credentials, Error> {
        let Role { arn, external_id, session_tags } = &self.role;
        let tags = session_tags.iter().map(|(key, value)| json!({"Key": key, "Value": value}));
        let input = json!({
            "RoleArn": arn,
            "RoleSessionName": "settle",
            "ExternalId": external_id,
            "Tags": (!session_tags.is_empty()).then(|| tags.collect::<Value>()),
        });
        let reply = caller.call(&ASSUME_ROLE, &input, Policy { notify: &|_| {}, ..policy }).await?;
        let Reply { credentials: issued } = Reply::deserialize(reply).map_err(|_| {
            Error::NoCredentials { origin: self.origin(), reason: "STS's reply holds none".into() }
        })?;
        let token = Some(issued.session_token);
        Ok(Credentials::new(issued.access_key_id, issued.secret_access_key, token, None, "role"))
    }
}
