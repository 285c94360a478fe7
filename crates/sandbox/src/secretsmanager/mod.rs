//! Secrets Manager.

mod secret;

use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, require};
use crate::paging::Page;
use crate::time::{Moment, Seconds};
use secret::Secret;
pub use secret::SecretEntry;

#[derive(Clone, Default)]
pub struct SecretsManager {
    secrets: Vec<Secret>,
}

impl SecretsManager {
    pub fn add(&mut self, entry: SecretEntry, context: &mut Context) -> Result<(), String> {
        let secret = entry.build(Moment::START - Seconds::HOUR, context);
        if self.secrets.iter().any(|it| it.name == secret.name) {
            return Err(format!("there is already a secret `{}`", secret.name));
        }
        self.secrets.push(secret);
        Ok(())
    }

    pub fn call(&mut self, operation: &str, input: &Value, context: &mut Context) -> Reply {
        self.secrets.retain(|it| !it.is_gone(context.now));
        match operation {
            "CreateSecret" => self.create(input, context),
            "ListSecrets" => self.list(input, context),
            _ => {
                let id = input["SecretId"].as_str().unwrap_or_default();
                let found = self.secrets.iter_mut().find(|it| it.answers_to(id));
                let message = "Secrets Manager can't find the specified secret.";
                let secret =
                    found.ok_or_else(|| Fault::missing("ResourceNotFoundException", message))?;
                secret.call(operation, input, context)
            }
        }
    }

    fn create(&mut self, input: &Value, context: &mut Context) -> Reply {
        let name = input["Name"].as_str().unwrap_or_default();
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "/_+=.@-".contains(it);
        require(
            (1..=512).contains(&name.len()) && name.chars().all(is_allowed),
            "Invalid name. Must be a valid name containing alphanumeric characters, or any of the \
             following: -/_+=.@!",
        )?;
        match self.secrets.iter().find(|it| it.name == name) {
            Some(secret) if secret.is_deleted() => Err(Fault::new(
                "InvalidRequestException",
                "You can't create this secret because a secret with this name is already scheduled \
                 for deletion.",
            )),
            Some(secret) if secret.has_version(&input["ClientRequestToken"]) => Ok(secret.names()),
            Some(_) => Err(Fault::new(
                "ResourceExistsException",
                format!("The operation failed because the secret {name} already exists."),
            )),
            None => {
                let mut secret = Secret::new(name, context.now, context);
                secret.call("TagResource", input, context)?;
                secret.call("ReplicateSecretToRegions", input, context)?;
                let reply = secret.call("UpdateSecret", input, context)?;
                self.secrets.push(secret);
                Ok(reply)
            }
        }
    }

    fn list(&self, input: &Value, context: &Context) -> Reply {
        let mut all = Vec::from_iter(&self.secrets);
        all.retain(|it| !it.is_deleted() || input["IncludePlannedDeletion"] == true);
        for filter in input["Filters"].as_array().into_iter().flatten() {
            if filter["Key"] != "name" {
                return Err(Fault::unsupported(format!("the filter {}", filter["Key"])));
            }
            let starts =
                || filter["Values"].as_array().into_iter().flatten().filter_map(Value::as_str);
            all.retain(|it| starts().any(|start| it.name.starts_with(start)));
        }
        let size = input["MaxResults"].as_u64().unwrap_or(100).clamp(1, 100) as usize;
        let page = Page::open(input["NextToken"].as_str(), size, context.page_faults)
            .ok_or_else(|| Fault::new("InvalidNextTokenException", "Invalid NextToken."))?;
        let (listed, token) = page.cut(all.into_iter().map(|it| {
            let mut entry = it.describe(context);
            entry["SecretVersionsToStages"] = entry["VersionIdsToStages"].take();
            entry["ReplicationStatus"] = Value::Null;
            (it.name.clone(), entry)
        }));
        Ok(json!({"SecretList": listed, "NextToken": token}))
    }
}
