"""Runs one task in the settle binary. The controller and other hosts share this file."""

from __future__ import annotations

import contextlib
import json
import subprocess
import threading
from typing import IO, Any, Callable, Dict

Result = Dict[str, Any]

PROTOCOL = "1"
# How long a task that is cut short may take to undo or name what it has under way.
SECONDS_TO_STOP = 20


def command(executable: str, module: str) -> list[str]:
    return [executable, "ansible", "task", "--protocol", PROTOCOL, module]


def run(
    words: list[str],
    request: str,
    *,
    progress: Callable[[str], None] = lambda line: None,
    cut_short: Callable[[Result], None] = lambda result: None,
    environment: dict[str, str] | None = None,
    folder: str | None = None,
) -> Result:
    """The request is one line. The pipe then stays open: its closing interrupts the task."""
    try:
        process = subprocess.Popen(
            [*words, "--until-stdin-closes"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=folder,
        )
    except OSError as error:
        return {"failed": True, "msg": f"Cannot start {words[0]}: {error.strerror}"}
    assert process.stdin and process.stdout
    with process:
        try:
            # If the binary has already ended, its output says why.
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(request.encode() + b"\n")
                process.stdin.flush()
            return read_result(process.stdout, progress)
        except BaseException:
            # Ansible's `timeout` and Ctrl-C both arrive as exceptions.
            process.stdin.close()
            patience = threading.Timer(SECONDS_TO_STOP, process.kill)
            patience.start()
            try:
                cut_short(read_result(process.stdout, progress))
            finally:
                patience.cancel()
            raise
        finally:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()


def read_result(output: IO[bytes], progress: Callable[[str], None]) -> Result:
    complaints = []
    for line in output:
        if not line.startswith(b"{"):
            complaints.append(line.decode(errors="replace"))
        elif line.endswith(b"\n"):
            message = json.loads(line)
            if "result" in message:
                return dict(message["result"])
            progress(message["progress"])
    reason = "".join(complaints).strip() or "It may have been killed, so the outcome is unknown."
    return {"failed": True, "msg": f"settle ended without a result. {reason}"}
