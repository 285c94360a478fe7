//! CloudFormation: stacks that are built over time, and change sets.

mod behaviour;
mod change_sets;
mod changes;
mod describe;
mod naming;
mod policy;
mod revision;
mod run;
mod scope;
mod stack;
mod writes;

use std::sync::Arc;

use serde_json::Value;

use crate::cloudwatch::Throttle;
use crate::context::Context;
use crate::ecs::Ecs;
use crate::elb::Elb;
use crate::fault::{Fault, Reply, view};
use crate::s3::S3;
use crate::ssm::Ssm;
pub use behaviour::{Behaviour, StackEntry};
use change_sets::ChangeSet;
use stack::Stack;

#[derive(Clone)]
pub struct CloudFormation {
    behaviour: Arc<Behaviour>,
    /// Deleted ones stay, so a position names a stack for good.
    stacks: Vec<Stack>,
    change_sets: Vec<Arc<ChangeSet>>,
    /// The most Lambda executions that custom resources have wanted at once, granted or not.
    pub most_executions: usize,
    /// The calls to handlers that Lambda has throttled.
    pub throttles: Vec<Throttle>,
}

/// The services that stacks draw on.
pub struct Neighbours<'a> {
    pub ecs: &'a mut Ecs,
    pub elb: &'a Elb,
    pub s3: &'a S3,
    pub ssm: &'a Ssm,
    /// Lambda's quota, less what functions outside any stack have reserved.
    pub executions: usize,
}

impl CloudFormation {
    pub fn new(behaviour: Behaviour) -> Self {
        let behaviour = Arc::new(behaviour);
        Self {
            behaviour,
            stacks: Vec::new(),
            change_sets: Vec::new(),
            most_executions: 0,
            throttles: Vec::new(),
        }
    }

    pub fn call(
        &mut self,
        operation: &str,
        input: &Value,
        neighbours: &Neighbours,
        context: &mut Context,
    ) -> Reply {
        match operation {
            "CreateStack" => self.create_stack(view(input)?, neighbours, context),
            "UpdateStack" => self.update_stack(view(input)?, neighbours, context),
            "DeleteStack" => self.delete_stack(view(input)?, context),
            "UpdateTerminationProtection" => self.protect(view(input)?),
            "SetStackPolicy" => self.set_policy(view(input)?),
            "CreateChangeSet" => self.create_change_set(view(input)?, neighbours, context),
            "ExecuteChangeSet" => self.execute_change_set(view(input)?, context),
            "DeleteChangeSet" => self.delete_change_set(view(input)?, context),
            "DescribeChangeSet" => self.describe_change_set(view(input)?, context),
            "ListChangeSets" => self.list_change_sets(view(input)?, context),
            "DescribeStacks" => self.describe_stacks(view(input)?, context),
            "DescribeStackEvents" => self.describe_stack_events(view(input)?, context),
            "DescribeEvents" => self.describe_events(view(input)?, context),
            "ListStackResources" => self.list_resources(view(input)?, context),
            "GetTemplate" => self.get_template(view(input)?),
            "GetStackPolicy" => self.get_policy(view(input)?),
            _ => Err(Fault::unsupported(format!("cloudformation:{operation}"))),
        }
    }

    /// A deleted stack answers only to its ARN.
    fn find(&self, name: &str) -> Result<usize, Fault> {
        let answers =
            |stack: &Stack| stack.id == name || (stack.name == name && !stack.is_deleted());
        self.stacks.iter().position(answers).ok_or_else(|| {
            Fault::missing("ValidationError", format!("Stack with id {name} does not exist"))
        })
    }
}
