"""The user's own stdout callback, given results from which settle's secrets are taken out."""

from __future__ import annotations

import copy
import os
import sys
from collections.abc import Callable, MutableMapping
from typing import Any

from ansible.constants import config
from ansible.errors import AnsibleError
from ansible.plugins.loader import callback_loader

from ..plugin_utils import secrets

NAME = "settle.aws.masked"
VARIABLE = "ANSIBLE_STDOUT_CALLBACK"
# These tasks exist to print a value.
PRINTING = ("debug", "assert", "fail")
LOOP_KEYS = ("_ansible_item_label", "ansible_loop")
EVENTS = (
    "v2_on_file_diff",
    "v2_runner_retry",
    *(f"v2_runner_on_{it}" for it in ("ok", "failed", "skipped", "unreachable")),
    *(f"v2_runner_on_async_{it}" for it in ("ok", "failed", "poll")),
    *(f"v2_runner_item_on_{it}" for it in ("ok", "failed", "skipped")),
)


def chosen() -> Any:
    """The callback that Ansible would have used, had settle not named this one."""
    ours = os.environ.pop(VARIABLE) if os.environ.get(VARIABLE) == NAME else None
    name = os.environ.get("SETTLE_STDOUT_CALLBACK")
    name = name or config.get_config_value("DEFAULT_STDOUT_CALLBACK")
    os.environ.update({VARIABLE: ours} if ours else {})
    found = callback_loader.get("default" if name == NAME else name, class_only=True)
    if found is None:
        raise AnsibleError(f"There is no stdout callback named {name}.")
    return found


Chosen = chosen()
# Ansible reads a plugin's options from here, so this one has the same.
DOCUMENTATION = getattr(sys.modules[Chosen.__module__], "DOCUMENTATION", "")
known = secrets.Secrets()
secrets.open_channel()


def hide(result: MutableMapping[str, Any], task: Any) -> None:
    # What the task itself spells out is no secret in it.
    written = str(task.get_ds() or "")
    is_foreign = secrets.places_in(result) is None
    is_asked_for = task.action.rpartition(".")[2] in PRINTING
    for key, value in list(result.items()):
        is_item = key in (*LOOP_KEYS, result.get("ansible_loop_var"))
        if key == "results" and isinstance(value, list) and task.loop is not None:
            for item in (it for it in value if isinstance(it, MutableMapping)):
                hide(item, task)
        elif is_item or not is_asked_for:
            result[key] = known.masked({key: value}, written, is_foreign and not is_item)[key]
            if key == "diff" and is_foreign:
                hide_replaced(value, result[key])


def hide_replaced(real: Any, shown: Any) -> None:
    """What a secret replaces was most likely the secret before it."""
    for was, now in zip(real, shown) if isinstance(real, list) else [(real, shown)]:
        if isinstance(now, dict) and now.get("before") and now.get("after") != was.get("after"):
            now["before"] = f"{secrets.MASK} (as it was before)\n"


def masking(event: str) -> Callable[..., Any]:
    def method(self: Any, result: Any, *arguments: Any, **named: Any) -> Any:
        # Each callback has its own copy of a result. That of an `async` task comes only this way.
        if event.startswith("v2_runner_on_async") or "ansible_job_id" in result._result:
            secrets.announce(result._result)
        known.catch_up()
        if known.members:
            hide(result._result, result._task)
        return getattr(Chosen, event)(self, result, *arguments, **named)

    return method


class CallbackModule(Chosen):  # type: ignore[misc,valid-type]
    def v2_playbook_on_include(self, included_file: Any) -> Any:
        shown = copy.copy(included_file)
        if known.members:
            shown._vars = known.masked(included_file._vars, "", with_words=False)
        return super().v2_playbook_on_include(shown)


for _event in EVENTS:
    setattr(CallbackModule, _event, masking(_event))
