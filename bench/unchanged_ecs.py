"""Forty ECS tasks that change nothing: the rerun of a playbook that deploys six services."""

import json
import sys
from pathlib import Path
from typing import Any

from bench.comparison import Command, Comparison, Contender
from bench.measure import sandbox

SERVICES = ["web", "api", "cart", "search", "billing", "admin"]
UNCHANGED = r"ok=40 +changed=0 +unreachable=0 +failed=0 +skipped=0"

Task = dict[str, Any]


def task(module: str, register: str | None = None, **options: Any) -> Task:
    return {f"community.aws.{module}": options} | ({"register": register} if register else {})


def deployment(name: str) -> list[Task]:
    container = {
        "name": name,
        "image": f"example/{name}:{{{{ release }}}}",
        "cpu": 128,
        "memory": 256,
        "essential": True,
        "portMappings": [{"containerPort": 8080, "hostPort": 0, "protocol": "tcp"}],
        "environment": [{"name": "STAGE", "value": "{{ stage }}"}],
        "logConfiguration": {
            "logDriver": "awslogs",
            "options": {"awslogs-group": f"/ecs/{name}", "awslogs-region": "us-east-1"},
        },
    }
    balancer = {
        "targetGroupArn": "{{ found.target_groups[0].target_group_arn }}",
        "containerName": name,
        "containerPort": 8080,
    }
    return [
        task("elb_target_group_info", "found", names=[name]),
        task("ecs_taskdefinition", state="present", family=name, containers=[container]),
        task("ecs_taskdefinition_info", "latest", task_definition=name),
        task(
            "ecs_service",
            state="present",
            name=name,
            cluster="shop",
            task_definition="{{ latest.family }}:{{ latest.revision }}",
            desired_count=2,
            load_balancers=[balancer],
            role="ecsServiceRole",
            tags={"stage": "{{ stage }}"},
        ),
        task(
            "ecs_tag",
            cluster_name="shop",
            resource=name,
            resource_type="service",
            tags={"stage": "{{ stage }}"},
        ),
        task("ecs_service_info", cluster="shop", service=[name], details=True),
    ]


def comparison(settle: Path, folder: Path) -> Comparison:
    tasks = [
        {"amazon.aws.aws_caller_info": {}},
        task("ecs_cluster", state="present", name="shop"),
        task("ecs_tag", cluster_name="shop", resource_type="cluster", tags={"team": "shop"}),
        *(step for name in SERVICES for step in deployment(name)),
        task("ecs_service_info", cluster="shop"),
    ]
    variables = {"release": 42, "stage": "live", "ansible_python_interpreter": sys.executable}
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    playbook, world = folder / "playbook.yml", folder / "world.yml"
    playbook.write_text(json.dumps([play], indent=2))
    account = {
        "speed": 200,
        "clusters": [{"name": "shop", "instances": 3}],
        "target_groups": [{"name": name} for name in SERVICES],
    }
    world.write_text(json.dumps(account))
    ours: Command = [settle, "run", playbook]
    behind: Command = [settle, "ansible-playbook", playbook]
    return Comparison(
        title="40 ECS tasks that change nothing",
        source=sandbox(settle, world),
        preparation=[ours],
        baseline=Contender("ansible-playbook", ["ansible-playbook", playbook], 3, UNCHANGED),
        challengers=[
            Contender("settle run", ours, 21, UNCHANGED, least_ratio=200, most_megabytes=30),
            Contender("settle ansible-playbook", behind, 7, UNCHANGED, least_ratio=12),
        ],
    )
