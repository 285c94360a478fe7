from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["change the port"]
DIFFERENCES = [
    Difference("change the port", "*", "It has the group, as last seen.", theirs=MISSING),
    Difference("update in check mode", "*", "Check mode predicts the change"),
    Difference("turn stickiness off", ["changed", "stickiness_enabled"], "They turn it off."),
]


def seed(client):
    return {"vpc": client("ec2").create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]}


def observe(client):
    elb = client("elbv2")
    (group,) = elb.describe_target_groups()["TargetGroups"]
    health = elb.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
    return {"group": group, "targets": health["TargetHealthDescriptions"]}
