//! What all of a bucket's settings have in common: each is read whole, and compared by itself.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use settle_engine::context::Context;
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::view::{Described, members};
use settle_wire::api::s3;
use settle_wire::model::Operation;

use super::access::{Acl, Ownership, Payer, PublicAccess};
use super::options::Options;
use super::policy::Policy;
use super::storage::{Acceleration, Inventories, ObjectLock, Tagging, Versioning};
use crate::s3::encryption::Encryption;
use crate::s3::has_code;

/// How S3 says that a setting has no value.
const NOT_SET: &[&str] = &[
    "NoSuchBucketPolicy",
    "NoSuchPublicAccessBlockConfiguration",
    "NoSuchTagSet",
    "ObjectLockConfigurationNotFoundError",
    "OwnershipControlsNotFoundError",
    "ServerSideEncryptionConfigurationNotFoundError",
];

/// A setting as S3 shows it. One that has no value is read from an empty reply.
pub(super) trait Setting: Send + Sync {
    /// Pure. It has an empty diff, or a doubt, once S3 shows what the options ask for.
    fn change(&self, options: &Options) -> Result<Change>;

    /// Refuses what only a new bucket can be given.
    fn admit(&self, _: &Options) -> Result<()> {
        Ok(())
    }

    /// Its keys of the result.
    fn report(&self) -> Value;
}

#[derive(Default)]
pub(super) struct Change {
    pub diff: Diff,
    /// Without `Bucket`.
    pub writes: Vec<(&'static Operation, Value)>,
    /// The difference may be only S3's way of writing what is wanted, and only a write tells.
    /// This says why.
    pub doubt: Option<&'static str>,
}

impl Change {
    /// One field that one call sets, if it differs.
    pub fn of(
        field: &str,
        before: Value,
        after: Value,
        write: (&'static Operation, Value),
    ) -> Self {
        let mut diff = Diff::default();
        diff.add(field, before, after);
        Self { writes: if diff.is_empty() { Vec::new() } else { vec![write] }, diff, doubt: None }
    }
}

pub(super) struct Kind {
    pub name: &'static str,
    read: &'static Operation,
    pub is_asked: fn(&Options) -> bool,
    view: fn(Value) -> serde_json::Result<Box<dyn Setting>>,
}

fn view<S: Setting + DeserializeOwned + 'static>(
    reply: Value,
) -> serde_json::Result<Box<dyn Setting>> {
    Ok(Box::new(serde_json::from_value::<S>(reply)?))
}

/// In the order in which they are written.
#[rustfmt::skip]
pub(super) static KINDS: [Kind; 11] = [
    Kind { name: "versioning", read: &s3::GET_BUCKET_VERSIONING, view: view::<Versioning>, is_asked: |it| it.versioning.is_some() },
    Kind { name: "payer", read: &s3::GET_BUCKET_REQUEST_PAYMENT, view: view::<Payer>, is_asked: |it| it.requester_pays.is_some() },
    Kind { name: "tags", read: &s3::GET_BUCKET_TAGGING, view: view::<Tagging>, is_asked: |it| it.tags.is_some() },
    Kind { name: "encryption", read: &s3::GET_BUCKET_ENCRYPTION, view: view::<Encryption>, is_asked: |it| it.encryption.is_some() || it.bucket_key_enabled.is_some() },
    Kind { name: "acceleration", read: &s3::GET_BUCKET_ACCELERATE_CONFIGURATION, view: view::<Acceleration>, is_asked: |it| it.accelerate_enabled.is_some() },
    Kind { name: "Object Lock", read: &s3::GET_OBJECT_LOCK_CONFIGURATION, view: view::<ObjectLock>, is_asked: |it| it.object_lock_enabled.is_some() },
    Kind { name: "inventories", read: &s3::LIST_BUCKET_INVENTORY_CONFIGURATIONS, view: view::<Inventories>, is_asked: |it| it.inventory.is_some() },
    Kind { name: PUBLIC_ACCESS, read: &s3::GET_PUBLIC_ACCESS_BLOCK, view: view::<PublicAccess>, is_asked: |it| it.public_access.is_some() || it.delete_public_access },
    Kind { name: OWNERSHIP, read: &s3::GET_BUCKET_OWNERSHIP_CONTROLS, view: view::<Ownership>, is_asked: |it| it.object_ownership.is_some() || it.delete_object_ownership },
    Kind { name: "ACL", read: &s3::GET_BUCKET_ACL, view: view::<Described<Acl>>, is_asked: |it| it.acl.is_some() },
    // Last, since a policy can deny the caller the other settings.
    Kind { name: POLICY, read: &s3::GET_BUCKET_POLICY, view: view::<Policy>, is_asked: |it| it.policy.is_some() },
];

pub(super) const PUBLIC_ACCESS: &str = "public access block";
pub(super) const POLICY: &str = "policy";
pub(super) const OWNERSHIP: &str = "ownership";

/// Only inventories come in pages.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    next_continuation_token: Option<String>,
}

impl Kind {
    pub fn unset(&self) -> Result<Box<dyn Setting>> {
        self.parse(Map::new())
    }

    pub async fn read(&self, context: &Context<'_>, bucket: &str) -> Result<Box<dyn Setting>> {
        let (mut reply, mut token) = (Map::new(), None);
        loop {
            let input = json!({"Bucket": bucket, "ContinuationToken": token});
            let page: Described<Page> = match context.read(self.read, input).await {
                Err(finding) if has_code(&finding, NOT_SET) => return self.unset(),
                page => page?,
            };
            let next = page.next_continuation_token.clone();
            for (name, value) in page.whole {
                match (reply.get_mut(&name), value) {
                    (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
                    (_, value) => drop(reply.insert(name, value)),
                }
            }
            token = match next.filter(|next| !next.is_empty() && Some(next) != token.as_ref()) {
                None => return self.parse(reply),
                next => next,
            };
        }
    }

    /// Its keys of the result, when it could not be read.
    pub fn unknown(&self) -> Map<String, Value> {
        let keys = members(self.unset().map(|setting| setting.report()).unwrap_or_default());
        keys.into_iter().map(|(key, _)| (key, Value::Null)).collect()
    }

    fn parse(&self, reply: Map<String, Value>) -> Result<Box<dyn Setting>> {
        (self.view)(reply.into()).map_err(|error| {
            Finding::failed(format!("The reply to {:?} cannot be read: {error}", self.read))
        })
    }
}
