import hashlib
import tempfile
from pathlib import Path

from harness.compare import MISSING
from harness.declared import Difference

# It is removed when the tests end.
FOLDER = tempfile.TemporaryDirectory()
LARGE, DOWNLOAD = Path(FOLDER.name) / "large.zip", Path(FOLDER.name) / "download"
SHOWN = ["ContentType", "CacheControl", "Metadata", "ServerSideEncryption", "SSEKMSKeyId", "ETag"]

FAILING = ["get what is missing"]
VARYING = {r"^http://[^/]+(/[^?]+)\?.*Signature=.*": r"\1?<signature>"}
DIFFERENCES = [
    Difference("*", "msg", "settle's own in the other cases"),
    Difference(["put*", "create*"], "expiry", "always comes with `expiry`", theirs=MISSING),
    Difference("put in check mode", ["url", "tags"], "in check mode too", theirs=MISSING),
    Difference("put only a header", "changed", "are compared and applied", ours=True),
    Difference("the account afterwards", "shop/shared.CacheControl", "are compared and applied"),
    Difference("copy again", "tags", "A `copy` always returns `tags`", theirs=MISSING),
    Difference(["read *", "delete again"], "changed", "Reading is no change", ours=False),
]


def seed(client):
    s3 = client("s3")
    for name in ["shop", "spare"]:
        s3.create_bucket(Bucket=name)
    s3.put_object(Bucket="shop", Key="held", Body=b"text")
    s3.put_object(
        Bucket="shop",
        Key="shared",
        Body=b"text",
        GrantRead=f'uri="http://acs.amazonaws.com/groups/global/AllUsers", id="{"a" * 64}"',
        GrantFullControl=f'id="{"b" * 64}"',
        ServerSideEncryption="aws:kms",
        SSEKMSKeyId="2222",
        Tagging="a%20b%2Bc=d%3De",
    )
    LARGE.write_bytes(bytes(range(256)) * (33 << 10))
    DOWNLOAD.unlink(missing_ok=True)
    return {"large": str(LARGE), "download": str(DOWNLOAD)}


def described(s3, **place):
    held = s3.get_object(**place)
    return {name: held.get(name) for name in SHOWN} | {
        "digest": hashlib.sha256(held["Body"].read()).hexdigest(),
        "tags": sorted(tag["Key"] for tag in s3.get_object_tagging(**place)["TagSet"]),
        "grants": sorted(s3.get_object_acl(**place)["Grants"], key=str),
    }


def observe(client):
    s3 = client("s3")
    assert DOWNLOAD.read_bytes() == LARGE.read_bytes()
    return {
        f"{bucket}/{item['Key']}": described(s3, Bucket=bucket, Key=item["Key"])
        for bucket in ["shop", "spare"]
        for item in s3.list_objects_v2(Bucket=bucket)["Contents"]
    }
