"""The body of every module. It runs where Ansible must do the starting: on another host, as
another user, or in the background."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from . import binary


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "command": {"type": "list", "elements": "str", "required": True},
            "request": {"type": "str", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    result = binary.run(module.params["command"], module.params["request"])
    for warning in result.pop("warnings", []):
        module.warn(warning)
    # Otherwise Ansible would describe this module's arguments, and not the task's.
    result.setdefault("invocation", {"module_args": {}})
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
