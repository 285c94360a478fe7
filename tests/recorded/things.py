"""Finds the things in recorded replies, and supplies what a reply about a thing's part needs."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from botocore.model import Shape

from harness.recordings import SOME_TIME, Data, Recording, operation_model

ACCOUNT = "111111111111"
CALLER = {"Account": ACCOUNT, "Arn": f"arn:aws:iam::{ACCOUNT}:user/ops", "UserId": "AIDAOPS"}
STACK = {
    "StackName": "shop",
    "StackId": f"arn:aws:cloudformation:us-east-1:{ACCOUNT}:stack/shop/1",
    "StackStatus": "CREATE_COMPLETE",
    "CreationTime": SOME_TIME,
}
FUNCTION = {
    "FunctionName": "shop",
    "FunctionArn": f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:shop",
}
ROLE = {"RoleName": "shop", "Arn": f"arn:aws:iam::{ACCOUNT}:role/shop", "Path": "/"}
ELB = f"arn:aws:elasticloadbalancing:us-east-1:{ACCOUNT}"
GROUP = {
    "TargetGroupName": "shop",
    "TargetGroupArn": f"{ELB}:targetgroup/shop/1",
    "TargetType": "lambda",
}
BALANCER = {
    "LoadBalancerName": "shop",
    "LoadBalancerArn": f"{ELB}:loadbalancer/app/shop/1",
    "Type": "application",
}
CLUSTER = {
    "clusterName": "shop",
    "clusterArn": f"arn:aws:ecs:us-east-1:{ACCOUNT}:cluster/shop",
    "status": "ACTIVE",
}
# One of each, for a recorded reply that describes only a part of a thing.
OWNERS: Data = {
    "GetCallerIdentity": CALLER,
    "DescribeStacks": {"Stacks": [STACK]},
    "GetTemplate": {"TemplateBody": '{"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}}'},
    "GetFunction": {"Configuration": FUNCTION},
    "GetFunctionConfiguration": FUNCTION,
    "GetPolicy": {"Policy": "{}"},
    "GetBucketPolicy": {"Policy": '{"Statement": [{"Effect": "Deny", "Action": "s3:*"}]}'},
    "HeadObject": {"ETag": '"1"'},
    "GetRole": {"Role": ROLE},
    "DescribeTargetGroups": {"TargetGroups": [GROUP]},
    "DescribeLoadBalancers": {"LoadBalancers": [BALANCER]},
    "DescribeListeners": {"Listeners": [{"ListenerArn": f"{ELB}:listener/app/shop/1/1"}]},
    "DescribeClusters": {"clusters": [CLUSTER]},
    "DescribeLogGroups": {"logGroups": [{"logGroupName": "shop"}]},
    "DescribeKeyPairs": {"KeyPairs": [{"KeyName": "shop", "KeyPairId": "key-1"}]},
    "DescribeVpcs": {"Vpcs": [{"VpcId": "vpc-1"}]},
}


def distinct(recordings: Iterable[Recording]) -> list[Recording]:
    kept: dict[str, Recording] = {}
    for it in recordings:
        kept.setdefault(repr((it.service, it.operation, it.output, it.refusal, it.declared)), it)
    return list(kept.values())


def replies(recordings: list[Recording], service: str, operation: str) -> list[Recording]:
    wanted = (service, operation, None)
    return [it for it in recordings if (it.service, it.operation, it.refusal) == wanted]


def within(shape: Shape | None, value: Any, name: str) -> Iterator[Data]:
    if shape is None:
        return
    if shape.name == name:
        yield value
    elif shape.type_name == "structure":
        for member, item in value.items():
            yield from within(shape.members.get(member), item, name)
    elif shape.type_name == "list":
        for item in value:
            yield from within(shape.member, item, name)


def things(recordings: list[Recording], service: str, shape: str) -> list[tuple[Recording, Data]]:
    """Each different value of this shape, in the reply to any read or write."""
    found: dict[str, tuple[Recording, Data]] = {}
    for it in recordings:
        if it.service == service and it.operation and not it.refusal:
            for thing in within(
                operation_model(service, it.operation).output_shape, it.output, shape
            ):
                found.setdefault(repr(thing), (it, thing))
    return list(found.values())


def failure(result: Data) -> str | None:
    return f"fails: {result.get('msg')}" if result.get("failed") else None


def unchanged(result: Data) -> str | None:
    change = f"would change {json.dumps(result.get('diff'))}" if result.get("changed") else None
    return failure(result) or change
