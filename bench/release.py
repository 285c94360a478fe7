"""A release of a good image and of a bad one, beside ecs-deploy, in real time."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import boto3

from bench.endpoint import Endpoint
from bench.process import Bench, Command
from bench.recording import fetch
from bench.report import Report, Target

PEER = Path(sys.prefix) / "ecs-deploy/bin/ecs"
# Seconds that a task takes to start, in each world.
STARTS = [7, 12, 18, 23, 31]


@dataclass(frozen=True)
class Run:
    status: int
    seconds: float
    calls: int
    # Since ECS completed the deployment. None if it had not.
    late: float | None


def release(bench: Bench, name: str, command: Command, start: int) -> Run:
    service = {"name": "web", "cluster": "shop", "task_definition": "web", "desired_count": 2}
    world = {
        "speed": 1,
        "timing": {"start": start},
        "clusters": [{"name": "shop"}],
        "log_groups": [{"name": "/ecs/web"}],
        "target_groups": [{"name": "web", "target_type": "ip"}],
        "task_definitions": [{"family": "web", "fargate": True}],
        "services": [service | {"target_groups": ["web"]}],
        "images": [{"name": "*:bad", "exits_after": 3}],
    }
    file = bench.write(f"{name} {command[-1]} {start}.yml", world)
    with bench.sandbox(file) as url, Endpoint(lambda request: fetch(url, request)) as endpoint:
        variables, began = bench.environment(endpoint.url), time.time()
        status = subprocess.run(command, env=variables, capture_output=True, check=False).returncode
        ended = time.time()
        ecs = boto3.Session("dummy", "dummy", region_name="us-east-1").client(
            "ecs", endpoint_url=url
        )
        primary = ecs.describe_services(cluster="shop", services=["web"])["services"][0][
            "deployments"
        ][0]
    is_over = primary["rolloutState"] == "COMPLETED"
    late = ended - primary["updatedAt"].timestamp() if is_over else None
    return Run(status, ended - began, endpoint.tally.calls, late)


def run(bench: Bench) -> Report:
    commands: dict[str, Command] = {
        "ecs-deploy": [PEER, "deploy", "shop", "web", "--tag"],
        "settle release": [bench.settle, "release", "shop/web", "--no-rollback", "--tag"],
    }
    with ThreadPoolExecutor(2 * len(commands) * len(STARTS)) as pool:
        started = {
            (name, tag): [pool.submit(release, bench, name, [*words, tag], it) for it in STARTS]
            for name, words in commands.items()
            for tag in ("good", "bad")
        }
    runs = {key: [it.result() for it in futures] for key, futures in started.items()}
    if any(it.status for (_, tag), each in runs.items() for it in each if tag == "good"):
        sys.exit(f"A good release has failed: {runs}")
    late = {name: median(it.late or 0 for it in runs[name, "good"]) for name in commands}
    slow = {name: median(it.seconds for it in runs[name, "bad"]) for name in commands}
    rows = [
        {
            "": name,
            "Ends after ECS by": f"{late[name]:.2f} s",
            "Ended before ECS": str(sum(it.late is None for it in runs[name, "good"])),
            "Calls": f"{median(it.calls for it in runs[name, 'good']):.0f}",
            "With a bad image": f"{slow[name]:.0f} s",
            "Told of it": f"{sum(it.status != 0 for it in runs[name, 'bad'])} of {len(STARTS)}",
            "Calls then": f"{median(it.calls for it in runs[name, 'bad']):.0f}",
        }
        for name in commands
    ]
    targets = [
        Target("times as soon at the end", late["ecs-deploy"] / late["settle release"], least=2),
        Target(
            "share of the time for a bad image",
            slow["settle release"] / slow["ecs-deploy"],
            most=0.5,
        ),
    ]
    return Report("A release", rows, targets)
