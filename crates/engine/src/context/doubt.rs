//! The way on when a write got no answer, or when touch with AWS is lost after one.

use serde::Deserialize;
use serde_json::Value;
use settle_wire::model::Operation;

use super::Context;
use crate::subject::Kind;
use crate::view::name_in;
use crate::wait::{Awaited, Resume};

/// The members by which writes name their subject.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Write {
    #[serde(alias = "clusterName")]
    cluster: Option<String>,
    #[serde(alias = "serviceName")]
    service: String,
    task_definition: String,
    force_new_deployment: bool,
    family: String,
    #[serde(rename = "InstanceIds")]
    instances: Vec<String>,
    #[serde(rename = "ClientToken")]
    token: Option<String>,
    #[serde(rename = "FunctionName")]
    function: String,
    #[serde(rename = "StackName")]
    stack: String,
    #[serde(rename = "ChangeSetName")]
    change_set: String,
    #[serde(rename = "TargetGroupArn")]
    target_group: String,
    #[serde(rename = "KeyName")]
    key_pair: String,
}

impl Write {
    fn cluster(&self) -> &str {
        self.cluster.as_deref().map_or("default", name_in)
    }

    /// The wait that succeeds only if the write was carried out.
    fn awaited(&self, action: &str) -> Option<Awaited> {
        let one = |kind, name: &str, state| Awaited::new(kind, [name.to_owned()], state);
        let instances = |state| Awaited::new(Kind::Instance, self.instances.clone(), state);
        let service = format!("{}/{}", self.cluster(), name_in(&self.service));
        let revision = name_in(&self.task_definition);
        Some(match action {
            "ecs:CreateCluster" => one(Kind::Cluster, self.cluster(), "active"),
            "ecs:DeleteCluster" => one(Kind::Cluster, self.cluster(), "deleted"),
            "ecs:CreateService" => one(Kind::Service, &service, "stable"),
            "ecs:UpdateService" if revision.contains(':') => Awaited {
                task_definition: Some(revision.into()),
                ..one(Kind::Service, &service, "stable")
            },
            "ecs:DeleteService" => one(Kind::Service, &service, "deleted"),
            "ec2:StartInstances" => instances("running"),
            "ec2:StopInstances" => instances("stopped"),
            "ec2:TerminateInstances" => instances("terminated"),
            "lambda:CreateFunction" => one(Kind::Function, &self.function, "ready"),
            "lambda:DeleteFunction" => one(Kind::Function, &self.function, "deleted"),
            "cloudformation:CreateChangeSet" => {
                one(Kind::ChangeSet, &format!("{}/{}", self.stack, self.change_set), "ready")
            }
            "elasticloadbalancing:DeleteTargetGroup" => {
                one(Kind::TargetGroup, &self.target_group, "deleted")
            }
            _ => return None,
        })
    }

    /// For a write that a second run may make again: the read that shows what it did.
    fn trace(&self, context: &Context<'_>, action: &str) -> Option<Resume> {
        let by_token = self.token.as_ref().map(|token| format!("Name=client-token,Values={token}"));
        let command = match action {
            "ecs:RunTask" | "ecs:StartTask" => {
                vec!["ecs", "list-tasks", "--cluster", self.cluster()]
            }
            "ecs:UpdateService" if self.force_new_deployment => {
                vec![
                    "ecs",
                    "describe-services",
                    "--cluster",
                    self.cluster(),
                    "--services",
                    &self.service,
                ]
            }
            "ecs:RegisterTaskDefinition" => {
                vec!["ecs", "describe-task-definition", "--task-definition", &self.family]
            }
            "ec2:RunInstances" => {
                let filter = by_token
                    .as_deref()
                    .unwrap_or("Name=instance-state-name,Values=pending,running");
                vec!["ec2", "describe-instances", "--filters", filter]
            }
            "ec2:RequestSpotInstances" => vec!["ec2", "describe-spot-instance-requests"],
            "ec2:RebootInstances" => {
                let name = "AttributeKey=EventName,AttributeValue=RebootInstances";
                vec!["cloudtrail", "lookup-events", "--lookup-attributes", name]
            }
            _ => return None,
        };
        let advice = format!("Running the task again may repeat {action}, so look first");
        Some(Resume::read(context, &advice, &command))
    }
}

impl Context<'_> {
    /// To run the task again, unless that may repeat something that it has done.
    pub fn rerun(&self) -> Resume {
        self.ledger().instead_of_rerun.clone().unwrap_or_else(Resume::rerun)
    }

    /// For [`Finding::midway`](crate::finding::Finding::midway).
    pub fn steps_left(&self) -> String {
        format!("The task has steps left after that. {}", self.rerun().steps())
    }

    /// Notes a write that was carried out, or may have been.
    pub(super) fn note_write(&self, operation: &Operation, input: &Value) {
        let write = Write::deserialize(input).unwrap_or_default();
        if let Some(trace) = write.trace(self, &operation.action()) {
            self.ledger().instead_of_rerun = Some(trace);
        }
    }

    /// The way on from a write that was sent and not answered.
    pub(super) fn unanswered(&self, operation: &Operation, input: &Value) -> Resume {
        let (write, action) = (Write::deserialize(input).unwrap_or_default(), operation.action());
        if action == "ec2:CreateKeyPair" {
            // Another run would find the key pair, and call all well.
            let advice = "If this shows the key pair, its private key is lost, so delete it before the task runs again";
            let command = ["ec2", "describe-key-pairs", "--key-names", &write.key_pair];
            return Resume::read(self, advice, &command);
        }
        let rerun = write.trace(self, &action).unwrap_or_else(|| self.rerun());
        match write.awaited(&action) {
            Some(awaited) => Resume::wait_with("See whether it was carried out", self, &awaited)
                .and(rerun.steps()),
            None => rerun,
        }
    }
}
