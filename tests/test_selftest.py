"""`settle selftest` on moto, which is not built from this project's beliefs."""

import json
import subprocess

import pytest
from moto.ec2.models.security_groups import SecurityGroupRule

BYSTANDER = "settle-selftest-0000000001"

# moto updates a stack that has not changed. In the rest, AWS's API model is on the table's side.
MOTOS_DIFFERENCES = {
    ("module", "cloudformation"),
    ("missing", "cloudformation:DescribeChangeSet"),
    ("missing", "ecs:ListTasks"),
    ("repeatable", "elbv2:CreateTargetGroup"),
    ("repeatable", "elbv2:DeleteTargetGroup"),
    ("token", "cloudformation:CreateChangeSet"),
    ("token", "ec2:CreateLaunchTemplate"),
}


@pytest.fixture(autouse=True)
def rules_without_ports(monkeypatch):
    """moto answers 500 to such a rule, which settle would retry until its time is up."""
    original = SecurityGroupRule.__init__

    def tolerant(self, backend, protocol, group, low, high, *rest, **named):
        ports = [-1 if it is None else it for it in (low, high)]
        original(self, backend, protocol, group, *ports, *rest, **named)

    monkeypatch.setattr(SecurityGroupRule, "__init__", tolerant)


def test_it_reports_where_moto_differs_and_leaves_nothing(settle, moto, tmp_path):
    moto.client("logs").create_log_group(logGroupName=BYSTANDER)
    command = [settle, "selftest", "--yes", "--endpoint-url", moto.url]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 1, ran.stdout + ran.stderr

    text = (tmp_path / "settle-selftest.json").read_text()
    beliefs = json.loads(text)["beliefs"]
    differing = {(it["kind"], it["subject"]) for it in beliefs if it["result"] == "differs"}
    assert differing == MOTOS_DIFFERENCES, ran.stdout
    assert "123456789012" not in text

    groups = moto.client("logs").describe_log_groups()["logGroups"]
    stacks = moto.client("cloudformation").describe_stacks()["Stacks"]
    assert [it["logGroupName"] for it in groups] == [BYSTANDER]
    assert {it["StackStatus"] for it in stacks} <= {"DELETE_COMPLETE"}
    assert moto.client("iam").list_roles(PathPrefix="/settle-selftest/")["Roles"] == []
    assert moto.client("s3").list_buckets()["Buckets"] == []
    assert moto.client("ec2").describe_key_pairs()["KeyPairs"] == []
    assert moto.client("elbv2").describe_target_groups()["TargetGroups"] == []
    assert moto.client("ecs").list_task_definitions()["taskDefinitionArns"] == []
