"""Forty ec2_tag tasks that change nothing: what a runner itself costs, at one call a task."""

from bench.comparison import ROUND_TRIP, Contender, measure, rows
from bench.process import Bench
from bench.report import Report, Target

TASKS = 40
UNCHANGED = rf"ok={TASKS} +changed=0 +unreachable=0 +failed=0 +skipped=0"
NOTHING = """\
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"changed": False}
"""


def run(bench: Bench) -> Report:
    tags = {"stage": "{{ stage }}", "team": "shop"}
    options = [{"resource": f"i-web-{number + 1}", "tags": tags} for number in range(TASKS)]
    tagging = bench.playbook(
        "tag.yml", [{"amazon.aws.ec2_tag": it} for it in options], stage="live"
    )
    idling = bench.playbook("idle.yml", [{"nothing": it} for it in options], stage="live")
    (bench.folder / "action_plugins").mkdir()
    (bench.folder / "action_plugins/nothing.py").write_text(NOTHING)
    world = {
        "subnets": [{"id": "subnet-1"}],
        "amis": [{"id": "ami-1"}],
        "instances": [{"id": "i-web", "count": TASKS}],
    }
    contenders = upstream, idle, behind, native = [
        Contender("ansible-playbook", ["ansible-playbook", tagging], 3, UNCHANGED),
        Contender("a plugin that does nothing", ["ansible-playbook", idling], 9, UNCHANGED),
        Contender(
            "settle ansible-playbook", [bench.settle, "ansible-playbook", tagging], 9, UNCHANGED
        ),
        Contender("settle run", [bench.settle, "run", tagging], 21, UNCHANGED),
    ]
    measure(bench, bench.sandbox(bench.write("world.yml", world)), contenders, [native.command])
    trips = native.far.calls * ROUND_TRIP
    targets = [
        Target("settle run, times as fast", upstream.near.seconds / native.near.seconds, least=400),
        Target("settle run, times its round trips", native.far.seconds / trips, most=1.2),
        Target(
            "settle ansible-playbook, times the plugin that does nothing",
            behind.near.seconds / idle.near.seconds,
            most=1.5,
        ),
    ]
    return Report(f"{TASKS} ec2_tag tasks that change nothing", rows(contenders), targets)
