"""One app, deployed to ministack by the CDK's own CLI and by settle."""

import io
import json
import os
import subprocess
import zipfile

import pytest

from bench import cdk
from harness.servers import client

BUCKET = "cdk-hnb659fds-assets-000000000000-us-east-1"
STACKS = ["Base", "Service", "Live-Settings"]


def run(command, url):
    variables = os.environ | {"AWS_ENDPOINT_URL": url}
    ran = subprocess.run(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert ran.returncode == 0, ran.stdout
    return ran.stdout


def stacks(url):
    cloudformation, found = client(url, "cloudformation"), {}
    for stack in cloudformation.describe_stacks()["Stacks"]:
        by_id = {"StackName": stack["StackId"]}
        resources = cloudformation.list_stack_resources(**by_id)["StackResourceSummaries"]
        is_nested = stack["StackName"] not in [*STACKS, "CDKToolkit"]
        # The names of a nested stack, and of what it makes, end in random letters.
        found["nested" if is_nested else stack["StackName"]] = {
            "template": cloudformation.get_template(**by_id)["TemplateBody"],
            "resources": sorted(
                (it["LogicalResourceId"], it["ResourceStatus"]) for it in resources
            ),
            "outputs": None if is_nested else stack.get("Outputs"),
            **{key: stack.get(key) or None for key in ("StackStatus", "Tags")},
            "parameters": {
                it["ParameterKey"]: it["ParameterValue"] for it in stack.get("Parameters", [])
            },
        }
    del found["CDKToolkit"]
    return found


def assets(url):
    """Two compressors give different bytes, so an archive is compared by its entries."""
    s3, found = client(url, "s3"), {}
    for key in (item["Key"] for item in s3.list_objects_v2(Bucket=BUCKET)["Contents"]):
        found[key] = s3.get_object(Bucket=BUCKET, Key=key)["Body"].read()
        if key.endswith(".zip"):
            archive = zipfile.ZipFile(io.BytesIO(found[key]))
            found[key] = {
                entry.filename: (archive.read(entry), entry.external_attr >> 16, entry.date_time)
                for entry in archive.infolist()
            }
    return found


def history(url):
    cloudformation = client(url, "cloudformation")
    return [
        (
            cloudformation.describe_stack_events(StackName=name)["StackEvents"],
            cloudformation.list_change_sets(StackName=name)["Summaries"],
        )
        for name in STACKS
    ]


@pytest.fixture
def accounts(tmp_path_factory):
    with (
        cdk.ministack(tmp_path_factory.mktemp("ministack")) as first,
        cdk.ministack(tmp_path_factory.mktemp("ministack")) as second,
    ):
        for url in first, second:
            run(cdk.bootstrap(), url)
        yield first, second


def test_both_tools_deploy_the_same_and_then_find_nothing_to_change(settle, accounts, tmp_path):
    assembly = cdk.synthesise(tmp_path)
    theirs, ours = cdk.deploy(assembly), [settle, "deploy", assembly, "--yes"]
    files = [tmp_path / "theirs.json", tmp_path / "ours.json"]
    for command, url, file in zip([theirs, ours], accounts, files, strict=True):
        run([*command, "--outputs-file", file], url)

    their_outputs, our_outputs = (json.loads(file.read_text()) for file in files)
    assert our_outputs == their_outputs
    assert our_outputs["Service"] == {"Said": "hello orders"}
    their_stacks, our_stacks = map(stacks, accounts)
    assert our_stacks == their_stacks
    assert len(our_stacks) == len(STACKS) + 1
    their_assets, our_assets = map(assets, accounts)
    assert our_assets == their_assets
    assert sum(key.endswith(".zip") for key in our_assets) == 2

    for command, url in zip([ours, theirs], accounts, strict=True):
        before = history(url), assets(url)
        assert run(command, url).count("no changes") == len(STACKS)
        assert (history(url), assets(url)) == before
