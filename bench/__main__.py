"""Times settle beside the tools that it replaces. Exits with 1 when a target is missed."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median

from bench import check, unchanged_deploy, unchanged_ecs
from bench.comparison import Comparison
from bench.measure import Run, measure

RELEASE = Path(__file__).resolve().parent.parent / "target/release/settle"
# Each takes the binary and an empty folder.
COMPARISONS = {
    "unchanged-ecs": unchanged_ecs.comparison,
    "unchanged-deploy": unchanged_deploy.comparison,
    "check": check.comparison,
}


def seconds(runs: list[Run]) -> float:
    return median(run.seconds for run in runs)


def megabytes(runs: list[Run]) -> float:
    return max(run.megabytes for run in runs)


def table(comparison: Comparison, measured: dict[str, list[Run]]) -> Iterator[str]:
    yield "| | Runs | Median | Range | Calls | In the endpoint | Peak memory | Speed |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"
    for name, runs in measured.items():
        times = [run.seconds for run in runs]
        cells = [
            name,
            str(len(runs)),
            f"{seconds(runs):.3f} s",
            f"{min(times):.3f} to {max(times):.3f} s",
            str(max(run.tally.calls for run in runs)),
            f"{median(run.tally.busy_seconds for run in runs):.3f} s",
            f"{megabytes(runs):.1f} MB",
            f"{seconds(measured[comparison.baseline.name]) / seconds(runs):.1f}x",
        ]
        yield f"| {' | '.join(cells)} |"


def targets(comparison: Comparison, measured: dict[str, list[Run]]) -> Iterator[tuple[str, bool]]:
    for contender in comparison.challengers:
        runs = measured[contender.name]
        if least := contender.least_ratio:
            ratio = seconds(measured[comparison.baseline.name]) / seconds(runs)
            yield f"{contender.name} is at least {least} times as fast", ratio >= least
        if least := contender.least_memory_ratio:
            ratio = megabytes(measured[comparison.baseline.name]) / megabytes(runs)
            yield f"{contender.name} takes at most 1/{least} of the memory", ratio >= least
        if most := contender.most_seconds:
            yield f"{contender.name} takes under {most} s", seconds(runs) < most
        if most := contender.most_megabytes:
            yield f"{contender.name} stays under {most} MB", megabytes(runs) < most


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=COMPARISONS, help="run one comparison")
    parser.add_argument("--binary", type=Path, default=RELEASE, help="use this, and build nothing")
    parser.add_argument("--repetitions", type=int, help="timed runs of each contender")
    arguments = parser.parse_args()
    settle = arguments.binary.resolve()
    if not settle.is_file():
        parser.error(f"there is no binary at {settle}")
    if arguments.repetitions is not None and arguments.repetitions < 1:
        parser.error("--repetitions must be at least 1")

    tools = ", ".join(f"{name} {version(name)}" for name in ("ansible", "ansible-core", "botocore"))
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"Python {platform.python_version()}, {tools}")
    all_met = True
    for name in [arguments.only] if arguments.only else COMPARISONS:
        with tempfile.TemporaryDirectory() as folder:
            comparison = COMPARISONS[name](settle, Path(folder))
            measured = measure(comparison, Path(folder), arguments.repetitions)
        print("", comparison.title, "", *table(comparison, measured), "", sep="\n")
        for target, met in targets(comparison, measured):
            print(f"{'Met' if met else 'MISSED'}: {target}")
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
