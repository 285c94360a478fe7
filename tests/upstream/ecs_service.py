from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["create in a cluster that does not exist"]
DIFFERENCES = [
    Difference(
        "create in check mode",
        "service",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference(
        ["create*", "update*", "force*"],
        ["verified", "verification"],
        "adds `verified` and `verification` to the result",
        theirs=MISSING,
    ),
    Difference(["create again", "create on Fargate"], "service.tags", "It is always a mapping."),
    Difference(
        "update in check mode",
        "service",
        "Check mode returns the service as it is.",
        theirs=MISSING,
    ),
    Difference("*", "*.roleArn", "A role that is left out is sent as empty text.", MISSING, ""),
]


def seed(client):
    ec2, ecs = client("ec2"), client("ecs")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
    security_group = ec2.create_security_group(GroupName="api", Description="api", VpcId=vpc)
    groups = client("elbv2").create_target_group(Name="web", Protocol="HTTP", Port=80, VpcId=vpc)
    ecs.create_cluster(clusterName="shop")
    for family, mode in [("web", "bridge"), ("web", "bridge"), ("api", "awsvpc")]:
        container = {"name": family, "image": f"example/{family}", "memory": 256}
        ecs.register_task_definition(
            family=family, networkMode=mode, containerDefinitions=[container]
        )
    return {
        "subnet": subnet,
        "security_group": security_group["GroupId"],
        "group": groups["TargetGroups"][0]["TargetGroupArn"],
    }


def observe(client):
    found = client("ecs").describe_services(
        cluster="shop", services=["web", "api"], include=["TAGS"]
    )
    return {service["serviceName"]: service for service in found["services"]}
