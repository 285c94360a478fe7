"""Playbooks as people write them run unedited, over the real collections, on the sandbox."""

import json
import re

from harness.ansibles import FILES, succeed, using
from harness.servers import client, sandbox

BUILDERS = [f"i-0123456789abcdef{number}" for number in range(3)]
VARIABLES = {
    "cluster": "shop",
    "target_group": "storefront",
    "task_definition": "storefront:1",
    "image_builders": BUILDERS,
    "image": "ami-0123456789abcdef0",
    "subnet": "subnet-0123456789abcdef0",
    "group": "sg-0123456789abcdef0",
}
# The builders come first, while one of them may still be stopping.
CASES = ["stop-instances", "register-task-definition", "deploy-service", "tag-spot-instances"]


def test_the_cases_run_and_a_second_run_changes_nothing(settle):
    command = [settle, "ansible-playbook", "-e", json.dumps(VARIABLES)]
    playbooks = [FILES / f"cases/{name}.yml" for name in CASES]
    with sandbox(settle) as url:
        environment = using("newest", AWS_ENDPOINT_URL=url, ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=1)
        first = succeed([*command, *playbooks], environment)
        # A spot request without a token acts on every run.
        second = succeed([*command, *playbooks[:-1]], environment)
        ec2 = client(url, "ec2")
        reservations = ec2.describe_instances(InstanceIds=BUILDERS)["Reservations"]
        tags = ec2.describe_tags(Filters=[{"Name": "key", "Values": ["batch_id"]}])["Tags"]

    # The recap adds up from one playbook to the next.
    assert re.findall(r"changed=(\d)", first) == ["1", "2", "3", "4"]
    assert re.findall(r"changed=(\d)", second) == ["0", "0", "0"]
    assert "RETRYING" not in first, "the service was reported before its targets were healthy"
    states = [
        instance["State"]["Name"] for found in reservations for instance in found["Instances"]
    ]
    assert states == ["stopped"] * 3
    assert {tag["Value"] for tag in tags} == {"00417"}
    assert {"instance", "volume", "network-interface"} <= {tag["ResourceType"] for tag in tags}


def test_look_ups_feed_later_tasks_under_their_old_and_new_names(settle, tmp_path):
    key_file = tmp_path / "deploy.pem"
    playbook = FILES / "cases/look-up-and-prepare.yml"
    command = [settle, "ansible-playbook", "-vvv", "-e", f"key_file={key_file}", playbook, playbook]
    with sandbox(settle) as url:
        environment = using("newest", AWS_ENDPOINT_URL=url, ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=1)
        output = succeed(command, environment)
    assert re.findall(r"changed=(\d)", output) == ["2", "2"]
    assert "Using module file" not in output, "one of upstream's modules ran"
    assert key_file.read_text().splitlines()[1] not in output
    assert "ASIA-" not in output
    assert key_file.stat().st_mode & 0o777 == 0o600
