//! Lambda: functions whose creation and updates take time, and can fail.

mod aliases;
mod code;
mod function;
mod interfaces;
mod permissions;
mod reads;
mod world;
mod writes;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::ec2::Occupant;
use crate::fault::{Fault, Reply, view};
use crate::s3::S3;
use crate::time::{Moment, Seconds};
use crate::world::yaml::{Count, Tags};
use function::{Failure, Function};
pub use world::FunctionEntry;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lambda {
    /// The account's quota of concurrent executions.
    pub concurrency: u32,
    pending: Seconds,
    updating: Seconds,
    /// How much longer than its function a new version is Pending.
    publishing: Seconds,
    /// How long a deleted function's network interfaces stay.
    releasing: Seconds,
    /// How many versions each layer has.
    layers: BTreeMap<String, Count>,
    failures: Vec<Failure>,
    #[serde(skip)]
    functions: BTreeMap<String, Function>,
    /// Those interfaces, each with the moment at which it goes.
    #[serde(skip)]
    left_behind: Vec<(Occupant, Moment)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    #[serde(alias = "Resource")]
    function_name: String,
    qualifier: Option<String>,
    layer_name: String,
    event_source_arn: Option<String>,
    marker: Option<String>,
    revision_id: Option<String>,
    publish: bool,
    tags: Tags,
    tag_keys: Vec<String>,
}

impl Default for Lambda {
    fn default() -> Self {
        Self {
            concurrency: 1000,
            pending: Seconds::new(5),
            updating: Seconds::new(3),
            publishing: Seconds::ZERO,
            releasing: Seconds::new(300),
            left_behind: Vec::new(),
            layers: BTreeMap::new(),
            failures: Vec::new(),
            functions: BTreeMap::new(),
        }
    }
}

fn invalid(message: impl Into<String>) -> Fault {
    Fault::new("InvalidParameterValueException", message)
}

fn conflict(message: String) -> Fault {
    Fault::new("ResourceConflictException", message).with_status(409)
}

fn not_found(message: impl Into<String>) -> Fault {
    Fault::missing("ResourceNotFoundException", message).with_status(404)
}

/// The name in a name or an ARN.
fn bare(name: &str) -> &str {
    name.rsplit_once("function:").map_or(name, |(_, name)| name)
}

impl Lambda {
    /// What the functions' reservations leave of the quota.
    pub fn unreserved(&self) -> u32 {
        let reserved = self.functions.values().filter_map(|function| function.reserved);
        reserved.fold(self.concurrency, u32::saturating_sub)
    }

    pub fn call(
        &mut self,
        operation: &str,
        input: &Value,
        s3: &S3,
        context: &mut Context,
    ) -> Reply {
        self.functions.values_mut().for_each(|function| function.advance(context.now));
        let mut request: Request = view(input)?;
        let is_on_policy = matches!(operation, "AddPermission" | "GetPolicy" | "RemovePermission");
        if (is_on_policy || operation.starts_with("GetFunction"))
            && let Some((name, qualifier)) = bare(&request.function_name).split_once(':')
        {
            (request.function_name, request.qualifier) = (name.into(), Some(qualifier.into()));
        }
        match operation {
            "GetAccountSettings" => Ok(json!({
                "AccountLimit": {
                    "ConcurrentExecutions": self.concurrency,
                    "UnreservedConcurrentExecutions": self.unreserved(),
                },
                "AccountUsage": {"FunctionCount": self.functions.len()},
            })),
            "CreateFunction" => self.create(request, input, s3, context),
            "UpdateFunctionCode" | "UpdateFunctionConfiguration" => {
                self.update(operation, &request, input, s3, context)
            }
            "CreateAlias" | "DeleteAlias" | "GetAlias" | "UpdateAlias" => {
                self.find(&request)?.alias_call(operation, view(input)?, context)
            }
            _ if is_on_policy => {
                let qualifier = request.qualifier.as_deref();
                self.find(&request)?.policy_call(operation, qualifier, view(input)?, context)
            }
            "DeleteFunction" => {
                self.find(&request)?;
                self.delete(bare(&request.function_name), context.now);
                Ok(json!({}))
            }
            "TagResource" | "UntagResource" => {
                let tags = &mut self.find(&request)?.tags;
                tags.retain(|key, _| !request.tag_keys.contains(key));
                tags.extend(request.tags);
                Ok(json!({}))
            }
            _ => self.read(operation, &request, context),
        }
    }

    fn find(&mut self, request: &Request) -> Result<&mut Function, Fault> {
        let name = &request.function_name;
        self.functions
            .get_mut(bare(name))
            .ok_or_else(|| not_found(format!("Function not found: {name}")))
    }
}
