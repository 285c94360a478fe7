"""Writes a line of JSON for each assert, to the file named by RECORD_ASSERTS."""

import json
import os
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record_asserts"

    def v2_runner_on_ok(self, result: Any) -> None:
        record(result, passed=True)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        record(result, passed=False)


def record(result: Any, passed: bool) -> None:
    if result.task.action.rpartition(".")[2] != "assert":
        return
    entry = {
        "place": result.task.get_path().rpartition("/targets/")[2],
        "passed": passed,
        "detail": str(result.result.get("assertion") or result.result.get("msg")),
    }
    with Path(os.environ["RECORD_ASSERTS"]).open("a") as file:
        print(json.dumps(entry), file=file)
