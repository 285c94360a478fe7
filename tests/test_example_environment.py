"""examples/environment under both runners, with boto3 as the witness of the account."""

import re
import shutil

import pytest
import yaml

from harness import ROOT
from harness.ansibles import succeed, using
from harness.servers import client, sandbox

# The served sandbox runs fast, but its clients do not. So these faults are the ones that cost no
# long wait, and `cargo test` plays the others.
FAULTS = [
    {"kind": "throttle", "probability": 0.08},
    {
        "kind": "server_error",
        "operation": ["*:Describe*", "*:Get*", "*:List*"],
        "probability": 0.05,
    },
    {"kind": "respell", "probability": 0.5},
    {"kind": "short_pages", "probability": 0.3},
]
LISTS = [
    ("ec2", "describe_vpcs", "Vpcs", {}),
    ("ec2", "describe_subnets", "Subnets", {}),
    ("ec2", "describe_internet_gateways", "InternetGateways", {}),
    ("ec2", "describe_route_tables", "RouteTables", {}),
    ("ec2", "describe_security_groups", "SecurityGroups", {}),
    ("ecr", "describe_repositories", "repositories", {}),
    ("logs", "describe_log_groups", "logGroups", {}),
    ("secretsmanager", "list_secrets", "SecretList", {"IncludePlannedDeletion": True}),
    ("iam", "list_roles", "Roles", {}),
    ("elbv2", "describe_target_groups", "TargetGroups", {}),
    ("elbv2", "describe_load_balancers", "LoadBalancers", {}),
    ("ecs", "list_clusters", "clusterArns", {}),
    ("ecs", "list_task_definitions", "taskDefinitionArns", {}),
    (
        "application-autoscaling",
        "describe_scalable_targets",
        "ScalableTargets",
        {"ServiceNamespace": "ecs"},
    ),
    ("cloudwatch", "describe_alarms", "MetricAlarms", {}),
    ("route53", "list_hosted_zones", "HostedZones", {}),
]


def counts(url):
    def count(service, operation, member, arguments):
        pages = client(url, service).get_paginator(operation).paginate(**arguments)
        return sum(len(page.get(member, [])) for page in pages)

    return {entry[2]: count(*entry) for entry in LISTS}


@pytest.mark.parametrize("runner", ["run", "ansible-playbook"])
def test_it_is_built_once_and_taken_down_whole(runner, settle, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/environment", tmp_path / "example"))
    world = tmp_path / "world.yml"
    world.write_text(yaml.safe_dump({"speed": 100, "seed": len(runner), "faults": FAULTS}))
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "10")
    with sandbox(settle, world) as url:
        shell = using("newest", ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=1) | {"AWS_ENDPOINT_URL": url}

        def changes(*flags):
            output = succeed([settle, runner, "site.yml", "--diff", "-v", *flags], shell)
            assert (tmp_path / "example/api-key").read_text().strip() not in output
            return int(re.search(r"\bchanged=(\d+)", output)[1])

        empty = counts(url)
        assert changes() == 20
        assert all(count > empty[kind] for kind, count in counts(url).items())
        balancing = client(url, "elbv2")
        group = balancing.describe_target_groups(Names=["shop-web"])["TargetGroups"][0]
        targets = balancing.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
        states = [it["TargetHealth"]["State"] for it in targets["TargetHealthDescriptions"]]
        assert states == ["healthy"] * 2
        assert changes() == 0
        assert changes("-e", "state=absent") > 0
        assert counts(url) == empty
        assert changes("-e", "state=absent") == 0
