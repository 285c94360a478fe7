import json

from harness.compare import MISSING
from harness.declared import Difference

ANYTHING = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}

VARYING = {r"^(AROA|A)[A-Z0-9]{16,20}$|^[a-z0-9]{20}$": "<id>"}
DIFFERENCES = [
    Difference(
        "create a role in check mode",
        "iam_role",
        "Check mode returns what it can tell of a new thing",
        theirs=MISSING,
    ),
    Difference(
        ["change the role", "create a profile", "describe profiles"],
        "*.description",
        "Both are sent in one call",
        theirs=MISSING,
    ),
    Difference("*", "diff", "`diff` comes only in diff mode", ours=MISSING),
    Difference("describe the policies of nobody", "msg", "The wording of `msg` is settle's own."),
]


def seed(client):
    iam = client("iam")
    document = json.dumps({"Version": "2012-10-17", "Statement": [ANYTHING]})
    iam.create_policy(PolicyName="limits", PolicyDocument=document)
    iam.create_user(UserName="ci")
    iam.create_group(GroupName="staff")
    iam.put_group_policy(GroupName="staff", PolicyName="old", PolicyDocument=document)


def observe(client):
    iam = client("iam")
    return {
        "roles": iam.list_roles()["Roles"],
        "profiles": iam.list_instance_profiles()["InstanceProfiles"],
        "policies": iam.list_policies(Scope="Local")["Policies"],
        "attached": iam.list_attached_role_policies(RoleName="worker")["AttachedPolicies"],
        "user": iam.get_user_policy(UserName="ci", PolicyName="files")["PolicyDocument"],
        "group": iam.list_group_policies(GroupName="staff")["PolicyNames"],
    }
