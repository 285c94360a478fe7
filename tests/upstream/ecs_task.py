from harness.compare import MISSING
from harness.declared import Difference
from upstream import ecs_cluster

FAILING = ["run a definition that does not exist"]
DIFFERENCES = [
    Difference("* in check mode", "task", "Check mode has no `task`.", theirs=MISSING),
    Difference(FAILING, "task", "A failure has no `task`.", [], MISSING),
]


def seed(client):
    container = {"name": "job", "image": "example/job", "memory": 128}
    client("ecs").register_task_definition(family="job", containerDefinitions=[container])
    # Upstream reads this before it tags a task.
    client("ecs").put_account_setting(name="taskLongArnFormat", value="enabled")
    return ecs_cluster.seed(client)
