"""The commands for ECS services on moto, with boto3 to read what they left."""

import json
import subprocess
import time

import pytest

TRUST = json.dumps({"Version": "2012-10-17", "Statement": []})
DEFINITION = {
    "family": "web",
    "cpu": "256",
    "memory": "512",
    "volumes": [{"name": "scratch"}],
    "containerDefinitions": [
        {
            "name": "web",
            "image": "example/web:1",
            "environment": [{"name": "MODE", "value": "a b"}],
            "mountPoints": [{"sourceVolume": "scratch", "containerPath": "/scratch"}],
            "portMappings": [{"containerPort": 80}],
        },
        {"name": "proxy", "image": "example/proxy:7", "essential": False},
    ],
    "tags": [{"key": "team", "value": "shop"}],
}


@pytest.fixture
def ecs(moto):
    client = moto.client("ecs")
    client.create_cluster(clusterName="shop")
    client.register_task_definition(**DEFINITION)
    # moto starts no tasks for a service, so only one that wants none can settle.
    client.create_service(cluster="shop", serviceName="web", taskDefinition="web:1", desiredCount=0)
    return client


@pytest.fixture
def give(settle, moto):
    def run(*words):
        command = [settle, *words, "--json", "--endpoint-url", moto.url]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return [json.loads(line) for line in ran.stdout.splitlines()]

    return run


def running(ecs):
    service = ecs.describe_services(cluster="shop", services=["web"])["services"][0]
    return ecs.describe_task_definition(taskDefinition=service["taskDefinition"], include=["TAGS"])


def test_a_release_changes_only_the_image(ecs, give):
    before = running(ecs)
    for _ in range(2):
        give("release", "shop/web", "--image", "web=example/web:2")
    assert len(ecs.list_task_definitions()["taskDefinitionArns"]) == 2

    after = running(ecs)
    old, new = before["taskDefinition"], after["taskDefinition"]
    old["containerDefinitions"][0]["image"] = "example/web:2"
    assert {key for key in old | new if old.get(key) != new.get(key)} <= {
        "revision",
        "taskDefinitionArn",
        "registeredAt",
    }
    assert after["tags"] == DEFINITION["tags"]
    assert "example/web:2" in json.dumps(give("status", "shop"))


def test_a_rollback_goes_to_the_revision_that_is_named(ecs, give):
    # moto keeps no history of deployments, so there is no last good revision to find.
    ecs.register_task_definition(**DEFINITION | {"cpu": "512"})
    give("rollback", "service", "shop/web", "--to", "2", "--yes")
    assert running(ecs)["taskDefinition"]["revision"] == 2


def test_logs_merge_streams_in_order_and_keep_equal_lines(moto, give):
    logs, group = moto.client("logs"), "/aws/lambda/resize"
    role = moto.client("iam").create_role(RoleName="resize", AssumeRolePolicyDocument=TRUST)
    moto.client("lambda").create_function(
        FunctionName="resize",
        Role=role["Role"]["Arn"],
        PackageType="Image",
        Code={"ImageUri": "123456789012.dkr.ecr.us-east-1.amazonaws.com/resize:1"},
    )
    logs.create_log_group(logGroupName=group)
    start = int(time.time() * 1000) - 60_000
    for stream, events in {"a": {0: "one", 2: "same"}, "b": {1: "two", 3: "same"}}.items():
        logs.create_log_stream(logGroupName=group, logStreamName=stream)
        written = [{"timestamp": start + at, "message": text} for at, text in events.items()]
        logs.put_log_events(logGroupName=group, logStreamName=stream, logEvents=written)

    lines = [it["message"] for it in give("logs", "function", "resize") if it["event"] == "log"]
    assert lines == ["one", "two", "same", "same"]
