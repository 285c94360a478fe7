"""Starts programs with dummy keys and a loopback endpoint, and measures them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]
Task = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """What every benchmark is given."""

    settle: Path
    # Empty, and removed afterwards.
    folder: Path
    # In place of each benchmark's own number of timed runs.
    repetitions: int | None

    def environment(self, url: str) -> dict[str, str]:
        return {
            "AWS_ACCESS_KEY_ID": "AKIADUMMY",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "HOME": str(self.folder),
            # Pacing stays on, and a new folder for its state is a rested bucket.
            "XDG_RUNTIME_DIR": tempfile.mkdtemp(dir=self.folder),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LC_ALL": "C.UTF-8",
        }

    def write(self, name: str, document: object) -> Path:
        path = self.folder / name
        path.write_text(json.dumps(document, indent=1))
        return path

    def playbook(self, name: str, tasks: Sequence[Task], **variables: object) -> Path:
        variables["ansible_python_interpreter"] = sys.executable
        play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
        return self.write(name, [play])

    @contextmanager
    def sandbox(self, world: Path) -> Iterator[str]:
        command: Command = [self.settle, "sandbox", "--port", "0", "--json", world]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env={}) as server:
            assert server.stdout
            try:
                yield json.loads(server.stdout.readline())["endpoint_url"]
            finally:
                server.terminate()


@dataclass(frozen=True)
class Span:
    """By time.perf_counter."""

    began: float
    ended: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began


def execute(
    command: Command, variables: Mapping[str, str], expected: str = "", wanted: int = 0
) -> Span:
    """Ends the benchmark unless the output matches `expected` and the status is `wanted`."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        status = subprocess.call(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        span = Span(began, time.perf_counter())
        output.seek(0)
        printed = output.read()
    if status != wanted or not re.search(expected, printed):
        sys.exit(f"{printed[-5000:]}\nThis run, with status {status}, does not count: {command}")
    return span


@dataclass(frozen=True)
class Usage:
    span: Span
    processor_seconds: float
    megabytes: float


def usage(
    command: Command, variables: Mapping[str, str], expected: str = "", wanted: int = 0
) -> Usage:
    # A direct child would be charged with this interpreter's memory, which it has until exec.
    timer = shutil.which("time") or sys.exit("the benchmark needs GNU time (the package `time`)")
    with tempfile.NamedTemporaryFile("r") as figures:
        timed: Command = [timer, "--quiet", "--format=%U %S %M", "-o", figures.name, *command]
        span = execute(timed, variables, expected, wanted)
        user, system, kibibytes = map(float, figures.read().split())
    return Usage(span, user + system, kibibytes * 1024 / 1e6)
