from harness.declared import Difference
from upstream import ecs_service_info

FAILING = ["tag a service that does not exist"]
DIFFERENCES = [
    Difference(
        "remove a tag whose value is a number",
        ["changed", "removed_tags", "tags.shard"],
        "a number or a boolean never matches",
    ),
]


def seed(client):
    ecs_service_info.seed(client)
    # moto leaves out an empty list of tags, and upstream cannot do without it.
    [cluster] = client("ecs").list_clusters()["clusterArns"]
    client("ecs").tag_resource(resourceArn=cluster, tags=[{"key": "owner", "value": "platform"}])
