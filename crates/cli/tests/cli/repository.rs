//! `examples/repository` under `settle run`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::program::{Served, expect, settle};

/// Both environments' vaulted passwords end in this.
const SECRET: &str = "otter-lantern-41";

fn run(playbook: impl AsRef<Path>) -> Command {
    let mut command = settle();
    let folder = command.get_current_dir().unwrap().join("examples/repository");
    command.current_dir(folder).arg("run").arg(playbook.as_ref());
    command
}

/// The number of changed tasks on each host's line of the recap.
fn changes(text: &str) -> Vec<&str> {
    text.split_whitespace().filter_map(|word| word.strip_prefix("changed=")).collect()
}

#[test]
fn both_environments_are_deployed_and_a_second_run_changes_nothing() {
    let served = Served::start("examples/repository/world.yml");
    for (flags, changed) in [
        (vec!["--check"], "6"),
        (vec![], "6"),
        (vec![], "0"),
        (vec!["--check"], "0"),
        // A new password is uploaded, and the tasks are started again.
        (vec!["-e", r#"{"database_password": "2-{{ vault_database_password }}"}"#], "2"),
    ] {
        let mut command = run("site.yml");
        command.env("AWS_ENDPOINT_URL", &served.url).args(["--diff", "-vvv"]).args(flags);
        let text = expect(&mut command, 0, &[]);
        assert_eq!(changes(&text), [changed; 2], "{text}");
        assert!(!text.contains(SECRET) && !text.contains("X-Amz-Signature"), "{text}");
    }

    let folder = tempfile::tempdir().unwrap();
    let playbook = folder.path().join("fetch.yml");
    let get = "{bucket: shop-production-settings, object: web.env, mode: get, dest: web.env}";
    fs::write(
        &playbook,
        format!("- {{hosts: localhost, gather_facts: false, tasks: [s3_object: {get}]}}"),
    )
    .unwrap();
    expect(run(&playbook).env("AWS_ENDPOINT_URL", &served.url), 0, &[]);
    assert_eq!(
        fs::read_to_string(folder.path().join("web.env")).unwrap(),
        format!(
            "STAGE=production
DATABASE_URL=postgres://shop:2-production-{SECRET}@db.production.example/shop
FEATURE_GIFT_CARDS=off
FEATURE_REVIEWS=on
"
        )
    );
}

#[test]
fn a_failure_in_staging_spares_production_and_prints_no_secret() {
    for flag in ["-vvv", "--json"] {
        let mut command = run("site.yml");
        command.args(["--sandbox=world.yml", "--diff", flag, "-e", "release=unhealthy"]);
        let text = expect(&mut command, 1, &["503", "shop-staging-settings"]);
        assert!(!text.contains(SECRET) && !text.contains("shop-production-"), "{text}");
    }
}
