use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ec2_security_group";
const WORLD: &str = "
subnets: [{id: subnet-1, vpc: vpc-1}]
amis: [{id: ami-1, name: web}]
security_groups:
  - {id: sg-lb, name: balancer, vpc: vpc-1, ingress: []}
  - {id: sg-default, name: default, ingress: []}
";

fn web(more: Value) -> Value {
    with(json!({"name": "web", "description": "Web", "vpc_id": "vpc-1"}), more)
}

fn open(ports: &[u16]) -> Value {
    web(json!({"rules": [{"ports": ports, "cidr_ip": "10.0.0.0/8"}]}))
}

fn absent() -> Value {
    web(json!({"state": "absent"}))
}

fn group(account: &Account, name: &str) -> Value {
    let filters = json!({"Filters": [{"Name": "group-name", "Values": [name]}]});
    account.ask("DescribeSecurityGroups", filters)["SecurityGroups"][0].clone()
}

fn open_ports(account: &Account) -> Vec<u64> {
    let rules = group(account, "web")["IpPermissions"].take();
    rules.as_array().unwrap().iter().map(|it| it["FromPort"].as_u64().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_group_is_created_changed_and_deleted() {
    let account = Account::new(WORLD);
    let task = web(json!({"tags": {"team": "shop"}, "rules": [
        {"ports": [443, "8100-8000"], "cidr_ip": [["10.1.2.3/16"]], "rule_desc": "office"},
        {"proto": "udp", "from_port": 53, "to_port": 53, "cidr_ipv6": "2001:DB8:0::/32"},
        {"proto": "icmp", "icmp_type": 3, "icmp_code": 4, "group_id": "123456789012/sg-lb/balancer"},
        {"proto": "all", "group_name": "web"},
        {"proto": 50, "ip_prefix": "pl-1"},
    ]}));
    let ran = account.converges(MODULE, task).await;
    let lines = [
        "everything from web",
        "icmp 3/4 from sg-lb",
        "protocol 50 from pl-1",
        "tcp 443 from 10.1.0.0/16 (office)",
        "tcp 8000-8100 from 10.1.0.0/16 (office)",
        "udp 53 from 2001:db8::/32",
    ];
    assert_eq!(ran["diff"]["after"]["rules"], json!(lines));
    assert_eq!(ran["warnings"], json!(["The range 10.1.2.3/16 stands for all of 10.1.0.0/16."]));
    assert_eq!(ran["ip_permissions"][0]["user_id_group_pairs"][0]["group_id"], ran["group_id"]);
    assert_eq!(ran["ip_permissions_egress"][0]["ip_ranges"], json!([{"cidr_ip": "0.0.0.0/0"}]));
    assert_eq!((&ran["tags"], account.writes()), (&json!({"team": "shop"}), 2));

    let rule = json!({"ports": 443, "cidr_ip": "10.1.0.0/16"});
    let kept = web(json!({"rules": [rule], "purge_rules": false, "rules_egress": [rule]}));
    let ran = account.converges(MODULE, kept).await;
    assert_eq!(ran["diff"]["after"]["rules"][3], "tcp 443 from 10.1.0.0/16");
    assert_eq!(ran["diff"]["after"]["rules_egress"], json!(["tcp 443 to 10.1.0.0/16"]));
    assert_eq!(account.count("RevokeSecurityGroupIngress"), 0);

    let ran = account.converges(MODULE, web(json!({"description": "Other"}))).await;
    assert_eq!(ran["ip_permissions"], json!([]));
    assert_eq!(ran["ip_permissions_egress"][0]["from_port"], 443);
    assert!(ran["warnings"][0].as_str().unwrap().contains("keeps `Web`"));

    assert!(account.converges(MODULE, absent()).await["group_id"].is_null());
    assert!(group(&account, "web").is_null() && group(&account, "balancer").is_object());
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_task_takes_one_round_trip_however_it_spells_its_rules() {
    let account = Account::new(&format!("{WORLD}latency: 1"));
    let rules = json!([
        {"ports": [80, 81], "group_id": "sg-lb"},
        {"proto": "icmpv6", "cidr_ipv6": "::/0"},
        {"proto": "all", "cidr_ip": "10.0.0.0/8"},
    ]);
    account.run(MODULE, web(json!({"rules": rules}))).await.changed();
    let same = json!([
        {"proto": -1, "from_port": 0, "to_port": 65535, "cidr_ip": "10.0.0.0/8"},
        {"proto": 58, "from_port": -1, "to_port": -1, "cidr_ipv6": "0::0/0"},
        {"proto": 6, "ports": "81,80,80", "group_name": "balancer"},
    ]);
    let calls = account.sandbox.calls().len();
    let ran = account.run(MODULE, web(json!({"rules": same}))).await.unchanged();
    assert_eq!(account.sandbox.calls().len() - calls, 2);
    assert!(ran.seconds < 1.5 && ran["warnings"].is_null(), "{}", ran.seconds);
}

#[tokio::test(start_paused = true)]
async fn a_refused_rule_leaves_every_old_one_in_force() {
    let account = Account::new(WORLD);
    account.run(MODULE, open(&[80])).await.changed();
    let bad = json!([{"ports": 443, "group_id": "sg-gone"}]);
    for more in [json!({"rules": bad, "rules_egress": []}), json!({"rules_egress": bad})] {
        let ran = account.run(MODULE, web(more)).await.ends(Verdict::Failed, &["sg-gone"]);
        assert_eq!(ran["ip_permissions_egress"][0]["ip_protocol"], "-1");
    }
    assert_eq!((open_ports(&account), account.count("RevokeSecurityGroupEgress")), (vec![80], 0));
}

#[tokio::test(start_paused = true)]
async fn a_full_group_makes_room_and_gets_its_rules_back_if_that_does_not_help() {
    let account = Account::new(&format!("{WORLD}ec2_quotas: {{rules: 3}}"));
    account.run(MODULE, open(&[1, 2, 3])).await.changed();
    account.run(MODULE, open(&[1, 4, 5])).await.changed();
    assert_eq!(open_ports(&account), [1, 4, 5]);

    let ran = account.run(MODULE, open(&[1, 6, 7, 8])).await;
    ran.ends(Verdict::Failed, &["RulesPerSecurityGroupLimitExceeded", "have been put back"]);
    assert_eq!(open_ports(&account), [1, 4, 5]);

    let (revoked, many) = (account.count("RevokeSecurityGroupIngress"), Vec::from_iter(6..70));
    account.run(MODULE, open(&many)).await.ends(Verdict::Failed, &["raise the quota"]);
    assert_eq!(account.count("RevokeSecurityGroupIngress"), revoked);
}

#[tokio::test(start_paused = true)]
async fn a_new_group_can_let_nothing_out_over_ipv6_either() {
    let account = Account::new("vpcs: [{id: vpc-1, ipv6_cidr: '2001:db8::/56'}]");
    let ran = account.run(MODULE, web(json!({"rules_egress": []}))).await.changed();
    assert_eq!(ran["ip_permissions_egress"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_name_that_two_groups_have_is_refused() {
    let account = Account::new(
        "security_groups:
  - {id: sg-1, name: web, vpc: vpc-1}
  - {id: sg-2, name: web, vpc: vpc-1, owner: '999999999999'}
  - {id: sg-3, name: db, vpc: vpc-1}
  - {id: sg-4, name: db, vpc: vpc-2}",
    );
    let by_rule = web(json!({"name": "db", "rules": [{"ports": 1, "group_name": "web"}]}));
    for task in [open(&[80]), absent(), by_rule] {
        let ran = account.run(MODULE, task).await;
        ran.ends(Verdict::Refused, &["sg-1", "sg-2, in vpc-1, of account 999999999999"]);
    }
    let anywhere = json!({"name": "db", "state": "absent"});
    account.run(MODULE, anywhere).await.ends(Verdict::Refused, &["vpc-1", "vpc-2"]);
    account.run(MODULE, json!({"name": "d*", "state": "absent"})).await.unchanged();
    assert_eq!(account.writes(), 0);
    account.converges(MODULE, with(open(&[80]), json!({"group_id": "sg-1"}))).await;
    let wrong = with(open(&[80]), json!({"group_id": "sg-3"}));
    account.run(MODULE, wrong).await.ends(Verdict::Refused, &["no security group sg-3 called"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_in_another_case_is_refused_at_once() {
    let ran = Account::new(WORLD).run(MODULE, web(json!({"name": "Balancer"}))).await;
    assert!(ran.ends(Verdict::Refused, &["has the security group `balancer`"]).seconds < 5.0);
}

#[tokio::test(start_paused = true)]
async fn a_named_group_is_created_only_with_a_description() {
    let account = Account::new(WORLD);
    let rule = json!({"ports": [22, 23], "group_name": "bastion"});
    let ran = account.run(MODULE, web(json!({"rules": [rule]}))).await;
    ran.ends(Verdict::Refused, &["no security group `bastion` in vpc-1", "group_desc"]);
    assert_eq!(account.writes(), 0);

    let described = with(rule.clone(), json!({"group_desc": "The way in"}));
    let task =
        json!({"name": "web", "description": "Web", "rules": [rule], "rules_egress": [described]});
    let ran = account.converges(MODULE, task).await;
    let bastion = group(&account, "bastion");
    assert_eq!((&bastion["VpcId"], account.count("CreateSecurityGroup")), (&ran["vpc_id"], 2));
    assert_eq!(ran["ip_permissions"][1]["user_id_group_pairs"][0]["group_id"], bastion["GroupId"]);
}

#[tokio::test(start_paused = true)]
async fn a_name_reaches_into_a_peered_vpc() {
    let account = Account::new(
        "security_groups: [{id: sg-far, name: office, vpc: vpc-2}]
vpc_peerings: [{id: pcx-1, from: vpc-1, to: vpc-2, accepted: true}]",
    );
    let task = web(json!({"rules": [{"ports": 22, "group_name": "office"}]}));
    let ran = account.converges(MODULE, task).await;
    assert_eq!(ran["ip_permissions"][0]["user_id_group_pairs"][0]["group_id"], "sg-far");
}

#[tokio::test(start_paused = true)]
async fn later_tasks_know_a_new_group_by_its_name() {
    let account = Account::new(&format!("{WORLD}faults: [{{kind: stale, seconds: 20}}]"));
    let db = web(json!({"name": "db", "rules": [{"ports": 5432, "group_name": "web"}]}));
    let launch = json!({"name": "a", "image_id": "ami-1", "instance_type": "t3.micro", "vpc_subnet_id": "subnet-1", "security_groups": ["web"]});
    let foreseen = account.check(MODULE, web(json!({}))).await.changed();
    assert!(foreseen["group_id"].as_str().unwrap().starts_with("sg-000000000000"));
    account.check(MODULE, db.clone()).await.changed();
    account.check("ec2_instance", launch.clone()).await.changed();

    account.run(MODULE, web(json!({}))).await.changed();
    account.sandbox.add_faults("[{kind: stale, seconds: 40, after: CreateSecurityGroup}]").unwrap();
    account.run(MODULE, db).await.changed();
    account.run("ec2_instance", launch).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_deletion_waits_for_what_is_leaving_and_names_the_rest() {
    let world = |state: &str| {
        Account::new(&format!(
            "{WORLD}  - {{id: sg-web, name: web, vpc: vpc-1, ingress: [{{port: 1, from: sg-web}}]}}
instances: [{{id: i-1, state: {state}, for: 200, with: {{SecurityGroupIds: [sg-web]}}}}]"
        ))
    };
    assert!(world("shutting-down").run(MODULE, absent()).await.changed().seconds >= 200.0);

    let account = world("running");
    let rules = json!({"GroupId": "sg-lb", "IpPermissions": [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": "sg-web"}]}]});
    account.ask("AuthorizeSecurityGroupEgress", rules);
    let ran = account.run(MODULE, absent()).await;
    let ran = ran.ends(Verdict::Failed, &["of instance i-1", "an outbound rule of sg-lb"]);
    assert!(ran.seconds < 5.0 && !ran.message().contains("rule of sg-web"));
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_write() {
    let account = Account::new(WORLD);
    let once = [
        "AuthorizeSecurityGroupIngress",
        "RevokeSecurityGroupIngress",
        "CreateSecurityGroup",
        "DeleteSecurityGroup",
    ];
    let faults =
        json!([{"kind": "lose_reply", "operation": once}, {"kind": "stale", "seconds": 8}]);
    account.sandbox.add_faults(&faults.to_string()).unwrap();
    account.run(MODULE, open(&[80])).await.changed();
    let rule = json!({"ports": 22, "group_name": "bastion", "group_desc": "The way in"});
    account.run(MODULE, web(json!({"rules": [rule]}))).await.changed();
    assert_eq!(open_ports(&account), [22]);
    account.run(MODULE, absent()).await.changed();
    assert_eq!(once.map(|name| account.count(name)), [2, 1, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn rules_that_make_no_sense_are_refused_before_any_call() {
    let account = Account::new(WORLD);
    for (more, phrase) in [
        (json!({"ports": null}), "needs `ports`"),
        (json!({"ports": "http"}), "neither a port nor a range"),
        (json!({"ports": 70000}), "no range in 0-65535"),
        (json!({"ports": null, "from_port": 80}), "both `from_port` and `to_port`"),
        (json!({"from_port": 80, "to_port": 80}), "only one of"),
        (json!({"ports": null, "icmp_type": 8}), "needs `proto: icmp`"),
        (json!({"proto": "gre"}), "only by number"),
        (json!({"cidr_ip": "10.0.0.1"}), "no IPv4 range"),
        (json!({"cidr_ip": "::/0"}), "no IPv4 range"),
        (json!({"cidr_ip": null}), "needs `cidr_ip`"),
        (json!({"group_id": "balancer"}), "no group's id"),
        (json!({"group_name": ""}), "empty id or name"),
    ] {
        let rule = with(json!({"ports": 80, "cidr_ip": "10.0.0.0/8"}), more);
        let ran = account.run(MODULE, web(json!({"rules": [rule]}))).await;
        ran.ends(Verdict::Refused, &["`rules[0]`", phrase]);
    }
    for (task, phrase) in [
        (json!({"name": "web"}), "`description`"),
        (json!({"name": "", "state": "absent"}), "needs `name` or `group_id`"),
        (with(absent(), json!({"vpc_id": ""})), "`vpc_id` is empty"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.sandbox.calls(), []);
}

#[tokio::test(start_paused = true)]
async fn a_service_is_healthy_only_behind_a_rule_that_admits_its_load_balancer() {
    for (ports, verdict) in [("8000-8100", Verdict::Settled), ("443", Verdict::Failed)] {
        let account = Account::new(&format!(
            "{WORLD}clusters: [{{name: shop}}]\ntarget_groups: [{{name: web, target_type: ip}}]"
        ));
        let rules = json!([{"ports": ports, "cidr_ip": "10.0.0.0/8"}]);
        let group = account.run(MODULE, web(json!({"rules": rules}))).await.changed();
        let container =
            json!({"name": "web", "image": "web:1", "portMappings": [{"containerPort": 8080}]});
        let definition = json!({
            "family": "web", "state": "present", "launch_type": "FARGATE", "network_mode": "awsvpc",
            "cpu": "256", "memory": "512", "containers": [container],
        });
        account.run("ecs_taskdefinition", definition).await.changed();
        let target = crate::ecs_service::group("web");
        let service = json!({
            "name": "web", "cluster": "shop", "state": "present", "task_definition": "web",
            "desired_count": 1, "launch_type": "FARGATE",
            "network_configuration": {"subnets": ["subnet-1"], "security_groups": [group["group_id"]]},
            "load_balancers": [{"targetGroupArn": target, "containerName": "web", "containerPort": 8080}],
        });
        account.run("ecs_service", service).await.ends(verdict, &[]);
    }
}
