//! The functions that run for a custom resource.

use serde_json::Value;

use super::{Graph, Id};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    /// The CDK's provider framework: its function calls the handler, and waits for the answer.
    Framework {
        function: Id,
        handler: Option<Id>,
    },
    Function(Id),
    /// A topic, or a function that no template here defines.
    Outside,
}

impl Graph<'_> {
    pub fn provider(&self, custom_resource: Id) -> Provider {
        let function = self.function(self.nodes[custom_resource].property("ServiceToken"));
        function.map_or(Provider::Outside, |function| self.provided_by(function))
    }

    /// What runs when this function is a custom resource's `ServiceToken`.
    pub fn provided_by(&self, function: Id) -> Provider {
        let node = &self.nodes[function];
        match node.property("Environment")["Variables"].get("USER_ON_EVENT_FUNCTION_ARN") {
            Some(handler) if node.property("Handler") == "framework.onEvent" => {
                Provider::Framework { function, handler: self.function(handler) }
            }
            _ => Provider::Function(function),
        }
    }

    /// The function that an ARN names, directly or by an alias or a version.
    fn function(&self, arn: &Value) -> Option<Id> {
        let is_function = |id: &Id| {
            matches!(&*self.nodes[*id].kind, "AWS::Lambda::Function" | "AWS::Serverless::Function")
        };
        let behind = |id: Id| match &*self.nodes[id].kind {
            "AWS::Lambda::Alias" | "AWS::Lambda::Version" => {
                self.target(self.nodes[id].property("FunctionName"))
            }
            _ => Some(id),
        };
        self.targets(arn).into_iter().filter_map(behind).find(is_function)
    }

    pub fn reserved_concurrency(&self, function: Id) -> Option<u32> {
        text(self.nodes[function].property("ReservedConcurrentExecutions"))?.parse().ok()
    }
}
