//! `settle why` and `settle wait` from end to end, and what CI systems get.

use std::process::Command;

use serde_json::Value;

use crate::program::{expect, settle};

fn in_world(words: &str, world: &str) -> Command {
    let mut command = settle();
    command.args(words.split(' ')).arg(format!("--sandbox={world}"));
    command
}

#[test]
fn the_exit_status_tells_healthy_from_failed_from_unknown() {
    for (words, world, status, phrase) in [
        ("why service shop/web", "healthy", 0, "Nothing is wrong"),
        (
            "why arn:aws:ecs:us-east-1:123456789012:service/shop/web",
            "security-group",
            1,
            "authorize-security-group-ingress",
        ),
        ("why service web", "healthy", 3, "Cannot tell. There is no active service default/web"),
        ("why web", "healthy", 2, "does not say what kind"),
        ("why service", "healthy", 2, "which service?"),
        ("why queue shop", "healthy", 2, "`queue` is not one of"),
        ("why service shop/web shop/api", "healthy", 2, "takes one name"),
        ("why cluster shop --region us-east-1 # with the keys", "healthy", 0, "is active"),
        ("wait cluster shop --region us-east-1 # with the keys", "healthy", 0, "shop: active"),
        ("why cluster shop", "healthy", 0, "cluster shop is active"),
        ("wait target-group web", "healthy", 0, "targets healthy"),
        (
            "wait target-group web --target i-1:80 --target i-2 --timeout 1",
            "healthy",
            3,
            "--for healthy --target i-1:80 --target i-2",
        ),
        ("wait stack shop --since yesterday", "healthy", 2, "such as 2027-01-15T12:00:00Z"),
        ("wait service shop/web --request-token a", "healthy", 2, "only a stack"),
        (
            "why service shop/web --assume-role arn:aws:iam::123456789012:role/none",
            "healthy",
            2,
            "sts:AssumeRole",
        ),
        ("wait service web --cluster shop --timeout 1m30s", "healthy", 0, "shop/web: deployment"),
        (
            "wait service shop/web",
            "image-missing",
            1,
            "because the image example/web:2 does not exist",
        ),
        (
            "wait service shop/web --for deleted --timeout 2",
            "healthy",
            3,
            "settle wait service shop/web --for deleted --region us-east-1",
        ),
        ("wait service shop/web --timeout soon", "healthy", 2, "such as 90s"),
    ] {
        expect(&mut in_world(words, &format!("gallery/service-{world}.yml")), status, &[phrase]);
    }
}

#[test]
fn a_missing_region_is_a_refusal_and_no_unknown_outcome() {
    for verb in ["why", "wait"] {
        expect(settle().args([verb, "service", "shop/web"]), 2, &["no region is set"]);
    }
}

#[test]
fn json_names_the_rule_and_log_lines_show_only_when_asked_for() {
    let mut why = in_world("why service shop/web --json", "gallery/service-crash-loop.yml");
    let result: Value = serde_json::from_slice(&why.output().unwrap().stdout).unwrap();
    assert_eq!(result["finding"]["because"][0]["rule"], "application-exits");
    assert!(!result.to_string().contains("DATABASE_URL"));
    expect(why.env("SETTLE_LOGS", "1"), 1, &["DATABASE_URL"]);
}

#[test]
fn github_actions_gets_one_annotation_whatever_the_logs_say() {
    let folder = tempfile::tempdir().unwrap();
    let (world, summary) = (folder.path().join("world.yml"), folder.path().join("summary.md"));
    let crashes = std::fs::read_to_string("../../gallery/service-crash-loop.yml").unwrap();
    let hostile = r"\e[2J\r::error::a\n::stop-commands::b ##[error]c ##vso[task.d]";
    let forged = format!("cannot_start: \"{hostile}\"");
    for text in [crashes.replace("fatal:", hostile), crashes.replace("exits_after: 4", &forged)] {
        std::fs::write(&world, text).unwrap();
        let mut why = in_world("why service shop/web", world.to_str().unwrap());
        why.env("GITHUB_ACTIONS", "true")
            .env("GITHUB_STEP_SUMMARY", &summary)
            .env("SETTLE_LOGS", "1");
        let text = expect(
            &mut why,
            1,
            &["stop-commands", "\n::error title=settle why service shop/web::"],
        );
        assert_eq!(
            text.lines().filter(|line| line.trim_start().starts_with("::")).count(),
            1,
            "{text}"
        );
        assert!(!["\x1b", "\r", "##[", "##vso["].iter().any(|it| text.contains(it)), "{text}");
    }
    assert_eq!(std::fs::read_to_string(summary).unwrap().matches("Not settled").count(), 2);
}

#[test]
fn an_annotation_leads_with_what_went_wrong() {
    for (words, status, lead) in [
        ("wait service web gone --cluster shop --timeout 1", 3, "::Outcome unknown."),
        ("wait service shop/web --for ready", 2, "::The service states are"),
    ] {
        let mut wait = in_world(words, "gallery/service-healthy.yml");
        expect(wait.env("GITHUB_ACTIONS", "true"), status, &["::error title=", lead]);
    }
}

#[test]
fn a_failed_run_is_annotated_at_its_task() {
    let mut run =
        in_world("run examples/ecs-rollback/playbook.yml", "examples/ecs-rollback/world.yml");
    let annotation = "::error file=examples/ecs-rollback/playbook.yml,line=7,title=";
    expect(
        run.env("GITHUB_ACTIONS", "true"),
        1,
        &[annotation, "%0A  because the application answers GET"],
    );
}
