from collections.abc import Callable
from typing import Any

from harness.declared import Difference

VARYING = {r"-[0-9a-f]{8}(?=\.com\.amazonaws)": "-<suffix>", r"^[0-9A-F]{13}$": "<zone>"}
DIFFERENCES = [
    Difference(
        ["create an endpoint*", "the account afterwards"],
        ["result.policy_document", "endpoints.1.PolicyDocument"],
        "It is sent without them.",
    ),
    Difference(
        "request a peering", "*.status.*", "It returns the state that the request has reached."
    ),
    Difference(
        "create an endpoint in check mode", "result", "A new one has a stand-in for its id."
    ),
    Difference("delete a peering again", "msg", "Only a failure has `msg`."),
]


def seed(client: Callable[[str], Any]) -> dict[str, str]:
    ec2 = client("ec2")
    vpc, peer = (
        ec2.create_vpc(CidrBlock=f"10.{number}.0.0/16")["Vpc"]["VpcId"] for number in range(2)
    )
    old = ec2.create_vpc_endpoint(
        VpcId=peer,
        ServiceName="com.amazonaws.us-east-1.dynamodb",
        VpcEndpointType="Gateway",
        TagSpecifications=[
            {"ResourceType": "vpc-endpoint", "Tags": [{"Key": "Name", "Value": "old"}]}
        ],
    )
    group = ec2.create_security_group(GroupName="logs", Description="Logs", VpcId=vpc)
    return {
        "vpc": vpc,
        "peer": peer,
        "subnet": ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"],
        "table": ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"],
        "group": group["GroupId"],
        "old_endpoint": old["VpcEndpoint"]["VpcEndpointId"],
    }


def observe(client: Callable[[str], Any]) -> dict[str, Any]:
    ec2 = client("ec2")
    return {
        "endpoints": ec2.describe_vpc_endpoints()["VpcEndpoints"],
        "peerings": ec2.describe_vpc_peering_connections()["VpcPeeringConnections"],
    }
