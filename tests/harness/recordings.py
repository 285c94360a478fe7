"""Reads the replies that other projects have recorded from real AWS. docs/testing.md names them."""

import contextlib
import functools
import json
import re
import textwrap
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import botocore.session
import yaml
from botocore import xform_name
from botocore.model import OperationModel, ServiceModel, Shape
from botocore.parsers import create_parser
from botocore.utils import parse_timestamp

from harness import ROOT
from harness.protocols import Reply

Data = dict[str, Any]
TABLE = tomllib.loads((ROOT / "tools/operations.toml").read_text())
CALLED = {name: list(it["operations"]) for name, it in TABLE.items() if name != "things"}
SESSION = botocore.session.get_session()
# Stands for a time that a recording has blanked.
SOME_TIME = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Refusal:
    status: int
    code: str
    message: str


@dataclass
class Recording:
    source: str
    service: str
    # None for a refusal that was recorded without its request.
    operation: str | None
    output: Data = field(default_factory=dict)
    refusal: Refusal | None = None
    # The very bytes, where they were kept.
    raw: Reply | None = None
    # What was asked for when the thing was made, in the reply's shape, where that was kept.
    declared: Data | None = None


@functools.cache
def model(service: str) -> ServiceModel:
    return SESSION.get_service_model(service)


@functools.cache
def operation_model(service: str, name: str) -> OperationModel:
    return model(service).operation_model(name)


def calls(host_prefix: str, operation: str) -> str | None:
    """The service at this host, if settle calls this operation of it."""
    for service, operations in CALLED.items():
        if operation in operations and model(service).endpoint_prefix == host_prefix:
            return service
    return None


def fitted(shape: Shape, value: Any) -> Any:
    """Undoes what recording did to a value's types. It is None if nothing of the value is left."""
    match shape.type_name, value:
        case "structure", dict() if not shape.is_document_type:
            names = {name.lower(): name for name in shape.members}
            known = {names[key.lower()]: it for key, it in value.items() if key.lower() in names}
            members = {name: fitted(shape.members[name], it) for name, it in known.items()}
            return {name: it for name, it in members.items() if it is not None}
        case "list", list():
            return [it for item in value if (it := fitted(shape.member, item)) is not None]
        case "map", dict():
            items = {key: fitted(shape.value, item) for key, item in value.items()}
            return {key: item for key, item in items.items() if item is not None}
        case "timestamp", datetime():
            return value.astimezone(UTC)
        case "timestamp", {"year": _}:
            parts = ("year", "month", "day", "hour", "minute", "second")
            return datetime(*(value[part] for part in parts), tzinfo=UTC)
        case "timestamp", _ if value is not None:
            with contextlib.suppress(ValueError, TypeError, RuntimeError):
                return parse_timestamp(value).astimezone(UTC)
            return SOME_TIME
        case "string", str():
            return value
        case "string", dict() | int() | float():
            # botocore parses policies and templates for its callers.
            return json.dumps(value)
        case "blob", str():
            return value.encode()
        case "boolean", bool():
            return value
        case "integer" | "long" | "float" | "double", int() | float():
            return value
        case "integer" | "long", str():
            return int(value) if value.isdigit() else 1
    return None


def output_of(service: str, operation: str, data: Data) -> Data:
    shape = operation_model(service, operation).output_shape
    return fitted(shape, data) if shape else {}


def refusal_of(data: Data, status: int) -> Refusal:
    error = data["Error"]
    # An error without a body has only its status, which the table writes like this.
    code = re.sub(r"^(\d+)$", r"HTTP \1", str(error.get("Code", status)))
    return Refusal(status, code, error.get("Message") or "")


def placebo(folder: Path) -> Iterator[Recording]:
    """A folder for each test, with a file `HOST.Operation_N.json` for each parsed reply."""
    for path in sorted(folder.glob("*/*.json")):
        host, _, operation = path.stem.rpartition("_")[0].rpartition(".")
        if not (service := calls(host, operation)):
            continue
        recorded = json.loads(path.read_text())
        data, status = recorded["data"], recorded["status_code"]
        made = Recording(str(path.relative_to(folder)), service, operation)
        # The classic load balancers share their host and some names with the newer ones.
        if service == "elbv2" and re.search("LoadBalancerDescriptions|AccessLog", str(data)):
            continue
        if status < 300:
            made.output = output_of(service, operation, data)
        elif "Error" in data:
            made.refusal = refusal_of(data, status)
        else:
            continue
        yield made


def without_placeholders(text: str) -> str:
    """A snapshot has `<kind:1>` in place of what differs between runs."""
    text = text.replace("<partition>", "aws").replace("<region>", "us-east-1")
    return re.sub(r"<([\w-]+):(\d+)>", r"\1-\2", text)


def best_fits(service: str, keys: set[str]) -> list[str]:
    """Of the operations whose reply can have these members, those that can have the fewest more."""
    shapes = {name: operation_model(service, name).output_shape for name in CALLED[service]}
    sizes = {
        name: len(shape.members)
        for name, shape in shapes.items()
        if keys and shape and keys <= shape.members.keys()
    }
    return [name for name, size in sizes.items() if size == min(sizes.values())]


def snapshots(folder: Path) -> Iterator[Recording]:
    """Parsed replies without their requests, so a reply's members tell its operation."""
    for path in sorted(folder.rglob("*.snapshot.json")):
        parts = [part.rstrip("_") for part in path.relative_to(folder).parts]
        if not (service := next((part for part in parts if part in CALLED), None)):
            continue
        for test, recorded in json.loads(without_placeholders(path.read_text())).items():
            for label, data in recorded.get("recorded-content", {}).items():
                if not isinstance(data, dict) or "ResponseMetadata" not in data:
                    continue
                source = f"{path.name}::{test.rpartition('::')[2]}::{label}"
                status = data["ResponseMetadata"].get("HTTPStatusCode", 400)
                if isinstance(data.get("Error"), dict):
                    yield Recording(source, service, None, refusal=refusal_of(data, status))
                    continue
                for operation in best_fits(service, data.keys() - {"ResponseMetadata"}):
                    output = output_of(service, operation, data)
                    # botocore has decoded the keys already.
                    output.pop("EncodingType", None)
                    yield Recording(source, service, operation, output)


def speaks(service: str, version: str) -> bool:
    is_form = model(service).resolved_protocol in ("query", "ec2")
    return is_form and version == model(service).api_version


def cassettes(folder: Path) -> Iterator[Recording]:
    """Whole HTTP exchanges. botocore says what each reply holds."""
    for path in sorted(folder.rglob("*.yml")):
        exchanges = yaml.load(path.read_text(), yaml.CSafeLoader)["http_interactions"]
        for index, exchange in enumerate(exchanges):
            request, response = exchange["request"], exchange["response"]
            form = parse_qs(str(request["body"].get("string", "")))
            target = request["headers"].get("X-Amz-Target", [""])[0].rpartition(".")[2]
            operation = form.get("Action", [target])[0]
            service = calls(urlsplit(request["uri"]).hostname.partition(".")[0], operation)
            # The classic load balancers have another version, and CloudWatch had another protocol.
            if not service or ("Action" in form and not speaks(service, form["Version"][0])):
                continue
            body = response["body"]["string"]
            raw = Reply(
                response["status"]["code"], body.encode() if isinstance(body, str) else body
            )
            data = create_parser(model(service).resolved_protocol).parse(
                {"status_code": raw.status, "headers": {}, "body": raw.body},
                operation_model(service, operation).output_shape,
            )
            made = Recording(f"{path.name}#{index}", service, operation, raw=raw)
            if raw.status < 300:
                made.output = output_of(service, operation, data)
            else:
                made.refusal = refusal_of(data, raw.status)
            yield made


def examples(folder: Path) -> Iterator[Recording]:
    """A page for each command. Output that was shortened until it is no JSON is left out."""
    for service, operations in CALLED.items():
        for operation in operations:
            page = f"{'s3api' if service == 's3' else service}/{xform_name(operation, '-')}.rst"
            if not (folder / page).exists():
                continue
            text = (folder / page).read_text()
            for index, block in enumerate(re.findall(r"Output::\s*\n((?:[ \t].*\n|\n)+)", text)):
                try:
                    data = json.loads(textwrap.dedent(block))
                except ValueError:
                    continue
                if isinstance(data, dict) and (output := output_of(service, operation, data)):
                    source = f"{page}#{index + 1}"
                    yield Recording(source, service, operation, output)


def as_replies(kind: str, thing: Data) -> list[tuple[str, str, Data]]:
    """CloudFormation's properties are mostly the service's own members, in another letter case."""
    tags = thing.get("Tags", [])
    mapping = {tag["Key"]: tag.get("Value", "") for tag in tags if isinstance(tag, dict)}
    match kind:
        case "AWS::ECS::TaskDefinition":
            revision = thing.get("TaskDefinitionArn", "").rpartition(":")[2]
            definition = thing | {"status": "ACTIVE", "revision": revision}
            return [("ecs", "DescribeTaskDefinition", {"taskDefinition": definition, "tags": tags})]
        case "AWS::ECS::Service":
            service = thing | {"status": "ACTIVE", "clusterArn": thing.get("Cluster")}
            return [("ecs", "DescribeServices", {"services": [service]})]
        case "AWS::ECS::Cluster":
            cluster = thing | {"status": "ACTIVE", "clusterArn": thing.get("Arn")}
            return [("ecs", "DescribeClusters", {"clusters": [cluster]})]
        case "AWS::ElasticLoadBalancingV2::TargetGroup":
            group = thing | {"TargetGroupName": thing.get("Name")}
            attributes = {"Attributes": thing.get("TargetGroupAttributes", [])}
            return [
                ("elbv2", "DescribeTargetGroups", {"TargetGroups": [group]}),
                ("elbv2", "DescribeTargetGroupAttributes", attributes),
            ]
        case "AWS::Lambda::Function":
            function = thing | {"FunctionArn": thing.get("Arn")}
            return [("lambda", "GetFunction", {"Configuration": function, "Tags": mapping})]
        case "AWS::Logs::LogGroup":
            return [
                ("logs", "DescribeLogGroups", {"logGroups": [thing]}),
                ("logs", "ListTagsLogGroup", {"tags": mapping}),
            ]
        case "AWS::S3::BucketPolicy":
            return [("s3", "GetBucketPolicy", {"Policy": thing["PolicyDocument"]})]
    return []


def drift_corpus(folder: Path) -> Iterator[Recording]:
    """A template's resource beside what Cloud Control then reported of it."""
    for path in sorted(folder.glob("*.json")):
        case = json.loads(path.read_text())
        kind, asked = case["resource"]["resourceType"], case["resource"]["declared"]
        if not re.match("AWS::(ECS|ElasticLoadBalancingV2|Lambda|Logs|S3)::", kind):
            continue
        pairs = zip(as_replies(kind, case["liveRaw"]), as_replies(kind, asked), strict=True)
        for (service, operation, live), (_, _, declared) in pairs:
            made = Recording(path.name, service, operation)
            made.output = output_of(service, operation, live)
            made.declared = output_of(service, operation, declared)
            yield made


# Each repository, the folder of it that is read, and its reader.
REPOSITORIES = {
    "cloud-custodian/cloud-custodian": ("tests/data/placebo", placebo),
    "localstack/localstack": ("tests/aws", snapshots),
    "ManageIQ/manageiq-providers-amazon": ("spec/vcr_cassettes", cassettes),
    "go-to-k/cdk-real-drift": ("tests/corpus", drift_corpus),
    "aws/aws-cli": ("awscli/examples", examples),
}
