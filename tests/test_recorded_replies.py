"""settle reads the replies that other projects have recorded from real AWS."""

import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.compare import differences
from harness.recordings import REPOSITORIES, Recording
from harness.replay import Replay, served
from harness.samples import plain
from recorded import diagnoses, lookups, refusals, writers
from recorded.things import distinct

pytestmark = pytest.mark.fetched

VARIABLE = "SETTLE_RECORDED_REPLIES"
# Read now, since each test gets an environment without it.
FOLDER = os.environ.get(VARIABLE)
CHECKS = {"lookups": lookups, "writers": writers, "diagnoses": diagnoses, "refusals": refusals}
# The fewest replies of each repository, and the fewest cases for each check that it can feed.
FLOORS: dict[str, dict[str, int]] = {
    "cloud-custodian/cloud-custodian": {
        "replies": 1000,
        "lookups": 500,
        "writers": 350,
        "diagnoses": 40,
        "refusals": 35,
    },
    "localstack/localstack": {
        "replies": 1000,
        "lookups": 500,
        "writers": 100,
        "diagnoses": 20,
        "refusals": 350,
    },
    "ManageIQ/manageiq-providers-amazon": {
        "replies": 50,
        "lookups": 40,
        "writers": 50,
        "diagnoses": 10,
    },
    "go-to-k/cdk-real-drift": {"replies": 70, "lookups": 50, "writers": 70},
    "aws/aws-cli": {"replies": 110, "lookups": 35, "writers": 35, "diagnoses": 10},
}


@functools.cache
def recordings(repository: str) -> list[Recording]:
    part, read = REPOSITORIES[repository]
    if not FOLDER or not Path(FOLDER, repository, part).is_dir():
        pytest.skip(f"{repository} is not in the folder that {VARIABLE} names")
    return distinct(read(Path(FOLDER, repository, part)))


@pytest.mark.parametrize("repository", REPOSITORIES)
def test_wire_reads_every_reply(binaries, repository):
    known = [it for it in recordings(repository) if it.operation and not it.refusal]
    assert len(known) >= FLOORS[repository]["replies"]
    # The bridge takes only ASCII in a header. The look-ups send the others over a socket.
    known = [
        it
        for it in known
        if "".join(served(it.service, it.operation, it.output)[0].headers.values()).isascii()
    ]
    calls, outputs = [], []
    for it in known:
        reply, output = served(it.service, it.operation, it.output)
        reply = it.raw or reply
        outputs.append(plain(it.output if it.raw else output))
        call = {"service": it.service, "operation": it.operation, "input": {}}
        call["environment"] = {name: os.environ[name] for name in os.environ if "AWS_" in name}
        call["time"] = "2027-01-31T09:30:05Z"
        call["reply"] = {"status": reply.status, "headers": reply.headers, "body": list(reply.body)}
        calls.append(f"{json.dumps(call)}\n")
    bridge = [binaries / "examples/bridge"]
    lines = subprocess.check_output(bridge, input="".join(calls).encode()).splitlines()
    wrong = [
        f"{it.source}: {path} is {ours!r}, but was recorded as {theirs!r}"
        for it, output, line in zip(known, outputs, lines, strict=True)
        for path, ours, theirs in differences(json.loads(line)["reading"], {"output": output})
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("repository", "check"),
    [
        (repository, check)
        for repository in REPOSITORIES
        for check in CHECKS
        if check in FLOORS[repository]
    ],
)
def test_replay(settle, tmp_path, environment, repository, check):
    cases = list(CHECKS[check].cases(recordings(repository)))
    assert len(cases) >= FLOORS[repository][check]
    wrong = Replay(settle, tmp_path, cases).problems(environment)
    assert not wrong, "\n".join(wrong)
