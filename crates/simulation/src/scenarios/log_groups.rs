//! `cloudwatchlogs_log_group`.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::Task;
use crate::truth::{Truth, ask, items, text};

pub static SCENARIO: Scripted = Scripted { name: "log groups", world, survey, task, intrusion };

const SHOP: &str = "log group/shop";
const KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/logs";

fn world(dice: &mut Dice, _: Pace) -> Value {
    let mut groups = vec![json!({"name": "shopping", "retention": 3})];
    let shop = json!({"name": "shop", "retention": dice.maybe([7, 30]), "tags": dice.tags()});
    groups.extend((!dice.one_in(3)).then_some(shop));
    json!({"log_groups": groups})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for group in items(&ask(sandbox, "DescribeLogGroups", json!({}))["logGroups"]) {
        let name = text(&group["logGroupName"]);
        let facts = json!({
            "created": group["creationTime"],
            "retention": group["retentionInDays"],
            "key": group["kmsKeyId"],
            "tags": ask(sandbox, "ListTagsLogGroup", json!({"logGroupName": name}))["tags"],
        });
        truth.add("log group", name, facts);
    }
}

fn task(dice: &mut Dice, _: &Truth) -> Task {
    let module = "cloudwatchlogs_log_group";
    if dice.one_in(5) {
        let arguments = json!({"log_group_name": "shop", "state": "absent"});
        return Task::new(module, arguments).wanting_gone(SHOP);
    }
    let (retention, key) = (dice.maybe([7, 30]), dice.one_in(4).then_some(KEY));
    let (tags, overwrite) = (dice.one_in(2).then(|| dice.tags()), dice.one_in(6));
    let purge = retention.is_none() && !overwrite && dice.one_in(2);
    let arguments = json!({
        "log_group_name": "shop", "retention": retention, "kms_key_id": key, "tags": tags,
        "overwrite": overwrite, "purge_retention_policy": purge,
    });
    Task::new(module, arguments)
        .on(SHOP)
        .making("log group", 1)
        .always_acting(overwrite)
        .managing(
            SHOP,
            "/retention",
            if purge { Some(Value::Null) } else { retention.map(Value::from) },
        )
        .managing(SHOP, "/key", key)
        .managing(SHOP, "/tags", tags)
        .until(move |scene| {
            let (before, now) =
                (&scene.before.of(SHOP)["created"], &scene.truth.of(SHOP)["created"]);
            let missing = now.is_null().then(|| "it is missing".into());
            let old = (overwrite && before == now).then(|| "it is the old group".into());
            missing.into_iter().chain(old).collect()
        })
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    Some(dice.pick([
        ("CreateLogGroup", json!({"logGroupName": "shop"})),
        ("DeleteLogGroup", json!({"logGroupName": "shop"})),
        ("PutRetentionPolicy", json!({"logGroupName": "shop", "retentionInDays": 90})),
        ("TagLogGroup", json!({"logGroupName": "shop", "tags": {"team": "3"}})),
    ]))
}
