//! A task in a process of its own, as under Ansible, whose reads are from before the last task's
//! change.

use serde_json::{Value, json};
use settle_wire::pacing::Pacer;
use tempfile::TempDir;

use crate::account::{Account, Ran};

/// Reads are fresh while a task waits for its own change, and stale for the next task's first two.
struct Machine {
    account: Account,
    folder: TempDir,
}

impl Machine {
    fn new() -> Self {
        let account = Account::new(
            "subnets: [{id: subnet-1, default: true}]
amis: [{id: ami-1}]
instances: [{id: i-1, tags: {team: a}}]
ec2_timing: {start: 1}
faults: [{kind: stale, seconds: 20, probability: 0}]",
        );
        Self { account, folder: TempDir::new().unwrap() }
    }

    async fn run(&self, module: &str, arguments: Value) -> Ran {
        let seed = self.account.sandbox.calls().len() as u64;
        let process = self.account.another_process(Pacer::shared(self.folder.path().into()), seed);
        process.run(module, arguments).await
    }

    async fn tag(&self, team: &str) -> Ran {
        self.run("ec2_tag", json!({"resource": "i-1", "tags": {"team": team}})).await
    }

    fn fall_behind(&self) {
        self.account.sandbox.add_faults("[{kind: stale, seconds: 20, count: 2}]").unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn undoing_the_last_task_is_not_taken_for_no_change() {
    let machine = Machine::new();
    machine.tag("b").await.changed();
    machine.fall_behind();
    assert_eq!(machine.tag("a").await.changed()["tags"]["team"], "a");
}

#[tokio::test(start_paused = true)]
async fn what_the_last_task_made_is_not_made_again() {
    let containers = json!([{"name": "web", "image": "web", "memory": 128}]);
    for (module, arguments) in [
        ("ec2_instance", json!({"name": "web", "image_id": "ami-1", "instance_type": "t3.micro"})),
        (
            "ecs_taskdefinition",
            json!({"state": "present", "family": "web", "containers": containers}),
        ),
    ] {
        let machine = Machine::new();
        machine.run(module, arguments.clone()).await.changed();
        machine.fall_behind();
        machine.run(module, arguments).await.unchanged();
    }
}

#[tokio::test(start_paused = true)]
async fn fresh_reads_cost_no_time_even_when_tasks_undo_one_another() {
    let machine = Machine::new();
    for team in ["b", "a", "a", "b", "b", "a"] {
        assert!(machine.tag(team).await.seconds < 1.0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_answer_that_is_true_again_is_believed_in_the_end() {
    let machine = Machine::new();
    machine.tag("b").await.changed();
    let tags = json!({"Resources": ["i-1"], "Tags": [{"Key": "team", "Value": "a"}]});
    machine.account.ask("CreateTags", tags);
    assert!(machine.tag("a").await.unchanged().seconds <= 62.0);
}
