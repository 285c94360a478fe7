"""An Ansible callback that prints a run in the shape of `settle run --json`."""

import json

from ansible.plugins.callback import CallbackBase


def emit(event, **fields):
    print(json.dumps({"event": event, **fields}, default=str), flush=True)


def report(event, status):
    def callback(self, outcome, **_):
        result = {key: value for key, value in outcome.result.items() if key[:1] != "_"}
        changed = status == "ok" and result.get("changed")
        emit(event, host=outcome.host.name, status="changed" if changed else status, result=result)

    return callback


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "events"

    v2_runner_on_ok = report("result", "ok")
    v2_runner_on_failed = report("result", "failed")
    v2_runner_on_skipped = report("result", "skipped")
    v2_runner_item_on_ok = report("item", "ok")
    v2_runner_item_on_failed = report("item", "failed")
    v2_runner_item_on_skipped = report("item", "skipped")

    def v2_playbook_on_play_start(self, play):
        emit("play", name=play.get_name())

    def v2_playbook_on_task_start(self, task, is_conditional):
        action = "ansible.builtin." + task.action.rpartition(".")[2]
        emit("task", name=task.get_name(), action=action)

    def v2_playbook_on_handler_task_start(self, task):
        self.v2_playbook_on_task_start(task, is_conditional=False)

    def v2_runner_retry(self, result):
        emit("retry", host=result.host.name)

    def v2_playbook_on_stats(self, stats):
        hosts = {host: stats.summarize(host) for host in stats.processed}
        for counts in hosts.values():
            counts["failed"] = counts.pop("failures")
            del counts["unreachable"]
        emit("recap", hosts=hosts, statistics=stats.custom)
