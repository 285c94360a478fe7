"""A command that asks for the terminal under `settle run` fails, and `pause` gets it."""

import fcntl
import json
import os
import pty
import subprocess
import termios

import pytest


@pytest.mark.parametrize(
    "task",
    [
        {"command": "cat /dev/tty"},
        {"shell": "stty -echo </dev/tty; touch went-on"},
        {"shell": "sleep 0.2; cat /dev/tty | cat; touch went-on"},
    ],
    ids=["reads", "hides a password", "deep in a script"],
)
def test_a_prompt_fails_its_task(settle, environment, tmp_path, task):
    play = {"hosts": "localhost", "tasks": [{"command": "true"}, task]}
    (tmp_path / "site.yml").write_text(json.dumps([play]))
    ours, theirs = pty.openpty()
    try:
        finished = subprocess.run(
            [settle, "run", "site.yml"],
            cwd=tmp_path,
            env=environment,
            stdin=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
    finally:
        os.close(ours)
        os.close(theirs)
    assert finished.returncode == 1
    assert "asked for the terminal" in finished.stdout
    assert not (tmp_path / "went-on").exists()


def test_a_pause_takes_its_answer_from_the_terminal(settle, environment, tmp_path):
    tasks = [
        {"pause": {"prompt": "Type the stage"}, "register": "asked"},
        {"copy": {"dest": "answer", "content": "{{ asked.user_input }}"}},
    ]
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "localhost", "tasks": tasks}]))
    ours, theirs = pty.openpty()
    try:
        os.write(ours, b"live\n")
        subprocess.run(
            [settle, "run", "site.yml"],
            cwd=tmp_path,
            env=environment,
            stdin=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            capture_output=True,
            timeout=30,
            check=True,
        )
        assert b"Type the stage:" in os.read(ours, 1000)
    finally:
        os.close(ours)
        os.close(theirs)
    assert (tmp_path / "answer").read_text() == "live"
