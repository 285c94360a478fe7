//! The `s3_sync` module.

mod files;
mod mirror;
mod report;

use std::path::PathBuf;

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::Address;
use super::locate::{Presence, Store, locate};
use mirror::Mirror;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.s3_sync",
    former_names: &[],
    summary: "Uploads the files of a folder that S3 does not have yet, and can delete the objects that have no file.",
    notes: &[
        "It lists the objects once, and makes no call for a file that is unchanged. The exception is `checksum` in a bucket that KMS encrypts, where an ETag says nothing and each object's SHA-256 is asked for.",
        "Files go up side by side, with at most 64 MB of them in memory. S3 checks each against its SHA-256, so they are not read back.",
        "Objects are deleted last, and only if the whole folder was read, the whole listing arrived and every upload succeeded. A link to a file is followed, and a link to a folder is left out with a warning.",
        "`permission`, `cache_control`, `storage_class` and `mime_map` apply to the files that are uploaded. To give them to the others too, run once with `file_change_strategy: force`.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("filelist_initial", "Each file's `fullpath`, `chopped_path`, `modified_epoch` and `bytes`, in the order of their keys."),
        ("filelist_typed", "The same, with `mime_type` and `encoding`."),
        ("filelist_s3", "The same, with the key as `s3_path`."),
        ("filelist_local_etag", "The same, with `local_etag` for each file that had to be read."),
        ("filelist_actionable", "The files among them that differ, each with `why`."),
        ("uploads", "Those that were uploaded, or in check mode would be."),
        ("removed", "With `delete`: the keys that were deleted, or in check mode would be."),
    ],
    permissions: &[
        Permission::needed(&s3::HEAD_BUCKET, "finding the bucket's region"),
        Permission::needed(&s3::LIST_OBJECTS_V2, "comparing, and `delete`"),
        Permission::needed(&s3::HEAD_OBJECT, "replacing an object only if it is the one that was listed, and comparing under a KMS key"),
        Permission::optional(&s3::GET_OBJECT, "comparing an object that S3 holds no checksum of"),
        Permission::needed(&s3::PUT_OBJECT, "uploading"),
        Permission::needed(&s3::CREATE_MULTIPART_UPLOAD, "beginning a large object"),
        Permission::needed(&s3::UPLOAD_PART, "the parts of a large upload"),
        Permission::needed(&s3::COMPLETE_MULTIPART_UPLOAD, "finishing a large object"),
        Permission::optional(&s3::ABORT_MULTIPART_UPLOAD, "tidying up after an upload that failed"),
        Permission::implied("s3:PutObjectAcl", "`permission`"),
        Permission::needed(&s3::DELETE_OBJECTS, "`delete`"),
        Permission::needed(&s3::DELETE_OBJECT, "`delete`, for a key with a control character"),
    ],
    example: "\
- community.aws.s3_sync:
    bucket: shop-site
    file_root: build/
    key_prefix: www
    file_change_strategy: checksum
    cache_control: max-age=300
    delete: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Strategy {
    Force,
    Checksum,
    DateSize,
}

#[rustfmt::skip]
const PERMISSIONS: &[&str] = &[
    "private", "public-read", "public-read-write", "authenticated-read", "aws-exec-read",
    "bucket-owner-read", "bucket-owner-full-control",
];

#[rustfmt::skip]
const CLASSES: &[&str] = &[
    "STANDARD", "REDUCED_REDUNDANCY", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER",
    "GLACIER_IR", "DEEP_ARCHIVE", "OUTPOSTS",
];

options! {
    struct Options {
        /// The bucket, in any region.
        bucket: String,
        /// The folder to upload, or one file. It must exist.
        file_root: PathBuf,
        /// The folder in the bucket. A slash is added if it does not end in one.
        key_prefix: String => default(""),
        /// Which way files go.
        mode: String => default("push").choices(&["push"]),
        /// What makes a file be uploaded again: another size or a later date than the object's,
        /// other content, or every run.
        file_change_strategy: Strategy as (Kind::Text) => default("date_size").choices(&["force", "checksum", "date_size"]),
        /// Shell patterns, with commas between them. A file's own name must match one.
        include: String => default("*"),
        /// The same for files to leave out. It does not apply to the names of folders.
        exclude: String => default(".*"),
        /// Delete the objects under `key_prefix` that have no file, or whose file is left out.
        delete: bool => default("false"),
        /// Content types by extension, such as `{.map: application/json}`, in place of the usual ones.
        mime_map: Option<Tags>,
        /// The `Cache-Control` header of what is uploaded.
        cache_control: String => default(""),
        /// The canned ACL of what is uploaded.
        permission: Option<String> => choices(PERMISSIONS),
        /// The storage class of what is uploaded.
        storage_class: String => default("STANDARD").choices(CLASSES),
    }
}

impl Options {
    /// What every key starts with.
    fn folder(&self) -> String {
        let is_whole = self.key_prefix.is_empty() || self.key_prefix.ends_with('/');
        format!("{}{}", self.key_prefix, if is_whole { "" } else { "/" })
    }
}

async fn run(own: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let bucket = &options.bucket;
    refuse_if(options.mode != "push", "`mode` can only be `push`")?;
    refuse_if(bucket.is_empty(), "`bucket` is empty")?;
    refuse_if(options.file_root.as_os_str().is_empty(), "`file_root` is empty")?;
    refuse_if(!options.cache_control.is_ascii(), "`cache_control` can hold only ASCII")?;
    let store = Store { ceph: false, dualstack: false, validate_bucket_name: false };
    let reader = &store.open(own, bucket)?;
    let files = files::walk(reader, &options)?;
    reader.unless_foreseen(Thing::Bucket, bucket)?;
    // A role may be allowed to list only the prefix, so a refusal here decides nothing.
    let look = || async move {
        let (there, presence) = locate(reader, &Address::new(bucket, "")).await?;
        Ok((!matches!(presence, Presence::Absent)).then_some(there))
    };
    let there = reader.insist(Thing::Bucket, bucket, look).await?.ok_or_else(|| {
        Finding::failed(format!("There is no bucket {bucket}"))
            .next_step("Create it with the s3_bucket module.")
    })?;
    converge(&own.through(there), Mirror::new(&options, &files)).await
}
