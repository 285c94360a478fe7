//! The `s3_bucket` module.

mod absent;
mod access;
mod options;
mod policy;
mod present;
mod setting;
mod storage;

use serde::de::IgnoredAny;
use serde_json::json;
use settle_engine::context::{Context, ReadBack};
use settle_engine::converge::converge;
use settle_engine::finding::Result;
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, State};
use settle_engine::patience::READ_BACK;
use settle_engine::wait::{Status, Wait, Watch};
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
    let options: Options = arguments.parse()?;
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
    match options.state {
        State::Present => converge(&context, present::Bucket::new(&options)).await,
        State::Absent => {
            let ending = converge(&context, absent::Deletion { name, force: options.force }).await;
            let loss = || format!("Some of what bucket {name} held may be deleted already.");
            ending.map_err(|finding| finding.evidence(options.force.then(loss)))
        }
    }
}

async fn exists(context: &Context<'_>, name: &str) -> Result<bool> {
    Ok(context.find::<IgnoredAny>(&s3::HEAD_BUCKET, json!({"Bucket": name})).await?.is_some())
}

/// That a bucket exists, or that it does not.
#[derive(Clone, Copy)]
struct Existence<'a> {
    name: &'a str,
    wanted: bool,
}

impl Existence<'_> {
    async fn wait(mut self, context: &Context<'_>) -> Result<()> {
        let event = if self.wanted { "creation" } else { "deletion" };
        let subject = format!("the {event} of bucket {}", self.name);
        Wait::new(subject, READ_BACK).run(context, &mut self).await
    }
}

impl ReadBack for Existence<'_> {
    type Reply = IgnoredAny;

    fn is_absence(&self) -> bool {
        !self.wanted
    }

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<IgnoredAny>> {
        Ok((exists(context, self.name).await? == self.wanted).then_some(IgnoredAny))
    }
}

impl Watch for Existence<'_> {
    type Observation = bool;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<bool> {
        exists(context, self.name).await
    }

    fn judge(&self, exists: bool) -> Status<()> {
        match (exists, self.wanted) {
            (true, false) => Status::Waiting(format!("S3 still shows {}", self.name)),
            (false, true) => Status::Waiting(format!("S3 does not show {} yet", self.name)),
            _ => Status::Done(()),
        }
    }
}
