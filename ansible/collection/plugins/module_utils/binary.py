"""Runs one task in the settle binary. The controller and other hosts share this file."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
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
            stderr=subprocess.PIPE,
            env=environment,
            cwd=folder,
        )
    except OSError as error:
        return {"failed": True, "msg": f"Cannot start {words[0]}: {error.strerror}"}
    assert process.stdin and process.stdout and process.stderr
    output = Output(process.stdout, process.stderr)
    with process, output.open:
        try:
            # If the binary has already ended, its output says why.
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(request.encode() + b"\n")
                process.stdin.flush()
            return output.result(progress)
        except BaseException:
            # Ansible's `timeout` and Ctrl-C both arrive as exceptions.
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
            patience = threading.Timer(SECONDS_TO_STOP, process.kill)
            patience.start()
            try:
                cut_short(output.result(progress))
            finally:
                patience.cancel()
            raise
        finally:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()


class Output:
    """Messages come on stdout. stderr only explains why there is no result."""

    def __init__(self, messages: IO[bytes], complaints: IO[bytes]) -> None:
        self.messages = messages.fileno()
        self.unread, self.complaints = bytearray(), bytearray()
        self.open = selectors.DefaultSelector()
        self.open.register(messages, selectors.EVENT_READ, self.unread)
        self.open.register(complaints, selectors.EVENT_READ, self.complaints)

    def result(self, progress: Callable[[str], None]) -> Result:
        while (line := self.line()) is not None:
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            if isinstance(message, dict) and "result" in message:
                return dict(message["result"])
            if isinstance(message, dict) and "progress" in message:
                progress(message["progress"])
            else:
                # `settle_executable` may be a script that prints something of its own.
                self.complaints += line
        reason = self.complaints.decode(errors="replace").strip()
        reason = reason or "It may have been killed, so the outcome is unknown."
        return {"failed": True, "msg": f"settle ended without a result. {reason}"}

    def line(self) -> bytes | None:
        """The next whole line of stdout."""
        while (end := self.unread.find(b"\n") + 1) == 0:
            # What the binary has started may hold stderr open, so that is not waited for.
            ready = self.open.select(None if self.messages in self.open.get_map() else 0)
            if not ready and self.messages not in self.open.get_map():
                return None
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    self.open.unregister(key.fd)
        line = bytes(self.unread[:end])
        del self.unread[:end]
        return line
