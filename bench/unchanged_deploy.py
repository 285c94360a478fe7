"""A deployment of three stacks that changes nothing."""

from pathlib import Path

from bench import cdk
from bench.comparison import Command, Comparison, Contender

UNCHANGED = r"(?s)(.*no changes){3}"


def comparison(settle: Path, folder: Path) -> Comparison:
    assembly = cdk.synthesise(folder)
    ours: Command = [settle, "deploy", assembly, "--yes"]
    return Comparison(
        title="A deployment of three stacks that changes nothing",
        source=cdk.ministack(folder),
        preparation=[cdk.bootstrap(), cdk.deploy(assembly)],
        baseline=Contender("cdk deploy", cdk.deploy(assembly), 5, UNCHANGED),
        challengers=[
            Contender("settle deploy", ours, 21, UNCHANGED, least_ratio=10, least_memory_ratio=10)
        ],
    )
