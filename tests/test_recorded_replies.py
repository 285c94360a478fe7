"""settle reads the replies that other projects have recorded from real AWS."""

import functools
import json
import os
import re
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
# What settle gets wrong: the repository and check that show it, and the problem's text.
KNOWN_FAULTS = {
    "a delivery log group's own retention of 2 days is refused": (
        "go-to-k/cdk-real-drift",
        "writers",
        "^cloudwatchlogs_log_group .*`retention` must be one of .*, not 2$",
    ),
    "a bucket key beside AES256 is refused although the bucket has just that": (
        "cloud-custodian/cloud-custodian",
        "writers",
        "^s3_bucket .*`bucket_key_enabled` needs `encryption: aws:kms`$",
    ),
}


@functools.cache
def recordings(repository: str) -> list[Recording]:
    part, read = REPOSITORIES[repository]
    if not FOLDER or not Path(FOLDER, repository, part).is_dir():
        pytest.skip(f"{repository} is not in the folder that {VARIABLE} names")
    return distinct(read(Path(FOLDER, repository, part)))


@pytest.fixture(scope="module")
def replayed():
    """The problems that each replay has found, since a known fault asks for them again."""
    return {}


@pytest.fixture
def problems(replayed, settle, tmp_path, environment):
    def of(repository: str, check: str) -> list[str]:
        if (repository, check) not in replayed:
            cases = list(CHECKS[check].cases(recordings(repository)))
            if len(cases) < FLOORS[repository][check]:
                pytest.fail(f"{repository} gives only {len(cases)} cases")
            replayed[repository, check] = Replay(settle, tmp_path, cases).problems(environment)
        return replayed[repository, check]

    return of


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
def test_replay(problems, repository, check):
    known = [text for *shown_by, text in KNOWN_FAULTS.values() if shown_by == [repository, check]]
    found = problems(repository, check)
    wrong = [problem for problem in found if not any(re.search(text, problem) for text in known)]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("repository", "check", "text"),
    [
        pytest.param(
            *fault,
            id=name,
            marks=pytest.mark.xfail(reason=name, raises=AssertionError, strict=True),
        )
        for name, fault in KNOWN_FAULTS.items()
    ],
)
def test_known_fault(problems, repository, check, text):
    assert not [problem for problem in problems(repository, check) if re.search(text, problem)]
