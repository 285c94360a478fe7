//! Who may call what.

use serde::Deserialize;
use settle_wire::model::Operation;
use wildmatch::WildMatch;

use super::operations::Operations;
use super::wording;
use crate::account::Account;
use crate::fault::Fault;
use crate::protocol::Signer;
use crate::time::{Moment, Seconds};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    allow: Option<Operations>,
    deny: Operations,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccessKey {
    id: String,
    expires: Option<Seconds>,
    #[serde(default)]
    invalid: bool,
}

#[derive(Clone)]
pub struct Access {
    pub permissions: Permissions,
    pub keys: Vec<AccessKey>,
}

impl AccessKey {
    pub fn expired(id: &str) -> Self {
        Self { id: id.into(), expires: Some(Seconds::ZERO), invalid: false }
    }
}

impl Permissions {
    fn allows(&self, operation: &'static Operation) -> bool {
        self.allow.as_ref().is_none_or(|allow| allow.contains(operation))
            && !self.deny.contains(operation)
    }
}

impl Access {
    pub fn check(
        &self,
        operation: &'static Operation,
        signer: Option<&Signer>,
        account: &Account,
    ) -> Result<(), Fault> {
        let (identity, now) = (&account.identity, account.now);
        let signer = signer.ok_or_else(|| wording::unsigned(operation))?;
        let key = self.keys.iter().find(|key| WildMatch::new(&key.id).matches(&signer.access_key));
        if key.is_some_and(|key| key.invalid) {
            return Err(wording::invalid_token(operation));
        }
        if key.and_then(|key| key.expires).is_some_and(|life| Moment::START + life <= now) {
            return Err(wording::expired_token(operation));
        }
        let allowed = match account.services.sts.session(&signer.access_key) {
            Some(session) if session.expires <= now => {
                return Err(wording::expired_token(operation));
            }
            Some(session) => {
                session.permissions.allows(operation) && !self.permissions.deny.contains(operation)
            }
            None => self.permissions.allows(operation),
        };
        if allowed || operation.name == "GetCallerIdentity" {
            Ok(())
        } else {
            Err(wording::denied(operation, identity))
        }
    }
}
