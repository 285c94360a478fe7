"""How settle finds Ansible and its collections, and puts itself in front of them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.ansibles import FOLDERS, both_versions, install_stand_in, succeed, using
from harness.playbooks import run, write_playbook
from harness.servers import sandbox


@pytest.fixture(autouse=True)
def account(settle, environment, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with sandbox(settle) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield


def probe(path, label, *more):
    """A playbook that passes if one module is settle's, and the other is from the copy `label`."""
    that = ["ours.account == '123456789012'", f"theirs.upstream == '{label}'", *more]
    tasks = [
        {"amazon.aws.aws_caller_info": {}, "register": "ours"},
        {"amazon.aws.ec2_vol": {}, "register": "theirs"},
        {"assert": {"that": that}},
    ]
    return write_playbook(path, tasks)


def install(root, label, **more):
    return install_stand_in(root, "amazon.aws", ["aws_caller_info", "ec2_vol"], label, **more)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_name_of_every_module_reaches_settle_over_the_real_collections(settle, tmp_path):
    catalog = json.loads(succeed([settle, "doc", "--json"], None))
    names = ["ecs_service", "ecs_service_facts", "aws_caller_info", "aws_caller_facts"]
    for full, page in catalog.items():
        short = full.rpartition(".")[2]
        names += [f"{name}.aws.{short}" for name in ("amazon", "community", "settle")]
        names += [f"community.aws.{former}" for former in page["former_names"]]
    # Only settle's refusals have a `finding`.
    refusal = {"register": "result", "failed_when": "result.finding is not defined"}
    tasks = [{name: {"no_such_option": 1}} | refusal for name in names]
    others = {"register": "result", "failed_when": "'Unsupported parameters' not in result.msg"}
    tasks.append({"ec2_vol_info": {"no_such_option": 1}} | others)
    environment = using("newest", ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="true")
    playbook = write_playbook(tmp_path / "play.yml", tasks)
    output = succeed([settle, "ansible-playbook", playbook], environment)
    assert f"ok={len(tasks)} " in output
    assert "WARNING" not in output.partition("PLAY [")[2]


@both_versions
def test_collections_beside_the_playbook_are_served(settle, tmp_path, version):
    project = tmp_path / "my project"
    installed = install(project / "collections", "beside")
    install(tmp_path / "configured", "configured")
    (project / "group_vars").mkdir()
    (project / "group_vars/all.yml").write_text("colour: green")
    facts = f"playbook_dir == '{project}'", "colour == 'green'"
    playbook = probe(project / "site.yml", "beside", *facts)
    before = contents(installed)

    environment = using(version, ANSIBLE_COLLECTIONS_PATH=tmp_path / "configured")
    output = succeed([settle, "ansible-playbook", playbook.relative_to(tmp_path)], environment)
    assert output.count("PLAY RECAP") == 1
    assert contents(installed) == before

    # Where someone else starts Ansible, they cannot be served.
    variables = json.loads(succeed([settle, "ansible", "env", "--format", "json"], environment))
    refused = run(["ansible-playbook", playbook], environment | variables)
    assert refused.returncode != 0
    assert "settle is not in use" in " ".join(refused.stdout.split())
    assert "ok:" not in refused.stdout


def test_beside_collections_a_link_and_an_options_value_stay_as_given(settle, tmp_path):
    install(tmp_path / "release/collections", "beside")
    (tmp_path / "current").symlink_to("release")
    (tmp_path / "deploy").touch()
    facts = f"playbook_dir == '{tmp_path}/current'", "ansible_user == 'deploy'"
    probe(tmp_path / "release/site.yml", "beside", *facts)
    succeed([settle, "ansible-playbook", "--user", "deploy", "current/site.yml"], using("oldest"))


@both_versions
def test_a_command_that_a_task_starts_has_the_users_own_settings(settle, tmp_path, version):
    that = ["'ANSIBLE_VARS_PLUGINS' not in it.stdout", "'SETTLE' not in it.stdout"]
    that.append("'ANSIBLE_COLLECTIONS_PATH=/own' in it.stdout_lines")
    tasks = [{"command": "env", "register": "it"}, {"assert": {"that": that}}]
    tasks.append({"amazon.aws.aws_caller_info": {}})
    command = [settle, "ansible-playbook", write_playbook(tmp_path / "play.yml", tasks)]
    succeed(command, using(version, ANSIBLE_COLLECTIONS_PATH="/own"))
    assert not list(Path.home().glob(".ansible/tmp/*"))


def test_a_mirror_that_was_not_finished_is_not_used(settle, tmp_path):
    install(tmp_path / "collections", "installed")
    (tmp_path / "plays").mkdir()
    environment = using("oldest", ANSIBLE_COLLECTIONS_PATH=tmp_path / "collections")
    command = [settle, "ansible", "install", "--format", "json", "mirror"]
    variables = json.loads(succeed(command, environment))
    install(tmp_path / "collections", "installed", version="11.0.0")
    # A folder in its place stops the writing at this file.
    routing = tmp_path / "mirror/ansible_collections/amazon/aws/meta/runtime.yml"
    routing.rename("old")
    routing.mkdir()
    assert run(command, environment).returncode == 2
    routing.rmdir()
    Path("old").rename(routing)
    playbook = probe(tmp_path / "plays/play.yml", "installed")
    stale = run(["ansible-playbook", playbook], environment | variables)
    assert "amazon.aws has changed" in " ".join(stale.stdout.split())


@both_versions
def test_a_broken_ansible_cfg_is_named(settle, tmp_path, version):
    (tmp_path / "ansible.cfg").write_text("no section")
    refused = run([settle, "ansible-playbook", "play.yml"], using(version))
    assert refused.returncode == 2
    assert "cannot read the settings" in refused.stdout
    assert "ansible.cfg" in refused.stdout


@both_versions
def test_an_outranked_mirror_stops_a_run_that_has_no_inventory_file(settle, tmp_path, version):
    install(tmp_path / "collections", "beside")
    environment = using(version, ANSIBLE_RUN_VARS_PLUGINS="start")
    variables = json.loads(succeed([settle, "ansible", "env", "--format", "json"], environment))
    playbook = probe(tmp_path / "site.yml", "beside")
    command = ["ansible-playbook", "-i", "localhost,", "-c", "local", playbook]
    refused = run(command, environment | variables)
    assert "settle is not in use" in " ".join(refused.stdout.split())
    assert "ok:" not in refused.stdout


def test_ansible_cfg_is_read_behind_a_wrapper_and_runs_may_start_together(settle, tmp_path):
    install(tmp_path / "vendor", "vendored")
    (tmp_path / "ansible.cfg").write_text("[defaults]\ncollections_path = ./vendor\n")
    wrapper = tmp_path / "shims/ansible-playbook"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {FOLDERS["oldest"]}/ansible-playbook "$@"\n')
    wrapper.chmod(0o755)
    environment = using("oldest", PATH=f"{wrapper.parent}:/usr/bin:/bin")
    command = [settle, "ansible-playbook", probe(tmp_path / "play.yml", "vendored")]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(succeed, [command] * 3, [environment] * 3))


@both_versions
def test_an_upgrade_is_followed_or_else_named(settle, tmp_path, version):
    install(tmp_path / "collections", "first")
    (tmp_path / "plays").mkdir()
    environment = using(version, ANSIBLE_COLLECTIONS_PATH=tmp_path / "collections")
    command = [settle, "ansible", "install", tmp_path / "it's here"]
    script = succeed(command, environment) + 'exec "$@"'
    inside = ["sh", "-c", script, "sh"]
    playbook = probe(tmp_path / "plays/play.yml", "first")
    succeed([*inside, "ansible-playbook", playbook], environment)

    install(tmp_path / "collections", "second", version="11.0.0")
    probe(playbook, "second")
    stale = run([*inside, "ansible-playbook", playbook], environment)
    assert stale.returncode != 0
    assert "amazon.aws has changed since settle mirrored it" in " ".join(stale.stdout.split())
    succeed([*inside, settle, "ansible-playbook", playbook], environment)
    succeed([*inside, *command], environment)
    succeed([*inside, "ansible-playbook", playbook], environment)


def test_an_old_collection_is_refused_until_the_user_opts_in(settle, tmp_path):
    install(tmp_path, "old", version="4.5.0")
    environment = using("oldest", ANSIBLE_COLLECTIONS_PATH=tmp_path)
    command = [settle, "ansible-playbook", probe(tmp_path / "play.yml", "old")]
    refused = run(command, environment)
    assert refused.returncode == 2
    for words in ("amazon.aws 4.5.0", "`purge_tags`", "SETTLE_ALLOW_OLD_COLLECTIONS=1"):
        assert words in refused.stdout
    succeed(command, environment | {"SETTLE_ALLOW_OLD_COLLECTIONS": "1"})


def test_install_never_writes_over_other_peoples_files(settle, tmp_path):
    environment, command = using("oldest"), [settle, "ansible", "install"]
    install(tmp_path / "theirs", "theirs")
    succeed([*command, tmp_path / "ours"], environment)
    # As `ansible-galaxy collection install` would, with the mirror first in its path.
    install(tmp_path / "ours", "installed later")
    for folder in (tmp_path / "theirs", tmp_path / "ours"):
        before = contents(folder)
        refused = run([*command, folder], environment)
        assert refused.returncode == 2
        assert "files that settle did not write" in refused.stdout
        assert contents(folder) == before


def test_ansibles_status_and_flags_pass_through(settle, tmp_path):
    (tmp_path / "-broken.yml").write_text("- hosts: [")
    assert run([settle, "ansible-playbook", "--", "-broken.yml"], using("oldest")).returncode == 4
    assert "--vault-id" in succeed([settle, "ansible-playbook", "--help"], using("oldest"))


def test_without_ansible_the_message_says_how_to_get_it(settle, environment):
    refused = run([settle, "ansible-playbook", "play.yml"], environment | {"PATH": "/nowhere"})
    assert refused.returncode == 2
    assert "pip install ansible-core" in refused.stdout


def test_eval_fails_when_the_variables_are_refused(settle, tmp_path):
    install(tmp_path, "old", version="4.5.0")
    environment = using("oldest", ANSIBLE_COLLECTIONS_PATH=tmp_path)
    refused = run(["sh", "-ec", 'eval "$("$0" ansible env)"; echo went on', settle], environment)
    assert refused.returncode != 0
    assert "amazon.aws 4.5.0" in refused.stdout
    assert "went on" not in refused.stdout


@both_versions
def test_the_archive_installs_and_answers_ansible_doc(settle, tmp_path, version):
    environment = using(version)
    folder = succeed([settle, "ansible", "install", "--collection-only", "source"], environment)
    succeed(["ansible-galaxy", "collection", "build", folder.strip()], environment)
    (archive,) = tmp_path.glob("settle-aws-*.tar.gz")
    succeed(["ansible-galaxy", "collection", "install", "--offline", archive], environment)
    shutil.rmtree("source")

    catalog = json.loads(succeed([settle, "doc", "--json"], None))
    declared = {f"settle.aws.{name.rpartition('.')[2]}": page for name, page in catalog.items()}
    pages = json.loads(succeed(["ansible-doc", "--json", *declared], environment))
    for name, page in declared.items():
        assert pages[name]["doc"]["options"].keys() == page["options"].keys()
        assert (pages[name]["return"] or {}).keys() == page["return"].keys()
    text = succeed(["ansible-doc", *declared], environment)
    assert "ecs:UpdateService" in text
    assert "V(" not in text

    tasks = [{"settle.aws.aws_caller_info": {}, "register": "it", "failed_when": "not it.account"}]
    environment["PATH"] += f":{settle.parent}"
    succeed(["ansible-playbook", write_playbook(tmp_path / "play.yml", tasks)], environment)
