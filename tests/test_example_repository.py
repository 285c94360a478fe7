"""examples/repository under Ansible, and its README. `cargo test` covers it under `settle run`."""

import os
import re
import socket

import pytest

from harness import ROOT
from harness.ansibles import succeed, using
from harness.playbooks import run
from harness.servers import client, sandbox

EXAMPLE = ROOT / "examples/repository"
# Both environments' vaulted passwords end in this.
SECRET = "otter-lantern-41"


@pytest.fixture
def shell(settle, monkeypatch):
    """The environment of a user in the example's folder, who has set no region."""
    monkeypatch.chdir(EXAMPLE)
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("PATH", str(settle.parent), prepend=os.pathsep)
    return using("newest", ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=1)


def changes(output):
    """The number of changed tasks on each host's line of each recap."""
    return [int(count) for count in re.findall(r"\bchanged=(\d+)", output)]


def test_ansible_deploys_it_once_and_prints_no_secret(settle, shell):
    with sandbox(settle, "world.yml") as url:
        command = [settle, "ansible-playbook", "site.yml", "--diff", "-vvv"]
        for changed in (6, 0):
            output = succeed(command, shell | {"AWS_ENDPOINT_URL": url})
            assert changes(output) == [changed, changed]
            assert SECRET not in output
        for stage in ("staging", "production"):
            held = client(url, "s3").get_object(Bucket=f"shop-{stage}-settings", Key="web.env")
            assert f"shop:{stage}-{SECRET}@db.{stage}." in held["Body"].read().decode()


def test_the_readmes_commands_work(shell):
    afresh, served = re.findall(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.DOTALL)
    assert [run(["sh", "-c", line], shell).returncode for line in afresh.splitlines()] == [0, 1]

    with socket.create_server(("127.0.0.1", 0)) as free:
        served = served.replace("4599", str(free.getsockname()[1]))
    # Without -e, the last line stops the sandbox whatever fails.
    output = run(["sh", "-c", served], shell).stdout
    assert changes(output) == [6, 6, 0, 0], output
    assert re.findall(r"\bfailed=(\d+)", output) == ["0"] * 4, output
