import json

from harness.compare import MISSING
from harness.declared import Difference

DIFFERENCES = [
    Difference(
        "create in check mode",
        "cluster",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference("wait for instances", ["changed", "cluster"], "It reports no change, looks at once"),
]


def seed(client):
    ec2, ecs = client("ec2"), client("ecs")
    image = ec2.describe_images()["Images"][0]["ImageId"]
    instance = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1)["Instances"][0]
    ecs.create_cluster(clusterName="shop")
    identity = json.dumps({"instanceId": instance["InstanceId"]})
    registered = ecs.register_container_instance(cluster="shop", instanceIdentityDocument=identity)
    return {"instance": registered["containerInstance"]["containerInstanceArn"]}
