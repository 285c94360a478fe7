"""`--trace` and SETTLE_TRACE, under every command and both runners."""

import json
import stat
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from harness import ROOT
from harness.ansibles import both_versions, succeed, using
from harness.playbooks import run, write_playbook
from harness.protocols import PROTOCOLS, REQUEST_ID, Reply, element, xml_document
from harness.servers import DESCRIBED, Handler, Listener, sandbox

READ = {"name": "Read web", "settle.aws.ecs_taskdefinition_info": {"task_definition": "web"}}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_each_attempt_is_a_line(settle, tmp_path):
    replies = iter([Reply(400, b'{"__type": "ThrottlingException"}'), Reply(502, b"<html>", {})])
    playbook, trace = write_playbook(tmp_path / "play.yml", [READ]), tmp_path / "trace"
    with Listener(lambda _: next(replies, DESCRIBED)) as server:
        flags = ["--json", f"--trace={trace}", "--endpoint-url", server.url]
        events = succeed([settle, "run", playbook, *flags], None).splitlines()

    keys = ["task", "operation", "attempt", "status", "error_code", "request_id"]
    call = ["Read web", "ecs:DescribeTaskDefinition"]
    assert [[line[key] for key in keys] for line in lines(trace)] == [
        [*call, 1, 400, "ThrottlingException", REQUEST_ID],
        [*call, 2, 502, "not_aws", None],
        [*call, 3, 200, None, REQUEST_ID],
    ]
    first, *_, last = [json.loads(event)["time"] for event in events]
    assert all(first <= line["time"] <= last for line in lines(trace))
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600


def test_time_spent_in_pacing_is_told(settle, tmp_path):
    playbook = write_playbook(tmp_path / "play.yml", [READ | {"loop": list(range(80))}])
    world, trace = tmp_path / "world.yml", tmp_path / "trace"
    world.write_text("task_definitions: [{family: web}]\nspeed: 1")
    succeed([settle, "run", playbook, f"--sandbox={world}", "--trace", trace], None)
    paced = [line["pacing_ms"] for line in lines(trace)]
    assert len(paced) == 80
    assert max(paced) > min(paced)


@pytest.mark.parametrize("words", ["why cluster shop", "wait cluster shop", "check", "deploy -y"])
def test_every_command_that_calls_aws_takes_it(settle, tmp_path, environment, words):
    template, world = tmp_path / "template.yml", tmp_path / "world.yml"
    template.write_text("Resources: {Queue: {Type: AWS::SQS::Queue}}")
    world.write_text("clusters: [{name: shop}]")
    verb, *rest = words.split()
    rest += [] if "shop" in rest else [template, "--stack-name", "shop"]
    command = [settle, verb, *rest, f"--sandbox={world}", "--json"]
    printed = succeed(command, environment | {"SETTLE_TRACE": str(tmp_path / "trace")})
    assert {line["task"] for line in lines(tmp_path / "trace")} == {f"settle {verb}"}
    events = [json.loads(line) for line in printed.splitlines() if line.startswith('{"event"')]
    assert all("time" in event for event in events) and bool(events) == (verb == "deploy")


def test_a_trace_that_cannot_be_kept_is_no_success(settle, tmp_path):
    world = ROOT / "gallery/service-healthy.yml"
    why = [settle, "why", "cluster", "shop", f"--sandbox={world}"]
    for path, status in [(tmp_path / "missing/trace", 2), ("/dev/full", 1)]:
        finished = run([*why, f"--trace={path}"])
        assert (finished.returncode, f"the trace {path}" in finished.stdout) == (status, True)


def with_role(tmp_path, environment, url):
    config = tmp_path / "config"
    config.write_text(
        "[profile live]\nrole_arn = arn:aws:iam::123456789012:role/live\nsource_profile = base\n"
        "[profile base]\naws_access_key_id = AKIABASE\naws_secret_access_key = base-secret\n"
    )
    kept = {name: value for name, value in environment.items() if "ACCESS_KEY" not in name}
    return kept | {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": "live", "AWS_ENDPOINT_URL": url}


def assumed(now):
    issued = {
        "AccessKeyId": "ASIAISSUED",
        "SecretAccessKey": "issued-secret",
        "SessionToken": "issued-token",
        "Expiration": f"{now + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}",
    }
    credentials = element("Credentials", "".join(element(*pair) for pair in issued.items()))
    return Reply(body=xml_document("AssumeRoleResponse", element("AssumeRoleResult", credentials)))


def test_calls_for_credentials_are_traced_without_them(settle, tmp_path, environment):
    playbook, trace = write_playbook(tmp_path / "play.yml", [READ]), tmp_path / "trace"
    role = assumed(datetime.now(UTC))
    with Listener(lambda request: role if b"AssumeRole" in request.body else DESCRIBED) as server:
        variables = with_role(tmp_path, environment, server.url)
        succeed([settle, "run", playbook, f"--trace={trace}"], variables)
    assert [(line["task"], line["operation"], line["request_id"]) for line in lines(trace)] == [
        ("Read web", "sts:AssumeRole", REQUEST_ID),
        ("Read web", "ecs:DescribeTaskDefinition", REQUEST_ID),
    ]
    assert not any(word in trace.read_text() for word in ["AKIA", "ASIA", "secret", "token"])


def test_a_page_in_place_of_credentials_is_quoted(settle, tmp_path, environment):
    playbook = write_playbook(tmp_path / "play.yml", [READ])
    with Listener(lambda _: Reply(403, b"<html><h1>Ask the help desk</h1>", {})) as server:
        finished = run([settle, "run", playbook], with_role(tmp_path, environment, server.url))
    assert finished.returncode == 2
    assert "Ask the help desk" in finished.stdout, finished.stdout


class Undated(Handler):
    """Leaves the date to the reply."""

    def send_response(self, code, message=None):
        self.send_response_only(code, message)


@pytest.mark.parametrize("hours", [3, -3])
def test_a_role_is_assumed_although_the_clock_is_off(settle, tmp_path, environment, hours):
    def answer(request):
        now = datetime.now(UTC) + timedelta(hours=hours)
        if abs(datetime.fromisoformat(request.headers["x-amz-date"]) - now) > timedelta(minutes=5):
            [reply] = PROTOCOLS["query"].errors("SignatureDoesNotMatch", "Signature expired", 403)
            reply.headers["date"] = format_datetime(now, usegmt=True)
            return reply
        return assumed(now) if b"AssumeRole" in request.body else DESCRIBED

    playbook = write_playbook(tmp_path / "play.yml", [READ | {"loop": [1, 2]}])
    with Listener(answer) as server:
        server.RequestHandlerClass = Undated
        succeed([settle, "run", playbook], with_role(tmp_path, environment, server.url))
    keys = [request.access_key for request in server.requests]
    assert keys == ["AKIABASE", "AKIABASE", "ASIAISSUED", "ASIAISSUED"]


@both_versions
def test_forks_and_other_hosts_append_to_one_file(settle, tmp_path, monkeypatch, version):
    world, folder = tmp_path / "world.yml", tmp_path / "plays"
    world.write_text("task_definitions: [{family: web}]")
    folder.mkdir()
    (folder / "connection_plugins").symlink_to(ROOT / "tests/under_ansible/connection_plugins")
    tasks = [
        READ | {"register": "read"},
        {"assert": {"that": "'settle_trace' not in read"}},
        READ | {"name": "Hide {{ item }}", "loop": ["hunter2"], "no_log": True, "run_once": True},
        READ | {"name": "Later", "async": 60, "poll": 1, "when": "inventory_hostname == 'h0'"},
    ]
    (folder / "play.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    )
    monkeypatch.chdir(tmp_path)
    with sandbox(settle, world) as url:
        environment = using(version, AWS_ENDPOINT_URL=url, SETTLE_TRACE="trace")
        there = {name: value for name, value in environment.items() if name.startswith("AWS_")}
        hosts = {f"h{number}": {"ansible_connection": "local"} for number in range(5)}
        hosts["far"] = {
            "ansible_connection": "elsewhere",
            "host_environment": there | {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)},
            "settle_executable": str(settle),
        }
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        succeed([settle, "ansible-playbook", "-i", "hosts.json", "plays/play.yml"], environment)

    hidden = "settle.aws.ecs_taskdefinition_info [h0]"
    expected = [*(f"Read web [{host}]" for host in hosts), hidden, "Later [h0]"]
    assert sorted(line["task"] for line in lines(tmp_path / "trace")) == sorted(expected)
