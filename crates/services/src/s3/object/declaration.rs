//! The options, results and permissions of `s3_object`.

use settle_engine::module::{Module, Permission};
use settle_engine::options::{Kind, Opt};
use settle_wire::api::s3;

use crate::kms;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.s3_object",
    former_names: &["aws_s3"],
    summary: "Uploads, downloads, copies, lists or deletes objects in S3, and signs links to them.",
    notes: &[
        "Content is compared by size and ETag. Where the ETag says nothing, as under a KMS key, it is compared by SHA-256, and an object that S3 holds none for is read to compute one. The headers, metadata and encryption that the task gives are compared too, and so is whom `permission` lets in beyond single accounts.",
        "New content starts with only the task's headers and tags, or a copy with its source's. It is private, and encrypted with `AES256`, unless the task says otherwise. An object whose content stays keeps all that the task does not give: other headers and metadata, tags, grants and encryption. If its grants or tags cannot be read, it is not written, and the task fails.",
        "If the role may not read the ACL, `permission` is set on every run, with a warning. If it may not read the content to compare it, the object is written and keeps its headers, tags and encryption; one that is not private then needs `permission`.",
        "Files move in parts of 8 MB, four at a time. A download replaces `dest` in one step, and keeps its mode and owner. The bucket may be in any region.",
        "`src` is a path on the host that runs the task, where a relative one starts from the playbook's folder. If nothing is there, it is looked for as `copy` does, in a role's `files/` first. It is not decrypted, and it is not sent to another host: use `delegate_to: localhost`.",
        "A key can hold any character. One that has `.` or `..` between slashes is refused, since a URL cannot name it.",
    ],
    options: &[
        Opt::new("bucket", Kind::Text, "The bucket's name.").required(),
        Opt::new("mode", Kind::Text, "`put` uploads, `create` makes an empty key that ends in a slash, and `copy` copies inside S3. `get` downloads to `dest`, `getstr` returns text of at most 64 MB, and `geturl` signs a link. `list` returns keys, and `delobj` deletes.")
            .required().choices(&["get", "put", "create", "geturl", "getstr", "delobj", "list", "copy"]),
        Opt::new("object", Kind::Text, "The key. One leading slash is dropped."),
        Opt::new("version", Kind::Text, "The version to read or link to. A write and `delobj` refuse it."),
        Opt::new("src", Kind::Path, "The file that `put` uploads."),
        Opt::new("content", Kind::Text, "Text that `put` uploads, as UTF-8.").secret(),
        Opt::new("content_base64", Kind::Text, "Bytes that `put` uploads, in base64.").secret(),
        Opt::new("dest", Kind::Path, "The file that `get` writes. Its folder must exist."),
        Opt::new("overwrite", Kind::Text, "When `put`, `copy` and `get` replace what exists: `always` (or `true`), `never` (or `false`), or if it is `different`. With `latest`, `get` replaces a file that is older than the object; elsewhere that means `different`. Tags are managed even with `never`.")
            .aliases(&["force"]).default("different"),
        Opt::new("headers", Kind::TextMap, "Headers that S3 knows, such as `Content-Type`, `CacheControl` or `StorageClass`, with or without hyphens. Any other key becomes the object's own metadata. Without a type, one is guessed from the name of `src`.").secret(),
        Opt::new("metadata", Kind::TextMap, "The same as `headers`, which wins over it.").secret(),
        Opt::new("permission", Kind::List(&Kind::Text), "Canned ACLs. Each replaces the one before, so the last counts. Without it, new content is private, and an object whose content stays keeps its ACL.")
            .choices(&["private", "public-read", "public-read-write", "aws-exec-read", "authenticated-read", "bucket-owner-read", "bucket-owner-full-control"]),
        Opt::new("encrypt", Kind::Boolean, "Whether a write asks for `encryption_mode`. With `false`, the bucket's own setting applies.").default("true"),
        Opt::new("encryption_mode", Kind::Text, "Whose keys encrypt the object: S3's or KMS's. Without it, new content gets `AES256`, and an object whose content stays keeps its encryption.").choices(&["AES256", "aws:kms"]),
        Opt::new("encryption_kms_key_id", Kind::Text, "The key for `aws:kms`. An id, an ARN or an alias. If an alias cannot be resolved, the object is written, with a warning."),
        Opt::new("tags", Kind::TextMap, "The object's tags.").aliases(&["resource_tags"]),
        Opt::new("purge_tags", Kind::Boolean, "Whether to remove the tags that `tags` does not name.").default("true"),
        Opt::new("copy_src", Kind::Options(&[
            Opt::new("bucket", Kind::Text, "The source's bucket.").required(),
            Opt::new("object", Kind::Text, "The source's key. Without it, every key under `prefix` is copied to the same key."),
            Opt::new("version_id", Kind::Text, "The version of `object`."),
            Opt::new("prefix", Kind::Text, "The start of the keys to copy.").default(""),
        ]), "What `copy` copies. A source that was uploaded in parts is copied in parts, and without its tags."),
        Opt::new("expiry", Kind::Count, "For how many seconds `url` works: at most a week, and no longer than the credentials that signed it.").aliases(&["expiration"]).default("600"),
        Opt::new("prefix", Kind::Text, "`list` returns only the keys that start with this.").default(""),
        Opt::new("marker", Kind::Text, "`list` starts after this key."),
        Opt::new("max_keys", Kind::Count, "The most keys that `list` returns."),
        Opt::new("retries", Kind::Count, "How often `get` starts again once a part has used up the retries of every call.").aliases(&["retry"]).default("0"),
        Opt::new("expected_bucket_owner", Kind::Text, "The account that must own `bucket`. Every call carries it."),
        Opt::new("ignore_nonexistent_bucket", Kind::Boolean, "Go on if S3 does not show the bucket, or refuses to describe the object: for a role without s3:ListBucket.").default("false"),
        Opt::new("validate_bucket_name", Kind::Boolean, "Whether to refuse a name that breaks S3's rules.").default("true"),
        Opt::new("sig_v4", Kind::Boolean, "Everything is signed with Signature Version 4, so `geturl` refuses `false`.").default("true"),
        Opt::new("dualstack", Kind::Boolean, "Use AWS's endpoints with IPv6. An endpoint that is given is used as it is.").default("false"),
        Opt::new("ceph", Kind::Boolean, "`true` is refused.").aliases(&["rgw"]).default("false"),
    ],
    returns: &[
        ("msg", "What was done."),
        ("url", "For `put`, `create` and `geturl`: a signed link that downloads the object. It is masked when the result is printed."),
        ("expiry", "The link's life, in seconds."),
        ("tags", "For the same modes, and a `copy` of one object: its tags, as a mapping."),
        ("contents", "For `getstr`: the text. It is masked when the result is printed."),
        ("s3_keys", "For `list`: the keys, in order."),
    ],
    permissions: &[
        Permission::needed(&s3::HEAD_BUCKET, "finding the bucket, unless `ignore_nonexistent_bucket` is set"),
        Permission::needed(&s3::LIST_OBJECTS_V2, "`list`, and a `copy` of a prefix"),
        Permission::needed(&s3::HEAD_OBJECT, "comparing, and reading back"),
        Permission::needed(&s3::GET_OBJECT, "`get`, `getstr`, the source of a `copy`, and whoever uses `url`"),
        Permission::implied("s3:GetObjectVersion", "`version`"),
        Permission::needed(&s3::PUT_OBJECT, "`put`, `create`"),
        Permission::needed(&s3::COPY_OBJECT, "`copy`"),
        Permission::needed(&s3::CREATE_MULTIPART_UPLOAD, "beginning a large object"),
        Permission::needed(&s3::UPLOAD_PART, "the parts of a large upload"),
        Permission::needed(&s3::UPLOAD_PART_COPY, "the parts of a large copy"),
        Permission::needed(&s3::COMPLETE_MULTIPART_UPLOAD, "finishing a large object"),
        Permission::optional(&s3::ABORT_MULTIPART_UPLOAD, "tidying up after an upload that failed"),
        Permission::needed(&s3::DELETE_OBJECT, "`delobj`"),
        Permission::needed(&s3::GET_OBJECT_TAGGING, "`tags`; without that option, the result, a change of headers and the source of a large copy"),
        Permission::needed(&s3::PUT_OBJECT_TAGGING, "`tags`, and a change of headers on an object that has tags"),
        Permission::needed(&s3::DELETE_OBJECT_TAGGING, "`tags: {}`"),
        Permission::optional(&s3::GET_OBJECT_ACL, "comparing `permission`; without that option, a change of headers needs it to keep the ACL"),
        kms::PERMISSION,
        Permission::needed(&s3::PUT_OBJECT_ACL, "a `permission` other than `private`, and changing or keeping an ACL that is not private"),
    ],
    example: "\
- amazon.aws.s3_object:
    bucket: shop-releases
    object: web/settings.json
    mode: put
    content: \"{{ lookup('template', 'settings.json.j2') }}\"
    headers: {Content-Type: application/json}
",
    run: |context, arguments| Box::pin(super::run(context, arguments)),
};
