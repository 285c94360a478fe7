//! A function's aliases.

use serde::Deserialize;
use serde_json::{Value, json};

use super::function::Function;
use super::{conflict, not_found};
use crate::context::Context;
use crate::fault::Reply;

#[derive(Clone)]
pub struct Alias {
    pub version: String,
    description: String,
    revision: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    name: String,
    function_version: Option<String>,
    description: Option<String>,
}

impl Alias {
    pub(super) fn of(version: &str) -> Self {
        let revision = "5a4db0c5-0000-4000-8000-000000000000".into();
        Self { version: version.into(), description: String::new(), revision }
    }

    pub(super) fn describe(&self, name: &str, function: &Function) -> Value {
        json!({
            "AliasArn": function.arn_with(name),
            "Name": name,
            "FunctionVersion": self.version,
            "Description": self.description,
            "RevisionId": self.revision,
        })
    }
}

impl Function {
    pub(super) fn alias_call(
        &mut self,
        operation: &str,
        Request { name, function_version, description }: Request,
        context: &mut Context,
    ) -> Reply {
        let arn = self.arn_with(&name);
        let mut alias = match (operation, self.aliases.get(&name)) {
            ("DeleteAlias", _) => {
                self.aliases.remove(&name);
                self.policies.remove(&name);
                return Ok(json!({}));
            }
            ("GetAlias", Some(alias)) => return Ok(alias.describe(&name, self)),
            ("GetAlias", None) => return Err(not_found(format!("Cannot find alias arn: {arn}"))),
            ("CreateAlias", Some(_)) => {
                return Err(conflict(format!("Alias already exists: {arn}")));
            }
            ("CreateAlias", None) => Alias::of("$LATEST"),
            (_, Some(alias)) => alias.clone(),
            (_, None) => return Err(not_found(format!("Alias not found: {arn}"))),
        };
        if let Some(version) = function_version {
            self.version(Some(&version))?;
            alias.version = version;
        }
        alias.description = description.unwrap_or(alias.description);
        alias.revision = context.uuid();
        let reply = alias.describe(&name, self);
        self.aliases.insert(name, alias);
        Ok(reply)
    }
}
