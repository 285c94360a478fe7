from collections.abc import Callable
from typing import Any

from harness.declared import Difference

FAILING = ["name a group that does not exist"]
DIFFERENCES = [
    Difference(
        "create in check mode",
        ["group_id", "group_name", "description", "vpc_id", "tags"],
        "A new group has a stand-in for its id, and the values that the task gives it.",
    ),
]


def seed(client: Callable[[str], Any]) -> dict[str, str]:
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    group = ec2.create_security_group(GroupName="balancer", Description="Load balancers", VpcId=vpc)
    return {"vpc": vpc, "balancer": group["GroupId"]}


def observe(client: Callable[[str], Any]) -> dict[str, Any]:
    groups = client("ec2").describe_security_groups()["SecurityGroups"]
    return {group["GroupName"]: group for group in groups if group["GroupName"] != "default"}
