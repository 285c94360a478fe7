"""A recorded refusal means absence to a module exactly when it should."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from harness.recordings import TABLE, Data, Recording, Refusal
from harness.replay import Answer, Case
from recorded.things import OWNERS, failure

# By service: a read, the thing that it finds, and a task that makes the read.
PROBES: dict[str, tuple[str, str, str, Data]] = {
    "cloudformation": (
        "DescribeStacks",
        "Stack",
        "cloudformation",
        {"stack_name": "shop", "state": "absent"},
    ),
    "ec2": ("DescribeKeyPairs", "Ec2", "ec2_key", {"name": "shop", "state": "absent"}),
    "iam": ("GetRole", "Role", "iam_role_info", {"name": "shop"}),
    "lambda": ("GetFunction", "Function", "lambda", {"name": "shop", "state": "absent"}),
    "logs": (
        "DescribeLogGroups",
        "LogGroup",
        "cloudwatchlogs_log_group",
        {"log_group_name": "shop", "state": "absent"},
    ),
    "s3": ("HeadBucket", "Bucket", "s3_bucket", {"name": "shop", "state": "absent"}),
}
# Reads of a part that a thing may lack, and a task that makes each read.
PARTS: dict[str, tuple[str, Data]] = {
    "GetPolicy": ("lambda_info", {"function_name": "shop", "query": "policy"}),
    "GetBucketEncryption": ("s3_bucket", {"name": "shop", "encryption": "none"}),
    "GetBucketOwnershipControls": ("s3_bucket", {"name": "shop", "delete_object_ownership": True}),
    "GetBucketPolicy": ("s3_bucket", {"name": "shop", "policy": "null"}),
    "GetBucketTagging": ("s3_bucket", {"name": "shop", "tags": {}}),
    "GetObjectLockConfiguration": ("s3_bucket", {"name": "shop", "object_lock_enabled": False}),
    "GetPublicAccessBlock": ("s3_bucket", {"name": "shop", "delete_public_access": True}),
}
# For a refusal that was recorded without its request: the only read that can get it.
READS = {
    "NoSuchBucketPolicy": "GetBucketPolicy",
    "NoSuchPublicAccessBlockConfiguration": "GetPublicAccessBlock",
    "NoSuchTagSet": "GetBucketTagging",
    "ObjectLockConfigurationNotFoundError": "GetObjectLockConfiguration",
    "OwnershipControlsNotFoundError": "GetBucketOwnershipControls",
    "ServerSideEncryptionConfigurationNotFoundError": "GetBucketEncryption",
}


def sounds_missing(refusal: Refusal) -> bool:
    """Goes by AWS's words alone, so that the table is not its own judge."""
    words = f"{refusal.code} {refusal.message}"
    return bool(re.search("(?i)not ?found|no ?such|does not exist", words))


def missing_thing(service: str, operation: str, refusal: Refusal) -> str | None:
    """What tools/operations.toml says is missing when a read is refused like this."""
    facts, message = TABLE[service], refusal.message.lower()
    for level in (facts["operations"][operation], facts.get("reads", {}), facts):
        for rule in level.get("missing", []):
            has_code = any(fnmatchcase(refusal.code, code) for code in rule["code"].split("|"))
            if has_code and all(
                any(
                    message.startswith(text[1:]) if text[0] == "^" else text in message
                    for text in item.split("|")
                )
                for item in rule.get("says", [])
            ):
                return str(rule["thing"])
    return None


def shows_absence(result: Data) -> bool:
    return not any(result.get(key) for key in ("failed", "changed", "iam_roles"))


def absent(refusal: Refusal, result: Data) -> str | None:
    if not sounds_missing(refusal):
        return f"the table takes {refusal} for absence"
    return None if shows_absence(result) else f"{refusal} is no absence: {failure(result)}"


def refused(refusal: Refusal, result: Data) -> str | None:
    if not result.get("failed"):
        return f"passes over {refusal}"
    is_named = refusal.code in result["msg"] or "was denied" in result["msg"]
    return None if is_named else f"does not name {refusal}: {result['msg']}"


def outlasted(refusal: Refusal, result: Data) -> str | None:
    return f"takes {refusal} for absence" if shows_absence(result) else failure(result)


def cases(recordings: list[Recording]) -> Iterator[Case]:
    for it in recordings:
        if not (refusal := it.refusal) or it.service not in PROBES:
            continue
        operation, thing, module, options = PROBES[it.service]
        missing = missing_thing(it.service, operation, refusal)
        is_absence = missing == thing or (it.operation == operation and sounds_missing(refusal))
        if missing not in (None, thing):
            # This read names no such thing, so AWS cannot refuse it like that.
            continue
        part = it.operation or (READS.get(refusal.code) if it.service == "s3" else None)
        if part in PARTS and it.service != "iam" and refusal.code != "NoSuchBucket":
            operation, (module, options) = part, PARTS[part]
            is_absence = sounds_missing(refusal)
        elif it.service == "logs" and is_absence:
            # A list of groups is empty rather than refused, so only the read of the tags says this.
            operation = "ListTagsLogGroup"
            # settle doubts it for ten seconds, which is too long to spend on a stream or a policy.
            if "log group" not in refusal.message.lower():
                continue
        elif it.service == "s3" and not is_absence:
            # The reply to HEAD has no room for a code.
            operation, (module, options) = "GetBucketPolicy", PARTS["GetBucketPolicy"]
        judge, times = absent if is_absence else refused, 3
        if refusal.status in (500, 503) or re.search("Throttl|TooManyRequests", refusal.code):
            judge, times = outlasted, 1
        # The refusals end, or a task that retried one by mistake would take ten minutes.
        answers: list[Answer] = [refusal]
        if not is_absence:
            answers = answers * times + [OWNERS.get(operation, {})]
        served = OWNERS | {operation: answers}
        yield Case(it.source, module, options, served, partial(judge, refusal), operation)
