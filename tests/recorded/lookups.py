"""A module that reads returns what the recorded reply holds."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote

from harness.recordings import Data, Recording
from harness.replay import Case
from recorded.things import BALANCER, GROUP, OWNERS, failure, replies

STACK_INFO = ("cloudformation_info", {"stack_name": "shop", "all_facts": True})
FUNCTION_INFO = ("lambda_info", {"function_name": "shop", "query": "all"})
ROLE_INFO = ("iam_role_info", {"name": "shop"})
GROUP_INFO = ("elb_target_group_info", {"collect_targets_health": True})
BALANCER_INFO = ("elb_application_lb_info", {})
OBJECT_LINK = ("s3_object", {"bucket": "shop", "object": "page", "mode": "geturl"})
# By service and operation: the module, its options, and the path in the reply to what it returns.
# With no path, it only has to get past the reply.
READERS: dict[str, tuple[str, Data, str | None]] = {
    "cloudformation DescribeStacks": ("cloudformation_info", {}, "Stacks"),
    "cloudformation DescribeStackEvents": (*STACK_INFO, "StackEvents"),
    "cloudformation DescribeChangeSet": (*STACK_INFO, "Changes"),
    "cloudformation GetStackPolicy": (*STACK_INFO, "StackPolicyBody"),
    "cloudformation GetTemplate": (*STACK_INFO, "TemplateBody"),
    "cloudformation ListStackResources": (*STACK_INFO, "StackResourceSummaries"),
    "ec2 DescribeAddresses": ("ec2_eip_info", {}, "Addresses"),
    "ec2 DescribeAvailabilityZones": ("aws_az_info", {}, "AvailabilityZones"),
    "ec2 DescribeImages": ("ec2_ami_info", {"owners": ["self"]}, "Images"),
    "ec2 DescribeInstances": ("ec2_instance_info", {}, "Reservations.Instances"),
    "ec2 DescribeRegions": ("aws_region_info", {}, "Regions"),
    "ec2 DescribeSecurityGroups": ("ec2_security_group_info", {}, "SecurityGroups"),
    "ec2 DescribeSpotInstanceRequests": ("ec2_spot_instance_info", {}, "SpotInstanceRequests"),
    "ec2 DescribeSubnets": ("ec2_vpc_subnet_info", {}, "Subnets"),
    "ec2 DescribeVpcs": ("ec2_vpc_net_info", {}, "Vpcs"),
    "ecs DescribeServices": ("ecs_service_info", {"details": True}, "services"),
    "ecs DescribeTaskDefinition": (
        "ecs_taskdefinition_info",
        {"task_definition": "shop"},
        "taskDefinition",
    ),
    "ecs ListServices": ("ecs_service_info", {}, "serviceArns"),
    "elbv2 DescribeListeners": (*BALANCER_INFO, "Listeners"),
    "elbv2 DescribeLoadBalancerAttributes": (*BALANCER_INFO, "Attributes.Value"),
    "elbv2 DescribeLoadBalancers": (*BALANCER_INFO, "LoadBalancers"),
    "elbv2 DescribeRules": (*BALANCER_INFO, "Rules"),
    "elbv2 DescribeTargetGroupAttributes": (*GROUP_INFO, "Attributes.Value"),
    "elbv2 DescribeTargetGroups": (*GROUP_INFO, "TargetGroups"),
    "elbv2 DescribeTargetHealth": (*GROUP_INFO, "TargetHealthDescriptions"),
    "iam GetRole": (*ROLE_INFO, "Role"),
    "iam ListAccountAliases": ("aws_caller_info", {}, "AccountAliases"),
    "iam ListAttachedRolePolicies": (*ROLE_INFO, "AttachedPolicies"),
    "iam ListInstanceProfilesForRole": (*ROLE_INFO, "InstanceProfiles"),
    "iam ListRolePolicies": (*ROLE_INFO, "PolicyNames"),
    "iam ListRoles": ("iam_role_info", {}, "Roles"),
    "lambda GetFunction": (*FUNCTION_INFO, "Tags"),
    "lambda GetFunctionConfiguration": (*FUNCTION_INFO, ""),
    "lambda GetPolicy": (*FUNCTION_INFO, "Policy"),
    "lambda ListAliases": (*FUNCTION_INFO, "Aliases"),
    "lambda ListEventSourceMappings": (*FUNCTION_INFO, "EventSourceMappings"),
    "lambda ListFunctions": ("lambda_info", {}, "Functions"),
    "lambda ListVersionsByFunction": (*FUNCTION_INFO, "Versions"),
    "logs DescribeLogGroups": ("cloudwatchlogs_log_group_info", {}, "logGroups"),
    "logs ListTagsLogGroup": ("cloudwatchlogs_log_group_info", {}, "tags"),
    "s3 GetObjectTagging": (*OBJECT_LINK, "TagSet"),
    "s3 HeadObject": (*OBJECT_LINK, None),
    "s3 ListObjectsV2": ("s3_object", {"bucket": "shop", "mode": "list"}, "Contents.Key"),
    "sts GetCallerIdentity": ("aws_caller_info", {}, "Arn"),
}


def at(value: Any, path: str) -> list[Any]:
    found = [value]
    for name in filter(None, path.split(".")):
        members = [it[name] for it in found if name in it]
        found = [item for it in members for item in (it if isinstance(it, list) else [it])]
    return found


def texts(value: Any, with_keys: bool) -> Iterator[str]:
    """Every text in a value, and in the documents that it holds as text."""
    if isinstance(value, dict):
        yield from value if with_keys else ()
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from texts(item, with_keys)
    elif isinstance(value, str):
        with contextlib.suppress(ValueError):
            plain = unquote(value) if value.startswith("%") else value
            if isinstance(document := json.loads(plain), dict):
                yield from texts(document, with_keys)
                return
        yield value


def returns(recorded: list[Any], result: Data) -> str | None:
    """Keys are respelled and tags become mappings, but no text may be lost."""
    lost = set(texts(recorded, False)) - set(texts(result, True))
    return failure(result) or (f"loses {sorted(lost)}" if lost else None)


def companions(operation: str, output: Data) -> Data:
    """The replies that lead a module to this one, or that it needs for each thing in this one."""
    match operation:
        case "DescribeServices":
            return {"ListServices": {"serviceArns": at(output, "services.serviceArn")}}
        case "DescribeChangeSet":
            summary = {"ChangeSetId": "next", "ChangeSetName": "next"}
            return {"ListChangeSets": {"Summaries": [summary]}}
        case "ListFunctions":
            return {"GetFunctionConfiguration": output.get("Functions") or {}}
    arns = [GROUP["TargetGroupArn"], BALANCER["LoadBalancerArn"]]
    arns += at(output, "TargetGroups.TargetGroupArn") + at(output, "LoadBalancers.LoadBalancerArn")
    return {"DescribeTags": {"TagDescriptions": [{"ResourceArn": arn} for arn in arns]}}


def cases(recordings: list[Recording]) -> Iterator[Case]:
    for reader, (module, options, path) in READERS.items():
        service, operation = reader.split()
        for it in replies(recordings, service, operation):
            ids = at(it.output, "Reservations.Instances.InstanceId")
            # Only a recording that was edited lists an instance twice.
            if len(set(ids)) < len(ids):
                continue
            answers = OWNERS | companions(operation, it.output) | {operation: it.raw or it.output}
            judge = partial(returns, [] if path is None else at(it.output, path))
            yield Case(it.source, module, options, answers, judge, operation)
