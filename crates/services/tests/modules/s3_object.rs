use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

pub const MODULE: &str = "s3_object";
const WORLD: &str = "buckets:
  - {name: shop, objects: {held: old text}}
  - {name: far, region: eu-west-1, objects: {a/1: one, a/2: two, b: three}}";

pub fn account(more: &str) -> Account {
    Account::new(&format!("{WORLD}\n{more}"))
}

pub fn task(mode: &str, more: Value) -> Value {
    with(json!({"bucket": "shop", "object": "held", "mode": mode}), more)
}

fn put(more: Value) -> Value {
    task("put", with(json!({"content": "new text"}), more))
}

pub fn held(account: &Account, operation: &str) -> Value {
    account.ask(operation, json!({"Bucket": "shop", "Key": "held"}))
}

async fn text(account: &Account, more: Value) -> Value {
    account.run(MODULE, task("getstr", more)).await.unchanged()["contents"].clone()
}

fn keep_versions(account: &Account) {
    let enabled = json!({"Bucket": "shop", "VersioningConfiguration": {"Status": "Enabled"}});
    account.ask("PutBucketVersioning", enabled);
}

#[tokio::test(start_paused = true)]
async fn content_is_written_when_overwrite_says_so() {
    let account = account("");
    account.run(MODULE, put(json!({"overwrite": false}))).await.unchanged();
    assert_eq!(text(&account, json!({})).await, "old text");
    account.converges("aws_s3", put(json!({}))).await;
    account.run(MODULE, put(json!({"force": true}))).await.changed();
    account
        .run(MODULE, task("put", json!({"content_base64": "bmV3\nIHRleHQ=\n"})))
        .await
        .unchanged();
    account.converges(MODULE, put(json!({"content": ""}))).await;
    assert_eq!(text(&account, json!({})).await, "");
    account.converges(MODULE, task("create", json!({"object": "/folder"}))).await;
    assert_eq!(text(&account, json!({"object": "folder/"})).await, "");
}

#[tokio::test(start_paused = true)]
async fn a_change_of_headers_alone_is_made_and_loses_nothing() {
    let account = account("");
    let first = json!({
        "headers": {"Content-Type": "text/plain", "Expires": "Fri, 01 Jan 2038 00:00:00 GMT"},
        "metadata": {"Build": 7, "storageclass": "STANDARD_IA"},
        "tags": {"team": "shop"},
    });
    account.converges(MODULE, put(first)).await;
    let ran =
        account.converges(MODULE, put(json!({"headers": {"CacheControl": "no-cache"}}))).await;
    assert_eq!(ran["diff"]["after"], json!({"CacheControl": "no-cache"}));
    assert_eq!(ran["tags"], json!({"team": "shop"}));
    let head = held(&account, "HeadObject");
    let kept = json!({"ContentType": "text/plain", "Metadata": {"build": "7"}, "StorageClass": "STANDARD_IA"});
    assert_eq!(with(head.clone(), kept), head);
}

#[tokio::test(start_paused = true)]
async fn tags_and_permission_change_without_a_new_object() {
    let account = account("");
    let public = put(json!({"permission": ["private", "public-read"], "tags": {"a": 1}}));
    account.run(MODULE, public.clone()).await.ends(Verdict::Failed, &["does not allow ACLs"]);
    let open =
        json!({"name": "shop", "delete_public_access": true, "delete_object_ownership": true});
    account.run("s3_bucket", open).await.changed();
    account.converges(MODULE, public).await;
    account.run(MODULE, put(json!({"permission": []}))).await.unchanged();
    assert_eq!(held(&account, "GetObjectAcl")["Grants"].as_array().unwrap().len(), 2);
    let private = json!({"permission": "private", "tags": {"b": 2}, "purge_tags": false});
    let ran = account.converges(MODULE, put(private)).await;
    assert_eq!(ran["tags"], json!({"a": "1", "b": "2"}));
    assert_eq!(held(&account, "GetObjectAcl")["Grants"].as_array().unwrap().len(), 1);
    account.converges(MODULE, put(json!({"tags": {}}))).await;
    assert_eq!(account.count("PutObject"), 2);
}

#[tokio::test(start_paused = true)]
async fn an_object_whose_etag_says_nothing_is_still_compared() {
    let account = account("");
    let kms = |key: &str| put(json!({"encryption_mode": "aws:kms", "encryption_kms_key_id": key}));
    account.converges(MODULE, kms("1111")).await;
    account.converges(MODULE, kms("2222")).await;
    account.converges(MODULE, with(kms("2222"), json!({"content": "odd text"}))).await;
    let own_key = json!({"SSECustomerAlgorithm": "AES256", "SSECustomerKey": "k".repeat(32)});
    account.converges(MODULE, put(json!({"object": "sealed", "headers": own_key}))).await;
    assert_eq!(account.count("GetObject"), 0);
    account.converges(MODULE, task("delobj", json!({"object": "sealed"}))).await;
}

/// `held` is public, tagged and under a KMS key. `plain` has the same text and none of that.
async fn with_a_shared_object() -> Account {
    let account = account("");
    let open =
        json!({"name": "shop", "delete_public_access": true, "delete_object_ownership": true});
    account.run("s3_bucket", open).await.changed();
    let shared = json!({
        "permission": "public-read",
        "encryption_mode": "aws:kms",
        "encryption_kms_key_id": "1111",
        "tags": {"a b+c": "d=e/é"},
    });
    account.run(MODULE, put(shared)).await.changed();
    account.run(MODULE, put(json!({"object": "plain"}))).await.changed();
    account
}

fn protection(account: &Account) -> Value {
    let head = held(account, "HeadObject");
    json!({
        "encryption": [head["ServerSideEncryption"], head["SSEKMSKeyId"]],
        "grants": held(account, "GetObjectAcl")["Grants"].as_array().unwrap().len(),
        "tags": held(account, "GetObjectTagging")["TagSet"],
    })
}

#[tokio::test(start_paused = true)]
async fn content_that_stays_keeps_its_grants_encryption_and_tags() {
    let copy = task("copy", json!({"copy_src": {"bucket": "shop", "object": "plain"}}));
    for write in [put(json!({})), copy] {
        let account = with_a_shared_object().await;
        let before = protection(&account);
        account.run(MODULE, write.clone()).await.unchanged();
        // A second call could fail, and must not be what brings them back.
        let fault = "[{kind: server_error, operation: PutObjectTagging}, {kind: server_error, operation: PutObjectAcl}]";
        account.sandbox.add_faults(fault).unwrap();
        for more in [
            json!({"headers": {"CacheControl": "one"}}),
            json!({"headers": {"CacheControl": "two"}, "permission": [], "encrypt": false}),
            json!({"headers": {"CacheControl": "three"}, "encryption_mode": "aws:kms"}),
        ] {
            account.converges(MODULE, with(write.clone(), more)).await;
            assert_eq!(protection(&account), before);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn new_content_or_an_option_that_is_given_replaces_grants_and_encryption() {
    for more in [
        json!({"content": "a secret", "headers": {"ACL": "public-read"}}),
        json!({"permission": "private", "encryption_mode": "AES256", "tags": {}}),
    ] {
        let account = with_a_shared_object().await;
        account.converges(MODULE, put(more)).await;
        assert_eq!(
            protection(&account),
            json!({"encryption": ["AES256", null], "grants": 1, "tags": []})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_permission_that_cannot_be_compared_is_applied() {
    let account = with_a_shared_object().await;
    account.sandbox.add_faults("[{kind: deny, operation: GetObjectAcl}]").unwrap();
    for (permission, grants) in [("private", 1), ("public-read", 2)] {
        let ran = account.run(MODULE, put(json!({"permission": permission}))).await.changed();
        assert!(ran["warnings"].to_string().contains("compare `permission`"));
        assert_eq!(protection(&account)["grants"], grants);
    }
    let closed = self::account("faults: [{kind: deny, operation: GetObjectAcl}]");
    let task = put(json!({"content": "old text", "permission": "private"}));
    closed.run(MODULE, task).await.ends(Verdict::Settled, &[]);
}

#[tokio::test(start_paused = true)]
async fn an_object_is_not_rewritten_without_what_a_denied_read_hides() {
    for read in ["GetObjectAcl", "GetObjectTagging"] {
        let account = with_a_shared_object().await;
        account.sandbox.add_faults(&format!("[{{kind: deny, operation: {read}}}]")).unwrap();
        let (before, task) =
            (protection(&account), put(json!({"headers": {"CacheControl": "one"}})));
        account.check(MODULE, task.clone()).await.ends(Verdict::Failed, &[read]);
        account.run(MODULE, task).await.ends(Verdict::Failed, &[read]);
        assert_eq!(protection(&account), before);
    }
}

#[tokio::test(start_paused = true)]
async fn content_that_cannot_be_compared_loses_neither_key_nor_tags_nor_grants() {
    let account = with_a_shared_object().await;
    let before = protection(&account);
    let deny = "[{kind: deny, operation: HeadObject, skip: 1, count: 1}]";
    account.sandbox.add_faults(deny).unwrap();
    account.run(MODULE, put(json!({}))).await.ends(Verdict::Failed, &["`permission`"]);
    account.sandbox.add_faults(deny).unwrap();
    account.run(MODULE, put(json!({"permission": "public-read"}))).await.changed();
    assert_eq!(protection(&account), before);
}

#[tokio::test(start_paused = true)]
async fn content_that_stays_keeps_the_metadata_that_the_task_does_not_give() {
    let account = account("");
    account.converges(MODULE, put(json!({"metadata": {"a": "1", "theirs": "2"}}))).await;
    account.run(MODULE, put(json!({"metadata": {"a": "1"}}))).await.unchanged();
    account.converges(MODULE, put(json!({"metadata": {"a": "3"}}))).await;
    assert_eq!(held(&account, "HeadObject")["Metadata"], json!({"a": "3", "theirs": "2"}));
}

#[tokio::test(start_paused = true)]
async fn grants_and_tags_that_s3_fails_to_give_are_neither_lost_nor_taken_as_right() {
    let headers = json!({"headers": {"CacheControl": "one"}});
    for (read, more) in [
        ("GetObjectAcl", json!({"permission": "private"})),
        ("GetObjectAcl", headers.clone()),
        ("GetObjectTagging", headers),
    ] {
        let account = with_a_shared_object().await;
        account
            .sandbox
            .add_faults(&format!("[{{kind: server_error, operation: {read}}}]"))
            .unwrap();
        let (before, ran) = (protection(&account), account.run(MODULE, put(more)).await);
        assert!(ran.message().contains(read), "{}", ran.message());
        assert_eq!((&ran["failed"], protection(&account)), (&json!(true), before));
    }
}

#[tokio::test(start_paused = true)]
async fn hosts_that_upload_the_same_content_at_once_all_succeed() {
    let account = account("faults: [{kind: delay, operation: PutObject, seconds: 10}]");
    let upload = |content: &str| {
        let more = json!({"encryption_mode": "aws:kms", "content": content, "overwrite": "always"});
        account.run(MODULE, put(more))
    };
    let (one, other) = tokio::join!(upload("the same"), upload("the same"));
    one.changed();
    other.changed();
    let (one, other) = tokio::join!(upload("one text"), upload("two text"));
    one.ends(Verdict::Unknown, &["does not show the content"]);
    other.changed();
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_makes_one_version_or_one_marker() {
    let account = account(
        "faults: [{kind: lose_reply, operation: PutObject, count: 1}, \
         {kind: lose_reply, operation: DeleteObject}]",
    );
    keep_versions(&account);
    account.pass(10).await;
    let ran = account.run(MODULE, put(json!({}))).await.changed();
    assert!(ran.outcome.in_flight.is_empty(), "{:?}", ran.outcome.in_flight);
    account.converges(MODULE, task("delobj", json!({}))).await;
    let all = account.ask("ListObjectVersions", json!({"Bucket": "shop"}));
    assert_eq!(["Versions", "DeleteMarkers"].map(|it| all[it].as_array().unwrap().len()), [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_version_is_read_linked_and_copied_by_its_id_and_never_deleted() {
    let account = account("");
    keep_versions(&account);
    account.converges(MODULE, put(json!({}))).await;
    let first = json!({"version": "null"});
    assert_eq!(text(&account, first.clone()).await, "old text");
    let link = account.run(MODULE, task("geturl", first.clone())).await.unchanged();
    assert!(link["url"].as_str().unwrap().contains("/shop/held?versionId=null&"));
    let source = json!({"bucket": "shop", "object": "held", "version_id": "null"});
    account.converges(MODULE, task("copy", json!({"object": "saved", "copy_src": source}))).await;
    assert_eq!(text(&account, json!({"object": "saved"})).await, "old text");
    let ran = account.run(MODULE, task("delobj", first.clone())).await;
    ran.ends(Verdict::Refused, &["takes no `version`", "--version-id=null"]);
    account.converges(MODULE, task("delobj", json!({}))).await;
    assert_eq!(text(&account, first).await, "old text");
}

#[tokio::test(start_paused = true)]
async fn keys_stay_text_in_every_mode() {
    let account = account("faults: [{kind: short_pages, size: 2}, {kind: empty_pages}]");
    let mut keys =
        ["a b+c", "100%2F?acl#x&=", "日本//語\\", "<a>\r\n\u{7}", "{{ x }}", "a?versionId=1"];
    keys.sort_unstable();
    for key in keys {
        account
            .converges(
                MODULE,
                put(json!({"bucket": "far", "object": format!("k/{key}"), "content": key})),
            )
            .await;
    }
    let source = json!({"bucket": "far", "prefix": "k/"});
    account.converges(MODULE, task("copy", json!({"object": null, "copy_src": source}))).await;
    let all = keys.map(|key| format!("k/{key}"));
    assert_eq!(
        account.run(MODULE, task("list", json!({"prefix": "k/"}))).await.unchanged()["s3_keys"],
        json!(all)
    );
    let some = account.run(MODULE, task("list", json!({"marker": all[0], "max_keys": 3}))).await;
    assert_eq!(some["s3_keys"], json!(all[1..4]));
    for (key, object) in keys.iter().zip(all) {
        assert_eq!(text(&account, json!({"object": object})).await, *key);
        account.converges(MODULE, task("delobj", json!({"object": object}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_keeps_the_headers_that_the_task_does_not_give() {
    let account = account("");
    let typed =
        json!({"bucket": "far", "headers": {"ContentType": "text/css"}, "tags": {"a": "b"}});
    account.run(MODULE, put(typed)).await.changed();
    let copy = |key: &str| {
        task(
            "copy",
            json!({"copy_src": {"bucket": "far", "object": key}, "metadata": {"by": "me"}}),
        )
    };
    assert_eq!(account.converges(MODULE, copy("held")).await["tags"], json!({"a": "b"}));
    let head = held(&account, "HeadObject");
    assert_eq!(
        (&head["ContentType"], &head["Metadata"]),
        (&json!("text/css"), &json!({"by": "me"}))
    );
    account
        .run(MODULE, copy("none"))
        .await
        .ends(Verdict::Failed, &["s3://far/none does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn neither_content_nor_a_link_is_printed() {
    let account = account("faults: [{kind: throttle, probability: 0.3}]");
    let ran = account
        .converges(MODULE, put(json!({"bucket": "far", "content": "hunter2", "expiry": 60})))
        .await;
    let url = ran["url"].as_str().unwrap();
    assert!(url.contains("%2Feu-west-1%2Fs3%2F") && url.contains("X-Amz-Expires=60&"), "{url}");
    let read = account.check(MODULE, task("getstr", json!({"bucket": "far"}))).await.unchanged();
    assert_eq!(read["contents"], "hunter2");
    for printed in [ran.printed(), read.printed()] {
        assert!(!printed.contains("hunter2") && !printed.contains("X-Amz"), "{printed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_narrow_role_gets_as_far_as_it_may() {
    let usual = account(
        "permissions: {allow: ['s3:ListBucket', 's3:GetObject', 's3:PutObject', GetObjectTagging]}",
    );
    assert!(usual.converges(MODULE, put(json!({}))).await["warnings"].is_null());

    let account = account("permissions: {allow: ['s3:PutObject', 's3:DeleteObject']}");
    account.run(MODULE, put(json!({}))).await.ends(Verdict::Failed, &["ignore_nonexistent_bucket"]);
    let blind = json!({"ignore_nonexistent_bucket": true});
    account.run(MODULE, with(put(json!({"overwrite": "never"})), blind.clone())).await.unchanged();
    let ran = account.run(MODULE, put(blind.clone())).await.changed();
    assert!(
        ran["warnings"].to_string().contains("read the object back")
            && ran.outcome.in_flight.is_empty()
    );
    account.run(MODULE, task("delobj", blind)).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_failure_names_its_cause() {
    let account = account("");
    account.run(MODULE, put(json!({"content": null, "content_base64": "/w=="}))).await.changed();
    let writes = account.writes();
    for (options, verdict, phrase) in [
        (put(json!({"bucket": "none"})), Verdict::Failed, "The bucket none does not exist"),
        (put(json!({"expected_bucket_owner": "999999999999"})), Verdict::Failed, "another account"),
        (
            task("geturl", json!({"object": "none"})),
            Verdict::Failed,
            "s3://shop/none does not exist",
        ),
        (task("getstr", json!({})), Verdict::Failed, "not UTF-8"),
        (put(json!({"ceph": true})), Verdict::Refused, "`ceph`"),
        (put(json!({"object": "a/../b"})), Verdict::Refused, "`..`"),
        (put(json!({"object": "/"})), Verdict::Refused, "needs `object`"),
        (put(json!({"src": "/"})), Verdict::Refused, "exactly one"),
        (task("put", json!({"src": "/dev/null"})), Verdict::Refused, "not a plain file"),
        (put(json!({"overwrite": "maybe"})), Verdict::Refused, "`overwrite`"),
        (put(json!({"version": "1"})), Verdict::Refused, "`version`"),
        (
            put(json!({"permission": "private", "headers": {"GrantRead": "id=1"}})),
            Verdict::Refused,
            "only one of `permission`",
        ),
        (put(json!({"expiry": 700_000})), Verdict::Refused, "`expiry`"),
        (put(json!({"metadata": {"a": "b\r\nc: d"}})), Verdict::Refused, "`Metadata`"),
        (task("geturl", json!({"sig_v4": false})), Verdict::Refused, "`sig_v4: false`"),
    ] {
        account.run(MODULE, options).await.ends(verdict, &[phrase]);
    }
    assert_eq!(account.writes(), writes);
    account.sandbox.add_faults("[{kind: invalid_token}]").unwrap();
    account
        .run(MODULE, put(json!({})))
        .await
        .ends(Verdict::Refused, &["does not accept the credentials"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_with_no_body_is_still_known_for_a_throttle_or_an_expiry() {
    let throttled = account("faults: [{kind: throttle, operation: 'Head*', until: 120}]");
    throttled.run(MODULE, put(json!({}))).await.changed();

    let expired = account("faults: [{kind: expired_token, from: 1}]");
    expired.sandbox.add_faults("[{kind: delay, operation: PutObject, seconds: 2}]").unwrap();
    expired.run(MODULE, put(json!({}))).await.ends(Verdict::Unknown, &["ExpiredToken"]);
}

#[tokio::test(start_paused = true)]
async fn metadata_outside_ascii_is_compared_decoded() {
    let account = account("");
    let authored = |author: &str| put(json!({"metadata": {"author": author}}));
    account.converges(MODULE, authored(&"長い名前 ".repeat(20))).await;
    account.converges(MODULE, authored("=?utf-8?b?Wm/Dqw==?=")).await;
    account.run(MODULE, authored("Zoë")).await.unchanged();
    let ran = account.converges(MODULE, authored("Zoé B")).await;
    assert_eq!(ran["diff"]["before"]["Metadata.author"], "Zoë");
    account.converges(MODULE, put(json!({"metadata": {"editor": "Al"}}))).await;
    assert_eq!(held(&account, "HeadObject")["Metadata"]["author"], "=?UTF-8?Q?Zo=C3=A9_B?=");
}

#[tokio::test(start_paused = true)]
async fn a_header_outside_ascii_is_encoded_or_refused_by_name() {
    let account = account("");
    let headers = json!({
        "Content-Disposition": "attachment; filename=\"a; é.pdf\"",
        "WebsiteRedirectLocation": "/é",
    });
    account.converges(MODULE, put(json!({"headers": headers}))).await;
    let head = held(&account, "HeadObject");
    let encoded = "attachment; filename=\"a; _.pdf\"; filename*=UTF-8''a%3B%20%C3%A9.pdf";
    assert_eq!(head["ContentDisposition"], encoded);
    assert_eq!(head["WebsiteRedirectLocation"], "/%C3%A9");
    for (name, value) in [("Cache-Control", "é"), ("clé", "a")] {
        let task = put(json!({"headers": {name: value}}));
        account.check(MODULE, task).await.ends(Verdict::Refused, &[name, "ASCII"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_name_that_another_tool_left_unencoded_is_kept() {
    let account = account("");
    let raw = "attachment; filename=é.pdf";
    account.ask("PutObject", json!({"Bucket": "shop", "Key": "held", "ContentDisposition": raw}));
    let task = |headers: Value| put(json!({"content": "", "headers": headers}));
    account.run(MODULE, task(json!({"Content-Disposition": raw}))).await.unchanged();
    account.converges(MODULE, task(json!({"Cache-Control": "no-cache"}))).await;
    let kept = held(&account, "HeadObject")["ContentDisposition"].clone();
    assert_eq!(kept, "attachment; filename=\"_.pdf\"; filename*=UTF-8''%C3%A9.pdf");
}

#[test]
fn a_header_that_is_not_utf_8_is_read_as_latin_1() {
    let member = settle_wire::api::s3::HEAD_OBJECT.output.member("ContentDisposition").unwrap();
    for bytes in [b"filename=\xe9".as_slice(), "filename=é".as_bytes()] {
        let mut reply = settle_wire::transport::Response::default();
        reply.headers_mut().insert("content-disposition", bytes.try_into().unwrap());
        let read = settle_wire::codec::from_headers(member, reply.headers());
        assert_eq!(read, Some("filename=é".into()));
    }
}
