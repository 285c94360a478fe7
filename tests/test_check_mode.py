"""Check mode carries what earlier tasks would have made, within one run, however that starts."""

import json
import sys
from pathlib import Path

import pytest

from harness.ansibles import FILES, install_stand_in, succeed, using
from harness.servers import client, sandbox

WORLD = """
clusters: [{name: shop, instances: 1}]
task_definitions: [{family: web}]
services: [{name: web, cluster: shop, task_definition: web}]
"""
MODULES = ["ecs_service", "ecs_tag", "ecs_task", "ecs_taskdefinition"]
STARTS = [
    ("run", "newest"),
    ("ansible-playbook", "newest"),
    ("ansible-playbook", "oldest"),
    ("env", "newest"),
]


@pytest.mark.parametrize(("start", "version"), STARTS)
def test_a_new_revision_reaches_the_later_check_mode_tasks_of_its_own_run_only(
    settle: Path, tmp_path: Path, start: str, version: str
) -> None:
    (tmp_path / "world.yml").write_text(WORLD)
    install_stand_in(tmp_path / "collections", "amazon.aws", ["aws_caller_info"])
    install_stand_in(tmp_path / "collections", "community.aws", MODULES)
    playbook = (FILES / "check_mode.yml").read_text()
    if start == "run":
        lines = playbook.splitlines(keepends=True)
        playbook = "".join(line for line in lines if "ansible_python_interpreter" not in line)
    wrapper = tmp_path / "python"
    wrapper.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    wrapper.chmod(0o755)
    (tmp_path / "plays").mkdir()
    (tmp_path / "plays/site.yml").write_text(playbook)
    with sandbox(settle, tmp_path / "world.yml") as url:
        environment = using(
            version, AWS_ENDPOINT_URL=url, ANSIBLE_COLLECTIONS_PATH=tmp_path / "collections"
        )
        command = [settle, start]
        if start == "env":
            printed = succeed([settle, "ansible", "env", "--format", "json"], environment)
            command, environment = ["ansible-playbook"], environment | json.loads(printed)
        for expected in (True, False):
            variables = {"expected": expected, "under_ansible": start != "run"}
            extra = json.dumps(variables | {"wrapper": str(wrapper)})
            succeed([*command, tmp_path / "plays/site.yml", "--check", "-e", extra], environment)
            assert not list(Path.home().glob("**/settle-forecast"))
        assert len(client(url, "ecs").list_task_definitions()["taskDefinitionArns"]) == 1
