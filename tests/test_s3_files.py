"""s3_object finds its files alike under both runners, and its links work."""

import json
import shutil
import urllib.request
from urllib.parse import parse_qsl, urlsplit

import pytest
from botocore.auth import S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.ansibles import FILES, install_stand_in, succeed, using
from harness.playbooks import registered_results
from harness.servers import client, sandbox

RUNNERS = {
    "run": ("run", "newest"),
    "oldest": ("ansible-playbook", "oldest"),
    "newest": ("ansible-playbook", "newest"),
}


def stored(url):
    s3 = client(url, "s3")
    keys = [item["Key"] for item in s3.list_objects_v2(Bucket="shop")["Contents"]]
    return {key: s3.get_object(Bucket="shop", Key=key)["Body"].read().strip() for key in keys}


@pytest.mark.parametrize(("command", "version"), RUNNERS.values(), ids=RUNNERS)
def test_src_is_looked_for_from_the_playbook_and_then_in_files(settle, tmp_path, command, version):
    site = shutil.copytree(FILES / "uploads", tmp_path / "site")
    with sandbox(settle) as url:
        environment = using(version, AWS_ENDPOINT_URL=url, ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=1)
        succeed([settle, command, site / "site.yml"], environment)
        assert stored(url) == {
            "everywhere.txt": b"beside the playbook",
            "both.txt": b"in the role",
            "shared.txt": b"in files",
        }
    assert (site / "fetched.txt").read_text() == "in the role\n"


def test_src_is_found_for_another_host_and_for_upstreams_module(settle, tmp_path):
    site = shutil.copytree(FILES / "uploads", tmp_path / "site")
    collection = install_stand_in(tmp_path, "amazon.aws", ["s3_object"])
    (collection / "plugins/modules/s3_object.py").write_text(
        "#!/usr/bin/python\n"
        "from ansible.module_utils.basic import AnsibleModule\n"
        "module = AnsibleModule({'src': {}})\n"
        "module.exit_json(src=module.params['src'])\n"
    )
    with sandbox(settle) as url:
        client(url, "s3").create_bucket(Bucket="shop")
        environment = using(
            "newest",
            ANSIBLE_COLLECTIONS_PATH=tmp_path,
            ANSIBLE_CONNECTION_PLUGINS=FILES / "connection_plugins",
        )
        there = {name: value for name, value in environment.items() if name.startswith("AWS_")}
        there |= {"AWS_ENDPOINT_URL": url, "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
        host = {"host_environment": there, "settle_executable": str(settle)}
        inventory = tmp_path / "inventory.json"
        hosts = {"builder": host | {"ansible_connection": "elsewhere"}}
        inventory.write_text(json.dumps({"all": {"hosts": hosts}}))
        (tmp_path / "built.txt").write_text("in the host's home")
        succeed([settle, "ansible-playbook", "-i", inventory, site / "hosts.yml"], environment)
        assert stored(url) == {"built": b"in the host's home"}


def test_a_link_is_signed_as_botocore_would_and_downloads(settle, environment, tmp_path):
    token = "dummy/session+token=="
    options = {"bucket": "shop", "object": "a b+c/é?", "mode": "put", "content": "text"}
    tasks = [
        {"name": "bucket", "s3_bucket": {"name": "shop"}},
        {"name": "put", "s3_object": options | {"expiry": 90}},
    ]
    with sandbox(settle) as url:
        own = environment | {"AWS_ENDPOINT_URL": url, "AWS_SESSION_TOKEN": token}
        results = registered_results([settle, "run"], tmp_path / "play.yml", tasks, {}, own)
        link = results["put"]["url"]
        with urllib.request.urlopen(link) as reply:
            assert reply.read() == b"text"

    query = dict(parse_qsl(urlsplit(link).query))
    assert (query["X-Amz-Expires"], query["X-Amz-Security-Token"]) == ("90", token)
    pairs = [pair for pair in urlsplit(link).query.split("&") if "X-Amz-Signature" not in pair]
    unsigned = AWSRequest("GET", f"{link.partition('?')[0]}?{'&'.join(pairs)}")
    unsigned.context["timestamp"] = query["X-Amz-Date"]
    keys = Credentials(own["AWS_ACCESS_KEY_ID"], own["AWS_SECRET_ACCESS_KEY"], token)
    signer = S3SigV4QueryAuth(keys, "s3", "us-east-1")
    text = signer.string_to_sign(unsigned, signer.canonical_request(unsigned))
    assert query["X-Amz-Signature"] == signer.signature(text, unsigned)
