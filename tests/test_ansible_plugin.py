"""The action plugin, behind the oldest and the newest Ansible."""

import json
import math
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from datetime import date

import pytest

from harness.ansibles import FILES, both_versions, install_stand_in, succeed, using
from harness.playbooks import write_playbook
from harness.protocols import Reply
from harness.servers import DESCRIBED, Listener, sandbox

# The vaulted value in keywords.yml.
SECRET = "correct-horse-battery"


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def accounts(settle, tmp_path):
    """The endpoints of two accounts."""
    other = tmp_path / "other.yml"
    other.write_text('account: "222222222222"')
    with sandbox(settle, FILES / "world.yml") as first, sandbox(settle, other) as second:
        yield {"AWS_ENDPOINT_URL": first, "OTHER_ENDPOINT": second}


@both_versions
def test_keywords_behave_as_with_any_module(settle, accounts, tmp_path, version):
    password = tmp_path / "password"
    password.write_text("open sesame")
    environment = using(version, ANSIBLE_VAULT_PASSWORD_FILE=password, **accounts)
    output = succeed([settle, "ansible-playbook", "-vvv", FILES / "keywords.yml"], environment)

    assert SECRET not in output
    assert "AKIAOPTION" not in output
    assert '+    "containers.shop.image": "example/shop:1"' in output
    assert "[WARNING]: `aws_config.retries.mode: legacy` is not applied" in output
    assert "waiting: [localhost] " in output
    assert "cut short: [localhost] Interrupted" in output
    assert "This task made: deployment ecs-svc/" in output
    assert "waiting: [127.0.0.1]" not in output
    assert "cut short: [127.0.0.1]" not in output


@both_versions
def test_a_task_runs_on_its_own_host_with_that_hosts_account(settle, accounts, tmp_path, version):
    install_stand_in(tmp_path, "amazon.aws", ["aws_caller_info"])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/settle").symlink_to(settle)
    environment = using(version, ANSIBLE_COLLECTIONS_PATH=tmp_path, **accounts)
    there = {name: value for name, value in environment.items() if name.startswith("AWS_")}
    there |= {"AWS_ENDPOINT_URL": accounts["OTHER_ENDPOINT"], "HOME": str(tmp_path)}

    def host(path, **variables):
        own = there | {"PATH": f"{path}/usr/bin:/bin"}
        return {"ansible_connection": "elsewhere", "host_environment": own} | variables

    hosts = {
        "equipped": host(f"{tmp_path}/bin:"),
        "chosen": host("", place=str(tmp_path), settle_executable="{{ place }}/bin/settle"),
        "bare": host(""),
    }
    inventory = tmp_path / "inventory.json"
    inventory.write_text(json.dumps({"all": {"hosts": hosts}}))

    command = [settle, "ansible-playbook", "-i", inventory, FILES / "hosts.yml"]
    output = " ".join(succeed(command, environment).split())
    assert "not installed on bare, so upstream's module runs there" in output


@pytest.mark.parametrize(("version", "sent"), [("oldest", "SIGINT"), ("newest", "SIGTERM")])
def test_a_signal_reaches_ansible_and_ends_the_task(settle, tmp_path, version, sent):
    asked, hung_up = threading.Event(), threading.Event()

    class Patient(Listener):
        def shutdown_request(self, request):
            hung_up.set()
            super().shutdown_request(request)

    def throttle(_):
        asked.set()
        return Reply(400, b'{"__type": "ThrottlingException"}')

    task = {"ecs_taskdefinition_info": {"task_definition": "web"}}
    command = [settle, "ansible-playbook", write_playbook(tmp_path / "play.yml", [task])]
    with Patient(throttle) as server:
        environment = using(version, AWS_ENDPOINT_URL=server.url)
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        with subprocess.Popen(command, env=environment, **quiet) as running:
            assert asked.wait(120)
            running.send_signal(getattr(signal, sent))
        # Left alone, the task would outlast the throttling for minutes, on its one connection.
        assert hung_up.wait(30)
    assert running.returncode == (99 if sent == "SIGINT" else -signal.SIGTERM)


def test_the_arguments_go_on_stdin_alone(settle, tmp_path):
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\n{{ echo "$@"; env; }} > {tmp_path}/seen\nexec {settle} "$@"\n')
    spy.chmod(0o755)
    options = {"task_definition": "web", "access_key": "AKIAOPTION", "secret_key": SECRET}
    tasks = [{"ecs_taskdefinition_info": options}]
    playbook = write_playbook(tmp_path / "play.yml", tasks, {"settle_executable": str(spy)})
    with Listener(lambda _: DESCRIBED) as server:
        succeed([settle, "ansible-playbook", playbook], using("oldest", AWS_URL=server.url))
    assert [request.access_key for request in server.requests] == ["AKIAOPTION"]
    seen = (tmp_path / "seen").read_text()
    assert "ecs_taskdefinition_info" in seen
    assert SECRET not in seen


def test_an_interpreter_that_chooses_the_account_is_obeyed(settle, tmp_path):
    wrapped = f"/usr/bin/env AWS_ACCESS_KEY_ID=AKIAWRAPPED {sys.executable}"
    task = {"ecs_taskdefinition_info": {"task_definition": "web"}}
    tasks = [task | {"vars": {"ansible_python_interpreter": wrapped}}]
    command = [settle, "ansible-playbook", write_playbook(tmp_path / "play.yml", tasks)]
    with Listener(lambda _: DESCRIBED) as server:
        succeed(command, using("oldest", AWS_URL=server.url))
    assert [request.access_key for request in server.requests] == ["AKIAWRAPPED"]


@both_versions
def test_an_interpreter_that_is_a_script_is_obeyed(settle, tmp_path, version):
    wrapper = script(
        tmp_path / "python", f'AWS_ACCESS_KEY_ID=AKIAWRAPPED exec {sys.executable} "$@"'
    )
    task = {"ecs_taskdefinition_info": {"task_definition": "web"}}
    chosen = task | {"vars": {"ansible_python_interpreter": sys.executable}}
    tasks = [task, task | {"vars": {"ansible_python_interpreter": "./python"}}, chosen]
    playbook = write_playbook(tmp_path / "play.yml", tasks)
    command = [settle, "ansible-playbook", "-i", "localhost,", "-c", "local", playbook]
    with Listener(lambda _: DESCRIBED) as server:
        succeed(command, using(version, AWS_URL=server.url, ANSIBLE_PYTHON_INTERPRETER=wrapper))
    signers = [request.access_key for request in server.requests]
    assert signers == ["AKIAWRAPPED", "AKIAWRAPPED", "AKIADUMMY"]


@both_versions
def test_only_a_host_that_lacks_settle_falls_back(settle, tmp_path, version):
    install_stand_in(tmp_path, "amazon.aws", ["aws_caller_info"])
    broken = script(tmp_path / "broken", "echo 'GLIBC not found' >&2; exit 1")
    refusing = script(tmp_path / "sudo", "echo 'not a sudoer' >&2; exit 127")
    task = {"amazon.aws.aws_caller_info": {}, "become": True, "ignore_errors": True}
    tasks = [
        task | {"become_method": "other_account", "vars": {"settle_executable": broken}},
        task | {"become_exe": refusing, "become_user": "deployer"},
    ]
    environment = using(
        version,
        ANSIBLE_COLLECTIONS_PATH=tmp_path,
        ANSIBLE_BECOME_PLUGINS=FILES / "become_plugins",
        OTHER_ENDPOINT="unused",
    )
    playbook = write_playbook(tmp_path / "play.yml", tasks)
    output = succeed([settle, "ansible-playbook", playbook], environment)
    assert "not installed" not in output
    assert "GLIBC not found" in output
    assert "not a sudoer" in output


@both_versions
def test_stray_output_and_dates_as_keys_do_not_break_a_task(settle, tmp_path, version):
    noise = """echo '{"result": {}}' >&2; echo '{ banner'; head -c 200000 /dev/zero >&2"""
    noisy = script(tmp_path / "noisy", f'{noise}; exec {settle} "$@"')
    tags = {date(2027, 1, 31): date(2027, 2, 1), "limit": math.inf}
    tasks = [
        {"ecs_tag": {"cluster_name": "shop", "resource_type": "cluster", "tags": tags}},
        {"assert": {"that": "it.tags['2027-01-31'] == '2027-02-01' and it.tags.limit == 'inf'"}},
    ]
    tasks[0]["register"] = "it"
    playbook = write_playbook(tmp_path / "play.yml", tasks, {"settle_executable": noisy})
    with sandbox(settle, FILES / "world.yml") as url:
        succeed([settle, "ansible-playbook", playbook], using(version, AWS_ENDPOINT_URL=url))


def test_a_fact_cannot_choose_the_program(settle, tmp_path):
    fact = {"set_fact": {"settle_executable": "/bin/true", "cacheable": True}}
    tasks = [fact, {"ecs_taskdefinition_info": {"task_definition": "web"}}]
    command = [settle, "ansible-playbook", write_playbook(tmp_path / "play.yml", tasks)]
    finished = subprocess.run(
        command, env=using("newest"), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert "may not come from a host's facts" in finished.stdout


def test_fifty_forks_finish_and_are_seldom_throttled(settle, tmp_path):
    forks, throttled = 50, []
    world = tmp_path / "world.yml"
    world.write_text("{}")
    # AWS lets 20 registrations through at once, and then one a second.
    definition = {"state": "present", "family": "{{ inventory_hostname }}"}
    definition["containers"] = [{"name": "web", "image": "example/web:1", "memory": 64}]
    tasks = [{"ecs_taskdefinition": definition, "connection": "local"}]
    playbook = tmp_path / "play.yml"
    playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    hosts = ",".join(f"web{number}" for number in range(forks))

    with sandbox(settle, world) as url:

        def forward(request):
            try:
                reply = urllib.request.urlopen(
                    urllib.request.Request(url, request.body, request.headers)
                )
            except urllib.error.HTTPError as error:
                reply = error
            with reply:
                body = reply.read()
            throttled.append(b"ThrottlingException" in body)
            return Reply(reply.status, body)

        with Listener(forward) as counter:
            command = [settle, "ansible-playbook", "-f", str(forks), "-i", hosts, playbook]
            output = succeed(command, using("newest", AWS_ENDPOINT_URL=counter.url))

    assert output.count("changed=1") == forks
    print(f"{sum(throttled)} of {len(throttled)} calls were throttled")
    assert sum(throttled) < len(throttled) / 10
