//! `ec2_key`: made by AWS or imported, kept or replaced.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{FOLDER, Task};
use crate::truth::{Truth, ask, items, mapping, text};

pub static SCENARIO: Scripted = Scripted { name: "key pairs", world, survey, task, intrusion };

const SHOP: &str = "key pair/shop";

/// The base64 part of an Ed25519 key in OpenSSH's form.
fn public_key(filling: u8) -> String {
    STANDARD.encode([&b"\0\0\0\x0bssh-ed25519\0\0\0\x20"[..], &[filling; 32]].concat())
}

fn material(filling: u8) -> String {
    format!("ssh-ed25519 {}", public_key(filling))
}

fn world(dice: &mut Dice, _: Pace) -> Value {
    let mut keys = vec![json!({"name": "shopping", "public_key": material(1)})];
    let shop = json!({"name": "shop", "public_key": material(1), "tags": dice.tags()});
    keys.extend((!dice.one_in(3)).then_some(shop));
    json!({"key_pairs": keys})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let reply = ask(sandbox, "DescribeKeyPairs", json!({"IncludePublicKey": true}));
    for key in items(&reply["KeyPairs"]) {
        let name = text(&key["KeyName"]);
        let facts = json!({
            "public": text(&key["PublicKey"]).split(' ').nth(1),
            "type": key["KeyType"],
            "tags": mapping(&key["Tags"], "Key", "Value"),
        });
        truth.add(if name.starts_with("shop") { "key pair" } else { "trial key" }, name, facts);
    }
}

fn task(dice: &mut Dice, _: &Truth) -> Task {
    if dice.one_in(5) {
        return Task::new("ec2_key", json!({"name": "shop", "state": "absent"})).wanting_gone(SHOP);
    }
    let (filling, tags) =
        (dice.pick([None, Some(1), Some(2)]), dice.one_in(2).then(|| dice.tags()));
    let kind = dice.maybe(["rsa", "ed25519"]).filter(|_| filling.is_none());
    let file = (filling.is_none() && dice.one_in(2)).then(|| format!("{FOLDER}shop.pem"));
    let arguments = json!({
        "name": "shop", "key_material": filling.map(material), "key_type": kind,
        "file_name": file, "tags": tags,
    });
    let task = Task::new("ec2_key", arguments)
        .on(SHOP)
        .making("key pair", 1)
        .managing(SHOP, "/public", filling.map(public_key))
        .managing(SHOP, "/type", kind)
        .until(|scene| Vec::from_iter((!scene.truth.has(SHOP)).then(|| "it is missing".into())));
    match tags {
        Some(tags) => task.wanting(SHOP, "/tags", tags),
        None => task,
    }
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let theirs = json!({"KeyName": "shop", "PublicKeyMaterial": STANDARD.encode(material(3))});
    Some(dice.pick([("ImportKeyPair", theirs), ("DeleteKeyPair", json!({"KeyName": "shop"}))]))
}
