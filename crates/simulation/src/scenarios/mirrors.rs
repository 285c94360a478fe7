//! `s3_sync`, beside a prefix that starts like its own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{FOLDER, Task};
use crate::truth::{Truth, ask, items, text};

pub static SCENARIO: Scripted = Scripted { name: "mirrors", world, survey, task, intrusion };

const FILES: [&str; 2] = ["a.txt", "b.txt"];
const STRAY: &str = "www/old";

fn world(_: &mut Dice, _: Pace) -> Value {
    let objects = json!({"www/a.txt": "one", STRAY: "old", "www2/old": "old"});
    json!({"buckets": [{"name": "site", "objects": objects}]})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for object in items(&ask(sandbox, "ListObjectsV2", json!({"Bucket": "site"}))["Contents"]) {
        let key = text(&object["Key"]);
        let mut read = ask(sandbox, "GetObject", json!({"Bucket": "site", "Key": key}));
        truth.add("object", key, json!({"content": read["Body"].take()}));
    }
}

/// Files have the machine's dates, which no seed decides, so they are compared by content.
fn task(dice: &mut Dice, _: &Truth) -> Task {
    let deletes = dice.one_in(2);
    let arguments = json!({
        "bucket": "site", "file_root": FOLDER, "key_prefix": "www", "include": "*.txt",
        "delete": deletes, "file_change_strategy": "checksum",
    });
    let mut task = Task::new("s3_sync", arguments)
        .making("object", FILES.len())
        .selecting(move |it, _| it.starts_with("object/www/") && (deletes || it.ends_with(".txt")));
    for name in FILES {
        let content = dice.pick(["one", "two", "three"]);
        let body = STANDARD.encode(content);
        task =
            task.with_file(name, content).wanting(&format!("object/www/{name}"), "/content", body);
    }
    if deletes { task.wanting(&format!("object/{STRAY}"), "", Value::Null) } else { task }
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let mut input = json!({"Bucket": "site", "Key": dice.pick(["www/a.txt", "www/b.txt", STRAY])});
    if dice.one_in(2) {
        return Some(("DeleteObject", input));
    }
    input["Body"] = STANDARD.encode("theirs").into();
    Some(("PutObject", input))
}
