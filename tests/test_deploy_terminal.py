"""The question that `settle deploy` asks on a terminal."""

import os
import pty
import select
import signal
import subprocess

import pytest

from harness import ROOT

EXAMPLE = ROOT / "examples/cdk-waiter-timeout"


def read_until(terminal, phrase):
    screen = b""
    while phrase.encode() not in screen:
        assert select.select([terminal], [], [], 60)[0], screen
        screen += os.read(terminal, 65536)
    return screen.decode(errors="replace")


@pytest.mark.parametrize(
    ("answer", "status", "phrase"),
    [(b"y\n", 0, "Platform: created"), (b"\n", 2, "declined"), (None, 130, "Interrupted")],
)
def test_the_pacing_and_the_changes_come_before_the_question(settle, answer, status, phrase):
    ours, theirs = pty.openpty()
    command = [settle, "deploy", EXAMPLE / "cdk.out", f"--sandbox={EXAMPLE / 'world.yml'}"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            screen = read_until(ours, "Deploy Platform? [y/N]")
            assert screen.index("waits for") < screen.index("+ add")
            if answer:
                os.write(ours, answer)
            else:
                process.send_signal(signal.SIGINT)
            read_until(ours, phrase)
            assert process.wait(60) == status
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
