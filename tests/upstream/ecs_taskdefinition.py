from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["skip a revision number"]
DIFFERENCES = [
    Difference(
        "register in check mode",
        "taskdefinition",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference("*Fargate", "*.taskRoleArn", "A role that is left out is sent", MISSING, ""),
    Difference("deregister", "taskdefinition.status", "returns it as `INACTIVE`", "INACTIVE"),
    Difference(
        "change an environment value",
        ["changed", "*.environment.0.value", "*.revision", "*.taskDefinitionArn"],
        "Changes to environment values",
    ),
]
