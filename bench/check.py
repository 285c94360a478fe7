"""`settle check` on the example, and on 2,500 resources that all need pacing."""

import json
import random
from pathlib import Path
from typing import Any

from bench.comparison import Command, Comparison, Contender
from bench.measure import sandbox

EXAMPLE = Path(__file__).resolve().parent.parent / "examples/cdk-waiter-timeout"
STACKS, RESOURCES = 5, 499


def nested(dice: random.Random) -> dict[str, Any]:
    """Every other resource is a custom one, and each refers to up to three earlier ones."""
    variables = {"USER_ON_EVENT_FUNCTION_ARN": {"Fn::GetAtt": ["Handler", "Arn"]}}
    resources: dict[str, Any] = {
        "Handler": {"Type": "AWS::Lambda::Function"},
        "Framework": {
            "Type": "AWS::Lambda::Function",
            "Properties": {"Handler": "framework.onEvent", "Environment": {"Variables": variables}},
        },
    }
    while len(resources) < RESOURCES:
        uses = [{"Ref": name} for name in dice.choices(list(resources), k=dice.randrange(4))]
        resources[f"Resource{len(resources)}"] = {
            "Type": "Custom::Chart" if len(resources) % 2 else "AWS::SQS::Queue",
            "Properties": {"ServiceToken": {"Fn::GetAtt": ["Framework", "Arn"]}, "Uses": uses},
        }
    return {"Resources": resources}


def comparison(settle: Path, folder: Path) -> Comparison:
    dice, stacks = random.Random(1), {}
    for number in range(STACKS):
        (folder / f"{number}.json").write_text(json.dumps(nested(dice), indent=1))
        stacks[f"Part{number}"] = {
            "Type": "AWS::CloudFormation::Stack",
            "Properties": {"TemplateURL": f"{number}.json"},
        }
    (folder / "large.json").write_text(json.dumps({"Resources": stacks}))
    small: Command = [settle, "check", EXAMPLE / "cdk.out"]
    large: Command = [settle, "check", folder / "large.json", "--stack-name", "large"]
    return Comparison(
        title="Checks against a quota of 10",
        source=sandbox(settle, EXAMPLE / "world.yml"),
        preparation=[],
        baseline=Contender("settle --version", [settle, "--version"], 21, "settle"),
        challengers=[
            Contender("the example", small, 21, "peak 13", status=1, most_seconds=0.1),
            Contender(
                "2,500 resources", large, 5, "(?s)2500 .* 10 when paced", status=1, most_seconds=1
            ),
        ],
    )
