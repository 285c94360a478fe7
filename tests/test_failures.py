"""A failed task prints its message, of a bounded size, and registers all that it knows."""

import json
import re

import pytest

from harness.ansibles import succeed, using
from harness.playbooks import write_playbook
from harness.servers import sandbox

# One copy of the message. Since 2.19, Ansible prints a second one as an error.
LONGEST_LINE = 6000
LONGEST_RUN = 13000
REASON = "The queue is refused. " + "It says why at length. " * 400 + "So it ends."
WORLD = {
    "speed": 200,
    "clusters": [{"name": "shop", "instances": 2}],
    "task_definitions": [{"family": "web", "images": ["example/web:1", "example/web:gone"]}],
    "services": [{"name": "web", "cluster": "shop", "task_definition": "web:1"}],
    "images": [{"name": "example/web:gone", "cannot_pull": True}],
    "vpcs": [{"id": "vpc-0123456789abcdef0"}],
    "subnets": [{"id": "subnet-1", "default": True}],
    "security_groups": [{"id": "sg-1", "name": "default"}],
    "amis": [{"id": "ami-1", "dies": "Client.InternalError: Client error on launch"}],
    "cloudformation": {"resources": [{"fails": REASON}]},
}
QUEUES = {"Resources": {f"Queue{it}": {"Type": "AWS::SQS::Queue"} for it in range(40)}}
# Each task, and a return value that describes what it worked on.
FAILURES = {
    "rollout": (
        "ecs_service",
        {"cluster": "shop", "name": "web", "task_definition": "web:2", "state": "present"},
        "service",
    ),
    "stack": (
        "cloudformation",
        {"stack_name": "queues", "template_body": json.dumps(QUEUES)},
        "events",
    ),
    "instances": (
        "ec2_instance",
        {"name": "worker", "image_id": "ami-1", "instance_type": "t3.micro", "count": 40},
        "instances",
    ),
}
RUNNERS = [("run", "newest"), ("ansible-playbook", "oldest"), ("ansible-playbook", "newest")]


@pytest.fixture
def fail(settle, tmp_path):
    """Runs one of the failures, and gives the output and the registered result."""
    (tmp_path / "world.yml").write_text(json.dumps(WORLD))
    saved = tmp_path / "result.json"

    def go(command, version, failure, *flags, **keywords):
        module, options, _ = FAILURES[failure]
        tasks = [
            {module: options, "register": "result", "ignore_errors": True} | keywords,
            {"copy": {"dest": str(saved), "content": "{{ result | to_json }}"}, "no_log": True},
        ]
        playbook = write_playbook(tmp_path / "play.yml", tasks)
        environment = using(version, AWS_ENDPOINT_URL=endpoint)
        output = succeed([settle, command, *flags, playbook], environment)
        return output, json.loads(saved.read_text())

    with sandbox(settle, tmp_path / "world.yml") as endpoint:
        yield go


@pytest.mark.parametrize(("command", "version"), RUNNERS)
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_prints_only_its_message(fail, command, version, failure):
    output, result = fail(command, version, failure)
    described = FAILURES[failure][2]
    assert max(map(len, output.splitlines())) < LONGEST_LINE
    assert len(output) < LONGEST_RUN
    assert f'"{described}"' not in output
    assert '"finding"' not in output

    finding = result["finding"]
    assert result[described]
    assert finding["made"]
    for part in (finding["cause"][:30], *finding["made"]):
        assert part in output
    if failure == "stack":
        assert REASON in finding["cause"]
        assert "So it ends." in output
    if failure == "instances":
        assert len(set(re.findall(r"\bi-[0-9a-f]+", output))) == 40


@pytest.mark.parametrize(("command", "version"), RUNNERS)
def test_an_item_of_a_loop_is_as_short(fail, command, version):
    output, result = fail(command, version, "stack", loop=["one"])
    assert len(output) < LONGEST_RUN
    assert "(item=one)" in output
    assert result["results"][0]["events"]


@pytest.mark.parametrize(("command", "version"), RUNNERS)
def test_verbose_output_has_the_whole_result(fail, command, version):
    output, _ = fail(command, version, "stack", "-v")
    assert REASON in output
    assert '"events"' in output
