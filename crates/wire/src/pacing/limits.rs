//! AWS's published rate limits, as burst and refill per second, for each account and region.

use serde_json::Value;

use crate::model::Operation;

#[derive(Debug, Clone)]
pub(super) struct Limit {
    pub name: String,
    pub burst: f64,
    pub refill: f64,
    /// The tokens that one call takes.
    pub cost: f64,
}

impl Limit {
    pub fn new(name: &str, burst: u16, refill: u16) -> Self {
        Self { name: name.to_owned(), burst: burst.into(), refill: refill.into(), cost: 1.0 }
    }

    pub fn for_waits(&self, share: f64) -> Self {
        let name = format!("{} (waits)", self.name);
        Self { name, burst: self.burst * share, refill: self.refill * share, cost: self.cost }
    }
}

/// Every bucket that a call draws from.
pub(super) fn of(operation: &Operation) -> Vec<Limit> {
    let name = operation.name;
    match operation.service.name {
        "ec2" => vec![ec2(name, operation.only_reads())],
        "ecs" => vec![ecs(name)],
        // Reads have the same limit as the whole account, so that one bucket stands for both.
        "elbv2" if operation.only_reads() => vec![Limit::new("account", 40, 10)],
        "elbv2" => vec![Limit::new("account", 40, 10), Limit::new("writes", 20, 3)],
        "lambda" if name == "GetFunction" => vec![Limit::new(name, 100, 100)],
        "lambda" if name == "GetPolicy" => vec![Limit::new(name, 15, 15)],
        "lambda" => vec![Limit::new("control plane", 15, 15)],
        "s3" => vec![Limit::new("account", 3500, 3500)],
        "logs" => vec![Limit::new(name, 10, 10)],
        "sts" => vec![Limit::new("account", 600, 600)],
        // Nothing is published: start from a guess, and let throttling correct it.
        _ => vec![Limit::new("account", 50, 10)],
    }
}

/// EC2 also counts the instances that a call launches or moves.
pub(super) fn on_instances(operation: &Operation, input: &Value) -> Option<Limit> {
    let listed = || Some(input.get("InstanceIds")?.as_array()?.len() as f64);
    let (count, refill) = match (operation.service.name, operation.name) {
        ("ec2", "RunInstances") => (input.get("MaxCount")?.as_f64()?, 2),
        ("ec2", "StartInstances") => (listed()?, 2),
        ("ec2", "StopInstances" | "TerminateInstances") => (listed()?, 20),
        _ => return None,
    };
    let limit = Limit::new(&format!("{} (instances)", operation.name), 1000, refill);
    Some(Limit { cost: count.clamp(1.0, limit.burst), ..limit })
}

/// Each action has a bucket of its own.
fn ec2(action: &str, reads: bool) -> Limit {
    let (burst, refill) = match action {
        "RunInstances" | "StartInstances" => (5, 2),
        "CreateTags" | "DeleteTags" => (100, 10),
        "TerminateInstances" => (100, 5),
        _ if reads => (100, 20),
        _ => (50, 5),
    };
    Limit::new(action, burst, refill)
}

/// The actions of a category share one bucket.
fn ecs(action: &str) -> Limit {
    let (category, burst, refill) = match action {
        "DescribeTaskDefinition" | "ListTaskDefinitions" => ("task definition read", 50, 20),
        "RegisterTaskDefinition" | "DeregisterTaskDefinition" => ("task definition modify", 20, 1),
        "DescribeServices" | "ListServices" => ("service read", 100, 20),
        "CreateService" | "UpdateService" | "DeleteService" => ("service modify", 50, 5),
        "DescribeTasks" | "ListTasks" | "DescribeContainerInstances" => {
            ("cluster resource read", 100, 20)
        }
        "RunTask" | "StartTask" | "StopTask" => ("cluster resource modify", 100, 40),
        "DescribeClusters" => ("cluster read", 50, 20),
        "CreateCluster" | "DeleteCluster" | "PutClusterCapacityProviders" => {
            ("cluster modify", 20, 1)
        }
        "ListTagsForResource" => ("tag read", 50, 20),
        "TagResource" | "UntagResource" => ("tag modify", 20, 10),
        other => (other, 20, 1),
    };
    Limit::new(category, burst, refill)
}
