from harness.compare import MISSING
from harness.declared import Difference
from upstream import ec2_instance

DIFFERENCES = [
    Difference("*", ["spot_requests", "instance_ids"], "It adds `spot_requests`", theirs=MISSING),
    Difference(
        "request in check mode",
        "spot_request",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference("describe none", ["msg", "spot_request"], "`spot_request` is an empty list."),
    Difference("describe the tagged instances", "instances", "`tags` reach only", theirs=[]),
    Difference("cancel and terminate", "msg", "The `msg` of a cancellation"),
]


def seed(client):
    seeded = ec2_instance.seed(client)
    reply = client("ec2").request_spot_instances(
        LaunchSpecification={"ImageId": seeded["image"], "InstanceType": "t3.micro"}
    )
    return seeded | {"request": reply["SpotInstanceRequests"][0]["SpotInstanceRequestId"]}


def observe(client):
    reservations = client("ec2").describe_instances()["Reservations"]
    return {"states": [found["Instances"][0]["State"]["Name"] for found in reservations]}
