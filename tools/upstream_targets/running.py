"""Runs targets on moto, with upstream's modules or with settle's."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

# The namespace is this script's own, so the port is free.
PORT = 5000
ENDPOINT = f"http://127.0.0.1:{PORT}"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
LOOPBACK = {
    "PATH": PATH,
    "LC_ALL": "C.UTF-8",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": ENDPOINT,
}


@dataclass
class Target:
    collection: str
    name: str
    environment: dict[str, str] = field(default_factory=dict)
    variables: dict[str, object] = field(default_factory=dict)
    differences: dict[str, str] = field(default_factory=dict)


@contextmanager
def moto() -> Iterator[None]:
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(PORT)]
    environment = LOOPBACK | {
        "MOTO_IAM_LOAD_MANAGED_POLICIES": "true",
        # A closed port. moto would otherwise run functions in the machine's Docker.
        "DOCKER_HOST": "tcp://127.0.0.1:1",
    }
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as server:
        try:
            while not is_listening():
                if server.poll() is not None:
                    sys.exit("moto did not start: install requirements-dev.txt.")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def run(target: Target, sources: Path, runner: list[str], record: Path) -> None:
    """Leaves the asserts in `record`, and Ansible's output beside it."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(f"{ENDPOINT}/moto-api/reset", data=b"").close()
    record.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, record.with_suffix(".log").open("w") as log:
        home = Path(name)
        variables = {"ansible_python_interpreter": sys.executable, "output_dir": name}
        # Errors are ignored, so that one thing that moto lacks does not hide the later asserts.
        play = {"hosts": "localhost", "gather_facts": False, "ignore_errors": True}
        (home / "play.yml").write_text(json.dumps([play | {"roles": [target.name]}]))
        (home / "variables.json").write_text(json.dumps(variables | target.variables))
        (home / "asserts").touch()
        environment = LOOPBACK | {
            "HOME": name,
            "ANSIBLE_ROLES_PATH": str(sources / target.collection / "targets"),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback_plugins")),
            "ANSIBLE_PIPELINING": "true",
            # Upstream's waiters would poll moto for ten minutes.
            "ANSIBLE_TASK_TIMEOUT": "90",
            # Some targets read `resource_actions`.
            "ANSIBLE_DEBUG_BOTOCORE_LOGS": "true",
            "RECORD_ASSERTS": str(home / "asserts"),
        }
        subprocess.run(
            [*runner, "-v", "-e", "@variables.json", "play.yml"],
            cwd=home,
            env=environment | target.environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            check=False,
        )
        record.write_text((home / "asserts").read_text())


def asserts(record: Path) -> dict[str, bool]:
    """Whether each assert passed, by its place. A place that runs again is numbered."""
    seen: Counter[str] = Counter()
    results = {}
    for entry in map(json.loads, record.read_text().splitlines()):
        place = entry["place"].rpartition("/")[2]
        seen[place] += 1
        results[place if seen[place] == 1 else f"{place} ({seen[place]})"] = entry["passed"]
    return results
