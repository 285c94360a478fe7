"""What a comparison consists of."""

from collections.abc import Sequence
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
    # Targets: how many times faster than the baseline, and the most memory.
    least_ratio: float | None = None
    most_megabytes: float | None = None


@dataclass(frozen=True)
class Comparison:
    title: str
    # The sandbox's world file.
    world: Path
    # Brings the sandbox to the state from which replies are recorded.
    preparation: Command
    baseline: Contender
    challengers: Sequence[Contender]
