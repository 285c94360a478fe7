"""Runs upstream's integration targets on moto, with upstream's modules and with settle's.

It fails if an assert passes only with upstream's, and targets.toml does not say why. Upstream's
results are kept under target/upstream and reused. Run it with the Python of requirements-dev.txt.
"""

import argparse
import re
import socket
import subprocess
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

from running import Target, asserts, moto, run
from sources import fetch

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "target/upstream"
PAGE = ROOT / "docs/upstream-tests.md"
TABLE = re.compile(r"(?s)(<!-- targets -->\n).*(<!-- end of targets -->)")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["*"], help="names or patterns; default: all")
    parser.add_argument("--settle", type=Path, default=ROOT / "target/debug/settle")
    parser.add_argument("--baseline", action="store_true", help="run only upstream's modules, anew")
    parser.add_argument(
        "--write-table", action="store_true", help=f"put the kept results in {PAGE.name}"
    )
    return parser.parse_args()


def record(side: str, target: Target) -> Path:
    return FOLDER / side / f"{target.name}.jsonl"


def problems(target: Target) -> list[str]:
    theirs, ours = asserts(record("upstream", target)), asserts(record("settle", target))
    lost = [place for place, passed in theirs.items() if passed and not ours.get(place)]
    listed = target.differences
    found = [f"{place} passes only with upstream" for place in lost if place not in listed]
    found += [f"{place} is listed, but is no difference" for place in listed if place not in lost]
    if not any(theirs.values()):
        found.append("no assert passes with upstream's modules, so nothing is compared")
    return [f"{target.name}: {problem}" for problem in found]


def table(targets: list[Target]) -> str:
    lines = ["| Target | Asserts | Pass with upstream | Pass with settle |", "|---|--:|--:|--:|"]
    totals = [0, 0, 0]
    for target in targets:
        theirs, ours = asserts(record("upstream", target)), asserts(record("settle", target))
        counts = [len(theirs | ours), sum(theirs.values()), sum(ours.values())]
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        lines.append(f"| {target.name} | {' | '.join(map(str, counts))} |")
    lines.append(f"| **All** | {' | '.join(map(str, totals))} |")
    reasons: dict[tuple[str, str], list[str]] = {}
    for target in targets:
        for place, reason in target.differences.items():
            reasons.setdefault((target.name, reason), []).append(f"`{place}`")
    if reasons:
        lines += ["", "| Target | Passes only with upstream | Why |", "|---|---|---|"]
        lines += [f"| {name} | {', '.join(at)} | {why} |" for (name, why), at in reasons.items()]
    return "\n".join(lines) + "\n"


def main() -> int:
    arguments = parse_arguments()
    settings = tomllib.loads(Path(__file__).with_name("targets.toml").read_text())
    targets = [
        Target(collection, name, **entry)
        for collection in ("community", "amazon")
        for name, entry in sorted(settings[collection].items())
        if any(fnmatchcase(name, pattern) for pattern in arguments.targets)
    ]
    if not targets:
        sys.exit("No target in targets.toml has such a name.")
    if not arguments.write_table:
        sources = fetch(settings["source"], FOLDER)
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            return subprocess.call([ROOT / ".ci/loopback-only", sys.executable, *sys.argv])
        with moto():
            for target in targets:
                print(f"{target.name}...", file=sys.stderr)
                target.variables = settings["variables"] | target.variables
                if arguments.baseline or not record("upstream", target).exists():
                    run(target, sources, ["ansible-playbook"], record("upstream", target))
                if not arguments.baseline:
                    runner = [str(arguments.settle.resolve()), "ansible-playbook"]
                    run(target, sources, runner, record("settle", target))
    if arguments.baseline:
        return 0
    print(text := table(targets))
    if found := [problem for target in targets for problem in problems(target)]:
        print(*found, f"Ansible's output is under {FOLDER}.", sep="\n", file=sys.stderr)
        return 1
    if arguments.write_table:
        PAGE.write_text(TABLE.sub(lambda match: match[1] + text + match[2], PAGE.read_text()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
