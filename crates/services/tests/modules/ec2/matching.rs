use serde_json::json;
use settle_engine::Verdict;

use super::{INSTANCE, account, web};
use crate::account::{Account, with};

const THREE: &str = "instances: [{id: i-1, name: web, age: 900}, {id: i-2, name: db, age: 5000}, {id: i-3, name: web}]";

#[tokio::test(start_paused = true)]
async fn ids_and_the_name_narrow_filters() {
    let terminate = json!({"state": "terminated", "filters": {"instance-state-name": "running"}});
    for (selector, survivors) in [
        (json!({"instance_ids": ["i-1"]}), [false, true, true]),
        (json!({"name": "web"}), [false, true, false]),
        (json!({"tags": {"Name": "web"}}), [false, true, false]),
        (json!({"name": "web", "instance_ids": ["i-2", "i-3"]}), [true, true, false]),
        (
            json!({"instance_ids": ["i-1", "i-2"], "filters": {"instance-id": ["i-2", "i-3"]}}),
            [true, false, true],
        ),
    ] {
        let account = account(THREE);
        account.converges(INSTANCE, with(terminate.clone(), selector.clone())).await;
        let alive: Vec<bool> = account.states().iter().map(|state| state == "running").collect();
        assert_eq!(alive, survivors, "{selector}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_list_or_filter_never_means_all() {
    let account = account(THREE);
    let running = json!({"instance-state-name": "running"});
    for selector in [
        json!({"instance_ids": []}),
        json!({"instance_ids": "", "filters": running}),
        json!({"instance_ids": [], "name": "web"}),
        json!({"filters": {"tag:Name": []}}),
        json!({"filters": {"instance-id": [], "instance-state-name": "running"}}),
        json!({"filters": running, "count": 0}),
    ] {
        for state in ["terminated", "stopped", "restarted"] {
            account
                .run(INSTANCE, with(selector.clone(), json!({"state": state})))
                .await
                .unchanged();
        }
    }
    for selector in [
        json!({}),
        json!({"filters": {}}),
        json!({"name": "", "filters": running}),
        json!({"filters": {"tag:Name": null}}),
    ] {
        account
            .run(INSTANCE, with(selector, json!({"state": "terminated"})))
            .await
            .ends(Verdict::Refused, &[]);
    }
    let resize = json!({"name": "", "filters": running, "instance_type": "m5.large"});
    account.run(INSTANCE, resize).await.ends(Verdict::Refused, &["`name` is empty"]);
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_name_is_literal_text_and_a_filter_keeps_its_wildcards() {
    let account = account(
        "instances: [{id: i-1, name: 'web*'}, {id: i-2, name: web-2}, {id: i-3, name: 'w?b'}]",
    );
    account.converges(INSTANCE, json!({"name": "web*", "state": "stopped"})).await;
    assert_eq!(account.states(), ["stopped", "running", "running"]);
    account.converges(INSTANCE, json!({"filters": {"tag:Name": "web*"}, "state": "stopped"})).await;
    assert_eq!(account.states(), ["stopped", "stopped", "running"]);
}

#[tokio::test(start_paused = true)]
async fn a_match_by_image_and_subnet_satisfies_a_task_but_is_never_changed() {
    let account = account(THREE);
    let loose =
        json!({"image_id": "ami-1", "vpc_subnet_id": "subnet-a", "instance_type": "t3.micro"});
    for change in [
        json!({"exact_count": 1}),
        json!({"state": "stopped"}),
        json!({"tags": {"a": "b"}}),
        json!({"instance_type": "t3.large"}),
    ] {
        let ran = account.run(INSTANCE, with(loose.clone(), change)).await;
        ran.ends(
            Verdict::Refused,
            &["matched only by image or subnet", "`instance_ids`, `name` or `filters`"],
        );
    }
    account.run(INSTANCE, with(loose.clone(), json!({"exact_count": 3}))).await.unchanged();
    assert_eq!(account.writes(), 0);
    let ran = account.run(INSTANCE, with(loose, json!({"count": 1}))).await.changed();
    assert_eq!(ran["instance_ids"].as_array().unwrap().len(), 1, "strangers are among its ids");
}

#[tokio::test(start_paused = true)]
async fn stopping_never_launches_and_a_count_of_zero_means_none() {
    let account = account("");
    let ran = account.run(INSTANCE, web(json!({"state": "stopped"}))).await.unchanged();
    assert_eq!(ran["warnings"], json!(["No instance matches, and this task launches none."]));
    account.run(INSTANCE, web(json!({"exact_count": 0}))).await.unchanged();
    account.run(INSTANCE, web(json!({"count": 0}))).await.unchanged();
    account
        .run(INSTANCE, web(json!({"state": "stopped", "exact_count": 2})))
        .await
        .ends(Verdict::Refused, &["never launches"]);
    assert_eq!(account.writes(), 0);

    let account = super::account(THREE);
    account.converges(INSTANCE, web(json!({"exact_count": 0}))).await;
    assert_eq!(account.states(), ["terminated", "running", "terminated"]);
}

#[tokio::test(start_paused = true)]
async fn exact_count_terminates_the_oldest_and_only_under_its_own_name() {
    let account = account(THREE);
    let all = json!({"name": "web", "filters": {"image-id": "ami-1"}});
    account
        .run(INSTANCE, with(all.clone(), json!({"exact_count": 0})))
        .await
        .ends(Verdict::Refused, &["only 2 have this `name`"]);
    account
        .run(INSTANCE, with(all, json!({"instance_type": "t3.large"})))
        .await
        .ends(Verdict::Refused, &["would stop i-2"]);
    let ran = account.converges(INSTANCE, web(json!({"exact_count": 1}))).await;
    assert_eq!(
        (&ran["terminated_ids"], &ran["instance_ids"]),
        (&json!(["i-3"]), &json!(["i-1", "i-3"]))
    );
    assert_eq!(account.states(), ["running", "running", "terminated"]);
}

#[tokio::test(start_paused = true)]
async fn check_mode_shows_the_matches() {
    let ran =
        account(THREE).check(INSTANCE, json!({"name": "web", "state": "absent"})).await.changed();
    assert_eq!(
        (&ran["instance_ids"], &ran["terminate_success"]),
        (&json!(["i-1", "i-3"]), &json!(["i-1", "i-3"]))
    );
    assert_eq!(ran["diff"]["after"], json!({"i-1.state": "terminated", "i-3.state": "terminated"}));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_id_is_named_and_never_replaced_by_a_launch() {
    let account = account(THREE);
    let ran =
        account.run(INSTANCE, web(json!({"instance_ids": ["i-9"], "state": "running"}))).await;
    assert!(ran.ends(Verdict::Failed, &["i-9: there is no such instance"]).seconds >= 10.0);
    account.run(INSTANCE, json!({"instance_ids": ["i-9"], "state": "absent"})).await.unchanged();
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn short_and_empty_pages_hide_no_match() {
    let account =
        account(&format!("{THREE}\nfaults: [{{kind: short_pages}}, {{kind: empty_pages}}]"));
    account.run(INSTANCE, web(json!({"exact_count": 2}))).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn an_instance_with_another_name_never_takes_the_place_of_one_that_has_it() {
    let account = account(THREE);
    for count in [1, 2] {
        let task = json!({"name": "web", "filters": {"image-id": "ami-1"}, "exact_count": count});
        account.run(INSTANCE, task).await.ends(Verdict::Refused, &["only 2 have this `name`"]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_empty_list_of_ids_never_widens_to_all_that_pass_the_filters() {
    let account = account(THREE);
    let none = json!({"instance_ids": [], "filters": {"instance-state-name": "running"}});
    for change in [json!({"instance_type": "t3.large"}), json!({"tags": {"a": "b"}})] {
        account.run(INSTANCE, with(none.clone(), change)).await.unchanged();
    }
    let task = with(none, json!({"exact_count": 1}));
    account.run(INSTANCE, task).await.ends(Verdict::Refused, &["empty list"]);
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_name_beside_a_template_matches_only_in_the_subnet_or_zone_that_is_given() {
    let task = json!({"name": "web", "launch_template": {"name": "base"}, "state": "absent"});
    for place in [json!({"vpc_subnet_id": "subnet-b"}), json!({"availability_zone": "us-east-1b"})]
    {
        let account =
            account("instances: [{id: i-1, name: web}, {id: i-2, name: web, subnet: subnet-b}]");
        account.converges(INSTANCE, with(task.clone(), place)).await;
        assert_eq!(account.states(), ["running", "terminated"]);
    }
}

#[tokio::test(start_paused = true)]
async fn exact_count_with_only_a_template_is_refused() {
    let account = account(
        "launch_templates: [{id: lt-1, name: base, with: {ImageId: ami-2, InstanceType: c7g.large}}]",
    );
    let task = json!({"launch_template": {"name": "base"}, "exact_count": 2});
    account.run(INSTANCE, task).await.ends(Verdict::Refused, &["nothing to count by"]);
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_exact_count_that_its_own_launches_would_not_raise_is_refused() {
    let account = account("");
    let task = |tags| web(json!({"exact_count": 2, "filters": {"tag:role": "w?b*"}, "tags": tags}));
    for tags in [json!({}), json!({"role": "cart"})] {
        account.run(INSTANCE, task(tags)).await.ends(Verdict::Refused, &["`tag:role`"]);
    }
    assert_eq!(account.writes(), 0);
    account.converges(INSTANCE, task(json!({"role": "webs"}))).await;
}

#[tokio::test(start_paused = true)]
async fn filters_never_take_over_an_instance_that_has_another_name() {
    let account = account(THREE);
    let wide = json!({"filters": {"instance-state-name": "running"}});
    for more in [
        json!({"name": "web"}),
        json!({"tags": {"Name": "web"}, "state": "running"}),
        json!({"name": "web", "exact_count": 4, "image_id": "ami-1", "instance_type": "t3.micro"}),
    ] {
        let ran = account.run(INSTANCE, with(wide.clone(), more)).await;
        ran.ends(Verdict::Refused, &[r#"i-2 ("db")"#, "`instance_ids`"]);
    }
    assert_eq!(account.writes(), 0);
    account.converges(INSTANCE, json!({"instance_ids": ["i-2"], "name": "web"})).await;

    let account = super::account("instances: [{id: i-1}]");
    account.converges(INSTANCE, with(wide, json!({"name": "web"}))).await;
}

#[tokio::test(start_paused = true)]
async fn a_name_that_two_security_groups_or_a_zone_that_two_subnets_have_is_refused() {
    let account = Account::new(
        "subnets: [{id: subnet-a, default: true}, {id: subnet-z, default: true}]
security_groups: [{id: sg-1, name: web, owner: '999999999999'}, {id: sg-2, name: web}]
amis: [{id: ami-1}]
instances: [{id: i-1}]",
    );
    for more in [json!({"vpc_subnet_id": "subnet-a"}), json!({"instance_ids": ["i-1"]})] {
        let ran = account.run(INSTANCE, web(with(more, json!({"security_group": "web"})))).await;
        ran.ends(Verdict::Refused, &["sg-1, of account 999999999999", "sg-2, of account 1234"]);
    }
    account.run(INSTANCE, web(json!({}))).await.ends(Verdict::Refused, &["subnet-a", "subnet-z"]);
    assert_eq!(account.writes(), 0);
}
