"""Writes playbooks, and runs them."""

import base64
import json
import re
import subprocess
import sys

import yaml

MARK = "RESULTS:"


def write_playbook(path, tasks, variables=None):
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables or {}, "tasks": tasks}
    path.write_text(yaml.safe_dump([play], sort_keys=False))
    return path


def run(command, environment=None):
    return subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )


def registered_results(runner, path, tasks, variables, environment):
    """Runs every task, whether or not one fails, and gives what each registered, by its name."""
    tasks = [
        {"register": f"result_{index}", "ignore_errors": True} | task
        for index, task in enumerate(tasks)
    ]
    for key in ("name", "register"):
        assert len({task[key] for task in tasks}) == len(tasks), f"two tasks share a `{key}`"
    # In base64, the results pass unchanged through either runner's output.
    everything = f"[{', '.join(task['register'] for task in tasks)}] | to_json | b64encode"
    report = {"ansible.builtin.debug": {"msg": f"{MARK}{{{{ {everything} }}}}"}}
    variables = variables | {"ansible_python_interpreter": sys.executable}
    finished = run([*runner, write_playbook(path, [*tasks, report], variables)], environment)
    printed = re.search(f"{MARK}([A-Za-z0-9+/=]+)", finished.stdout)
    assert printed, finished.stdout
    results = json.loads(base64.b64decode(printed[1]))
    return {task["name"]: result for task, result in zip(tasks, results, strict=True)}
