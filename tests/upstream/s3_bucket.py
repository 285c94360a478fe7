from harness.compare import MISSING
from harness.declared import Difference

FAILING = ["lock an existing bucket", "delete a full bucket"]
DIFFERENCES = [
    Difference("*", ["*.response_metadata", "*.tags"], "only the bucket's own", ours=MISSING),
    Difference("create again", "changed", "an empty list is the same as none", ours=False),
    Difference("undo", "*.OptionalFields", "an empty list is the same as none", ours=[]),
    Difference("the account afterwards", "*.BucketKeyEnabled", "What no option names is kept."),
    Difference("undo", "public_access_block", "Each has one form", ours={}),
    Difference("lock", "object_lock_default_retention.*", "Each has one form"),
    Difference("lock an existing bucket", "*", "A failure describes the bucket", theirs=MISSING),
    Difference("delete a full bucket", "error.bucket_name", "It has neither.", ours=MISSING),
]


def seed(client):
    s3 = client("s3")
    s3.create_bucket(Bucket="full")
    s3.put_bucket_versioning(Bucket="full", VersioningConfiguration={"Status": "Enabled"})
    for key in ["a b+c", "a b+c", "日本/<&>"]:
        s3.put_object(Bucket="full", Key=key, Body=b"text")
    s3.delete_object(Bucket="full", Key="a b+c")


def observe(client):
    s3 = client("s3")
    return {
        "names": [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]],
        "region": s3.get_bucket_location(Bucket="shop"),
        "encryption": s3.get_bucket_encryption(Bucket="shop"),
        "lock": s3.get_object_lock_configuration(Bucket="ledger"),
    }
