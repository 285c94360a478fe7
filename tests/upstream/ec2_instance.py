from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["terminate while protected"]
VARYING = {
    r"^[0-9a-f]{32}$": "<token>",
    r"\d+([.-]\d+){3}": "<address>",
    r"([0-9a-f]{2}:){5}[0-9a-f]{2}": "<mac>",
}
DIFFERENCES = [
    Difference("*", ["instance_results", "unapplied"], "`instance_results` and", theirs=MISSING),
    Difference(
        ["launch*", "terminate*", "scale down"],
        ["changes", "instance_ids", "instances"],
        "A result has the same keys for the same matches",
        theirs=MISSING,
    ),
    Difference(["launch in check mode", "scale down"], "msg", "The `msg` of a launch"),
    Difference("launch*", "spec.TagSpecifications.*.Tags.*", "`spec` sorts them by key."),
    Difference("terminate while protected", ["error", "response_metadata"], "A failure has `msg`"),
    Difference("stop and change the type", "stop_success", "every instance that the task stopped"),
    Difference(["start", "stop with empty*"], "instances.0.state*", "`instances` as last read"),
    Difference("scale down", "instances.*", "sometimes stale or in AWS's spelling"),
    Difference("stop what does not exist", "*", "None of them does."),
]


def seed(client):
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24", AvailabilityZone="us-east-1b")
    group = ec2.create_security_group(GroupName="web", Description="web", VpcId=vpc)
    client("iam").create_instance_profile(InstanceProfileName="worker")
    return {
        "image": ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"],
        "subnet": subnet["Subnet"]["SubnetId"],
        "group": group["GroupId"],
    }
