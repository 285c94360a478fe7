"""`settle why` reads a recorded thing, whatever it then makes of it."""

import json
import re
from collections.abc import Iterator
from functools import partial

from harness.recordings import Data, Recording
from harness.replay import Case
from recorded.things import OWNERS, STACK, replies, things
from recorded.writers import definition_of

UNREAD = "could not read|cannot be read|There is no "


def has_read(name: str, outcomes: tuple[str, ...], result: Data) -> str | None:
    said = json.dumps([result.get(key) for key in ("summary", "msg", "warnings")])
    outcome = result["finding"]["outcome"] if result.get("failed") else "fine"
    is_right = name in said and outcome in outcomes and not re.search(UNREAD, said)
    return None if is_right else f"says {said}"


def case(recording: Recording, kind: str, name: str, status: str = "", **answers: Data) -> Case:
    """`status` is the thing's own, where that alone decides the verdict."""
    outcomes: tuple[str, ...] = ("fine", "failed", "unknown")
    if re.search("FAILED|ROLLBACK", status):
        outcomes = ("failed",)
    elif status in ("CREATE_COMPLETE", "UPDATE_COMPLETE"):
        outcomes = ("fine",)
    judge = partial(has_read, last(name), outcomes)
    return Case(recording.source, "why", [kind, name], OWNERS | answers, judge, next(iter(answers)))


def last(arn: str) -> str:
    return arn.rpartition("/")[2]


def least_events(stack: Data) -> Data:
    """The start and the end of the operation that left the stack as it was recorded."""
    status, name, arn = stack["StackStatus"], stack["StackName"], stack["StackId"]
    verb = status.partition("_")[0].replace("ROLLBACK", "CREATE")
    steps = [
        (status, stack.get("StackStatusReason", "")),
        (f"{verb}_IN_PROGRESS", "User Initiated"),
    ]
    own = {"StackId": arn, "StackName": name, "LogicalResourceId": name, "PhysicalResourceId": arn}
    own |= {"ResourceType": "AWS::CloudFormation::Stack", "Timestamp": stack["CreationTime"]}
    events = [
        own | {"EventId": step, "ResourceStatus": step, "ResourceStatusReason": reason}
        for step, reason in dict(steps).items()
    ]
    return {"StackEvents": events}


def stacks(recordings: list[Recording]) -> Iterator[Case]:
    for recording, stack in things(recordings, "cloudformation", "Stack"):
        yield case(
            recording,
            "stack",
            stack["StackName"],
            stack["StackStatus"],
            DescribeStacks={"Stacks": [stack]},
            DescribeStackEvents=least_events(stack),
        )
    for it in replies(recordings, "cloudformation", "DescribeStackEvents"):
        own = [
            event
            for event in it.output["StackEvents"]
            if event.get("PhysicalResourceId") == event["StackId"]
        ]
        # A list that its test has sorted otherwise does not end with the stack's first event.
        if (
            own
            and it.output["StackEvents"][-1] is own[-1]
            and "IN_PROGRESS" in own[-1]["ResourceStatus"]
        ):
            name, status = own[0]["StackName"], own[0]["ResourceStatus"]
            stack = STACK | {"StackId": own[0]["StackId"], "StackName": name, "StackStatus": status}
            yield case(
                it,
                "stack",
                name,
                status,
                DescribeStackEvents=it.output,
                DescribeStacks={"Stacks": [stack]},
            )
    for it in replies(recordings, "cloudformation", "DescribeChangeSet"):
        if it.output.get("Status") == "FAILED":
            name = f"{it.output['StackName']}/{it.output['ChangeSetName']}"
            yield case(it, "change-set", name, DescribeChangeSet=it.output)


def service_of(task: Data) -> Data:
    name, cluster = task.get("group", "").removeprefix("service:"), task["clusterArn"]
    arn = f"{cluster.replace(':cluster/', ':service/')}/{name}"
    return {"serviceName": name, "serviceArn": arn, "clusterArn": cluster, "status": "ACTIVE"}


def cases(recordings: list[Recording]) -> Iterator[Case]:
    yield from stacks(recordings)
    for recording, service in things(recordings, "ecs", "Service"):
        # Cloud Control does not report a service's deployments.
        if service.get("status") == "ACTIVE" and recording.declared is None:
            name = f"{last(service['clusterArn'])}/{service['serviceName']}"
            definition = definition_of(service.get("taskDefinition", "shop:1"))
            yield case(
                recording,
                "service",
                name,
                DescribeServices={"services": [service]},
                DescribeTaskDefinition=definition,
            )
    for recording, task in things(recordings, "ecs", "Task"):
        name = f"{last(task['clusterArn'])}/{last(task['taskArn'])}"
        definition = definition_of(task["taskDefinitionArn"])
        owner = service_of(task)
        yield case(
            recording,
            "task",
            name,
            DescribeTasks={"tasks": [task]},
            DescribeServices={"services": [owner]},
            DescribeTaskDefinition=definition,
        )
    for recording, function in things(recordings, "lambda", "FunctionConfiguration"):
        if "Failed" in (function.get("State"), function.get("LastUpdateStatus")):
            yield case(
                recording,
                "function",
                function["FunctionName"],
                "FAILED",
                GetFunction={"Configuration": function},
                GetFunctionConfiguration=function,
            )
