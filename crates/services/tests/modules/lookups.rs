use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran};

const NETWORK: &str = "
vpcs:
  - {id: vpc-1, cidr: 10.1.0.0/16, dns_hostnames: true, tags: {CostCentre: A1}}
subnets:
  - {id: subnet-1, vpc: vpc-1, cidr: 10.1.1.0/24, tags: {sub_tier: private}}
  - {id: subnet-2, vpc: vpc-1, zone: d}
  - {id: subnet-3}
security_groups:
  - {id: sg-1, name: web, vpc: vpc-1, ingress: [{port: 443, from: 0.0.0.0/0}]}
  - {id: sg-2, name: web}
amis:
  - {id: ami-1, name: web-3, age: 100, shared_with: ['999999999999']}
  - {id: ami-2, name: web-1, age: 300, tags: {Release: first}}
  - {id: ami-3, name: web-2, age: 200, owner: amazon}
  - {id: ami-4, name: web-evil, age: 1, owner: '666666666666'}
instances: [{id: i-1}]
addresses:
  - {id: eipalloc-1, ip: 203.0.113.1, instance: i-1, tags: {Name: bastion}}
  - {id: eipalloc-2, ip: 203.0.113.2}
";
const PAGES: &str = "[{kind: short_pages}, {kind: empty_pages}]";

fn each(ran: &Ran, list: &str, key: &str) -> Vec<Value> {
    let items = ran[list].as_array().unwrap_or_else(|| panic!("{}", ran.message()));
    items.iter().map(|item| item[key].clone()).collect()
}

fn paged(world: &str) -> Account {
    let account = Account::new(world);
    account.sandbox.add_faults(PAGES).unwrap();
    account
}

#[tokio::test(start_paused = true)]
async fn a_vpc_has_its_id_attributes_and_tags() {
    let account = paged(NETWORK);
    let ran = account.check("ec2_vpc_net_facts", json!({})).await.unchanged();
    assert_eq!(each(&ran, "vpcs", "id"), ["vpc-0123456789abcdef0", "vpc-1"]);
    assert_eq!(each(&ran, "vpcs", "tags"), [json!({}), json!({"CostCentre": "A1"})]);
    let ran = account.run("ec2_vpc_net_info", json!({"filters": {"is-default": false}})).await;
    assert_eq!(each(&ran, "vpcs", "cidr_block"), ["10.1.0.0/16"]);
    assert_eq!(each(&ran, "vpcs", "enable_dns_hostnames"), [true]);
}

#[tokio::test(start_paused = true)]
async fn ids_and_filters_must_both_hold() {
    let account = paged(NETWORK);
    let found = async |arguments| {
        each(&account.run("ec2_vpc_subnet_info", arguments).await, "subnets", "id")
    };
    let both = json!({"subnet_id": "subnet-1,subnet-3", "filters": {"vpc_id": "vpc-1"}});
    assert_eq!(found(both).await, ["subnet-1"]);
    assert_eq!(found(json!({"filters": {"tag:sub_tier": "priv*"}})).await, ["subnet-1"]);
    assert!(found(json!({"filters": {"vpc-id": []}})).await.is_empty());
    assert!(found(json!({"subnet_ids": [""]})).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn more_values_than_a_call_takes_give_each_thing_once() {
    let account = Account::new(NETWORK);
    let mut zones: Vec<String> = (0..450).map(|number| format!("zone-{number}")).collect();
    (zones[0], zones[449]) = ("*a".into(), "us-*".into());
    let ran =
        account.run("ec2_vpc_subnet_info", json!({"filters": {"availability-zone": zones}})).await;
    assert_eq!(each(&ran, "subnets", "id"), ["subnet-1", "subnet-3", "subnet-2"]);
    assert_eq!(account.count("DescribeSubnets"), 3);
}

#[tokio::test(start_paused = true)]
async fn unknown_ids_are_waited_for_once_and_then_named() {
    let account = Account::new(NETWORK);
    let ran = account
        .run("ec2_vpc_subnet_info", json!({"subnet_ids": "subnet-8,subnet-1,subnet-9"}))
        .await;
    assert_eq!(each(&ran, "subnets", "id"), ["subnet-1"]);
    assert_eq!(ran["warnings"], json!(["These subnets do not exist: subnet-8, subnet-9."]));
    assert!((10.0..15.0).contains(&ran.seconds), "{}", ran.seconds);

    let late = "[{kind: error, code: InvalidSubnetID.NotFound, message: no, until: 6}]";
    account.sandbox.add_faults(late).unwrap();
    let ran = account.run("ec2_vpc_subnet_info", json!({"subnet_ids": "subnet-1"})).await;
    assert_eq!(each(&ran, "subnets", "id"), ["subnet-1"]);
}

#[tokio::test(start_paused = true)]
async fn groups_addresses_regions_and_zones_are_found() {
    let account = paged(NETWORK);
    let ran = account
        .run("ec2_group_info", json!({"filters": {"group_name": "web", "vpc-id": "vpc-1"}}))
        .await;
    assert_eq!(each(&ran, "security_groups", "group_id"), ["sg-1"]);
    assert_eq!(ran["security_groups"][0]["ip_permissions"][0]["from_port"], 443);
    let ran = account.run("ec2_eip_info", json!({})).await;
    assert_eq!(each(&ran, "addresses", "instance_id"), [json!("i-1"), Value::Null]);
    assert_eq!(each(&ran, "addresses", "tags"), [json!({"Name": "bastion"}), Value::Null]);
    let ran =
        account.run("aws_region_info", json!({"filters": {"region_name": "us-west-*"}})).await;
    assert_eq!(each(&ran, "regions", "region_name"), ["us-west-1", "us-west-2"]);
    let ran = account.run("aws_az_facts", json!({})).await;
    assert_eq!(
        each(&ran, "availability_zones", "zone_id"),
        ["use1-az1", "use1-az2", "use1-az3", "use1-az4"]
    );
}

#[tokio::test(start_paused = true)]
async fn images_come_oldest_first_from_the_owners_given() {
    let account = paged(NETWORK);
    let names =
        async |arguments| each(&account.run("ec2_ami_info", arguments).await, "images", "name");
    assert_eq!(names(json!({})).await, ["web-1", "web-2", "web-3", "web-evil"]);
    assert_eq!(
        names(json!({"owner": "self", "filters": {"name": "web-*"}})).await,
        ["web-1", "web-3"]
    );
    assert_eq!(names(json!({"owners": "amazon"})).await, ["web-2"]);
    assert_eq!(
        names(json!({"owners": [137_112_412_989_u64, "666666666666"]})).await,
        ["web-2", "web-evil"]
    );
    assert_eq!(names(json!({"executable_users": "999999999999"})).await, ["web-3"]);
    assert!(names(json!({"owners": [""]})).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_the_accounts_own_images_have_launch_permissions() {
    let arguments = json!({"image_ids": "ami-1,ami-2,ami-3", "describe_image_attributes": true});
    let ran = Account::new(NETWORK).run("ec2_ami_info", arguments).await.unchanged();
    let expected = [json!([]), Value::Null, json!([{"user_id": "999999999999"}])];
    assert_eq!(each(&ran, "images", "launch_permissions"), expected);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_image_fails_and_a_deregistered_one_is_left_out() {
    let account = Account::new(NETWORK);
    account
        .run("ec2_ami_info", json!({"image_id": "ami-9"}))
        .await
        .ends(Verdict::Failed, &["ami-9"]);
    account
        .sandbox
        .add_faults("[{kind: error, code: InvalidAMIID.Unavailable, message: gone}]")
        .unwrap();
    let ran = account.run("ec2_ami_info", json!({"image_id": "ami-1"})).await.unchanged();
    assert_eq!(ran["images"], json!([]));
}

const ROLES: &str = "roles:
  - name: task
    path: /shop/
    service: ecs-tasks.amazonaws.com
    managed_policies: [ReadOnlyAccess, Billing]
    inline_policies: [logs, queue]
    instance_profiles: [worker]
    tags: {CostCentre: A1}
  - {name: other, count: 3}";

#[tokio::test(start_paused = true)]
async fn a_role_has_its_policies_and_profiles() {
    let account = paged(ROLES);
    let ran = account.run("iam_role_info", json!({"role_name": "task"})).await.unchanged();
    let role = &ran["iam_roles"][0];
    let trusted = "/assume_role_policy_document/Statement/0/Principal/Service";
    assert_eq!(role.pointer(trusted).unwrap(), "ecs-tasks.amazonaws.com");
    assert_eq!(role["instance_profiles"][0]["roles"][0].pointer(trusted), role.pointer(trusted));
    assert_eq!(role["assume_role_policy_document_raw"], role["assume_role_policy_document"]);
    assert_eq!(role["inline_policies"], json!(["logs", "queue"]));
    assert_eq!(role["managed_policies"][1]["policy_name"], "Billing");
    assert_eq!(role["tags"], json!({"CostCentre": "A1"}));

    let names = async |arguments| {
        each(&account.run("iam_role_facts", arguments).await, "iam_roles", "role_name")
    };
    assert_eq!(names(json!({"path": "shop"})).await, ["task"]);
    assert_eq!(names(json!({"path": "/"})).await.len(), 4);
    let ran = account.run("iam_role_info", json!({"name": "typo"})).await.unchanged();
    assert_eq!((&ran["iam_roles"], ran.seconds < 1.0), (&json!([]), true));
    account
        .run("iam_role_info", json!({"name": "a", "path": "/"}))
        .await
        .ends(Verdict::Refused, &["only one"]);
}

#[tokio::test(start_paused = true)]
async fn details_are_read_side_by_side_and_at_the_published_pace() {
    let account = Account::new("latency: 1\nload_balancers: [{name: web, count: 59}]");
    let arguments = json!({"include_listeners": false, "include_listener_rules": false});
    let ran = account.run("elb_application_lb_info", arguments.clone()).await.unchanged();
    assert_eq!(each(&ran, "load_balancers", "listeners"), vec![Value::Null; 60]);
    assert!(ran.seconds < 15.0, "64 calls of a second each took {} s", ran.seconds);

    let account = Account::new("load_balancers: [{name: web, count: 199}]");
    account.run("elb_application_lb_info", arguments).await.unchanged();
    assert_eq!(account.sandbox.calls().len(), 1 + 200 + 10, "a call was throttled");
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_has_its_attributes_listeners_rules_and_tags() {
    let account = paged(
        "target_groups: [{name: web}, {name: api}]
load_balancers:
  - name: shop
    tags: {CostCentre: A1}
    attributes: {idle_timeout.timeout_seconds: '120'}
    listeners: [{port: 80}, {port: 443, target_group: web, rules: [{path: /api/*, target_group: api}]}]",
    );
    let ran =
        account.run("elb_application_lb_facts", json!({"names": "shop,typo"})).await.unchanged();
    let balancer = &ran["load_balancers"][0];
    assert_eq!(balancer["idle_timeout_timeout_seconds"], "120");
    assert_eq!(balancer["tags"], json!({"CostCentre": "A1"}));
    let rules = &balancer["listeners"][1]["rules"];
    assert_eq!(
        (&rules[0]["conditions"][0]["values"], &rules[1]["is_default"]),
        (&json!(["/api/*"]), &json!(true))
    );
    assert_eq!(ran["warnings"], json!(["These load balancers do not exist: typo."]));
    let behind = json!({"load_balancer_arn": balancer["load_balancer_arn"]});
    let ran = account.run("elb_target_group_info", behind).await;
    assert_eq!(each(&ran, "target_groups", "target_group_name"), ["api", "web"]);
}

const LOG_GROUPS: &str = "log_groups:
  - {name: /ecs/api, tags: {CostCentre: A1}}
  - {name: /ecs/web, retention: 7, tags: {team: shop}}
  - {name: /other}";

#[tokio::test(start_paused = true)]
async fn a_denied_detail_that_is_optional_costs_only_that_item() {
    let account = paged(LOG_GROUPS);
    account.sandbox.add_faults("[{kind: deny, operation: ListTagsLogGroup, count: 1}]").unwrap();
    let ran = account
        .run("cloudwatchlogs_log_group_info", json!({"log_group_name": "/ecs/"}))
        .await
        .unchanged();
    assert_eq!(each(&ran, "log_groups", "tags"), [json!({}), json!({"team": "shop"})]);
    assert_eq!(
        ran["warnings"],
        json!(["logs:ListTagsLogGroup is denied for /ecs/api, so `tags` is empty."])
    );
}

#[tokio::test(start_paused = true)]
async fn a_thing_that_is_deleted_meanwhile_is_left_out() {
    let account = Account::new(LOG_GROUPS);
    let event =
        "[{after: DescribeLogGroups, call: DeleteLogGroup, input: {logGroupName: /ecs/web}}]";
    account.sandbox.add_events(event).unwrap();
    let ran = account.run("cloudwatchlogs_log_group_facts", json!({})).await.unchanged();
    assert_eq!(each(&ran, "log_groups", "tags"), [json!({"CostCentre": "A1"}), json!({})]);
    assert_eq!(each(&ran, "log_groups", "log_group_name"), ["/ecs/api", "/other"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_is_never_an_empty_or_partial_result() {
    for (module, operation) in [
        ("ec2_vpc_net_info", "DescribeVpcs"),
        ("ec2_vpc_net_info", "DescribeVpcAttribute"),
        ("iam_role_info", "ListRolePolicies"),
        ("elb_application_lb_info", "DescribeRules"),
    ] {
        let account =
            Account::new(&format!("{NETWORK}{ROLES}\npermissions: {{deny: [{operation}]}}"));
        account.run(module, json!({})).await.ends(Verdict::Failed, &[operation, "denied"]);
    }
}

#[tokio::test(start_paused = true)]
async fn null_in_place_of_ids_or_filters_does_not_find_everything() {
    let account = Account::new(NETWORK);
    for (module, option) in [
        ("ec2_vpc_net_info", "vpc_ids"),
        ("ec2_vpc_subnet_info", "subnet_id"),
        ("ec2_security_group_info", "filters"),
        ("ec2_ami_info", "owners"),
        ("ec2_ami_info", "image_ids"),
        ("ec2_ami_info", "executable_users"),
        ("ec2_instance", "instance_ids"),
        ("ec2_instance_info", "instance_ids"),
        ("ec2_instance_info", "filters"),
        ("ec2_spot_instance_info", "spot_instance_request_ids"),
        ("ec2_spot_instance_info", "filters"),
    ] {
        let ran = account.run(module, json!({option: null})).await;
        ran.ends(Verdict::Refused, &[option, "not null"]);
    }
    assert!(account.sandbox.calls().is_empty());
}
