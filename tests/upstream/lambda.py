import json
import tempfile
import zipfile
from pathlib import Path

from harness.compare import MISSING
from harness.declared import Difference

# It is removed when the tests end.
FOLDER = tempfile.TemporaryDirectory()
TRUST = {
    "Effect": "Allow",
    "Principal": {"Service": "lambda.amazonaws.com"},
    "Action": "sts:AssumeRole",
}

VARYING = {r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+0000)": "<time>"}
DIFFERENCES = [
    Difference(
        "create in check mode",
        "configuration",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference("*", "configuration.function_arn", "It never has a version in it."),
    Difference("*", ["*_kwargs", "response_metadata"], "none of these three", ours=MISSING),
    Difference("describe*", "*.response_metadata", "only what describes it", ours=MISSING),
    Difference(
        "create from S3 again",
        ["changed", "configuration.version"],
        "They are compared, code by its digest.",
    ),
]


def code(name):
    path = Path(FOLDER.name) / f"{name}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("main.py"), f"handle = lambda *_: {name!r}")
    return path


def seed(client):
    policy = json.dumps({"Version": "2012-10-17", "Statement": [TRUST]})
    client("iam").create_role(RoleName="functions", AssumeRolePolicyDocument=policy)
    content = code("first").read_bytes()
    client("lambda").publish_layer_version(LayerName="tools", Content={"ZipFile": content})
    client("s3").create_bucket(Bucket="builds")
    client("s3").put_object(Bucket="builds", Key="a b/app.zip", Body=content)
    return {name: str(code(name)) for name in ["first", "second"]}


def observe(client):
    functions = client("lambda")
    return {
        "versions": functions.list_versions_by_function(FunctionName="resize")["Versions"],
        "tags": functions.get_function(FunctionName="resize")["Tags"],
        "names": [function["FunctionName"] for function in functions.list_functions()["Functions"]],
    }
