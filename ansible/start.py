"""Has settle write its mirror, and then becomes ansible-playbook.

The mirror depends on Ansible's settings, and most of the time that reading them takes goes into
imports. Done in the process that goes on to run the playbook, those are paid for once.
"""

import contextlib
import importlib
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def write_mirror(command: list[str]) -> dict[str, str]:
    """Ansible reads its settings once in a process, so a child asks for the user's own."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        os.dup2(writing, 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        runpy.run_path(str(HERE / "settings.py"))
        # settle can begin while this process tidies up.
        sys.stdout.flush()
        os.dup2(2, 1)
        os.close(writing)
        sys.exit()
    os.close(writing)
    written = subprocess.run(command, stdin=reading, stdout=subprocess.PIPE, check=False)
    os.close(reading)
    os.waitpid(child, 0)
    if written.returncode != 0:
        sys.exit(2)
    return dict(json.loads(written.stdout))


def main() -> None:
    plan = json.loads((HERE / "plan.json").read_bytes())
    if Path(sys.path[0]).resolve() == HERE:
        sys.path[0] = plan["folder"]
    # If Ansible is broken, settle says how.
    with contextlib.suppress(Exception):
        importlib.import_module("ansible.config.manager")

    variables = write_mirror(plan["mirror"])
    # The guard puts these back.
    outer = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables, SETTLE_OUTER_VARIABLES=json.dumps(outer))

    program = sys.argv[0] = plan["program"]
    if plan["is_wrapper"] or "ansible.constants" in sys.modules:
        os.execv(program, sys.argv)
    runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
