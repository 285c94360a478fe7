"""On moto, the aws_ec2 inventory and the AWS lookups give what upstream's give."""

import base64
import json
import re
from pathlib import Path

import ansible_collections
import boto3
import yaml

from harness import ROOT
from harness.playbooks import MARK, run

INVENTORIES = {
    "a.aws_ec2.yml": """
plugin: amazon.aws.aws_ec2
regions: [us-east-1, "{{ 'eu-west-' ~ 1 }}"]
filters: {"tag:stage": [live, test]}
include_filters: [{"tag:Name": odd*}]
exclude_filters: [{"tag:role": spare}]
hostnames: ["tag:Alias", {name: "tag:Name", prefix: "tag:stage", separator: "-"}, instance-id]
compose:
  ansible_host: private_ip_address
  ansible_connection: "'local'"
  unset: nothing.here
  team: tags.team | default('none') | upper
groups: {web-servers: "tags.role == 'web'", staffed: "team != 'NONE'", unasked: "stage is defined"}
keyed_groups:
  - {key: tags, prefix: tag}
  - {key: placement.region}
  - {key: instance_type, prefix: type, parent_group: "in {{ placement.region }}"}
  - {key: "security_groups | map(attribute='group_name')", prefix: sg, separator: "-"}
  - {key: tags.note, prefix: note, default_value: blank}
  - {key: tags, prefix: bare, trailing_separator: false}
""",
    "b.aws_ec2.yaml": """
plugin: aws_ec2
regions: us-east-1
filters: {"tag:role": spare}
allow_duplicated_hosts: true
hostnames: ["tag:Name | upper", "tag:role=spare,stage", private-ip-address]
hostvars_prefix: aws_
leading_separator: false
use_extra_vars: true
use_contrib_script_compatible_sanitization: true
use_contrib_script_compatible_ec2_tag_keys: true
keyed_groups: [{key: aws_placement.availability_zone}, {key: stage}]
""",
    "c.aws_ec2.yml": """
plugin: aws_ec2
regions: [eu-west-1]
iam_role_arn: arn:aws:iam::123456789012:role/reader
filters: {instance-state-name: running, "tag:role": plain}
""",
}
VARIABLES = """ansible_host ansible_connection team instance_id instance_type tags placement state
    private_ip_address owner_id requester_id reservation_id security_groups aws_instance_id
    aws_ec2_tag_role unset group_names"""


def reported(runner, folder, expression, environment, *arguments, tasks=()):
    report = {"debug": {"msg": f"{MARK}{{{{ ({expression}) | to_json | b64encode }}}}"}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [*tasks, report]}
    (folder / "site.yml").write_text(yaml.safe_dump([play]))
    finished = run([*runner, folder / "site.yml", *arguments], environment)
    printed = re.search(f"{MARK}([A-Za-z0-9+/=]+)", finished.stdout)
    assert printed, finished.stdout
    return json.loads(base64.b64decode(printed[1]))


def launch(moto, region, **tags):
    client = boto3.client("ec2", endpoint_url=moto.url, region_name=region)
    specification = {
        "ResourceType": "instance",
        "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
    }
    reply = client.run_instances(
        ImageId="ami-12c6146b", MinCount=1, MaxCount=1, TagSpecifications=[specification]
    )
    return reply["Instances"][0]["InstanceId"]


def test_the_inventory_is_upstreams(settle, moto, environment, tmp_path):
    launch(moto, "us-east-1", Name="web:1", stage="live", role="web", team="shop", note="")
    launch(moto, "us-east-1", Name="spare", stage="live", role="spare")
    launch(moto, "us-east-1", Name="odd one", Alias="alias", role="db")
    launch(moto, "us-east-1", Name="unlisted", stage="old")
    launch(moto, "eu-west-1", stage="test", role="web")
    launch(moto, "eu-west-1", role="plain")
    gone = launch(moto, "us-east-1", Name="gone", stage="live")
    moto.client("ec2").terminate_instances(InstanceIds=[gone])
    (tmp_path / "hosts").mkdir()
    for name, text in INVENTORIES.items():
        (tmp_path / "hosts" / name).write_text(text)
    values = ", ".join(f"hostvars[item].{name} | default('unset')" for name in VARIABLES.split())
    tasks = [
        {"add_host": {"name": "added", "groups": "web_servers"}},
        {"meta": "refresh_inventory"},
        {
            "set_fact": {"seen": f"{{{{ seen | default([]) + [[item, {values}]] }}}}"},
            "loop": "{{ groups.aws_ec2 }}",
        },
    ]
    ours, theirs = (
        reported(
            runner,
            tmp_path,
            "[groups, seen]",
            environment | {"AWS_ENDPOINT_URL": moto.url},
            *["-i", tmp_path / "hosts", "-e", "stage=asked"],
            tasks=tasks,
        )
        for runner in ([settle, "run"], ["ansible-playbook"])
    )
    assert len(ours[1]) == 8
    assert ours == theirs


LOOKUPS = [
    "lookup('amazon.aws.ssm_parameter', '/shop/image')",
    "lookup('aws_ssm', '/shop/key', '/shop/image', region='us-east-1')",
    "query('amazon.aws.aws_ssm', '/shop/none', '/shop/key', on_missing='skip')",
    "lookup('aws_ssm', '/shop/none', errors='ignore')",
    "lookup('aws_ssm', '/shop', bypath=true)",
    "lookup('aws_ssm', '/shop', bypath=true, recursive=true, shortnames=true)",
    "lookup('aws_ssm', '/shop/', bypath=true, recursive=true, droppath=true)",
    "lookup('aws_ssm', '/none', bypath=true, on_missing='warn')",
    "lookup('amazon.aws.secretsmanager_secret', 'shop/database')",
    "query('aws_secret', 'shop/database.port', 'shop/database.login.name', nested=true)",
    "query('aws_secret', 'shop/database.login', 'shop/database.tls', nested=true)",
    "query('aws_secret', 'shop/database.none', nested=true, on_missing='warn')",
    "lookup('aws_secret', 'shop/token', 'shop/token', join=true)",
    "lookup('aws_secret', 'shop/token', version_stage='AWSPREVIOUS')",
    "lookup('aws_secret', 'shop/', bypath=true)",
    "lookup('aws_secret', 'none', on_missing='skip')",
    "lookup('aws_secret', 'none', errors='ignore')",
]


def test_the_lookups_are_upstreams(settle, moto, environment, tmp_path):
    ssm, secrets = moto.client("ssm"), moto.client("secretsmanager")
    ssm.put_parameter(Name="/shop/image", Value="ami-1", Type="String")
    ssm.put_parameter(Name="/shop/key", Value="{{ 1 + 1 }}", Type="SecureString")
    ssm.put_parameter(Name="/shop/live/zones", Value="a,b", Type="StringList")
    database = {"port": 5432, "tls": True, "login": {"name": "shop", "password": "hunter2"}}
    secrets.create_secret(Name="shop/database", SecretString=json.dumps(database))
    secrets.create_secret(Name="shop/token", SecretString="first")
    secrets.put_secret_value(SecretId="shop/token", SecretString="second")
    environment |= {"AWS_ENDPOINT_URL": moto.url}
    ours, theirs = (
        reported(runner, tmp_path, f"[{', '.join(LOOKUPS)}]", environment)
        for runner in ([settle, "run"], ["ansible-playbook"])
    )
    assert dict(zip(LOOKUPS, ours, strict=True)) == dict(zip(LOOKUPS, theirs, strict=True))


def test_a_modules_facts_become_variables(settle, moto, environment, tmp_path):
    ecs = moto.client("ecs")
    ecs.create_cluster(clusterName="shop")
    container = {"name": "web", "image": "web", "memory": 64}
    ecs.register_task_definition(family="web", containerDefinitions=[container])
    deletion = {"name": "web", "cluster": "shop", "state": "absent", "wait": False}
    tasks = [
        {"set_fact": {"desiredCount": "set"}},
        {"community.aws.ecs_service": deletion, "failed_when": "serviceName != 'web'"},
    ]
    names = "[serviceName, ansible_facts.serviceName, desiredCount, ansible_facts.none | d(0)]"
    for runner in ([settle, "run"], ["ansible-playbook"]):
        ecs.create_service(cluster="shop", serviceName="web", taskDefinition="web", desiredCount=0)
        seen = reported(
            runner, tmp_path, names, environment | {"AWS_ENDPOINT_URL": moto.url}, tasks=tasks
        )
        assert seen == ["web", "web", "set", 0], runner


def test_every_module_of_upstream_is_in_the_table():
    installed = set()
    for namespace in ("amazon", "community"):
        folder = Path(next(iter(ansible_collections.__path__))) / namespace / "aws"
        routes = yaml.safe_load((folder / "meta/runtime.yml").read_text())["plugin_routing"]
        names = {name for name, route in routes["modules"].items() if "tombstone" not in route}
        names |= {path.stem for path in folder.glob("plugins/modules/[a-z]*.py")}
        installed |= {f"{namespace}.aws.{name}" for name in names}
    listed = (ROOT / "crates/cli/src/upstream/modules.txt").read_text().split()
    assert len(installed) > 300
    assert installed - set(listed) == set()
