//! What the scheduler says in its events: why it launches nothing, or why it gave up.

use settle_engine::cause::{Wording, by_wording, says};
use settle_engine::prelude::*;

#[rustfmt::skip]
const WORDINGS: &[Wording] = &[
    Wording(&["no container instances were found"], "no-instances", "the cluster has no container instances", "Add instances whose agent joins this cluster, or use Fargate: the default launch type is EC2."),
    Wording(&["insufficient memory", "resource:memory"], "no-memory", "no instance has enough memory free for a task", "Add capacity, or ask for less: fewer or smaller tasks, or a lower `minimum_healthy_percent`."),
    Wording(&["insufficient cpu", "resource:cpu"], "no-cpu", "no instance has enough CPU free for a task", "Add capacity, or ask for less: fewer or smaller tasks, or a lower `minimum_healthy_percent`."),
    Wording(&["already using a port", "resource:ports"], "port-in-use", "the task's fixed host port is taken on every instance that could run it", "Use a dynamic host port (0), add an instance, or lower `minimum_healthy_percent` so that an old task makes room."),
    Wording(&["resource:eni"], "no-interfaces", "no instance can take another network interface", "Turn on `awsvpcTrunking`, or add instances."),
    Wording(&["missing an attribute"], "missing-attribute", "no instance has an attribute that the task requires", "Compare the task definition's `requiresAttributes` with the instances'. An old agent, or an instance outside the task's subnets, is the usual reason."),
    Wording(&["placement constraint unsatisfied"], "placement-constraint", "no instance meets the service's placement constraints", "Add an instance that does, or relax the constraints."),
    Wording(&["deployment configuration"], "deployment-limits", "the service may neither start an extra task nor stop an old one", "Raise `maximum_percent` or lower `minimum_healthy_percent`, far enough to make one whole task."),
    Wording(&["limit on the number of vcpus", "limit on the number of tasks"], "fargate-quota", "the account has reached its quota of running tasks or vCPUs", "Stop other tasks, or raise the quota in Service Quotas."),
    Wording(&["capacity is unavailable"], "fargate-capacity", "Fargate has no capacity for the task at present", "Add subnets in other zones, or put FARGATE beside FARGATE_SPOT."),
    Wording(&["unable to assume the role"], "role-trust", "ECS may not assume one of the task's roles", "Let the role trust ecs-tasks.amazonaws.com, and check its ARN."),
];

/// Whether ECS says in this event that it cannot launch tasks.
pub(in crate::ecs) fn is_blockage(event: &str) -> bool {
    says(event, &["unable to place", "unable to stop or start tasks", "failed to launch a task"])
}

pub(in crate::ecs) fn placement(event: &str) -> Cause {
    by_wording(WORDINGS, event).unwrap_or_else(Cause::unclear)
}

/// `reason` is why ECS failed the deployment.
pub(in crate::ecs) fn alarm(reason: &str, alarms: &[String]) -> Option<Cause> {
    let names = alarms.iter().map(String::as_str);
    let history: Vec<&str> =
        ["cloudwatch", "describe-alarms", "--alarm-names"].into_iter().chain(names).collect();
    let statement = format!("one of the deployment's alarms fired ({})", alarms.join(", "));
    (says(reason, &["alarm"]) && !alarms.is_empty())
        .then(|| Cause::certain("alarm", statement).run("See what they measure", &history))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schedulers_words_lead_to_their_rules() {
        for (event, rule) in [
            ("encountered error \"RESOURCE:ENI\".", "no-interfaces"),
            ("is missing an attribute required by your task.", "missing-attribute"),
            (
                "encountered error \"MemberOf placement constraint unsatisfied.\"",
                "placement-constraint",
            ),
            (
                "Reason: You've reached the limit on the number of vCPUs you can run concurrently.",
                "fargate-quota",
            ),
            ("Reason: Capacity is unavailable at this time.", "fargate-capacity"),
            ("has insufficient CPU units available.", "no-cpu"),
            ("Reason: something new.", ""),
        ] {
            assert_eq!(placement(event).rule, rule);
        }
    }
}
