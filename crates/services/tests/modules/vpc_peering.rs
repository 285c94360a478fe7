use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran, with};

const MODULE: &str = "ec2_vpc_peering";
const WORLD: &str = "
vpcs: [{id: vpc-1, cidr: 10.1.0.0/16}, {id: vpc-2, cidr: 10.2.0.0/16}, {id: vpc-twin, cidr: 10.1.0.0/16}]
vpc_peerings: [{id: pcx-theirs, from: vpc-9, to: vpc-1, asked_by: '999999999999'}]
";

fn link(more: Value) -> Value {
    with(json!({"vpc_id": "vpc-1", "peer_vpc_id": "vpc-2"}), more)
}

fn status(result: &Ran) -> &Value {
    &result["vpc_peering_connection"]["status"]["code"]
}

#[tokio::test(start_paused = true)]
async fn a_connection_is_requested_accepted_and_deleted() {
    let account = Account::new(WORLD);
    let ran = account.converges(MODULE, link(json!({"tags": {"Name": "link"}}))).await;
    assert_eq!(status(&ran), "pending-acceptance");
    assert_eq!(ran["vpc_peering_connection"]["tags"], json!({"Name": "link"}));
    let by_id = |state| json!({"peering_id": ran["peering_id"], "state": state});
    assert_eq!(status(&account.converges(MODULE, by_id("accept")).await), "active");
    let back = account.run(MODULE, json!({"vpc_id": "vpc-2", "peer_vpc_id": "vpc-1"})).await;
    assert_eq!(back.unchanged()["peering_id"], ran["peering_id"]);
    account.run(MODULE, by_id("reject")).await.ends(Verdict::Refused, &["state: absent"]);

    let listed =
        account.run("ec2_vpc_peering_info", json!({"filters": {"status-code": "active"}})).await;
    assert_eq!(
        listed["vpc_peering_connections"],
        json!([with(
            ran["vpc_peering_connection"].clone(),
            json!({"status": {"code": "active", "message": "Active"}})
        )])
    );
    assert_eq!(account.converges(MODULE, by_id("absent")).await["peering_id"], ran["peering_id"]);
    assert_ne!(account.converges(MODULE, link(json!({}))).await["peering_id"], ran["peering_id"]);
}

#[tokio::test(start_paused = true)]
async fn a_rejected_connection_stays_rejected_and_counts_as_absent() {
    let account = Account::new(WORLD);
    let theirs = |state| json!({"peering_id": "pcx-theirs", "state": state});
    assert_eq!(status(&account.converges(MODULE, theirs("reject")).await), "rejected");
    account.run(MODULE, theirs("accept")).await.ends(Verdict::Failed, &["is rejected"]);
    account.run(MODULE, theirs("absent")).await.unchanged();
    assert_eq!(account.writes(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_says_why_and_only_the_peer_can_answer_one() {
    let account = Account::new(WORLD);
    for _ in 0..2 {
        let ran = account.run(MODULE, link(json!({"peer_vpc_id": "vpc-twin"}))).await;
        assert!(ran.ends(Verdict::Failed, &["overlapping CIDR"]).seconds < 10.0);
    }
    let abroad = link(json!({"peer_vpc_id": "vpc-far", "peer_region": "eu-west-1"}));
    account.converges(MODULE, abroad.clone()).await;
    let ran = account.run(MODULE, with(abroad, json!({"state": "accept"}))).await;
    ran.ends(Verdict::Failed, &["peer's account and region"]);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_write() {
    let account = Account::new(WORLD);
    let once =
        ["CreateVpcPeeringConnection", "AcceptVpcPeeringConnection", "DeleteVpcPeeringConnection"];
    let faults =
        json!([{"kind": "lose_reply", "operation": once}, {"kind": "stale", "seconds": 8}]);
    account.sandbox.add_faults(&faults.to_string()).unwrap();
    for state in ["present", "accept", "absent"] {
        account.run(MODULE, link(json!({"state": state}))).await.changed();
    }
    assert_eq!(once.map(|name| account.count(name)), [1; 3]);
}

#[tokio::test(start_paused = true)]
async fn check_mode_accepts_what_it_would_request_and_nothing_else() {
    let account = Account::new(WORLD);
    for (task, phrase) in [
        (json!({"peering_id": "pcx-9", "state": "accept"}), "no peering connection pcx-9"),
        (link(json!({"peering_id": "pcx-theirs", "state": "absent"})), "joins other VPCs"),
        (json!({"vpc_id": "vpc-1", "state": "absent"}), "needs `peering_id`"),
        (link(json!({"peer_vpc_id": "vpc-1"})), "its own peer"),
    ] {
        account.check(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    let foreseen = account.check(MODULE, link(json!({}))).await.changed();
    let accept = json!({"peering_id": foreseen["peering_id"], "state": "accept"});
    account.check(MODULE, accept).await.changed();
}
