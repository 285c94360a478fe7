//! A role, as a world gives it and as IAM describes it.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::{Context, Identity};
use crate::time::{Moment, Seconds};
use crate::trouble::access::Permissions;
use crate::world::yaml::{Count, Tags};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub name: String,
    pub count: Option<Count>,
    #[serde(default = "root")]
    pub(super) path: String,
    pub external_id: Option<String>,
    pub mfa_token: Option<String>,
    pub max_session: Option<u32>,
    #[serde(default)]
    pub permissions: Permissions,
    /// The service that its trust policy names, in place of the account.
    service: Option<String>,
    #[serde(default)]
    managed_policies: Vec<String>,
    #[serde(default)]
    pub(super) inline_policies: Vec<String>,
    #[serde(default)]
    instance_profiles: Vec<String>,
    #[serde(default)]
    tags: Tags,
}

fn root() -> String {
    "/".into()
}

fn created(context: &Context) -> String {
    context.time(Moment::START - Seconds::HOUR)
}

impl Role {
    pub fn arn(&self, identity: &Identity) -> String {
        identity.arn("iam", &format!("role{}{}", self.path, self.name))
    }

    pub(super) fn describe(&self, context: &Context) -> Value {
        let principal = match &self.service {
            Some(service) => json!({"Service": service}),
            None => json!({"AWS": context.identity.arn("iam", "root")}),
        };
        let mut statement =
            json!({"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"});
        if let Some(id) = &self.external_id {
            statement["Condition"] = json!({"StringEquals": {"sts:ExternalId": id}});
        }
        let policy = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
        json!({
            "Path": self.path,
            "RoleName": self.name,
            "RoleId": "AROASANDBOXEXAMPLE000",
            "Arn": self.arn(context.identity),
            "CreateDate": created(context),
            "AssumeRolePolicyDocument": utf8_percent_encode(&policy, NON_ALPHANUMERIC).to_string(),
            "MaxSessionDuration": self.max_session.unwrap_or(3600),
        })
    }

    /// Only GetRole gives these members.
    pub(super) fn in_full(&self, context: &Context) -> Value {
        let mut role = self.describe(context);
        role["RoleLastUsed"] = json!({});
        if !self.tags.is_empty() {
            role["Tags"] =
                self.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        }
        role
    }

    pub(super) fn attached_policies(&self, context: &Context) -> Vec<Value> {
        let arn = |name| format!("arn:{}:iam::aws:policy/{name}", context.identity.partition());
        self.managed_policies
            .iter()
            .map(|name| json!({"PolicyName": name, "PolicyArn": arn(name)}))
            .collect()
    }

    pub(super) fn profiles(&self, context: &Context) -> Vec<Value> {
        let profile = |name| {
            json!({
                "Path": "/",
                "InstanceProfileName": name,
                "InstanceProfileId": "AIPASANDBOXEXAMPLE000",
                "Arn": context.identity.arn("iam", &format!("instance-profile/{name}")),
                "CreateDate": created(context),
                "Roles": [self.describe(context)],
            })
        };
        self.instance_profiles.iter().map(profile).collect()
    }
}
