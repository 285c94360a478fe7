"""Differences from upstream that are meant."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from harness import ROOT

ANYTHING = object()


@dataclass(frozen=True)
class Difference:
    """`where` is a task's or a module's name, and `path` leads into its result or declaration.

    Both are shell patterns, or lists of them. `reason` quotes docs/differences.md. `ours` and
    `theirs` narrow it to one value.
    """

    where: str | list
    path: str | list
    reason: str
    ours: object = ANYTHING
    theirs: object = ANYTHING

    def patterns(self):
        wheres, paths = ([x] if isinstance(x, str) else x for x in (self.where, self.path))
        return wheres, paths

    def covers(self, where, path, ours, theirs):
        wheres, paths = self.patterns()
        return (
            any(fnmatchcase(where, pattern) for pattern in wheres)
            and any(fnmatchcase(path, pattern) for pattern in paths)
            and self.ours in (ANYTHING, ours)
            and self.theirs in (ANYTHING, theirs)
        )

    def stale_patterns(self, found):
        covered = [entry for entry in found if self.covers(*entry)]
        for side, patterns in enumerate(self.patterns()):
            for pattern in patterns:
                if not any(fnmatchcase(entry[side], pattern) for entry in covered):
                    yield pattern


def assert_as_declared(found, declared, allowed=()):
    """`found` holds (where, path, ours, theirs). What is `allowed` need not occur."""
    page = " ".join((ROOT / "docs/differences.md").read_text().split())
    problems = [
        f"[{where}] {path}: settle has {ours!r}, upstream {theirs!r}"
        for where, path, ours, theirs in found
        if not any(known.covers(where, path, ours, theirs) for known in [*declared, *allowed])
    ]
    problems += [
        f"declared, but no longer occurs: `{pattern}` ({known.reason})"
        for known in declared
        for pattern in known.stale_patterns(found)
    ]
    problems += [
        f"docs/differences.md does not say: {known.reason}"
        for known in [*declared, *allowed]
        if not known.reason or known.reason not in page
    ]
    assert not problems, "\n".join(problems)
