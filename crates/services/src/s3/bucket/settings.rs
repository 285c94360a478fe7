//! The table of a bucket's settings, and how each is read.

use serde::de::DeserializeOwned;
use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::access::{Acl, Ownership, Payer, PublicAccess};
use super::options::Options;
use super::policy::Policy;
use super::setting::Setting;
use super::storage::{Acceleration, Inventories, ObjectLock, TagSet, Versioning};
use crate::s3::encryption::Encryption;

/// How S3 says that a setting has no value.
const NOT_SET: &[&str] = &[
    "NoSuchBucketPolicy",
    "NoSuchPublicAccessBlockConfiguration",
    "NoSuchTagSet",
    "ObjectLockConfigurationNotFoundError",
    "OwnershipControlsNotFoundError",
    "ServerSideEncryptionConfigurationNotFoundError",
];

pub(super) struct Kind {
    pub name: &'static str,
    /// The name of its field.
    pub option: &'static str,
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
    Kind { name: "versioning", option: "versioning", read: &s3::GET_BUCKET_VERSIONING, view: view::<Versioning>, is_asked: |it| it.versioning.is_some() },
    Kind { name: "payer", option: "requester_pays", read: &s3::GET_BUCKET_REQUEST_PAYMENT, view: view::<Payer>, is_asked: |it| it.requester_pays.is_some() },
    Kind { name: "tags", option: "tags", read: &s3::GET_BUCKET_TAGGING, view: view::<TagSet>, is_asked: |it| it.tags.is_some() },
    Kind { name: "encryption", option: "encryption", read: &s3::GET_BUCKET_ENCRYPTION, view: view::<Encryption>, is_asked: |it| it.encryption.is_some() || it.bucket_key_enabled.is_some() },
    Kind { name: "acceleration", option: "accelerate_enabled", read: &s3::GET_BUCKET_ACCELERATE_CONFIGURATION, view: view::<Acceleration>, is_asked: |it| it.accelerate_enabled.is_some() },
    Kind { name: "Object Lock", option: "object_lock", read: &s3::GET_OBJECT_LOCK_CONFIGURATION, view: view::<ObjectLock>, is_asked: |it| it.object_lock_enabled.is_some() },
    Kind { name: "inventories", option: "inventory", read: &s3::LIST_BUCKET_INVENTORY_CONFIGURATIONS, view: view::<Inventories>, is_asked: |it| it.inventory.is_some() },
    Kind { name: "public access block", option: "public_access", read: &s3::GET_PUBLIC_ACCESS_BLOCK, view: view::<PublicAccess>, is_asked: |it| it.public_access.is_some() || it.delete_public_access },
    Kind { name: "ownership", option: "object_ownership", read: &s3::GET_BUCKET_OWNERSHIP_CONTROLS, view: view::<Ownership>, is_asked: |it| it.object_ownership.is_some() || it.delete_object_ownership },
    Kind { name: "ACL", option: "acl", read: &s3::GET_BUCKET_ACL, view: view::<Described<Acl>>, is_asked: |it| it.acl.is_some() },
    // Last, since a policy can deny the caller the other settings.
    Kind { name: POLICY, option: "policy", read: &s3::GET_BUCKET_POLICY, view: view::<Policy>, is_asked: |it| it.policy.is_some() },
];

pub(super) const POLICY: &str = "policy";

impl Kind {
    /// Only inventories come in pages.
    pub async fn read(&self, reader: &Reader<'_>, bucket: &str) -> Result<Value> {
        let input = json!({"Bucket": bucket});
        let reply = match self.read.paging {
            Some(paging) => {
                let items = reader.read_all::<Value>(self.read, input).await;
                items.map(|items| json!({paging.items: items}))
            }
            None => reader.read(self.read, input).await,
        };
        reply
            .or_else(|finding| if finding.has_code(NOT_SET) { Ok(json!({})) } else { Err(finding) })
    }

    /// One that has no value is read from an empty reply.
    pub fn parse(&self, reply: &Value) -> Result<Box<dyn Setting>> {
        (self.view)(members(reply.clone()).into()).map_err(|error| {
            Finding::failed(format!("The reply to {:?} cannot be read: {error}", self.read))
        })
    }

    /// Its keys of the result. They are null if it was not read.
    pub fn report(&self, reply: &Value) -> Map<String, Value> {
        let mut keys = members(self.parse(reply).map(|it| it.report()).unwrap_or_default());
        keys.values_mut().filter(|_| reply.is_null()).for_each(|value| *value = Value::Null);
        keys
    }
}
