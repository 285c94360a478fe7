"""On moto, each task in tests/upstream gives the same result under settle as under upstream.

A case is NAME.yml, a list of tasks, and NAME.py. docs/testing.md says what that may define.
"""

import hashlib
import importlib
import json
import re
from pathlib import Path

import pytest
import yaml

from harness.compare import MISSING, differences
from harness.declared import Difference, assert_as_declared
from harness.playbooks import registered_results
from harness.samples import plain

CASES = Path(__file__).parent / "upstream"
# The name under which a case's `observe` is compared.
AFTERWARDS = "the account afterwards"

# What moto makes up afresh on each run.
VARYING = {
    r"ecs-svc/\d+": "<deployment>",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?": "<time>",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uuid>",
    r"\b([a-z]+)-([0-9a-f]{17}|[0-9a-f]{8})\b": r"<\1 id>",
    r"(?<=/)([0-9a-f]{32}|[0-9a-f]{16})\b": "<id>",
}
EPOCH_MILLISECONDS = range(10**12, 10**13)
# Ansible's own diagnostics, and the HTTP exchange behind a result.
UNCOMPARED = {"exception", "invocation", "warnings", "deprecations"}
UNCOMPARED_ANYWHERE = {"ResponseMetadata", "response_metadata"}

ANY_FAILURE = [
    Difference("*", "finding", "It also has `finding`", theirs=MISSING),
    Difference("*", "msg", "The wording of `msg` is settle's own."),
    Difference("*", ["boto*_version", "message"], "botocore's versions", ours=MISSING),
]


def normalised(value, seeded, varying):
    """Ids that the seed named keep their identity. Any other keeps only its kind."""
    if isinstance(value, dict):
        return {
            normalised(key, seeded, varying): (
                "<present>" if key in UNCOMPARED_ANYWHERE else normalised(item, seeded, varying)
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [normalised(item, seeded, varying) for item in value]
    if isinstance(value, int) and value in EPOCH_MILLISECONDS:
        return "<milliseconds>"
    if isinstance(value, str):
        for name, text in seeded.items():
            if isinstance(text, str) and any(re.search(pattern, text) for pattern in varying):
                value = value.replace(text, f"<{name}>")
        for pattern, replacement in varying.items():
            value = re.sub(pattern, replacement, value)
    return value


def transcript(runner, name, moto, environment, folder):
    case = importlib.import_module(f"upstream.{name}")
    moto.reset()
    seeded = (case.seed(moto.client) if hasattr(case, "seed") else None) or {}
    results = registered_results(
        runner,
        folder / f"{name}.yml",
        yaml.safe_load((CASES / f"{name}.yml").read_text()),
        seeded | {"cases": str(CASES)},
        environment | {"AWS_ENDPOINT_URL": moto.url} | getattr(case, "ENVIRONMENT", {}),
    )
    if hasattr(case, "observe"):
        results[AFTERWARDS] = plain(case.observe(moto.client))
    return {"seeded": seeded, "results": results}


def comparable(transcript, case):
    varying = getattr(case, "VARYING", {}) | VARYING
    return {
        task: normalised(
            {key: value for key, value in result.items() if key not in UNCOMPARED},
            transcript["seeded"],
            varying,
        )
        for task, result in transcript["results"].items()
    }


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("*.yml")))
def test_results_match_upstreams(name, settle, moto, environment, tmp_path, pytestconfig):
    case = importlib.import_module(f"upstream.{name}")
    ours = transcript([settle, "run"], name, moto, environment, tmp_path)

    key = f"upstream/{name}/{hashlib.sha256((CASES / f'{name}.yml').read_bytes()).hexdigest()}"
    theirs = pytestconfig.getoption("--reuse-upstream") and pytestconfig.cache.get(key, None)
    theirs = theirs or transcript(["ansible-playbook"], name, moto, environment, tmp_path)
    pytestconfig.cache.set(key, theirs)

    ours, theirs = comparable(ours, case), comparable(theirs, case)
    for side, results in [("settle", ours), ("upstream", theirs)]:
        (tmp_path / f"{side}.json").write_text(json.dumps(results, indent=2))
    print(f"Both sides' results are in {tmp_path}")

    # Otherwise a broken case would agree on failing throughout.
    failed = {task: result.get("msg") for task, result in ours.items() if result.get("failed")}
    assert sorted(failed) == sorted(getattr(case, "FAILING", [])), failed

    found = [(task, *entry) for task in ours for entry in differences(ours[task], theirs[task])]
    failed_alike = [task for task in failed if theirs[task].get("failed")]
    allowed = [Difference(**vars(known) | {"where": failed_alike}) for known in ANY_FAILURE]
    assert_as_declared(found, getattr(case, "DIFFERENCES", []), allowed)
