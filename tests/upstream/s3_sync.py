import os
import tempfile
from pathlib import Path

from harness.declared import Difference

# It is removed when the tests end.
FOLDER = tempfile.TemporaryDirectory()
# One file a folder, since upstream takes those of a folder in no order.
FILES = ["a.css", "data/all.tar.gz", "data/maps/app.json", "data/maps/.hidden", "data/maps/z/plain"]
SHOWN = ["ContentType", "ContentEncoding", "CacheControl", "StorageClass", "ETag"]

FAILING = ["upload a folder that is not there"]
VARYING = {r"^/.*/site\b": "<site>"}
DIFFERENCES = [
    Difference("mirror in check mode", "*", "It works in check mode"),
    Difference("upload a folder that is not there", "*", "must exist"),
    Difference("*", "*.why", "has a `why` in settle's words"),
    Difference("upload some", "*.encoding", "`encoding` is always there", ours=None),
    Difference("mirror again", "*.local_etag", "or compared by content, has a `local_etag`"),
    Difference(["mirror", "the account *"], ["removed", "www2/*"], "only what is under `www/`"),
]


def seed(client):
    site = Path(FOLDER.name) / "site"
    for name in FILES:
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(name)
        os.utime(site / name, (1_700_000_000, 1_700_000_000))
    client("s3").create_bucket(Bucket="shop")
    for key in ["www/old", "www2/other"]:
        client("s3").put_object(Bucket="shop", Key=key, Body=b"text")
    return {"site": str(site)}


def observe(client):
    s3 = client("s3")
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket="shop")["Contents"]]
    return {
        key: {name: s3.head_object(Bucket="shop", Key=key).get(name) for name in SHOWN}
        | {"grants": len(s3.get_object_acl(Bucket="shop", Key=key)["Grants"])}
        for key in keys
    }
