"""Becoming another user, simulated without privileges: the command gets another AWS account."""

import os

from ansible.plugins.become import BecomeBase

DOCUMENTATION = """
name: other_account
short_description: Changes the endpoint
options:
  become_user: {description: Not used., default: root}
  become_pass: {description: Not used.}
  become_exe: {description: Not used.}
  become_flags: {description: Not used.}
"""


class BecomeModule(BecomeBase):
    name = "other_account"

    def build_become_command(self, cmd, shell):
        super().build_become_command(cmd, shell)
        command = self._build_success_command(cmd, shell)
        return f"env AWS_ENDPOINT_URL={os.environ['OTHER_ENDPOINT']} {command}"
