//! The resource policies of a function, its versions and its aliases.

use serde::Deserialize;
use serde_json::{Value, json};

use super::function::Function;
use super::{conflict, invalid, not_found};
use crate::context::Context;
use crate::fault::{Fault, Reply};

const LARGEST: usize = 20_480;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Request {
    statement_id: String,
    action: String,
    principal: String,
    source_arn: Option<String>,
    source_account: Option<String>,
    event_source_token: Option<String>,
}

impl Request {
    fn statement(&self, resource: Value, context: &Context) -> Result<Value, Fault> {
        let principal = match self.principal.as_str() {
            "*" => json!("*"),
            arn if arn.starts_with("arn:") => json!({"AWS": arn}),
            service if service.contains(".amazon") => json!({"Service": service}),
            id if id.len() == 12 && id.bytes().all(|it| it.is_ascii_digit()) => {
                json!({"AWS": format!("arn:{}:iam::{id}:root", context.identity.partition())})
            }
            _ => {
                return Err(invalid(
                    "The provided principal was invalid. Please check the principal and try again.",
                ));
            }
        };
        let mut statement = json!({
            "Sid": self.statement_id,
            "Effect": "Allow",
            "Principal": principal,
            "Action": self.action,
            "Resource": resource,
        });
        for (operator, key, value) in [
            ("StringEquals", "AWS:SourceAccount", &self.source_account),
            ("StringEquals", "lambda:EventSourceToken", &self.event_source_token),
            ("ArnLike", "AWS:SourceArn", &self.source_arn),
        ] {
            if let Some(value) = value {
                statement["Condition"][operator][key] = value.as_str().into();
            }
        }
        Ok(statement)
    }
}

impl Function {
    pub(super) fn policy_call(
        &mut self,
        operation: &str,
        qualifier: Option<&str>,
        request: Request,
        context: &Context,
    ) -> Reply {
        let (key, id) = (qualifier.unwrap_or_default(), &request.statement_id);
        let held = self.policies.get(key);
        if operation == "GetPolicy" {
            let held = held.ok_or_else(|| not_found("The resource you requested does not exist."));
            return Ok(json!({"Policy": held?.to_string()}));
        }
        let resource = self.resource(qualifier)?;
        let mut statements =
            held.and_then(|it| it["Statement"].as_array()).cloned().unwrap_or_default();
        let reply = match (operation, statements.iter().position(|it| it["Sid"] == *id)) {
            ("AddPermission", Some(_)) => {
                return Err(conflict(format!(
                    "The statement id ({id}) provided already exists. Please provide a new \
                     statement id, or remove the existing statement."
                )));
            }
            ("AddPermission", None) => {
                let statement = request.statement(resource, context)?;
                let reply = json!({"Statement": statement.to_string()});
                statements.push(statement);
                reply
            }
            (_, Some(position)) => {
                statements.remove(position);
                json!({})
            }
            _ => return Err(not_found(format!("Statement {id} is not found in resource policy."))),
        };
        let policy = json!({"Version": "2012-10-17", "Id": "default", "Statement": statements});
        let size = policy.to_string().len();
        if size > LARGEST && operation == "AddPermission" {
            let message =
                format!("The final policy size ({size}) is bigger than the limit ({LARGEST}).");
            return Err(Fault::new("PolicyLengthExceededException", message));
        }
        self.policies.remove(key);
        self.policies.extend((!statements.is_empty()).then(|| (key.to_owned(), policy)));
        Ok(reply)
    }

    fn resource(&self, qualifier: Option<&str>) -> Result<Value, Fault> {
        let Some(qualifier) = qualifier else {
            return Ok(self.configuration["FunctionArn"].clone());
        };
        let arn = self.arn_with(qualifier);
        match self.version(Some(qualifier)) {
            _ if qualifier == "$LATEST" => {
                Err(invalid("We currently do not support adding policies for $LATEST."))
            }
            Err(_) if qualifier.parse::<u64>().is_err() => {
                Err(not_found(format!("Cannot find alias arn: {arn}")))
            }
            found => found.map(|_| arn.into()),
        }
    }
}
