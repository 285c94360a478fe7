"""`settle.aws.wait` under Ansible, and the command that it prints in a real shell."""

import json
import os
import subprocess

from harness.ansibles import FILES, both_versions, succeed, using
from harness.servers import client, sandbox

WORLD = """
speed: 200
head_start: 600
clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true, images: [good, bad, slow]}]
services:
  - {name: steady, cluster: shop, task_definition: "web:1"}
  - {name: broken, cluster: shop, task_definition: "web:1", circuit_breaker: rollback}
  - {name: slow, cluster: shop, task_definition: "web:3", age: 0}
images: [{name: bad, cannot_pull: true}, {name: slow, starts_in: 1000000}]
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
        broken, slow, cluster = json.loads(results.read_text()).values()

        client(url, "ecs").update_service(cluster="shop", service="slow", taskDefinition="web:1")
        resumed = subprocess.run(
            ["sh", "-c", slow["finding"]["resume"]],
            env=os.environ | {"PATH": f"{settle.parent}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            check=False,
        )

    assert broken["failed"]
    assert broken["finding"]["because"][0]["rule"] == "image-missing"
    assert (slow["finding"]["outcome"], slow["pending"]) == ("unknown", ["shop/slow"])
    assert list(slow["settled"]) == ["shop/steady"]
    assert (cluster["changed"], cluster["failed"]) == (False, False)
    assert resumed.returncode == 0, resumed.stdout + resumed.stderr
    assert "shop/slow: deployment" in resumed.stdout
