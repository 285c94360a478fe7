import importlib
import json

from harness.compare import MISSING
from harness.declared import Difference

FUNCTIONS = importlib.import_module("upstream.lambda")

DIFFERENCES = [
    Difference("*", "response_metadata", "An alias has only what describes it.", ours=MISSING),
    Difference("*", "statement_id", "The result also has `statement_id`.", theirs=MISSING),
]


def seed(client):
    FUNCTIONS.seed(client)
    client("lambda").create_function(
        FunctionName="resize",
        Role="arn:aws:iam::123456789012:role/functions",
        Runtime="python3.13",
        Handler="main.handle",
        Code={"ZipFile": FUNCTIONS.code("first").read_bytes()},
        Publish=True,
    )


def observe(client):
    functions = client("lambda")
    return {
        "aliases": functions.list_aliases(FunctionName="resize")["Aliases"],
        "policy": json.loads(functions.get_policy(FunctionName="resize")["Policy"]),
    }
