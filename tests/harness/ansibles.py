"""The two versions of Ansible that settle is tested behind, and stand-ins for AWS's collections."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import ROOT
from harness.playbooks import run

FILES = ROOT / "tests/under_ansible"
# The oldest has ansible-core alone: no collections, and no boto3.
FOLDERS = {"oldest": ROOT / ".venv/oldest-ansible/bin", "newest": Path(sys.executable).parent}
both_versions = pytest.mark.parametrize("version", FOLDERS)

STAND_IN = """#!/usr/bin/python
import json, os, sys
from ansible.module_utils.basic import AnsibleModule
print(json.dumps({"upstream": "LABEL", "endpoint": os.environ.get("AWS_ENDPOINT_URL")}))
sys.exit()
"""


def using(version, **variables):
    """The test's environment, with that Ansible first on the path."""
    folder = FOLDERS[version]
    assert (folder / "ansible-playbook").exists(), "run .ci/run once, to install it"
    ours = {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_PYTHON_INTERPRETER": folder / "python",
        "ANSIBLE_ASYNC_DIR": Path.home() / "async",
        "ANSIBLE_REMOTE_TMP": Path.home() / "tmp",
        "PYTHONWARNINGS": "ignore",
        "ANSIBLE_PIPELINING": "true",
        # Only the collections that a test installs count.
        "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
    }
    return os.environ | {name: str(value) for name, value in (ours | variables).items()}


def install_stand_in(root, name, modules, label="installed", version="10.0.0"):
    """A collection whose modules only return `upstream: LABEL`, and the endpoint that they see."""
    folder = root / "ansible_collections" / name.replace(".", "/")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "plugins/modules").mkdir(parents=True)
    (folder / "meta").mkdir()
    for module in modules:
        (folder / f"plugins/modules/{module}.py").write_text(STAND_IN.replace("LABEL", label))
    runtime = {"action_groups": {"aws": modules}}
    (folder / "meta/runtime.yml").write_text(json.dumps(runtime))
    (folder / "MANIFEST.json").write_text(json.dumps({"collection_info": {"version": version}}))
    return folder


def succeed(command, environment):
    finished = run(command, environment)
    assert finished.returncode == 0, finished.stdout
    return finished.stdout
