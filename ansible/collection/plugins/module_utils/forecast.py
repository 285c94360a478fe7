"""What a run's tasks would have made in check mode, kept on the controller between its tasks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterable

# A module, a digest and a revision. A result can come from another host, so nothing else is kept.
MARK = re.compile(r"\w{1,64}\.[0-9a-f]{32}\.\d{1,10}", re.ASCII)


class Forecast:
    """Each mark is an empty file, so forks need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def marks(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob("*"))

    def add(self, marks: Iterable[object]) -> None:
        for mark in filter(MARK.fullmatch, map(str, marks)):
            self.folder.mkdir(exist_ok=True)
            (self.folder / mark).touch()

    def forget(self, module: str) -> None:
        """After a real change, what the module predicted may have been made, or deleted again."""
        for path in self.folder.glob(f"{module}.*"):
            path.unlink(missing_ok=True)
