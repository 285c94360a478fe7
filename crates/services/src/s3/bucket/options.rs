//! What a task may say about a bucket.

use serde::Deserialize;
use serde_json::{Map, Value};
use settle_engine::finding::{Finding, Result};
use settle_engine::options::{Kind, Opt, State};
use settle_engine::tags::Tags;

#[rustfmt::skip]
pub(super) static OPTIONS: &[Opt] = &[
    Opt::new("name", Kind::Text, "The bucket's name.").required(),
    Opt::new("state", Kind::Text, "Whether the bucket should exist.").default("present").choices(&["present", "absent"]),
    Opt::new("force", Kind::Boolean, "With `state: absent`, first deletes every object, version and delete marker. It never bypasses Object Lock.").default("false"),
    Opt::new("policy", Kind::Json, "The bucket policy. The text `null`, or an empty mapping, removes it. It is compared by meaning: order, lists of one and an account's two spellings do not count. S3 rewrites a `CanonicalUser`, so such a policy is written on every run and has changed only if S3 then shows another."),
    Opt::new("versioning", Kind::Boolean, "Whether S3 keeps versions. `false` suspends versioning that was on."),
    Opt::new("requester_pays", Kind::Boolean, "Whether callers pay for their requests."),
    Opt::new("tags", Kind::TextMap, "The bucket's tags.").aliases(&["resource_tags"]),
    Opt::new("purge_tags", Kind::Boolean, "Whether to remove the tags that `tags` does not name.").default("true"),
    Opt::new("encryption", Kind::Text, "How new objects are encrypted. S3 encrypts them all, so `none` goes back to its default, `AES256`.").choices(&["none", "AES256", "aws:kms"]),
    Opt::new("encryption_key_id", Kind::Text, "The key for `encryption: aws:kms`. Without it, that means the key that AWS manages."),
    Opt::new("bucket_key_enabled", Kind::Boolean, "Whether KMS encryption uses a bucket key, which saves calls to KMS."),
    Opt::new("public_access", Kind::Options(&[
        Opt::new("block_public_acls", Kind::Boolean, "Refuse public ACLs.").default("false"),
        Opt::new("ignore_public_acls", Kind::Boolean, "Disregard the public ACLs that exist.").default("false"),
        Opt::new("block_public_policy", Kind::Boolean, "Refuse a public policy.").default("false"),
        Opt::new("restrict_public_buckets", Kind::Boolean, "Keep other accounts out while the policy is public.").default("false"),
    ]), "The whole public access block."),
    Opt::new("delete_public_access", Kind::Boolean, "Removes the public access block.").default("false"),
    Opt::new("object_ownership", Kind::Text, "Who owns uploads. `BucketOwnerEnforced`, which a new bucket has, turns ACLs off.")
        .choices(&["BucketOwnerEnforced", "BucketOwnerPreferred", "ObjectWriter"]),
    Opt::new("delete_object_ownership", Kind::Boolean, "Removes the ownership setting, which turns ACLs on.").default("false"),
    Opt::new("acl", Kind::Text, "A canned ACL.").choices(&["private", "public-read", "public-read-write", "authenticated-read"]),
    Opt::new("accelerate_enabled", Kind::Boolean, "Whether Transfer Acceleration is on."),
    Opt::new("object_lock_enabled", Kind::Boolean, "Whether a new bucket has Object Lock. A bucket that exists must already agree."),
    Opt::new("object_lock_default_retention", Kind::Options(&[
        Opt::new("mode", Kind::Text, "Under `COMPLIANCE`, nobody can shorten the retention.").required().choices(&["GOVERNANCE", "COMPLIANCE"]),
        Opt::new("days", Kind::Count, "The period in days."),
        Opt::new("years", Kind::Count, "The period in years, in place of `days`."),
    ]), "How long new objects are locked. It needs `object_lock_enabled: true`."),
    Opt::new("inventory", Kind::List(&INVENTORY), "All of the bucket's inventories. Any other is removed."),
    Opt::new("validate_bucket_name", Kind::Boolean, "Whether to refuse a name that breaks S3's rules.").default("true"),
    Opt::new("dualstack", Kind::Boolean, "Use AWS's endpoints with IPv6. An endpoint that is given is used as it is.").default("false"),
    Opt::new("ceph", Kind::Boolean, "`true` is refused.").aliases(&["rgw"]).default("false"),
];

#[rustfmt::skip]
static INVENTORY: Kind = Kind::Options(&[
    Opt::new("id", Kind::Text, "Its name.").required(),
    Opt::new("destination", Kind::Options(&[
        Opt::new("bucket", Kind::Text, "The ARN of the bucket that gets the reports.").required(),
        Opt::new("format", Kind::Text, "Their format.").required().choices(&["CSV", "ORC", "Parquet"]),
        Opt::new("prefix", Kind::Text, "The start of their keys."),
        Opt::new("account_id", Kind::Text, "The account that must own that bucket."),
    ]), "Where the reports go.").required(),
    Opt::new("schedule", Kind::Text, "How often one is made.").required().choices(&["Daily", "Weekly"]),
    Opt::new("included_object_versions", Kind::Text, "Which versions it lists.").required().choices(&["All", "Current"]),
    Opt::new("filter", Kind::Text, "It lists only the keys with this prefix."),
    Opt::new("optional_fields", Kind::List(&Kind::Text), "More columns, by S3's names, such as `Size` and `ETag`."),
]);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Options {
    pub name: String,
    pub state: State,
    pub force: bool,
    pub policy: Option<String>,
    pub versioning: Option<bool>,
    pub requester_pays: Option<bool>,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    pub encryption: Option<String>,
    pub encryption_key_id: Option<String>,
    pub bucket_key_enabled: Option<bool>,
    pub public_access: Option<Map<String, Value>>,
    pub delete_public_access: bool,
    pub object_ownership: Option<String>,
    pub delete_object_ownership: bool,
    pub acl: Option<String>,
    pub accelerate_enabled: Option<bool>,
    pub object_lock_enabled: Option<bool>,
    pub object_lock_default_retention: Option<Retention>,
    pub inventory: Option<Vec<Inventory>>,
    pub validate_bucket_name: bool,
    pub dualstack: bool,
    pub ceph: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Retention {
    pub mode: String,
    pub days: Option<u32>,
    pub years: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Inventory {
    pub id: String,
    pub destination: Map<String, Value>,
    pub schedule: String,
    pub included_object_versions: String,
    pub filter: Option<String>,
    pub optional_fields: Option<Vec<String>>,
}

impl Options {
    pub fn turns_acls_off(&self) -> bool {
        self.object_ownership.as_deref() == Some("BucketOwnerEnforced")
    }

    /// Refuses what cannot hold together, before anything is written.
    pub fn check(&self) -> Result<()> {
        let retention = self.object_lock_default_retention.as_ref();
        let is_locked = self.object_lock_enabled == Some(true);
        let encryption = self.encryption.as_deref();
        let blocks_acls = self
            .public_access
            .iter()
            .flatten()
            .any(|(name, on)| name.ends_with("_acls") && *on == true);
        let inventories = self.inventory.as_deref().unwrap_or_default();
        let faults = [
            (
                self.public_access.is_some() && self.delete_public_access,
                "Give only one of `public_access` and `delete_public_access`",
            ),
            (
                self.object_ownership.is_some() && self.delete_object_ownership,
                "Give only one of `object_ownership` and `delete_object_ownership`",
            ),
            (
                self.encryption_key_id.is_some() && encryption != Some("aws:kms"),
                "`encryption_key_id` needs `encryption: aws:kms`",
            ),
            (
                self.bucket_key_enabled == Some(true)
                    && encryption.is_some_and(|it| it != "aws:kms"),
                "`bucket_key_enabled` needs `encryption: aws:kms`",
            ),
            (
                retention.is_some() && !is_locked,
                "`object_lock_default_retention` needs `object_lock_enabled: true`",
            ),
            (
                retention.is_some_and(|it| it.days.is_some() == it.years.is_some()),
                "`object_lock_default_retention` needs one of `days` and `years`",
            ),
            (
                is_locked && self.versioning == Some(false),
                "`object_lock_enabled` keeps versioning on, so `versioning: false` cannot hold",
            ),
            (
                self.acl.as_ref().is_some_and(|acl| acl != "private")
                    && (blocks_acls || self.turns_acls_off()),
                "A public `acl` cannot hold while `public_access` or `object_ownership` turns such ACLs off",
            ),
            (
                (1..inventories.len())
                    .any(|at| inventories[..at].iter().any(|it| it.id == inventories[at].id)),
                "Two entries of `inventory` have the same `id`",
            ),
        ];
        match faults.into_iter().find(|(is_fault, _)| *is_fault) {
            Some((_, fault)) => Err(Finding::refused(fault)),
            None => Ok(()),
        }
    }
}
