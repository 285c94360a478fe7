from collections.abc import Callable
from typing import Any

from harness.compare import MISSING
from harness.declared import Difference

VARYING = {r"\b\d+\.\d+\.\d+\.\d+\b": "<ip>"}
DIFFERENCES = [
    Difference(
        "allocate in check mode", "allocation_id", "A new address has a stand-in for its id."
    ),
    Difference(
        "create a gateway in check mode",
        ["nat_gateway_id", "subnet_id", "connectivity_type", "tags"],
        "A new one has a stand-in for its id.",
    ),
    Difference("*a gateway*", "msg", "Only a failure has `msg`.", ours=MISSING),
    Difference("delete a gateway again", "*", "A second deletion changes nothing."),
]


def seed(client: Callable[[str], Any]) -> dict[str, str]:
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet, old_subnet = (
        ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{number}.0/24")["Subnet"]["SubnetId"]
        for number in (1, 2)
    )
    launched = ec2.run_instances(ImageId="ami-12c6146b", SubnetId=subnet, MinCount=1, MaxCount=1)
    old_address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    old = ec2.create_nat_gateway(SubnetId=old_subnet, AllocationId=old_address)["NatGateway"]
    return {
        "subnet": subnet,
        "instance": launched["Instances"][0]["InstanceId"],
        "ip": ec2.allocate_address(Domain="vpc")["PublicIp"],
        "old_subnet": old_subnet,
        "old_address": old_address,
        "old_gateway": old["NatGatewayId"],
    }


def observe(client: Callable[[str], Any]) -> dict[str, Any]:
    ec2 = client("ec2")
    return {
        "addresses": ec2.describe_addresses()["Addresses"],
        "gateways": ec2.describe_nat_gateways()["NatGateways"],
    }
