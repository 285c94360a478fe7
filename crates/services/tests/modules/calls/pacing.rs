//! Buckets that are tighter than AWS says, and a pacing folder that cannot be believed.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;
use settle_wire::pacing::Pacer;

use super::throttled_share;
use crate::account::{Account, Ran};
use crate::ecs_service::shop;

async fn read(process: &Account) -> Ran {
    process.run("ecs_taskdefinition_info", json!({"task_definition": "web"})).await.unchanged()
}

fn process(account: &Account, folder: &Path, seed: u64) -> Account {
    account.another_process(Pacer::shared(folder.to_owned()), seed)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_dozen_processes_learn_the_rate_of_a_far_tighter_bucket() {
    for (scale, latency) in [(0.05, 0.0), (0.1, 0.0), (0.1, 0.1), (0.25, 0.05)] {
        let world = format!("rate_limits: {{scale: {scale}}}\nlatency: {latency}");
        let (folder, account) = (tempfile::tempdir().unwrap(), shop("", &world));
        let started = account.clock.now();
        let ten_reads = async |seed| {
            let process = process(&account, folder.path(), seed);
            for _ in 0..10 {
                read(&process).await;
            }
        };
        join_all((0..12).map(ten_reads)).await;
        let (share, seconds) = (throttled_share(&account), account.clock.since(started));
        let least = (120.0 - 50.0 * scale) / (20.0 * scale);
        assert!(share < 0.25, "{world}: {share}");
        assert!(seconds.as_secs_f64() < 1.05 * least, "{world}: {seconds:?} for {least}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pacing_file_with_impossible_numbers_holds_up_nothing() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", ""));
    read(&process(&account, folder.path(), 1)).await;
    let [bucket] = &files(folder.path())[..] else { panic!("one call has one bucket") };
    let (sound, now) = (fs::read(bucket).unwrap(), account.clock.now().as_second() as f64);
    for number in [1e18, 5000.0, -1e18, f64::NAN, f64::INFINITY, now + 1e6] {
        for position in 0..sound.len() / 8 {
            let mut bytes = sound.clone();
            bytes[position * 8..][..8].copy_from_slice(&number.to_le_bytes());
            fs::write(bucket, bytes).unwrap();
            account.pass(1).await;
            let ran = read(&process(&account, folder.path(), 2)).await;
            assert_eq!(ran.seconds, 0.0, "{number} at {position}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_turns_of_killed_processes_are_not_waited_for() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", ""));
    let killed = process(&account, folder.path(), 1);
    read(&killed).await;
    for _ in 0..500 {
        tokio::task::unconstrained(read(&killed)).now_or_never();
    }
    let ran = read(&process(&account, folder.path(), 2)).await;
    assert!(ran.seconds < 3.0, "{} s", ran.seconds);
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_for_a_turn_is_reported() {
    let account = shop("", "");
    let reads = join_all((0..250).map(|_| read(&account))).await;
    let is_told = |ran: &Ran| ran.progress.iter().any(|line| line.contains("rate limit"));
    assert!(!is_told(&reads[60]) && is_told(&reads[249]), "{:?}", reads[249].progress);
}

#[tokio::test(start_paused = true)]
async fn notes_that_would_never_end_are_not_believed() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", ""));
    let tag = async |value: &str, seed| {
        let task = json!({"cluster_name": "shop", "tags": {"team": value}});
        let process = process(&account, folder.path(), seed);
        let ran = tokio::select! {
            ran = process.run("ecs_tag", task) => ran,
            () = account.pass(100) => panic!("the task stalls"),
        };
        ran.changed()
    };
    tag("one", 2).await;
    tag("two", 3).await;
    let notes = folder.path().join("notes");
    let marks = fs::read_to_string(&notes).unwrap();
    let endless = marks.lines().map(|line| line.split(' ').next().unwrap().to_owned());
    fs::write(&notes, endless.map(|mark| mark + " 99999999999\n").collect::<String>()).unwrap();
    let cluster = "arn:aws:ecs:us-east-1:123456789012:cluster/shop";
    let tags = json!([{"key": "team", "value": "one"}]);
    account.ask("ecs:TagResource", json!({"resourceArn": cluster, "tags": tags}));
    assert!(tag("three", 4).await.seconds < 5.0);
}
