//! A rollout as a terminal shows it: new and old tasks, each with its health.

use settle_engine::picture::{Mark, Row};
use settle_engine::prelude::*;

use super::record::Rollout;
use super::targets::Condition;
use crate::ecs::task_view::{Health, Task, TaskStatus};

const FAILURES_SHOWN: usize = 3;
const ID_LENGTH: usize = 8;

impl Rollout {
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for deployment in &self.service.deployments {
            let is_ours = self.current().is_some_and(|ours| ours.id == deployment.id);
            let (revision, running) =
                (name_in(&deployment.task_definition), deployment.running_count);
            rows.push(if is_ours {
                let state = format!("{running} of {} running", self.service.desired_count);
                Row::new(0, Mark::Working, format!("new {revision}"), state)
                    .lasting(deployment.created_at.0, self.now)
            } else {
                Row::new(0, Mark::Leaving, format!("old {revision}"), format!("{running} running"))
            });
            let mut tasks: Vec<&Task> = (self.known_tasks())
                .filter(|task| task.started_by.as_ref() == Some(&deployment.id))
                .filter(|task| task.last_status != TaskStatus::Stopped && !task.has_failed())
                .collect();
            tasks.sort_by_key(|task| task.created_at);
            tasks.extend(self.failed_tasks().into_iter().filter(|_| is_ours).take(FAILURES_SHOWN));
            rows.extend(tasks.into_iter().map(|task| self.row(task, is_ours)));
        }
        rows
    }

    fn row(&self, task: &Task, is_ours: bool) -> Row {
        let worst = self.memberships(task).into_iter().flatten().max_by_key(|it| it.condition);
        let (mark, state) = match (task.last_status, worst) {
            _ if task.has_failed() => (Mark::Failed, task.kind_of_failure().into()),
            _ if !task.is_wanted() => (Mark::Leaving, "draining".into()),
            _ if !is_ours => (Mark::Done, "serving".into()),
            (TaskStatus::Running, _) if task.health_status == Health::Unhealthy => {
                (Mark::Failed, "unhealthy".into())
            }
            (TaskStatus::Running, Some(member)) => {
                let mark = match member.condition {
                    Condition::Healthy | Condition::Unchecked => Mark::Done,
                    Condition::Pending => Mark::Working,
                    Condition::Unhealthy | Condition::Unusable => Mark::Failed,
                };
                (mark, format!("{}: {}", member.group_name(), member.health.in_brief()))
            }
            (TaskStatus::Running, None) if task.health_status == Health::Healthy => {
                (Mark::Done, "healthy".into())
            }
            (TaskStatus::Running, None) => (Mark::Working, "running".into()),
            _ => (Mark::Working, "starting".into()),
        };
        let row = Row::new(1, mark, task.id().chars().take(ID_LENGTH).collect::<String>(), state);
        let end = task.ended_at().map_or(self.now, |ended| ended.0);
        if is_ours { row.lasting(task.created_at.0, end) } else { row }
    }
}
