"""Output that cannot be written, a cache that cannot, and what `--sandbox` gives to paste."""

import json
import os
import shlex
import stat
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.ansibles import succeed, using
from harness.playbooks import run, write_playbook

HEALTHY = f"--sandbox={ROOT}/gallery/service-healthy.yml"


@pytest.mark.parametrize(
    "words",
    [
        "run play.yml",
        "run play.yml --json",
        "check play.yml --json",
        "check play.yml --help",
        "check template.yml --stack-name shop --sandbox --json",
        "deploy template.yml --stack-name shop --sandbox --yes --json",
        f"why cluster shop --json {HEALTHY}",
        f"wait cluster shop {HEALTHY}",
        "doc --json",
        "completions bash",
        "sandbox --port 0",
        "ansible install --collection-only out",
        "--version",
    ],
)
def test_output_that_cannot_be_written_is_a_failure(settle, tmp_path, words):
    write_playbook(tmp_path / "play.yml", [{"debug": {"msg": "hello"}}])
    (tmp_path / "template.yml").write_text("Resources: {Queue: {Type: AWS::SQS::Queue}}")
    with Path("/dev/full").open("w") as full:
        streams = {"stdout": full, "stderr": subprocess.PIPE}
        command = [settle, *words.split()]
        finished = subprocess.run(command, cwd=tmp_path, timeout=20, check=False, **streams)
    assert finished.returncode == 1
    assert b"cannot write to stdout: No space left on device" in finished.stderr


def test_a_cache_that_cannot_be_written_does_not_stop_ansible(settle, tmp_path):
    playbook = write_playbook(tmp_path / "play.yml", [{"debug": {"msg": "hello"}}])
    # Nothing can be made under a file, not even by root.
    unusable = {"XDG_CACHE_HOME": playbook / "cache", "XDG_RUNTIME_DIR": playbook / "run"}
    environment = using("oldest", TMPDIR=tmp_path, **unusable)
    assert "hello" in succeed([settle, "ansible-playbook", playbook], environment)
    folder = tmp_path / f"settle-{os.geteuid()}"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    folder.chmod(0o777)
    finished = run([settle, "ansible-playbook", playbook], environment)
    assert finished.returncode == 2
    assert "is not this user's alone" in finished.stdout


def test_a_settle_command_that_is_printed_under_the_sandbox_stays_in_it(settle, tmp_path):
    world = tmp_path / "my world.yml"
    world.write_text("clusters: [{name: shop}]")
    wait = ["wait", "cluster", "shop", "--for", "deleted", "--timeout", "1"]
    printed = run([settle, *wait, f"--sandbox={world}", "--json"]).stdout.splitlines()[-1]
    _, *words = shlex.split(json.loads(printed)["finding"]["resume"])
    assert f"--sandbox={world}" in words
    assert "Still waiting" in run([settle, *words, "--timeout", "1"]).stdout


def test_other_commands_that_are_printed_under_the_sandbox_lead_to_loopback(settle, tmp_path):
    world = f"--sandbox={ROOT}/gallery/service-security-group.yml"
    printed = run([settle, "why", "service", "shop/web", world]).stdout
    commands = [line for line in printed.splitlines() if " aws " in f" {line}"]
    assert commands, printed
    assert all(line.endswith(" --endpoint-url http://127.0.0.1:4599") for line in commands)

    properties = {
        "templateFile": "template.json",
        "requiresBootstrapStackVersion": 6,
        "bootstrapStackVersionSsmParameter": "/cdk-bootstrap/hnb659fds/version",
    }
    stack = {
        "type": "aws:cloudformation:stack",
        "environment": "aws://unknown-account/unknown-region",
        "properties": properties,
    }
    manifest = {"version": "36.0.0", "artifacts": {"Shop": stack}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "template.json").write_text('{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}')
    (tmp_path / "world.yml").write_text("cdk_bootstrap: false")
    printed = run([settle, "check", tmp_path, f"--sandbox={tmp_path}/world.yml"]).stdout
    [command] = [line for line in printed.splitlines() if "cdk bootstrap" in line]
    assert "AWS_ENDPOINT_URL=http://127.0.0.1:4599 " in command
