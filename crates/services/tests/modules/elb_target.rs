use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "elb_target";
const WORLD: &str = "
subnets: [{id: subnet-a, default: true}]
amis: [{id: ami-1, name: web}]
instances: [{id: i-1}]
target_groups:
  - {name: web, failing_targets: {i-bad: 503}}
  - {name: idle, load_balancer: false}
  - {name: by-address, target_type: ip}
  - {name: function, target_type: lambda}
";

fn task(state: &str, more: Value) -> Value {
    with(json!({"state": state, "target_group_name": "web", "target_id": "i-1"}), more)
}

fn health(result: &Value) -> &Value {
    &result["target_health_descriptions"]["target_health"]["state"]
}

#[tokio::test(start_paused = true)]
async fn a_target_is_an_id_and_a_port_and_comes_back_while_it_drains() {
    let account = Account::new(&format!(
        "{WORLD}faults: [{{kind: lose_reply, operation: RegisterTargets, count: 1}}]"
    ));
    let made = account.converges(MODULE, task("present", json!({}))).await;
    let by_arn = json!({"target_group_name": null, "target_group_arn": made["target_group_arn"], "target_port": 80});
    account.run(MODULE, task("present", by_arn)).await.unchanged();
    account.converges(MODULE, task("present", json!({"target_port": 81}))).await;
    let left = account.converges(MODULE, task("absent", json!({}))).await;
    assert_eq!(health(&left), "draining");
    let back =
        account.converges(MODULE, task("present", json!({"target_status": "healthy"}))).await;
    assert_eq!(health(&back), "healthy");
    let gone = account.converges(MODULE, task("absent", json!({"target_status": "unused"}))).await;
    assert!(gone.seconds >= 30.0 && health(&gone) == "unused");
    assert_eq!((account.count("RegisterTargets"), account.count("DeregisterTargets")), (4, 2));
}

#[tokio::test(start_paused = true)]
async fn a_target_that_does_not_turn_healthy_says_why() {
    let account = Account::new(WORLD);
    let healthy = |more| task("present", with(json!({"target_status": "healthy"}), more));
    let ran = account.run(MODULE, healthy(json!({"target_id": "i-bad"}))).await;
    ran.ends(Verdict::Unknown, &["[503]", "settle wait target-group", "i-bad:80"]);
    let ran = account.run(MODULE, healthy(json!({"target_group_name": "idle"}))).await;
    assert!(ran.ends(Verdict::Failed, &["Target.NotInUse"]).seconds < 15.0);
}

#[tokio::test(start_paused = true)]
async fn an_unused_target_goes_only_on_request_and_a_missing_group_has_none() {
    let account = Account::new(WORLD);
    let idle = json!({"target_group_name": "idle"});
    account.run(MODULE, task("present", idle.clone())).await.changed();
    let spared = account.run(MODULE, task("absent", idle.clone())).await.unchanged();
    assert!(spared["warnings"][0].as_str().unwrap().contains("deregister_unused"));
    account.converges(MODULE, task("absent", with(idle, json!({"deregister_unused": true})))).await;
    let typo = json!({"target_group_name": "typo"});
    account.run(MODULE, task("absent", typo.clone())).await.unchanged();
    account.run(MODULE, task("present", typo)).await.ends(Verdict::Refused, &["no target group"]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_is_found_by_its_id_and_by_its_address() {
    let account = Account::new(WORLD);
    let described = account.ask("DescribeInstances", json!({"InstanceIds": ["i-1"]}));
    let address =
        described["Reservations"][0]["Instances"][0]["PrivateIpAddress"].as_str().unwrap();
    for (group, id) in [("web", "i-1"), ("web", "i-2"), ("idle", "i-1"), ("by-address", address)] {
        let more = json!({"target_group_name": group, "target_id": id});
        account.run(MODULE, task("present", more)).await.changed();
    }
    for (unused, expected) in [(true, &[address, "i-1", "i-1"][..]), (false, &[address, "i-1"])] {
        let before = account.count("DescribeTargetHealth");
        let options = json!({"instance_id": "i-1", "get_unused_target_groups": unused});
        let ran = account.run("elb_target_facts", options).await.unchanged();
        let groups = ran["instance_target_groups"].as_array().unwrap();
        let targets = groups.iter().flat_map(|it| it["targets"].as_array().unwrap());
        assert_eq!(Vec::from_iter(targets.map(|it| it["target_id"].as_str().unwrap())), expected);
        assert_eq!(account.count("DescribeTargetHealth") - before, expected.len());
    }
}
