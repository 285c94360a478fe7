"""The binaries under test, and the environment that keeps every test on loopback."""

import logging
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from harness.servers import Moto

# Cargo needs the real home folder.
OUTER_ENVIRONMENT = dict(os.environ)
KEPT = ("PATH", "TMPDIR", "LD_LIBRARY_PATH", "PYTEST_CURRENT_TEST")


def pytest_configure():
    """A shell's background job ignores SIGINT, and so would every program that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-build", action="store_true", help="use the debug binaries as they are")
    parser.addoption(
        "--reuse-upstream",
        action="store_true",
        help="reuse upstream's results for playbooks that have not changed since the last run",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A check that cannot run has failed, unless it reads what the user has to fetch first."""
    report = yield
    if report.skipped and not item.get_closest_marker("fetched"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def binaries(pytestconfig):
    if not pytestconfig.getoption("--no-build"):
        build = ["cargo", "build", "--quiet", "--bins", "--examples"]
        subprocess.run(build, cwd=ROOT, env=OUTER_ENVIRONMENT, check=True)
    return ROOT / OUTER_ENVIRONMENT.get("CARGO_TARGET_DIR", "target") / "debug"


@pytest.fixture(scope="session")
def settle(binaries):
    """The path of the `settle` binary."""
    return binaries / "settle"


@pytest.fixture(scope="session")
def closed_endpoint():
    """A loopback port that refuses connections. It stays bound, so that nothing else takes it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path_factory, closed_endpoint):
    """Replaces the environment of the test and of all that it starts, and returns it."""
    for name in os.environ.keys() - KEPT:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ACCESS_KEY_ID": "AKIADUMMY",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": closed_endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "HOME": tmp_path_factory.mktemp("home"),
        "XDG_RUNTIME_DIR": tmp_path_factory.mktemp("runtime"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return dict(os.environ)


@pytest.fixture(scope="session")
def moto_server():
    # Importing moto takes seconds, which most tests need not pay.
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield Moto(f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    server.stop()


@pytest.fixture
def moto(moto_server):
    """An empty moto."""
    moto_server.reset()
    return moto_server
