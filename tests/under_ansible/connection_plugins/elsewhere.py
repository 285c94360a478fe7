"""Another host, simulated: commands run on this machine, but in an environment of their own."""

import shlex

from ansible.plugins.connection import local

DOCUMENTATION = """
name: elsewhere
short_description: A host with its own environment
extends_documentation_fragment: [connection_pipelining]
options:
  host_environment:
    description: Every variable that the host has.
    type: dict
    vars: [{name: host_environment}]
  become_success_timeout:
    description: The local connection reads it.
    type: int
    default: 30
"""


class Connection(local.Connection):
    transport = "elsewhere"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        variables = [f"{name}={it}" for name, it in self.get_option("host_environment").items()]
        command = shlex.join(["env", "-i", *variables, "/bin/sh", "-c", cmd])
        return super().exec_command(command, in_data, sudoable)
