"""What a comparison consists of."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Contender:
    name: str
    command: Command
    repetitions: int
    # Its output must match, or the run does not count.
    expected: str
    status: int = 0
    # Targets: how many times faster and smaller than the baseline, and the most time and memory.
    least_ratio: float | None = None
    least_memory_ratio: float | None = None
    most_seconds: float | None = None
    most_megabytes: float | None = None


@dataclass(frozen=True)
class Comparison:
    title: str
    # Starts the stand-in for AWS, and gives its URL.
    source: AbstractContextManager[str]
    # They bring it to the state from which replies are recorded.
    preparation: Sequence[Command]
    baseline: Contender
    challengers: Sequence[Contender]
