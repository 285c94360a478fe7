"""What a benchmark found: a table, and each target beside its figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    what: str
    figure: float
    least: float | None = None
    most: float | None = None

    @property
    def is_met(self) -> bool:
        high_enough = self.least is None or self.figure >= self.least
        return high_enough and (self.most is None or self.figure <= self.most)

    def __str__(self) -> str:
        bound = f"at most {self.most:g}" if self.least is None else f"at least {self.least:g}"
        return f"{'Met' if self.is_met else 'MISSED'}: {self.what}: {self.figure:.4g} ({bound})"


@dataclass(frozen=True)
class Report:
    title: str
    # Each maps the columns' names to its cells.
    rows: Sequence[dict[str, str]]
    targets: Sequence[Target]

    def lines(self) -> Iterator[str]:
        yield from ["", self.title, ""]
        yield f"| {' | '.join(self.rows[0])} |"
        yield "|---|" + "--:|" * (len(self.rows[0]) - 1)
        yield from (f"| {' | '.join(row.values())} |" for row in self.rows)
        yield ""
        yield from map(str, self.targets)
