//! A refusal names its cause, and sends nobody to a runner that would refuse too.

use serde_json::json;

use crate::folder::Folder;
use crate::program::expect;

const WAY_OUT: &str = "settle ansible-playbook";

fn run(playbook: &str, status: i32, phrases: &[&str]) -> String {
    let folder = Folder::with_world(json!({})).with("site.yml", playbook);
    expect(&mut folder.sandboxed("run site.yml"), status, phrases)
}

fn task(task: &str, status: i32, phrase: &str) -> String {
    run(&format!("- hosts: localhost\n  tasks:\n  - {task}"), status, &[phrase])
}

#[test]
fn what_ansible_lacks_too_is_not_sent_there() {
    for (written, phrase) in [
        ("ec2:", "removed from Ansible; use 'amazon.aws.ec2_instance'"),
        ("amazon.aws.ec2_vol_facts:", "use 'amazon.aws.ec2_vol_info'"),
        ("amazon.aws.sns_topic:", "did you mean 'community.aws.sns_topic'?"),
        ("amazon.aws.ec2_vpc_security_group:", "did you mean 'amazon.aws.ec2_security_group'?"),
        ("community.aws.ecs_fargate:", "have a module 'community.aws.ecs_fargate'\n"),
        ("include: other.yml", "use 'include_tasks' or 'import_tasks'"),
        ("import_role: {name: absent}", "there is no role 'absent'"),
        ("{debug: , when: result | changed}", "write 'is changed'"),
        ("{debug: , sudo: true}", "replaced it with 'become'"),
    ] {
        let printed = task(written, 2, phrase);
        assert!(!printed.contains(WAY_OUT), "{printed}");
    }
    task("{ec2: , when: false}", 0, "skipping");
}

#[test]
fn a_real_module_is_no_misspelling() {
    for module in ["ec2_vpc_vgw", "ec2_eni_info", "kms_key", "ansible.windows.win_copy", "pip"] {
        let printed = task(&format!("{module}:"), 2, WAY_OUT);
        assert!(!printed.contains("did you mean"), "{printed}");
    }
    task("ec2_instance: {instance_tags: {}}", 2, "there is no option `instance_tags`\n");
}

#[test]
fn no_log_hides_values_and_not_the_kind_of_failure() {
    for (written, phrase) in [
        (
            "copy: {src: '{{ name }}.pem', dest: out}",
            "is missing (the task names '{{ name }}.pem')",
        ),
        ("include_vars: '{{ name }}.yml'", "site.yml:3: a file or folder is missing"),
        ("debug: {msg: \"{{ lookup('file', name) }}\"}", "a file or folder is missing"),
        ("debug: {msg: '{{ name }}{{ unset.key }}'}", "'unset' is undefined"),
        ("debug: {msg: '{{ name + 1 }}'}", "site.yml:3: a template"),
        ("copy: {dest: out, contnet: '{{ name }}'}", "did you mean 'content'?"),
    ] {
        let printed =
            task(&format!("{{{written}, no_log: true, vars: {{name: private}}}}"), 2, phrase);
        assert!(!printed.contains("private"), "{printed}");
    }
}

#[test]
fn what_cannot_be_omitted_names_the_variable_without_a_value() {
    let phrase = "'target' is undefined, and this cannot be omitted";
    run("- hosts: '{{ target | default(omit) }}'", 2, &[phrase]);
    task("import_tasks: '{{ target | default(omit) }}'", 2, phrase);
    task("{debug: , loop: '{{ target | default(omit) }}'}", 2, phrase);
}

#[test]
fn a_fact_that_settle_lacks_is_refused_unless_the_playbook_sets_it() {
    let read = "debug: {msg: '{{ ansible_default_ipv4 | default(0) }}'}";
    task(read, 2, "site.yml:3: the variable 'ansible_default_ipv4' is not supported");
    let set = "set_fact: {ansible_default_ipv4: mine}";
    task(&format!("{set}\n  - {read}"), 0, "mine");
    task(&format!("{read}\n  - {set}"), 2, "the variable 'ansible_default_ipv4' is not supported");
}
