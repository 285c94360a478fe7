//! `s3_bucket` and `s3_object`, with and without versions.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{SECRET, Task};
use crate::truth::{Truth, ask, items, text};

pub static SCENARIO: Scripted = Scripted { name: "buckets", world, survey, task, intrusion };

const SHOP: &str = "bucket/shop";
const PAGE: &str = "object/shop/page";

fn content(word: &str) -> String {
    format!("{SECRET}-{word}")
}

fn world(dice: &mut Dice, _: Pace) -> Value {
    let mut buckets = vec![json!({"name": "shop-source", "objects": {"page": content("source")}})];
    let shop = json!({"name": "shop", "objects": {"page": content("one"), "pages": "other"}});
    buckets.extend((!dice.one_in(4)).then_some(shop));
    json!({"buckets": buckets})
}

fn tags(reply: &Value) -> Value {
    items(&reply["TagSet"]).map(|tag| (text(&tag["Key"]), tag["Value"].clone())).collect()
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for name in ["shop", "shop-source"] {
        let about = |operation| ask(sandbox, operation, json!({"Bucket": name}));
        let (listed, of) = (about("ListObjectVersions"), format!("bucket/{name}"));
        if listed.is_null() {
            continue;
        }
        let facts = json!({
            "versioned": about("GetBucketVersioning")["Status"] == "Enabled",
            "suspended": about("GetBucketVersioning")["Status"] == "Suspended",
            "payer": about("GetBucketRequestPayment")["Payer"],
            "tags": tags(&about("GetBucketTagging")),
        });
        truth.add("bucket", name, facts);
        for (kind, list) in [("version", "Versions"), ("marker", "DeleteMarkers")] {
            for version in items(&listed[list]) {
                let (key, id) = (text(&version["Key"]), text(&version["VersionId"]));
                let facts = json!({"of": of, "key": key, "called": name});
                truth.add(kind, &format!("{name}/{key}/{id}"), facts);
            }
        }
        for key in ["page", "pages"] {
            let about = |operation| ask(sandbox, operation, json!({"Bucket": name, "Key": key}));
            if let Some(body) = about("GetObject").get("Body") {
                let tags = tags(&about("GetObjectTagging"));
                let facts = json!({"of": of, "key": key, "content": body, "tags": tags});
                truth.add("object", &format!("{name}/{key}"), facts);
            }
        }
    }
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    let tags = dice.one_in(2).then(|| dice.tags());
    if !truth.has(SHOP) || dice.one_in(3) {
        return bucket_task(dice, tags.map(|tags| json!(tags)));
    }
    let mode = dice.pick(["put", "put", "copy", "delobj"]);
    let word = if mode == "copy" { "source" } else { dice.pick(["one", "two"]) };
    let arguments = json!({
        "bucket": "shop", "object": "page", "mode": mode, "tags": tags,
        "content": (mode == "put").then(|| content(word)),
        "copy_src": (mode == "copy").then(|| json!({"bucket": "shop-source", "object": "page"})),
    });
    let task = Task::new("s3_object", arguments)
        .selecting(|_, facts| facts["of"] == SHOP && facts["key"] == "page")
        .failing_if(|truth| !truth.has(SHOP));
    if mode == "delobj" {
        return task.making("marker", 1).wanting(PAGE, "", Value::Null);
    }
    let body = STANDARD.encode(content(word));
    let task = task.making("object", 1).making("version", 1).wanting(PAGE, "/content", body);
    match tags {
        Some(tags) => task.wanting(PAGE, "/tags", json!(tags)),
        None => task,
    }
}

fn bucket_task(dice: &mut Dice, tags: Option<Value>) -> Task {
    if dice.one_in(5) {
        let arguments = json!({"name": "shop", "state": "absent", "force": true});
        return Task::new("s3_bucket", arguments).wanting_gone(SHOP).making("marker", 2);
    }
    let [versioning, pays] =
        [(); 2].map(|()| dice.pick([None, Some(true), Some(true), Some(false)]));
    let arguments =
        json!({"name": "shop", "versioning": versioning, "requester_pays": pays, "tags": tags});
    Task::new("s3_bucket", arguments)
        .selecting(|thing, _| thing == SHOP)
        .making("bucket", 1)
        .managing(SHOP, "/versioned", versioning)
        .managing(SHOP, "/payer", pays.map(|pays| if pays { "Requester" } else { "BucketOwner" }))
        .managing(SHOP, "/tags", tags)
        .until(|scene| Vec::from_iter((!scene.truth.has(SHOP)).then(|| "it is missing".into())))
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let theirs = json!({"TagSet": [{"Key": "team", "Value": "theirs"}]});
    Some(dice.pick([
        ("PutObject", json!({"Bucket": "shop", "Key": "page", "Body": STANDARD.encode("theirs")})),
        ("DeleteObject", json!({"Bucket": "shop", "Key": "page"})),
        ("PutBucketTagging", json!({"Bucket": "shop", "Tagging": theirs})),
    ]))
}
