from harness.compare import MISSING
from harness.declared import Difference

TEMPLATE = """\
Parameters:
  Delay: {Type: String}
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties: {QueueName: jobs, DelaySeconds: !Ref Delay}
Outputs:
  QueueName: {Value: !GetAtt Queue.QueueName}
"""

FAILING = ["create without a template"]
WHENEVER = "They are returned whenever they apply, in check mode too."
OWN_EVENTS = "`events` lists this operation's"
DIFFERENCES = [
    Difference("*", ["events", "log"], WHENEVER, ours=[], theirs=MISSING),
    Difference("* in check mode", ["stack_outputs", "stack_resources"], WHENEVER, theirs=MISSING),
    Difference("leave it again", "change_set_id", WHENEVER, theirs=MISSING),
    # Upstream keeps only the events with its request token, and moto's have none.
    Difference(["create", "update", "delete"], "events", OWN_EVENTS, theirs=[]),
    Difference("leave a change set", "events", OWN_EVENTS, ours=[]),
    Difference("delete", "log", "It judges its own operation, by its events.", ours=[]),
    Difference(
        "create again in check mode",
        ["failed", "error", "msg", "meta", "response_metadata", "boto*_version"],
        "It is no change, however AWS says so.",
    ),
    Difference("describe everything", "*change_sets.0.description", "settle marks its own"),
]


def seed(client):
    return {"template": TEMPLATE}
