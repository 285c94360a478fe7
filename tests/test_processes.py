"""The binary among other processes: shared pacing, signals, and boto3 as the sandbox's client."""

import json
import signal
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.playbooks import run, write_playbook
from harness.protocols import Reply
from harness.servers import DESCRIBED, Listener, client, sandbox

WORLD = """
clusters: [{name: shop, instances: 3}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2}]
services:
  - {name: web, cluster: shop, task_definition: "web:1", desired_count: 2, target_groups: [web]}
"""


class TaskDefinitionReads:
    """AWS's bucket for them: a burst of 50, refilled at 20 a second."""

    def __init__(self):
        self.tokens, self.filled, self.throttled = 50, time.monotonic(), 0
        self.lock = threading.Lock()

    def __call__(self, _):
        with self.lock:
            now = time.monotonic()
            self.tokens, self.filled = min(50, self.tokens + 20 * (now - self.filled)), now
            if self.tokens < 1:
                self.throttled += 1
                return Reply(400, b'{"__type": "ThrottlingException", "message": "Rate exceeded"}')
            self.tokens -= 1
        return DESCRIBED


def test_a_dozen_processes_share_one_pace(settle, environment, tmp_path):
    # Each alone would stay within the burst. Together they ask for over three times as much.
    processes, calls = 12, 15
    task = {
        "community.aws.ecs_taskdefinition_info": {"task_definition": "web:{{ item }}"},
        "loop": list(range(1, calls + 1)),
    }
    playbook = write_playbook(tmp_path / "playbook.yml", [task])
    bucket = TaskDefinitionReads()
    with Listener(bucket) as server, ThreadPoolExecutor(processes) as pool:
        command = [settle, "run", playbook, "--endpoint-url", server.url]
        runs = list(pool.map(run, [command] * processes))

    assert [finished.returncode for finished in runs] == [0] * processes, runs
    assert len(server.requests) - bucket.throttled == processes * calls
    assert bucket.throttled <= processes * calls // 10
    folder = Path(environment["XDG_RUNTIME_DIR"], "settle/pacing")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert [stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()] == [0o600]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_rollout_is_listed_as_in_flight(settle, tmp_path, sent):
    world = tmp_path / "world.yml"
    world.write_text(WORLD + "images: [{name: example/web:2, starts_in: 100000}]\nspeed: 1")
    options = {"state": "present", "name": "web", "cluster": "shop", "task_definition": "web:2"}
    tasks = [{"community.aws.ecs_service": options}, {"ansible.builtin.debug": {"msg": "later"}}]
    playbook = write_playbook(tmp_path / "playbook.yml", tasks)
    with sandbox(settle, world) as url:
        command = [settle, "run", "--json", playbook, "--endpoint-url", url]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
            events = map(json.loads, running.stdout)
            next(event for event in events if event["event"] == "progress")
            running.send_signal(sent)
            rest = list(events)
        service = client(url, "ecs").describe_services(cluster="shop", services=["web"])

    assert running.returncode == 130
    assert "task" not in [event["event"] for event in rest]
    deployment = service["services"][0]["deployments"][0]
    assert deployment["rolloutState"] == "IN_PROGRESS"
    assert rest[-1]["ending"] == "interrupted"
    assert deployment["id"] in " ".join(rest[-1]["in_flight"])


def test_boto3_drives_a_rollout_on_the_sandbox(settle, tmp_path):
    world = tmp_path / "world.yml"
    world.write_text(WORLD + "speed: 50")
    web = {"cluster": "shop", "services": ["web"]}
    with sandbox(settle, world) as url:
        ecs, elb = client(url, "ecs"), client(url, "elbv2")
        container = {"name": "web", "image": "example/web:3", "memory": 256}
        container["portMappings"] = [{"containerPort": 8080}]
        registered = ecs.register_task_definition(family="web", containerDefinitions=[container])
        arn = registered["taskDefinition"]["taskDefinitionArn"]
        updated = ecs.update_service(cluster="shop", service="web", taskDefinition=arn)["service"]
        assert [entry["status"] for entry in updated["deployments"]] == ["PRIMARY", "ACTIVE"]

        ecs.get_waiter("services_stable").wait(**web, WaiterConfig={"Delay": 1, "MaxAttempts": 60})

        [deployment] = ecs.describe_services(**web)["services"][0]["deployments"]
        assert (deployment["taskDefinition"], deployment["rolloutState"]) == (arn, "COMPLETED")
        running = ecs.list_tasks(cluster="shop", serviceName="web")["taskArns"]
        tasks = ecs.describe_tasks(cluster="shop", tasks=running)["tasks"]
        assert [task["taskDefinitionArn"] for task in tasks] == [arn] * 2
        [group] = elb.describe_target_groups(Names=["web"])["TargetGroups"]
        health = elb.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
        states = [target["TargetHealth"]["State"] for target in health["TargetHealthDescriptions"]]
        assert states == ["healthy"] * 2
        with pytest.raises(ecs.exceptions.ClusterNotFoundException):
            ecs.list_tasks(cluster="nowhere")
