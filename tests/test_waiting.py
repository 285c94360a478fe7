"""`settle.aws.wait` under Ansible, the command that it prints, and `settle wait` on a terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess

from harness import ROOT
from harness.ansibles import FILES, both_versions, succeed, using
from harness.servers import client, sandbox

WORLD = """
speed: 200
head_start: 600
clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true, images: [good, bad]}]
services:
  - {name: steady, cluster: shop, task_definition: "web:1"}
  - {name: broken, cluster: shop, task_definition: "web:1", circuit_breaker: rollback}
images: [{name: bad, cannot_pull: true}]
events:
  - {at: 0, call: UpdateService, input: {cluster: shop, service: broken, taskDefinition: "web:2"}}
"""


@both_versions
def test_a_wait_fails_with_its_cause_and_prints_a_command_that_works(settle, tmp_path, version):
    world, results = tmp_path / "world.yml", tmp_path / "results.json"
    world.write_text(WORLD)
    with sandbox(settle, world) as url:
        variables = json.dumps({"url": url, "results": str(results)})
        playbook = [settle, "ansible-playbook", "-e", variables, FILES / "waiting.yml"]
        succeed(playbook, using(version))
        broken, unknown, cluster = json.loads(results.read_text()).values()

        client(url, "ecs").delete_service(cluster="shop", service="steady", force=True)
        resumed = subprocess.run(
            ["sh", "-c", unknown["finding"]["resume"]],
            env=os.environ | {"PATH": f"{settle.parent}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )

    assert broken["failed"]
    assert broken["finding"]["because"][0]["rule"] == "image-missing"
    assert (unknown["finding"]["outcome"], unknown["pending"]) == ("unknown", ["shop/steady"])
    assert (cluster["changed"], cluster["failed"]) == (False, False)
    assert resumed.returncode == 0, resumed.stdout + resumed.stderr
    assert "shop/steady: deleted" in resumed.stdout


def test_a_terminal_is_redrawn_line_by_line(settle, tmp_path):
    """tmux saves the screen to its history whenever all of it is erased, as from the top row."""
    world = tmp_path / "world.yml"
    exhibit = (ROOT / "gallery/stack-nested-name-taken.yml").read_text()
    world.write_text(re.sub("head_start.*", "", exhibit))
    ours, theirs = pty.openpty()
    command = [settle, "wait", "stack", "shop", f"--sandbox={world}"]
    screen = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 65536):
                screen += more
    os.close(ours)

    assert not re.search(rb"\x1b\[\d?J", screen)
    *frames, last = screen.decode().split("\x1b[A\x1b[2K")
    assert any("Uploads" in frame for frame in frames)
    assert "already exists" in last
    assert "waiting:" not in last
