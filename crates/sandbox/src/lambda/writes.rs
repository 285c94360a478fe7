//! Creating and updating functions.

use serde_json::{Value, json};

use super::function::{Failure, Function, Work};
use super::{Lambda, Request, bare, conflict, invalid};
use crate::context::Context;
use crate::ec2::DEFAULT_VPC;
use crate::fault::{Fault, Reply, view};
use crate::kms::key_arn;
use crate::s3::S3;

const LARGEST_ENVIRONMENT: usize = 4096;

impl Lambda {
    pub(super) fn create(
        &mut self,
        request: Request,
        input: &Value,
        s3: &S3,
        context: &Context,
    ) -> Reply {
        let name = bare(&request.function_name);
        if self.functions.contains_key(name) {
            return Err(conflict(format!("Function already exist: {name}")));
        }
        let mut function = Function::default();
        function.configuration = json!({
            "FunctionName": name,
            "FunctionArn": context.identity.arn("lambda", &format!("function:{name}")),
            "Description": "",
            "Timeout": 3,
            "MemorySize": 128,
            "Version": "$LATEST",
            "TracingConfig": {"Mode": "PassThrough"},
            "PackageType": "Zip",
            "Architectures": ["x86_64"],
            "EphemeralStorage": {"Size": 512},
        });
        function.tags = request.tags;
        configure(&mut function, input, context)?;
        function.load(view(&input["Code"])?, s3)?;
        function.begin(Work {
            ends: context.now + self.pending,
            failure: self.failure(input, false),
            before: None,
        });
        let mut reply = function.configuration.clone();
        // Only here does Lambda give a version's number with the function's plain ARN.
        if request.publish {
            reply["Version"] =
                function.publish(self.publishing, self.failure(input, true))["Version"].take();
        }
        self.functions.insert(name.to_owned(), function);
        Ok(reply)
    }

    pub(super) fn update(
        &mut self,
        operation: &str,
        request: &Request,
        input: &Value,
        s3: &S3,
        context: &Context,
    ) -> Reply {
        let (ends, failure) = (context.now + self.updating, self.failure(input, false));
        let (publishing, of_version) = (self.publishing, self.failure(input, true));
        let stored = self.find(request)?;
        if stored.is_busy() {
            let name = &request.function_name;
            return Err(conflict(format!(
                "The operation cannot be performed at this time. An update is in progress for resource: {name}"
            )));
        }
        if request.revision_id.as_ref().is_some_and(|id| stored.configuration["RevisionId"] != **id)
        {
            let message = "The Revision Id provided does not match the latest Revision Id.";
            return Err(Fault::new("PreconditionFailedException", message).with_status(412));
        }
        let mut function = stored.clone();
        configure(&mut function, input, context)?;
        if operation == "UpdateFunctionCode" {
            function.load(view(input)?, s3)?;
        }
        function.begin(Work {
            ends,
            failure,
            before: Some((stored.configuration.clone(), stored.code.clone())),
        });
        *stored = function;
        Ok(if request.publish {
            stored.publish(publishing, of_version)
        } else {
            stored.configuration.clone()
        })
    }

    fn failure(&self, input: &Value, of_version: bool) -> Option<Failure> {
        let mut failures = self.failures.iter().filter(|failure| failure.version == of_version);
        failures.find(|failure| input.to_string().contains(&failure.when)).cloned()
    }
}

/// Stores the settings in a write's input as Lambda shows them. Most of the empty ones vanish.
fn configure(function: &mut Function, input: &Value, context: &Context) -> Result<(), Fault> {
    for (member, value) in input.as_object().into_iter().flatten() {
        let unless = |empty: bool| if empty { Value::Null } else { value.clone() };
        let shown = match member.as_str() {
            "Timeout" if !value.as_u64().is_some_and(|seconds| (1..=900).contains(&seconds)) => {
                return Err(Fault::new("ValidationException", "'timeout' must be from 1 to 900"));
            }
            "Architectures" | "Description" | "EphemeralStorage" | "Handler" | "MemorySize"
            | "PackageType" | "Role" | "Runtime" | "Timeout" | "TracingConfig" => value.clone(),
            "KMSKeyArn" => {
                json!(value.as_str().filter(|key| !key.is_empty()).map(|key| key_arn(key, context)))
            }
            "DeadLetterConfig" => unless(value["TargetArn"] == ""),
            "Environment" => {
                let measured = value["Variables"].to_string();
                if measured.len() > LARGEST_ENVIRONMENT {
                    return Err(invalid(format!(
                        "Lambda was unable to configure your environment variables because the \
                         environment variables you have provided exceeded the 4KB limit. String \
                         measured: {measured}"
                    )));
                }
                unless(value["Variables"] == json!({}))
            }
            "Layers" => {
                let layers = value.as_array().into_iter().flatten();
                let layers: Vec<_> =
                    layers.map(|arn| json!({"Arn": arn, "CodeSize": 1024})).collect();
                json!((!layers.is_empty()).then_some(layers))
            }
            "VpcConfig" => {
                // A write that leaves the switch out keeps it.
                let switch = "Ipv6AllowedForDualStack";
                let held = &function.configuration["VpcConfig"][switch];
                let is_dual_stack = *value.get(switch).unwrap_or(held) == true;
                if is_dual_stack && value["SubnetIds"] == json!([]) {
                    return Err(invalid(format!(
                        "{switch} cannot be true without subnet or security groups. Please remove \
                         {switch} value from your request and try again."
                    )));
                }
                let mut network = value.clone();
                network[switch] = is_dual_stack.into();
                network["VpcId"] =
                    if value["SubnetIds"] == json!([]) { "" } else { DEFAULT_VPC }.into();
                network
            }
            _ => continue,
        };
        function.configuration[member] = shown;
    }
    // The key of a zip's function encrypts only its variables, and is not kept without them.
    let shown = &mut function.configuration;
    if shown["PackageType"] == "Zip" && shown["Environment"].is_null() {
        shown["KMSKeyArn"] = Value::Null;
    }
    let modified = context.timeline.timestamp(context.now).strftime("%Y-%m-%dT%H:%M:%S%.3f+0000");
    function.configuration["LastModified"] = modified.to_string().into();
    Ok(())
}
