from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["a retention that does not exist"]
DIFFERENCES = [
    Difference("create in check mode", ["msg", "log_groups"], "It has no `msg`"),
    Difference(
        "a retention that does not exist",
        ["*arn", "creation_time", "log_group*", "metric_filter_count", "stored_bytes", "tags"],
        "That failure returns the group as it is.",
        theirs=MISSING,
    ),
    Difference("the account afterwards", "groups", "deletes the group", theirs=["/other"]),
]


def seed(client):
    for name in ("/ecs/web-2", "/other"):
        client("logs").create_log_group(logGroupName=name)


def observe(client):
    groups = client("logs").describe_log_groups()["logGroups"]
    return {"groups": [group["logGroupName"] for group in groups]}
