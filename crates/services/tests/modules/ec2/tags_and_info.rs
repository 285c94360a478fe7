use serde_json::{Value, json};
use settle_engine::Verdict;

use super::account;

const WORLD: &str = "
instances:
  - {id: i-1, name: web, tags: {Team.Name: shop, drained: 'False'}, user_data: secret, age: 120}
  - {id: i-2, name: db, spot: one-time, tags: {drained: 'false'}}
";

fn ids(result: &Value) -> Vec<&Value> {
    result["instances"].as_array().unwrap().iter().map(|it| &it["instance_id"]).collect()
}

#[tokio::test(start_paused = true)]
async fn values_become_text_in_one_way_whether_set_or_removed() {
    let account = account("faults: [{kind: stale, seconds: 5}]");
    let tags = json!({"shard": 12, "drained": false});
    let set = account.converges("ec2_tag", json!({"resource": "sg-web", "tags": tags})).await;
    assert_eq!(set["tags"], json!({"shard": "12", "drained": "False"}));
    assert_eq!(
        account.run("ec2_tag_info", json!({"resource": "sg-web"})).await["tags"],
        set["added_tags"]
    );
    let removed = account
        .converges("ec2_tag", json!({"resource": "sg-web", "tags": tags, "state": "absent"}))
        .await;
    assert_eq!((&removed["tags"], &removed["removed_tags"]), (&json!({}), &set["tags"]));
}

#[tokio::test(start_paused = true)]
async fn removing_no_tags_removes_nothing_and_a_key_alone_matches_any_value() {
    let account = account(WORLD);
    let absent =
        |tags| json!({"resource": "i-1", "tags": tags, "state": "absent", "purge_tags": true});
    for tags in [json!({}), json!({"Name": "other"}), json!({"Name": ""})] {
        account.run("ec2_tag", absent(tags)).await.unchanged();
    }
    assert_eq!(account.count("DeleteTags"), 0);
    assert_eq!(
        account.converges("ec2_tag", absent(json!({"Name": null}))).await["removed_tags"],
        json!({"Name": "web"})
    );
    let purged = account
        .converges("ec2_tag", json!({"resource": "i-1", "tags": {"a": "b"}, "purge_tags": true}))
        .await;
    assert_eq!(purged["tags"], json!({"a": "b"}));
}

#[tokio::test(start_paused = true)]
async fn a_resource_is_one_id_that_must_exist() {
    let account = account(WORLD);
    assert_eq!(account.run("ec2_tag_info", json!({"resource": "i-*"})).await["tags"], json!({}));
    account
        .run("ec2_tag", json!({"resource": "vol-9", "tags": {"a": "b"}}))
        .await
        .ends(Verdict::Failed, &["InvalidVolume.NotFound"]);
}

#[tokio::test(start_paused = true)]
async fn instances_are_described_by_ids_filters_and_uptime() {
    let account = account(WORLD);
    let mut many: Vec<String> = (0..450).map(|number| format!("name-{number}")).collect();
    many.extend(["web".into(), "w*".into()]);
    many.insert(0, "we?".into());
    for (options, expected) in [
        (json!({}), vec!["i-1", "i-2"]),
        (json!({"filters": {"tag:Name": many}}), vec!["i-1"]),
        (json!({"filters": {"tag:Name": []}}), vec![]),
        (json!({"filters": {"tag:drained": false, "source_dest_check": true}}), vec!["i-1", "i-2"]),
        (json!({"instance_ids": ["i-2", "i-9"]}), vec!["i-2"]),
        (json!({"instance_ids": ["i-2"], "filters": {"tag:Name": "web"}}), vec![]),
        (json!({"uptime": 5}), vec!["i-2"]),
    ] {
        assert_eq!(
            ids(&account.run("ec2_instance_info", options.clone()).await.unchanged()),
            expected,
            "{options}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn attributes_are_returned_and_user_data_is_not_printed() {
    let ran = account(WORLD)
        .run(
            "ec2_instance_facts",
            json!({"instance_ids": "i-1", "attributes": ["userData", "disableApiStop"]}),
        )
        .await;
    let instance = &ran["instances"][0];
    assert_eq!(
        instance["attributes"],
        json!({"user_data": {"value": "c2VjcmV0"}, "disable_api_stop": {"value": false}})
    );
    assert_eq!(instance["tags"]["Team.Name"], "shop");
    assert!(!ran.printed().contains("c2VjcmV0"));
}

#[tokio::test(start_paused = true)]
async fn spot_requests_are_described_as_a_list_even_when_there_are_none() {
    let account = account(WORLD);
    let active = account
        .run("ec2_spot_instance_info", json!({"filters": {"state": "active"}}))
        .await
        .unchanged();
    assert_eq!(active["spot_request"][0]["instance_id"], "i-2");
    let ids = [&active["spot_request"][0]["spot_instance_request_id"]];
    let open = account
        .run(
            "ec2_spot_instance_info",
            json!({"spot_instance_request_ids": ids, "filters": {"state": "open"}}),
        )
        .await;
    assert_eq!(open["spot_request"], json!([]));
}
