//! What a task may say about a bucket.

use settle_engine::prelude::*;

#[rustfmt::skip]
const PUBLIC_ACCESS: Kind = Kind::Options(&[
    Opt::new("block_public_acls", Kind::Boolean, "Refuse public ACLs.").default("false"),
    Opt::new("ignore_public_acls", Kind::Boolean, "Disregard the public ACLs that exist.").default("false"),
    Opt::new("block_public_policy", Kind::Boolean, "Refuse a public policy.").default("false"),
    Opt::new("restrict_public_buckets", Kind::Boolean, "Keep other accounts out while the policy is public.").default("false"),
]);

#[rustfmt::skip]
const DESTINATION: Kind = Kind::Options(&[
    Opt::new("bucket", Kind::Text, "The ARN of the bucket that gets the reports.").required(),
    Opt::new("format", Kind::Text, "Their format.").required().choices(&["CSV", "ORC", "Parquet"]),
    Opt::new("prefix", Kind::Text, "The start of their keys."),
    Opt::new("account_id", Kind::Text, "The account that must own that bucket."),
]);

options! {
    pub(super) struct Options {
        /// The bucket's name.
        pub name: String,
        /// Whether the bucket should exist.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// With `state: absent`, first deletes every object, version and delete marker. It never
        /// bypasses Object Lock.
        pub force: bool => default("false"),
        /// The bucket policy. The text `null`, or an empty mapping, removes it. It is compared by
        /// meaning: order, lists of one and an account's two spellings do not count. S3 rewrites a
        /// `CanonicalUser`, so such a policy is written on every run and has changed only if S3
        /// then shows another.
        pub policy: Option<String> as (Kind::Json),
        /// Whether S3 keeps versions. `false` suspends versioning that was on.
        pub versioning: Option<bool>,
        /// Whether callers pay for their requests.
        pub requester_pays: Option<bool>,
        /// The bucket's tags.
        pub tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to remove the tags that `tags` does not name.
        pub purge_tags: bool => default("true"),
        /// How new objects are encrypted. S3 encrypts them all, so `none` goes back to its default,
        /// `AES256`.
        pub encryption: Option<String> => choices(&["none", "AES256", "aws:kms"]),
        /// The key for `encryption: aws:kms`. Without it, that means the key that AWS manages.
        pub encryption_key_id: Option<String>,
        /// Whether KMS encryption uses a bucket key, which saves calls to KMS.
        pub bucket_key_enabled: Option<bool>,
        /// The whole public access block.
        pub public_access: Option<Map<String, Value>> as (PUBLIC_ACCESS),
        /// Removes the public access block.
        pub delete_public_access: bool => default("false"),
        /// Who owns uploads. `BucketOwnerEnforced`, which a new bucket has, turns ACLs off.
        pub object_ownership: Option<String>
            => choices(&["BucketOwnerEnforced", "BucketOwnerPreferred", "ObjectWriter"]),
        /// Removes the ownership setting, which turns ACLs on.
        pub delete_object_ownership: bool => default("false"),
        /// A canned ACL.
        pub acl: Option<String>
            => choices(&["private", "public-read", "public-read-write", "authenticated-read"]),
        /// Whether Transfer Acceleration is on.
        pub accelerate_enabled: Option<bool>,
        /// Whether a new bucket has Object Lock. A bucket that exists must already agree.
        pub object_lock_enabled: Option<bool>,
        /// How long new objects are locked. It needs `object_lock_enabled: true`.
        pub object_lock_default_retention: Option<Retention>,
        /// All of the bucket's inventories. Any other is removed.
        pub inventory: Option<Vec<Inventory>>,
        /// Whether to refuse a name that breaks S3's rules.
        pub validate_bucket_name: bool => default("true"),
        /// Use AWS's endpoints with IPv6. An endpoint that is given is used as it is.
        pub dualstack: bool => default("false"),
        /// `true` is refused.
        pub ceph: bool => aliases(&["rgw"]).default("false"),
    }
}

options! {
    pub(super) struct Retention {
        /// Under `COMPLIANCE`, nobody can shorten the retention.
        pub mode: String => choices(&["GOVERNANCE", "COMPLIANCE"]),
        /// The period in days.
        pub days: Option<u32>,
        /// The period in years, in place of `days`.
        pub years: Option<u32>,
    }
}

options! {
    pub(super) struct Inventory {
        /// Its name.
        pub id: String,
        /// Where the reports go.
        pub destination: Map<String, Value> as (DESTINATION),
        /// How often one is made.
        pub schedule: String => choices(&["Daily", "Weekly"]),
        /// Which versions it lists.
        pub included_object_versions: String => choices(&["All", "Current"]),
        /// It lists only the keys with this prefix.
        pub filter: Option<String>,
        /// More columns, by S3's names, such as `Size` and `ETag`.
        pub optional_fields: Option<Vec<String>>,
    }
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
                self.bucket_key_enabled == Some(true) && encryption == Some("none"),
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
