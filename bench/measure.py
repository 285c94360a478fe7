"""Runs a comparison's contenders against one endpoint."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.canned import Canned, Tally
from bench.comparison import Command, Comparison, Contender


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    tally: Tally


def environment(url: str, folder: Path) -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": "AKIADUMMY",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": url,
        "AWS_REGION": "us-east-1",
        "HOME": str(folder),
        # Pacing stays on, and a new folder for its state is a rested bucket.
        "XDG_RUNTIME_DIR": tempfile.mkdtemp(dir=folder),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
    }


def execute(command: Command, url: str, folder: Path, expected: str = "", wanted: int = 0) -> float:
    """Gives the seconds from its start to its exit."""
    variables, log = environment(url, folder), folder / "output"
    with log.open("w") as output:
        began = time.perf_counter()
        status = subprocess.call(
            command, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        seconds = time.perf_counter() - began
    if status != wanted or not re.search(expected, log.read_text()):
        sys.exit(f"{log.read_text()}\nThis run, with status {status}, does not count: {command}")
    return seconds


def run(contender: Contender, endpoint: Canned, folder: Path) -> Run:
    # A direct child would be charged with this interpreter's memory, which it has until exec.
    timer = shutil.which("time") or sys.exit("the benchmark needs GNU time (the package `time`)")
    peak = folder / "peak"
    endpoint.tally = Tally()
    command: Command = [timer, "--quiet", "--format=%M", f"--output={peak}", *contender.command]
    seconds = execute(command, endpoint.url, folder, contender.expected, contender.status)
    if endpoint.tally.misses:
        sys.exit(f"{contender.name} made {endpoint.tally.misses} calls with no recorded reply")
    return Run(seconds, int(peak.read_text()) * 1024 / 1e6, endpoint.tally)


@contextmanager
def sandbox(settle: Path, world: Path) -> Iterator[str]:
    command: Command = [settle, "sandbox", "--port", "0", "--json", world]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={}) as server:
        assert server.stdout
        try:
            yield json.loads(server.stdout.readline())["endpoint_url"]
        finally:
            server.terminate()


def measure(comparison: Comparison, folder: Path, repetitions: int | None) -> dict[str, list[Run]]:
    """Each contender runs once unmeasured, which records its replies and warms the file cache."""
    contenders = [comparison.baseline, *comparison.challengers]
    with comparison.source as source:
        for command in comparison.preparation:
            execute(command, source, folder)
        endpoint = Canned(source)
        for contender in contenders:
            print(f"Recording the replies for {contender.name}", file=sys.stderr)
            run(contender, endpoint, folder)
    endpoint.recording = False
    runs = {}
    for contender in contenders:
        print(f"Timing {contender.name}", file=sys.stderr)
        count = repetitions or contender.repetitions
        runs[contender.name] = [run(contender, endpoint, folder) for _ in range(count)]
    endpoint.shutdown()
    endpoint.server_close()
    return runs
