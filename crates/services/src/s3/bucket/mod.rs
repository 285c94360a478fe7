//! The `s3_bucket` module.

mod access;
mod emptying;
mod options;
mod policy;
mod resource;
mod setting;
mod settings;
mod storage;

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::Address;
use super::locate::{Presence, Store, locate};
use options::Options;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.s3_bucket",
    former_names: &[],
    summary: "Creates, configures or deletes an S3 bucket, and reads each setting back.",
    notes: &[
        "A setting whose option is left out is not managed. It is still read for the result, where it is null, with a warning, if the caller may not read it or the region lacks it.",
        "Settings are written in the order that S3 needs: the public access block before the policy, and ownership before an ACL, unless ownership turns ACLs off.",
        "A new bucket is made in the task's region. One that exists in another region is managed there, with a warning.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("name", "The bucket's name. With `state: absent`, none of these keys is returned."),
        ("versioning", "`Versioning` and `MfaDelete`, also as `Status` and `MFADelete`. Each is `Disabled` if it was never set."),
        ("requester_pays", "Whether callers pay for their requests."),
        ("public_access_block", "The four switches, in AWS's spelling and in snake case. Empty if there is no block."),
        ("policy", "The policy, as a mapping. Empty if there is none."),
        ("tags", "The tags, as a mapping."),
        ("encryption", "`SSEAlgorithm`, and `KMSMasterKeyID` if there is one."),
        ("object_ownership", "The ownership setting, or null."),
        ("acl", "The canned ACL that the grants amount to, or null."),
        ("acl_grants", "The grants, with snake-case keys."),
        ("accelerate_enabled", "Whether Transfer Acceleration is on."),
        ("object_lock_enabled", "Whether Object Lock is on."),
        ("object_lock_default_retention", "`Mode`, with `Days` or `Years`. Empty if there is no default."),
        ("bucket_inventory", "The inventories, in AWS's spelling."),
    ],
    permissions: &[
        Permission::needed(&s3::HEAD_BUCKET, "always"),
        Permission::optional(&s3::LIST_OBJECTS_V2, "learning why S3 refuses"),
        Permission::needed(&s3::CREATE_BUCKET, "creating"),
        Permission::needed(&s3::DELETE_BUCKET, "`state: absent`"),
        Permission::needed(&s3::LIST_OBJECT_VERSIONS, "`force`"),
        Permission::needed(&s3::DELETE_OBJECTS, "`force`"),
        Permission::needed(&s3::DELETE_OBJECT, "`force`, for keys with control characters"),
        Permission::implied("s3:DeleteObjectVersion", "`force`, in a bucket with versions"),
        Permission::needed(&s3::GET_BUCKET_VERSIONING, "`versioning`; `force` can do without"),
        Permission::needed(&s3::PUT_BUCKET_VERSIONING, "`versioning`, `object_lock_enabled`"),
        Permission::needed(&s3::GET_BUCKET_REQUEST_PAYMENT, "`requester_pays`"),
        Permission::needed(&s3::PUT_BUCKET_REQUEST_PAYMENT, "`requester_pays`"),
        Permission::needed(&s3::GET_PUBLIC_ACCESS_BLOCK, "`public_access`, `delete_public_access`"),
        Permission::needed(&s3::PUT_PUBLIC_ACCESS_BLOCK, "`public_access`"),
        Permission::needed(&s3::DELETE_PUBLIC_ACCESS_BLOCK, "`delete_public_access`"),
        Permission::needed(&s3::GET_BUCKET_POLICY, "`policy`"),
        Permission::needed(&s3::PUT_BUCKET_POLICY, "`policy`"),
        Permission::needed(&s3::DELETE_BUCKET_POLICY, "`policy: \"null\"`"),
        Permission::needed(&s3::GET_BUCKET_TAGGING, "`tags`"),
        Permission::needed(&s3::PUT_BUCKET_TAGGING, "`tags`"),
        Permission::needed(&s3::DELETE_BUCKET_TAGGING, "`tags: {}`"),
        Permission::needed(&s3::GET_BUCKET_ENCRYPTION, "`encryption`, `bucket_key_enabled`"),
        Permission::needed(&s3::PUT_BUCKET_ENCRYPTION, "`encryption`, `bucket_key_enabled`"),
        Permission::needed(&s3::DELETE_BUCKET_ENCRYPTION, "`encryption: none`"),
        Permission::needed(&s3::GET_BUCKET_OWNERSHIP_CONTROLS, "`object_ownership`, `delete_object_ownership`"),
        Permission::needed(&s3::PUT_BUCKET_OWNERSHIP_CONTROLS, "`object_ownership`"),
        Permission::needed(&s3::DELETE_BUCKET_OWNERSHIP_CONTROLS, "`delete_object_ownership`"),
        Permission::needed(&s3::GET_BUCKET_ACL, "`acl`"),
        Permission::needed(&s3::PUT_BUCKET_ACL, "`acl`"),
        Permission::needed(&s3::GET_BUCKET_ACCELERATE_CONFIGURATION, "`accelerate_enabled`"),
        Permission::needed(&s3::PUT_BUCKET_ACCELERATE_CONFIGURATION, "`accelerate_enabled`"),
        Permission::needed(&s3::GET_OBJECT_LOCK_CONFIGURATION, "`object_lock_enabled`"),
        Permission::needed(&s3::PUT_OBJECT_LOCK_CONFIGURATION, "`object_lock_enabled`"),
        Permission::needed(&s3::LIST_BUCKET_INVENTORY_CONFIGURATIONS, "`inventory`"),
        Permission::needed(&s3::PUT_BUCKET_INVENTORY_CONFIGURATION, "`inventory`"),
        Permission::needed(&s3::DELETE_BUCKET_INVENTORY_CONFIGURATION, "removing an inventory"),
    ],
    example: "\
- amazon.aws.s3_bucket:
    name: shop-releases
    versioning: true
    encryption: aws:kms
    bucket_key_enabled: true
    tags: {team: shop}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let (own, options) = (context, arguments.parse::<Options>()?);
    let Options { ceph, dualstack, validate_bucket_name, ref name, .. } = options;
    let asked = Store { ceph, dualstack, validate_bucket_name }.open(context, name)?;
    if options.state == State::Present {
        options.check()?;
    }
    let (context, presence) = locate(&asked, &Address::new(name, "")).await?;
    if let Presence::Forbidden(finding) = presence {
        return Err(finding);
    }
    if let Some((region, asked)) = context.region().zip(asked.region()).filter(|(a, b)| a != b) {
        context.warn(format!("The bucket {name} is in {region}, not in {asked}."));
    }
    let loss = options.force && options.state == State::Absent;
    let loss = loss.then(|| format!("Some of what bucket {name} held may be deleted already."));
    let bucket = resource::Bucket { options: &options, region: context.region() };
    drive(&own.through(context.clone()), &bucket).await.map_err(|finding| finding.evidence(loss))
}
