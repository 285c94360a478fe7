//! ECS does not show how CodeDeploy's deployments stand, but it shows whether the service is down.

use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::Ending;
use super::record::Rollout;
use crate::ecs::service::view::Deployment;
use crate::ecs::task_view::Task;

impl Rollout {
    /// `None` once as many tasks run as the service wants, and have outlived its crashes.
    pub fn outside_trouble(&self) -> Option<Status<Ending>> {
        if !self.watches_outside {
            return None;
        }
        let desired = self.service.desired_count;
        // The events mix the tasks of all task sets, so only tasks that can be read show a loop.
        let probation = self.tasks.as_ref().map(|_| self.probation(&Deployment::default()));
        let probation = probation.unwrap_or_default();
        let is_young = |task: &&Task| {
            !probation.is_zero()
                && task.started_at.is_none_or(|at| later(at.0, probation) > self.now)
        };
        let (live, young) = (self.live_tasks().count(), self.live_tasks().filter(is_young).count());
        let running = self.service.running_count;
        let proven = if probation.is_zero() { running } else { running.min(live - young) };
        if proven >= desired {
            return None;
        }
        Some(match self.crash_loop(live) {
            Some(symptom) => {
                let cause = format!("Service {} is failing: {symptom}", self.name.key());
                Status::Failed(Finding::failed(cause))
            }
            None if running >= desired => Status::Waiting("watching that its tasks stay up".into()),
            None => Status::Waiting(format!("{running} of {desired} tasks running")),
        })
    }
}
