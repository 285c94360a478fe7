//! A service as DescribeServices shows it.

use serde_json::{Value, json};
use settle_wire::api::ecs::DESCRIBE_SERVICES;
use settle_wire::model::Shape;

use super::service::{Deployment, Life, RolloutState, Service};
use super::settings::Controller;
use crate::context::Context;
use crate::ecs::tasks::{Status, Task};
use crate::ecs::{fill, members, merged};
use crate::time::Moment;

/// Whether a member of a request is also one of the service's description.
fn is_described(name: &str) -> bool {
    match DESCRIBE_SERVICES.output.member("services").map(|services| services.shape) {
        Some(Shape::List(item)) => {
            matches!(item.shape, Shape::Structure(it) if it.member(name).is_some())
        }
        _ => false,
    }
}

fn counts<'a>(tasks: impl Iterator<Item = &'a Task>, now: Moment) -> (usize, usize) {
    tasks.fold((0, 0), |(running, pending), task| match task.status(now) {
        Status::Running => (running + 1, pending),
        Status::Provisioning | Status::Pending => (running, pending + 1),
        _ => (running, pending),
    })
}

impl Service {
    pub fn describe(&self, with_tags: bool, context: &Context) -> Value {
        let (running, pending) = counts(self.tasks.iter(), context.now);
        let controller = self.settings.controller();
        let deployments = self.deployments.iter().enumerate();
        let rolling = (deployments.filter(|_| controller == Controller::Ecs))
            .map(|(position, it)| self.describe_deployment(it, position == 0, context));
        let task_sets = self.deployments.iter().map(|it| self.describe_task_set(it, context));
        let events = (self.events.iter()).map(
            |it| json!({"id": it.id, "createdAt": context.time(it.at), "message": it.message}),
        );
        let linked_role = "role/aws-service-role/ecs.amazonaws.com/AWSServiceRoleForECS";
        let needs_role =
            !self.settings.load_balancers.is_empty() || self.settings.launch.network.is_some();
        let role = match self.request["role"].as_str().filter(|role| !role.is_empty()) {
            Some(arn) if arn.starts_with("arn:") => Some(arn.to_owned()),
            Some(name) => Some(context.identity.arn("iam", &format!("role/{name}"))),
            None => needs_role.then(|| context.identity.arn("iam", linked_role)),
        };
        let mut description = json!({
            "serviceArn": self.arn,
            "serviceName": self.name,
            "clusterArn": self.cluster_arn(context),
            "status": match self.life {
                Life::Active => "ACTIVE",
                Life::Draining(_) => "DRAINING",
                Life::Inactive => "INACTIVE",
            },
            "desiredCount": self.desired,
            "runningCount": running,
            "pendingCount": pending,
            "platformFamily": self.settings.launch.platform_family(),
            "taskSets": (controller != Controller::Ecs).then(|| task_sets.collect::<Value>()),
            "deployments": rolling.collect::<Value>(),
            "roleArn": role,
            "events": events.collect::<Value>(),
            "createdAt": context.time(self.created),
            "tags": (with_tags && !self.tags.0.is_empty()).then(|| self.tags.describe()),
            "createdBy": context.identity.caller(),
        });
        let mut settings = members(&self.settings.document);
        settings.retain(|name, _| is_described(name));
        // Only under ECS's own controller does a service go on showing LATEST.
        let actual = self.settings.launch.actual_platform_version();
        if let Some(version) = actual.filter(|_| controller == Controller::CodeDeploy) {
            description["platformVersion"] = version.into();
        }
        fill(&mut description, settings.into());
        description
    }

    fn cluster_arn(&self, context: &Context) -> String {
        context.identity.arn("ecs", &format!("cluster/{}", self.cluster))
    }

    /// What deployments and task sets both show.
    fn describe_tasks_of(&self, deployment: &Deployment, more: Value, context: &Context) -> Value {
        let launch = &deployment.revision.launch;
        let own = self.tasks.iter().filter(|task| deployment.owns(task));
        let (running, pending) = counts(own, context.now);
        let mut description = json!({
            "id": deployment.id,
            "taskDefinition": deployment.revision.definition.arn,
            "pendingCount": pending,
            "runningCount": running,
            "createdAt": context.time(deployment.created),
            "updatedAt": context.time(deployment.updated),
            "platformVersion": launch.actual_platform_version(),
            "platformFamily": launch.platform_family(),
        });
        fill(&mut description, json!(launch));
        merged(members(&description), more)
    }

    fn describe_deployment(
        &self,
        deployment: &Deployment,
        primary: bool,
        context: &Context,
    ) -> Value {
        let has_state = !self.settings.is_behind_classic_balancer();
        let live = self.count(|task| deployment.owns(task) && task.is_live(context.now));
        let member = |name| deployment.revision.members.get(name);
        let more = json!({
            "status": if primary { "PRIMARY" } else { "ACTIVE" },
            "desiredCount": if primary { self.desired } else { live },
            "failedTasks": deployment.failed_tasks,
            "rolloutState": has_state.then_some(deployment.state),
            "rolloutStateReason": has_state.then_some(&deployment.reason),
            "serviceConnectConfiguration": member("serviceConnectConfiguration"),
            "volumeConfigurations": member("volumeConfigurations"),
            "vpcLatticeConfigurations": member("vpcLatticeConfigurations"),
        });
        self.describe_tasks_of(deployment, more, context)
    }

    fn describe_task_set(&self, deployment: &Deployment, context: &Context) -> Value {
        let resource = format!("task-set/{}/{}/{}", self.cluster, self.name, deployment.id);
        let ready = self.count(|task| task.is_ready(context.now));
        let stable = deployment.state == RolloutState::Completed && ready == self.desired;
        let more = json!({
            "taskSetArn": context.identity.arn("ecs", &resource),
            "serviceArn": self.arn,
            "clusterArn": self.cluster_arn(context),
            "status": "PRIMARY",
            "computedDesiredCount": self.desired,
            "loadBalancers": deployment.revision.members.get("loadBalancers"),
            "scale": {"value": 100.0, "unit": "PERCENT"},
            "stabilityStatus": if stable { "STEADY_STATE" } else { "STABILIZING" },
        });
        self.describe_tasks_of(deployment, more, context)
    }
}
