"""A deployment of three stacks that changes nothing."""

from bench import cdk
from bench.comparison import Contender, measure, rows
from bench.process import Bench
from bench.report import Report, Target

UNCHANGED = r"(?s)(.*no changes){3}"


def run(bench: Bench) -> Report:
    assembly = cdk.synthesise(bench.folder)
    contenders = theirs, ours = [
        Contender("cdk deploy", cdk.deploy(assembly), 5, UNCHANGED),
        Contender("settle deploy", [bench.settle, "deploy", assembly, "--yes"], 21, UNCHANGED),
    ]
    measure(bench, cdk.ministack(bench.folder), contenders, [cdk.bootstrap(), theirs.command])
    targets = [
        Target("times as fast", theirs.near.seconds / ours.near.seconds, least=10),
        Target("share of the memory", ours.near.megabytes / theirs.near.megabytes, most=0.1),
    ]
    return Report("A deployment of three stacks that changes nothing", rows(contenders), targets)
