use serde_json::{Value, json};
use settle_engine::Verdict;

use super::account;
use crate::account::{Account, How, with};

const SPOT: &str = "ec2_spot_instance";
const ONE_OF_EACH: [&str; 4] =
    ["instance", "network-interface", "spot-instances-request", "volume"];
const ROOM_FOR_ONE: &str = "capacity: [{type: t3.large, none_until: 1000, spot_instances: 1}]";

fn request(more: Value) -> Value {
    let interface = json!({"device_index": 0, "subnet_id": "subnet-a", "groups": "sg-web"});
    let specification = json!({"image_id": "ami-1", "instance_type": "t3.large", "network_interfaces": [interface]});
    with(json!({"launch_specification": specification, "tags": {"batch": "00417"}}), more)
}

fn request_states(account: &Account) -> Vec<String> {
    let reply = account.ask("DescribeSpotInstanceRequests", json!({}));
    let requests = reply["SpotInstanceRequests"].as_array().unwrap().iter();
    let mut states: Vec<String> =
        requests.map(|it| it["State"].as_str().unwrap().to_owned()).collect();
    states.sort();
    states
}

#[tokio::test(start_paused = true)]
async fn requests_instances_volumes_and_interfaces_all_carry_the_tags() {
    for faults in [
        "",
        "{kind: stale, seconds: 20}",
        "{kind: lose_reply, operation: [RequestSpotInstances, CreateTags], count: 3}",
    ] {
        let account = account(&format!("faults: [{faults}]"));
        account.check(SPOT, request(json!({"count": 2}))).await.changed();
        let ran = account.run(SPOT, request(json!({"count": 2}))).await.changed();
        assert_eq!(account.tagged("batch"), ONE_OF_EACH.map(|kind| [kind; 2]).concat(), "{faults}");
        assert_eq!(account.states(), ["running"; 2]);
        assert_eq!(ran["instance_ids"][0], ran["spot_request"]["instance_id"]);
        assert_eq!(ran["spot_requests"][1]["tags"], json!({"batch": "00417"}));
    }
}

#[tokio::test(start_paused = true)]
async fn it_waits_only_with_tags_unless_told_otherwise() {
    let account = account("");
    assert_eq!(
        account.run(SPOT, request(json!({"tags": null}))).await.changed()["instance_ids"],
        json!([])
    );
    let ran = account.run(SPOT, request(json!({"wait": false}))).await.changed();
    assert!(ran["warnings"].to_string().contains("only the request is tagged"));
    assert_eq!(account.sandbox.calls().len(), 2);
    let ran = account.run(SPOT, request(json!({"tags": null, "wait": true}))).await.changed();
    assert_eq!(
        account.instance(ran["instance_ids"][0].as_str().unwrap())["State"]["Name"],
        "running"
    );
    account.run(SPOT, request(json!({"count": 0}))).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn at_the_deadline_or_on_interrupt_only_its_own_unfulfilled_requests_are_cancelled() {
    for (interrupt_after, verdict) in [(None, Verdict::Failed), (Some(30), Verdict::Interrupted)] {
        let account = account(ROOM_FOR_ONE);
        let other = json!({"ImageId": "ami-1", "InstanceType": "t3.large"});
        let event = json!([{"at": 1, "call": "RequestSpotInstances", "input": {"LaunchSpecification": other}}]);
        account.sandbox.add_events(&event.to_string()).unwrap();
        let how = How { interrupt_after, ..How::default() };
        let ran =
            account.run_with(SPOT, request(json!({"count": 2, "wait_timeout": 60})), how).await;
        let billing = format!("Still billing: {}", ran["instance_ids"][0].as_str().unwrap());
        let ran = ran.ends(verdict, &["capacity-not-available", "Cancelled: sir-", &billing]);
        assert!(ran.progress.iter().any(|line| line.contains("capacity-not-available")));
        assert_eq!(request_states(&account), ["active", "cancelled", "open"]);
        assert_eq!(account.states(), ["running"]);
        assert!(
            account.tagged("batch").contains(&"volume".into()) && ran.outcome.in_flight.is_empty()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_fulfilled_as_it_is_cancelled_is_tagged_and_reported() {
    let account = account(
        "
capacity: [{type: t3.large, none_until: 62}]
faults: [{kind: throttle, operation: CancelSpotInstanceRequests, until: 63}]",
    );
    account
        .run(SPOT, request(json!({"wait_timeout": 60})))
        .await
        .ends(Verdict::Failed, &["Still billing: i-"]);
    assert_eq!(account.tagged("batch"), ONE_OF_EACH);
}

#[tokio::test(start_paused = true)]
async fn a_clean_up_that_gets_no_answer_ends_and_names_what_is_open() {
    let account =
        account("capacity: [{type: t3.large, none: true}]\nfaults: [{kind: throttle, from: 10}]");
    let how = How { interrupt_after: Some(20), ..How::default() };
    let ran = account.run_with(SPOT, request(json!({})), how).await;
    assert!(
        ran.ends(Verdict::Interrupted, &["May still be open", "cancel-spot-instance-requests"])
            .seconds
            <= 56.0
    );
}

#[tokio::test(start_paused = true)]
async fn persistent_and_token_requests_stay_open_past_the_deadline() {
    for keeps in [json!({"spot_type": "persistent"}), json!({"client_token": "job-1"})] {
        let account = account("capacity: [{type: t3.large, spot_price: 0.5}]");
        let ran = account
            .run(SPOT, with(request(json!({"spot_price": 0.3, "wait_timeout": 20})), keeps))
            .await;
        ran.ends(
            Verdict::Unknown,
            &["price-too-low", "Still open: sir-", "cancel-spot-instance-requests"],
        );
        assert_eq!(request_states(&account), ["open"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_token_buys_nothing_more_and_completes_the_tags() {
    let account = account("");
    account.run(SPOT, request(json!({"client_token": "job-1", "wait": false}))).await.changed();
    let later = account.another_process(settle_wire::pacing::Pacer::private(), 2);
    later.run(SPOT, request(json!({"client_token": "job-1"}))).await.changed();
    later.run(SPOT, request(json!({"client_token": "job-1"}))).await.unchanged();
    assert_eq!(account.tagged("batch"), ONE_OF_EACH);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_dies_fails_the_task_with_its_reason() {
    let specification = json!({"image_id": "ami-locked", "instance_type": "t3.large"});
    let ran = account("").run(SPOT, request(json!({"launch_specification": specification}))).await;
    assert!(ran.ends(Verdict::Failed, &["KMS key is disabled"]).seconds < 20.0);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_was_written_for_upstream_still_succeeds() {
    let account = account("permissions: {allow: ['ec2:*Spot*', ec2:TerminateInstances]}");
    let ran = account.run(SPOT, request(json!({}))).await.changed();
    assert!(ran["warnings"].to_string().contains("could not tag i-"));
    let ids = [&ran["spot_request"]["spot_instance_request_id"]];
    account.run(SPOT, json!({"state": "absent", "spot_instance_request_ids": ids, "terminate_instances": true})).await.changed();
    assert_eq!(account.states(), ["shutting-down"]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_needs_ids_and_terminates_only_when_asked() {
    let account = account(ROOM_FOR_ONE);
    let ran = account
        .run(SPOT, request(json!({"count": 2, "tags": null, "spot_type": "persistent"})))
        .await
        .changed();
    account.pass(30).await;
    account
        .run(SPOT, json!({"state": "absent"}))
        .await
        .ends(Verdict::Refused, &["`spot_instance_request_ids`"]);
    account.run(SPOT, json!({"state": "absent", "spot_instance_request_ids": [], "terminate_instances": true})).await.unchanged();
    let ids = [0, 1].map(|at| &ran["spot_requests"][at]["spot_instance_request_id"]);
    let absent = json!({"state": "absent", "spot_instance_request_ids": ids});
    account.converges(SPOT, absent.clone()).await;
    assert_eq!(
        (request_states(&account), account.states()),
        (vec!["cancelled".into(); 2], vec!["running".into()])
    );
    account.converges(SPOT, with(absent, json!({"terminate_instances": true}))).await;
    assert_eq!(account.states(), ["terminated"]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_appears_while_its_request_is_cancelled_is_terminated_too() {
    let account =
        account("faults: [{kind: throttle, operation: CancelSpotInstanceRequests, until: 6}]");
    let ran = account.run(SPOT, request(json!({"tags": null}))).await.changed();
    let ids = [&ran["spot_request"]["spot_instance_request_id"]];
    account.run(SPOT, json!({"state": "absent", "spot_instance_request_ids": ids, "terminate_instances": true})).await.changed();
    assert_eq!(account.states(), ["terminated"]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_request_that_does_not_exist_names_it() {
    let task = json!({"state": "absent", "spot_instance_request_ids": ["sir-typo"]});
    let ran = account("").run(SPOT, task).await.unchanged();
    assert_eq!(ran["warnings"], json!(["There is no spot request sir-typo."]));
}

#[tokio::test(start_paused = true)]
async fn fewer_requests_than_were_asked_for_are_no_success() {
    let fault = "{kind: ignore, operation: RequestSpotInstances, members: [InstanceCount, TagSpecifications]}";
    for wait in [true, false] {
        let account = account(&format!("faults: [{fault}]"));
        let ran = account.run(SPOT, request(json!({"count": 2, "wait": wait}))).await;
        ran.ends(Verdict::Failed, &["1 spot requests", "`count` is 2"]);
        let made = account.ask("DescribeSpotInstanceRequests", json!({}));
        assert_eq!(made["SpotInstanceRequests"][0]["Tags"][0]["Value"], "00417");
    }
}
#[tokio::test(start_paused = true)]
async fn a_request_that_would_be_made_can_be_awaited_and_cancelled() {
    let account = account("");
    let ran = account.check(SPOT, request(json!({"count": 2}))).await.changed();
    let id = ran["spot_request"]["spot_instance_request_id"].as_str().unwrap();
    account.check("settle.aws.wait", json!({"name": id})).await.unchanged();
    let cancel = json!({"state": "absent", "spot_instance_request_ids": [id]});
    account.check(SPOT, cancel).await.changed();
    assert_eq!(account.writes(), 0);
}
