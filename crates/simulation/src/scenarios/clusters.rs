//! `ecs_cluster` and `ecs_tag`.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, tagging};
use crate::dice::Dice;
use crate::task::Task;
use crate::truth::{Truth, ask, items, mapping, sorted, text};

pub static SCENARIO: Scripted = Scripted { name: "clusters", world, survey, task, intrusion };

const SHOP: &str = "cluster/shop";

fn providers(dice: &mut Dice) -> &'static [&'static str] {
    dice.pick([&["FARGATE"][..], &["FARGATE", "FARGATE_SPOT"], &["pool"]])
}

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut clusters = vec![json!({"name": "shopping", "capacity_providers": ["pool"]})];
    let shop = json!({"name": "shop", "capacity_providers": providers(dice), "tags": dice.tags()});
    clusters.extend((!dice.one_in(3)).then_some(shop));
    json!({"clusters": clusters, "timing": pace.timing(dice, &["attach"])})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let input = json!({"clusters": ["shop", "shopping"], "include": ["TAGS", "ATTACHMENTS"]});
    let reply = ask(sandbox, "DescribeClusters", input);
    for cluster in items(&reply["clusters"]).filter(|it| it["status"] != "INACTIVE") {
        let facts = json!({
            "status": cluster["status"],
            "attaching": cluster["attachmentsStatus"] == "UPDATE_IN_PROGRESS",
            "providers": sorted(items(&cluster["capacityProviders"]).map(|it| text(it).into())),
            "tags": mapping(&cluster["tags"], "key", "value"),
        });
        truth.add("cluster", text(&cluster["clusterName"]), facts);
    }
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    match dice.number(0..=6) {
        0..=2 if truth.has(SHOP) => {
            tagging::task(dice, "ecs_tag", json!({"cluster_name": "shop"}), SHOP)
                .leaving("/providers")
        }
        3 => {
            Task::new("ecs_cluster", json!({"name": "shop", "state": "absent"})).wanting_gone(SHOP)
        }
        _ => {
            let providers = (!dice.one_in(4)).then(|| providers(dice));
            let arguments =
                json!({"name": "shop", "state": "present", "capacity_providers": providers});
            Task::new("ecs_cluster", arguments)
                .on(SHOP)
                .making("cluster", 1)
                .wanting(SHOP, "/status", "ACTIVE")
                .managing(SHOP, "/providers", providers)
                .managing(SHOP, "/attaching", providers.map(|_| false))
                .leaving("/tags")
        }
    }
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let arn = "arn:aws:ecs:us-east-1:123456789012:cluster/shop";
    let put = json!({"cluster": "shop", "capacityProviders": providers(dice), "defaultCapacityProviderStrategy": []});
    Some(dice.pick([
        ("CreateCluster", json!({"clusterName": "shop"})),
        ("DeleteCluster", json!({"cluster": "shop"})),
        ("PutClusterCapacityProviders", put),
        ("ecs:TagResource", json!({"resourceArn": arn, "tags": [{"key": "team", "value": "3"}]})),
    ]))
}
