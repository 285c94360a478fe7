//! Lookups, inventories and `become`, where they differ from Ansible's or Ansible cannot be asked.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::folder::Folder;
use crate::program::{Served, expect};

const INVENTORY: &str = "plugin: aws_ec2
regions: [us-east-1]
hostnames: ['tag:Name']
compose: {ansible_connection: \"'local'\"}
keyed_groups: [{key: tags.role, prefix: role}]
";

fn project(tasks: &str) -> Folder {
    let instances = json!([{"id": "i-0123456789abcdef0", "name": "one", "tags": {"role": "web"}}]);
    Folder::with_world(
        json!({"instances": instances, "amis": [{"id": "ami-1"}], "subnets": [{"id": "subnet-1"}]}),
    )
    .with("site.yml", format!("- hosts: localhost\n  gather_facts: false\n  tasks:{tasks}"))
}

#[test]
fn a_check_runs_no_command_and_keeps_no_password() {
    let folder = project(
        "
  - include_tasks: \"{{ lookup('pipe', 'echo >>ran; echo more.yml', errors='ignore') }}\"
  - import_tasks: \"{{ lookup('password', 'kept chars=a length=1') }}.yml\"
  - {debug: , when: \"lookup('pipe', 'echo >>ran') == 'x'\"}",
    );
    let folder = folder.with("more.yml", "").with("a.yml", "");
    expect(&mut folder.settle("check site.yml"), 0, &["it is looked up only in a run"]);
    assert!(!folder.path("ran").exists() && !folder.path("kept").exists());
    expect(&mut folder.settle("run site.yml"), 0, &[]);
    assert_eq!(folder.read("ran"), "\n\n", "looking ahead runs none either");
}

#[test]
fn the_sandbox_refuses_a_command_lookup_up_front() {
    let folder =
        project("\n  - file: {path: made, state: touch}\n  - {debug: , with_lines: 'true'}");
    expect(&mut folder.sandboxed("run site.yml"), 2, &["the lookup 'lines'", "--allow-commands"]);
    assert!(!folder.path("made").exists());
}

#[test]
fn a_password_and_a_commands_output_stay_out_of_the_output() {
    let folder = project(
        "
  - set_fact:
      key: \"{{ lookup('password', 'kept') }}\"
      token: \"{{ lookup('pipe', 'printf %s%s tok en-12345', 'echo b') }}\"
  - {name: 'With {{ key }}', copy: {dest: out, content: '{{ key | b64encode }} {{ key[2:] }} {{ token }}'}}
  - shell: while read -r line; do echo $line; done <kept",
    );
    let printed = expect(&mut folder.settle("run site.yml --diff -v"), 0, &["********"]);
    let written = folder.read("out");
    assert!(written.ends_with(" token-12345,b"), "{written}");
    assert!(written.split([' ']).all(|secret| !printed.contains(secret)), "{printed}");
    let shown = expect(&mut folder.settle("run site.yml -v --show-values"), 0, &["token-12345"]);
    assert!(!shown.contains(folder.read("kept").trim()), "{shown}");
}

#[test]
fn an_inventory_is_read_through_the_sandbox_and_again_on_request() {
    let folder = project(
        "
  - assert: {that: \"groups.role_web == ['one']\"}
  - ec2_tag: {resource: '{{ hostvars.one.instance_id }}', tags: {role: db}}
  - meta: refresh_inventory
- hosts: role_db
  tasks: [debug: {msg: 'in {{ group_names }}'}]",
    );
    let folder = folder.with("aws_ec2.yml", INVENTORY);
    expect(&mut folder.sandboxed("run site.yml -i aws_ec2.yml"), 0, &["in ['aws_ec2', 'role_db']"]);
}

#[test]
fn a_check_asks_no_inventory_and_still_knows_how_its_hosts_are_reached() {
    let folder = project("\n- hosts: role_web\n  tasks: [command: 'true']")
        .with("aws_ec2.yml", INVENTORY)
        .with("ssh.aws_ec2.yml", "plugin: aws_ec2");
    expect(
        &mut folder.settle("check site.yml -i aws_ec2.yml -l one"),
        0,
        &["ec2:DescribeInstances"],
    );
    let remote = ["the host 'that ssh.aws_ec2.yml lists' is reached by 'ssh'"];
    expect(&mut folder.settle("check site.yml -i ssh.aws_ec2.yml"), 2, &remote);
}

#[test]
fn an_inventory_that_could_list_the_wrong_hosts_is_refused() {
    for (name, text, complaint) in [
        ("aws_ec2.yml", "plugin: aws_ec2\nfilter: {a: b}", "did you mean 'filters'?"),
        (
            "aws_ec2.yml",
            "plugin: aws_ec2\nroute53_enabled: true",
            "`route53_enabled` is not supported",
        ),
        (
            "aws_ec2.yml",
            "plugin: aws_ec2\nstrict: true\nhostnames: [instance-id]\ngroups: {a: b}",
            "'b' is undefined",
        ),
        ("hosts.yml", "plugin: aws_ec2", "only if its name ends in aws_ec2.yml"),
        ("aws_rds.yml", "plugin: amazon.aws.aws_rds", "'amazon.aws.aws_rds' is not supported"),
    ] {
        let folder = project("").with(name, text);
        expect(&mut folder.sandboxed(&format!("run site.yml -i {name}")), 2, &[complaint]);
    }
}

fn with_secrets(playbook: &str) -> Folder {
    let database = json!({"password": "hunter2-long", "port": 54321}).to_string();
    let world = json!({
        "parameters": {"/shop/image": "ami-in-the-open"},
        "secure_parameters": {"/shop/key": "key-of-the-shop"},
        "secrets": [{"name": "database", "value": database}, {"name": "old", "deleted": true}],
    });
    Folder::with_world(world).with("site.yml", playbook)
}

#[test]
fn what_is_looked_up_as_a_secret_stays_one() {
    let folder = with_secrets(
        "- hosts: localhost
  vars:
    database: \"{{ lookup('aws_secret', 'database') | from_json }}\"
    shop: \"{{ lookup('aws_ssm', '/shop', bypath=true, shortnames=true) }}\"
  tasks:
  - name: 'With {{ shop.key }}'
    copy:
      dest: out
      content: '{{ shop.image }} {{ shop.key | b64encode }} {{ database.password[1:] }} {{ database.port }}'
  - {set_fact: {kept: '{{ item }}'}, with_aws_ssm: /shop/key}
  - set_fact: {kept: \"{{ lookup('aws_secret', 'database.password', nested=true) | upper }}\"}
  - cloudwatchlogs_log_group: {log_group_name: web, tags: {key: '{{ shop.key }}'}}
  - copy: {src: '{{ database.password }}', dest: out}",
    );
    let printed = expect(
        &mut folder.sandboxed("run site.yml --diff -v --show-values"),
        1,
        &["ami-in-the-open"],
    );
    let written = folder.read("out");
    assert_eq!(written, "ami-in-the-open a2V5LW9mLXRoZS1zaG9w unter2-long 54321");
    for secret in written.split(' ').skip(1).chain(["key-of-the-shop", "HUNTER2"]) {
        assert!(!printed.contains(secret), "{secret} in {printed}");
    }
}

#[test]
fn a_lookup_is_made_once_until_something_changes() {
    let folder = with_secrets(
        "- hosts: all
  gather_facts: false
  vars: {image: \"{{ lookup('aws_ssm', '/shop/image') }}\"}
  tasks:
  - {assert: {that: image == 'ami-in-the-open'}, loop: [1, 2]}
  - assert: {that: image is defined}
  - {ssm_parameter: {name: /shop/image, value: new}, run_once: true}
  - {name: Afterwards, assert: {that: image == 'new'}}",
    );
    expect(&mut folder.sandboxed("run site.yml -i a,b,c -c local --trace trace"), 0, &[]);
    let trace = folder.read("trace");
    let calls = |task: &str| trace.matches(&format!("\"task\":\"{task}\"")).count();
    assert_eq!((calls("assert"), calls("Afterwards")), (1, 1), "{trace}");
}

#[test]
fn a_lookup_that_finds_nothing_says_what_and_where() {
    for (lookup, status, phrase) in [
        ("'aws_ssm', '/none'", 2, "There is no parameter /none in us-east-1"),
        ("'aws_ssm', '/none', on_missing='warn'", 0, "goes on without a value"),
        ("'aws_ssm', '/none', on_mising='skip'", 2, "did you mean `on_missing`?"),
        ("'aws_secret', 'old'", 2, "on_deleted='skip'"),
        ("'aws_secret', 'old', on_deleted='skip'", 0, "[]"),
        ("'aws_secret', 'database.user', nested=true, on_missing='skip'", 0, "[]"),
    ] {
        let playbook = format!(
            "- {{hosts: localhost, tasks: [debug: {{msg: \"{{{{ query({lookup}) }}}}\"}}]}}"
        );
        expect(&mut with_secrets(&playbook).sandboxed("run site.yml"), status, &[phrase]);
    }
}

fn with_sudo(tasks: &str) -> Folder {
    let sudo = include_str!("../../../../tests/playbooks/site/files/elevate");
    let folder = project(tasks).with("bin/sudo", sudo);
    std::fs::set_permissions(folder.path("bin/sudo"), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

fn becoming(folder: &Folder, words: &str) -> std::process::Command {
    let mut command = folder.settle(&format!("run site.yml --become {words}"));
    command.env("PATH", format!("{}:/usr/bin:/bin", folder.path("bin").display()));
    command
}

#[test]
fn a_missing_or_wrong_password_for_become_fails_at_once() {
    let folder = with_sudo("\n  - copy: {dest: made, content: a}");
    expect(&mut becoming(&folder, "--become-user guarded"), 1, &["'ansible_become_password'"]);
    let wrong = "--become-user guarded -e ansible_become_password=guess";
    expect(&mut becoming(&folder, wrong), 1, &["cannot become guarded: the password is wrong"]);
    expect(&mut becoming(&folder, "--become-user other --sandbox"), 2, &["--allow-commands"]);
    assert!(!folder.path("made").exists());
    expect(&mut becoming(&folder, "--become-user other"), 0, &[]);
    assert_eq!(folder.read("made"), "a");
}

#[test]
fn an_aws_task_with_become_has_the_other_users_credentials_and_is_traced() {
    let folder = with_sudo(
        "
  - name: Who
    aws_caller_info:
    environment: {AWS_SHARED_CREDENTIALS_FILE: '{{ keys }}'}",
    );
    let folder = folder.with("keys", "[default]\naws_access_key_id=a\naws_secret_access_key=b");
    let served = Served::start(&folder.path("world.yml").to_string_lossy());
    let words = format!(
        "--become-user other --region us-east-1 --endpoint-url {} --trace trace",
        served.url
    );
    expect(&mut becoming(&folder, &format!("{words} -e keys=/dev/null")), 2, &["credentials"]);
    let keys = folder.path("keys");
    expect(&mut becoming(&folder, &format!("{words} -e keys={}", keys.display())), 0, &[]);
    assert!(folder.read("trace").contains(r#""task":"Who""#));
}

#[test]
fn an_archive_changes_with_its_content_and_removes_only_what_it_holds() {
    let folder = project(
        "\n  - archive: {path: app/, dest: app/a.zip, format: zip, exclusion_patterns: ['*.env'], remove: '{{ remove | d(false) }}'}",
    );
    let folder = folder.with("app/lib/main.py", "1").with("app/keys.env", "");
    expect(&mut folder.settle("run site.yml"), 0, &["changed=1"]);
    let first = std::fs::read(folder.path("app/a.zip")).unwrap();
    let source = std::fs::File::options().write(true).open(folder.path("app/lib/main.py")).unwrap();
    source.set_modified(std::time::UNIX_EPOCH).unwrap();
    expect(&mut folder.settle("run site.yml"), 0, &["changed=0"]);
    let folder = folder.with("app/lib/main.py", "2");
    expect(&mut folder.settle("run site.yml --check -e remove=true"), 0, &["changed=1"]);
    assert_eq!(std::fs::read(folder.path("app/a.zip")).unwrap(), first);
    expect(&mut folder.settle("run site.yml -e remove=true"), 0, &["changed=1"]);
    assert_ne!(std::fs::read(folder.path("app/a.zip")).unwrap(), first);
    assert!(!folder.path("app/lib").exists() && folder.path("app/keys.env").exists());
}
