"""Every playbook in tests/playbooks gives the same results under settle and ansible-playbook.

A playbook runs once for each `# run: ARGUMENTS` comment in it, or once with no arguments.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

CORPUS = Path(__file__).parent / "playbooks"

# Ansible's diagnostics, clock readings, and the wording of reasons.
UNCOMPARED = {"exception", "deprecations", "warnings", "start", "stop", "stdout", "censored"}
UNCOMPARED |= {"failed_when_suppressed_exception"}
# The status says these, and Ansible keeps them from its callbacks.
UNCOMPARED |= {"failed", "skipped", "changed"}
# Both runners fail on a broken template, each in its own words.
TEMPLATE_FAULT = re.compile(r"\S+\.yml:\d+: ")
SILENT = {"ansible.builtin.include_tasks", "ansible.builtin.include_role", "ansible.builtin.meta"}


def runs():
    for path in sorted(CORPUS.glob("*.yml")):
        for arguments in re.findall(r"^# run:(.*)$", path.read_text(), re.MULTILINE) or [""]:
            yield pytest.param(path.name, shlex.split(arguments), id=path.stem + arguments[:40])


def events(command, environment):
    finished = subprocess.run(
        command,
        cwd=CORPUS,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    lines = [json.loads(line) for line in finished.stdout.split("\n") if line.startswith("{")]
    assert lines and lines[-1]["event"] == "recap", finished.stdout + finished.stderr
    return lines, finished.returncode


def outcomes(lines):
    """What both runners report: each item's and task's status and result, then the counts."""
    found, task = [], None
    for line in lines:
        if line["event"] == "task":
            task = line
        elif line["event"] == "play":
            found.append(("play", line["name"], None, {}))
        elif line["event"] == "retry":
            found.append(("retry", task["name"], None, {}))
        elif line["event"] == "recap":
            names = ("ok", "changed", "failed", "skipped", "rescued", "ignored")
            found.append(("recap", line["host"], None, {name: line[name] for name in names}))
        elif line["event"] in ("item", "result"):
            if task["action"] in SILENT and line["status"] == "ok":
                continue
            result = {key: value for key, value in line["result"].items() if key not in UNCOMPARED}
            result.pop("results", None)
            if task["action"] in SILENT | {"ansible.builtin.gather_facts"}:
                result = {}
            if task["action"] == "ansible.builtin.include_vars":
                result.pop("ansible_facts", None)
            found.append((line["event"], task["name"], line["status"], result))
    return found


def without_wording(ours, theirs):
    for key, value in list(ours.items()):
        if isinstance(value, str) and TEMPLATE_FAULT.match(value) and key in theirs:
            ours[key] = theirs[key] = "a template's fault"


def differences(ours, theirs, path):
    """Compares types too, since Python takes 1, 1.0 and True for equal."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from differences(ours[key], theirs[key], f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif repr(ours) != repr(theirs):
        yield f"{path}: settle {ours!r}, Ansible {theirs!r}"


@pytest.mark.parametrize(("playbook", "arguments"), runs())
def test_both_runners_agree(settle, environment, playbook, arguments):
    environment = environment | {
        "CORPUS_STAGE": "live",
        "ANSIBLE_CALLBACK_PLUGINS": str(CORPUS / "recorder"),
        "ANSIBLE_STDOUT_CALLBACK": "events",
        # Real fact gathering resolves host names, and no playbook here reads a fact.
        "ANSIBLE_FACTS_MODULES": "ansible.builtin.ping",
    }
    ours, our_status = events([settle, "run", "--json", playbook, *arguments], environment)
    theirs, their_status = events(["ansible-playbook", playbook, *arguments], environment)
    ours, theirs = outcomes(ours), outcomes(theirs)

    assert [outcome[:3] for outcome in ours] == [outcome[:3] for outcome in theirs]
    found = []
    for (_, name, _, our_result), (*_, their_result) in zip(ours, theirs, strict=True):
        without_wording(our_result, their_result)
        found += differences(our_result, their_result, f"[{name}]")
    assert not found, "\n".join(found)
    assert (our_status == 0) == (their_status == 0)
