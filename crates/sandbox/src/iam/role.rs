//! Roles.

use serde_json::{Value, json};

use super::grants::Grants;
use super::{Iam, Request, document, new_id, no_such, refusal, tag_list};
use crate::context::{Context, Identity};
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::trouble::access::Permissions;
use crate::world::yaml::Tags;

pub(super) const USUAL_SESSION: u32 = 3600;

#[derive(Clone, Default)]
pub struct Role {
    pub name: String,
    pub external_id: Option<String>,
    pub mfa_token: Option<String>,
    pub max_session: u32,
    /// What its sessions may call.
    pub permissions: Permissions,
    pub(super) path: String,
    pub(super) id: String,
    pub(super) created: Moment,
    /// When other services learn of it. A world's role has none, and anybody may assume it.
    pub(super) usable_from: Option<Moment>,
    pub(super) trust: Value,
    pub(super) description: Option<String>,
    pub(super) boundary: Option<String>,
    pub(super) grants: Grants,
    pub(super) tags: Tags,
}

impl Role {
    pub(super) fn arn(&self, identity: &Identity) -> String {
        identity.arn("iam", &format!("role{}{}", self.path, self.name))
    }

    /// What every reply has of it.
    pub(super) fn in_brief(&self, context: &Context) -> Value {
        json!({
            "Path": self.path,
            "RoleName": self.name,
            "RoleId": self.id,
            "Arn": self.arn(context.identity),
            "CreateDate": context.time(self.created),
            "AssumeRolePolicyDocument": document::encoded(&self.trust),
        })
    }

    /// As that operation shows it.
    fn describe(&self, operation: &str, context: &Context) -> Value {
        let mut role = self.in_brief(context);
        if operation != "CreateRole" {
            role["Description"] = json!(self.description);
            role["MaxSessionDuration"] = self.max_session.into();
        }
        if operation != "ListRoles" {
            role["Tags"] = tag_list(&self.tags);
            role["PermissionsBoundary"] = json!(self.boundary.as_ref().map(|arn| {
                json!({"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn})
            }));
        }
        if operation == "GetRole" {
            role["RoleLastUsed"] = json!({});
        }
        role
    }
}

impl Iam {
    pub(super) fn role(&self, name: &str) -> Result<&Role, Fault> {
        let missing = || no_such(format!("The role with name {name} cannot be found."));
        self.roles.get(&name.to_lowercase()).ok_or_else(missing)
    }

    pub(super) fn role_call(
        &mut self,
        operation: &str,
        request: &Request,
        context: &mut Context,
    ) -> Reply {
        let (name, key) = (&request.owner, request.owner.to_lowercase());
        let mut role = match operation {
            "GetRole" => return Ok(json!({"Role": self.role(name)?.describe(operation, context)})),
            "ListRoles" => {
                let under =
                    self.roles.values().filter(|it| it.path.starts_with(&request.path_prefix));
                return request.page(
                    "Roles",
                    under.map(|it| it.describe(operation, context)),
                    context,
                );
            }
            "DeleteRole" => return self.delete_role(name),
            "CreateRole" if self.roles.contains_key(&key) => {
                let message = format!("Role with name {name} already exists.");
                return Err(refusal("EntityAlreadyExists", message));
            }
            "CreateRole" => Role {
                name: name.clone(),
                max_session: USUAL_SESSION,
                path: request.path()?,
                id: new_id("AROA", context),
                created: context.now,
                usable_from: Some(context.now + self.spread),
                grants: Grants { name: name.clone(), ..Grants::default() },
                ..Role::default()
            },
            _ => self.role(name)?.clone(),
        };
        if matches!(operation, "CreateRole" | "UpdateAssumeRolePolicy") {
            role.trust = self.checked_trust(&request.policy_document, context)?;
        }
        if operation == "DeleteRolePermissionsBoundary" && role.boundary.take().is_none() {
            return Err(no_such(format!("The role with name {name} has no permissions boundary.")));
        }
        if let Some(arn) = &request.permissions_boundary {
            role.boundary = Some(self.policy(arn)?.arn.clone());
        }
        if let Some(seconds) = request.max_session_duration {
            if !(USUAL_SESSION..=43_200).contains(&seconds) {
                return Err(Fault::validation("MaxSessionDuration must be from 3600 to 43200."));
            }
            role.max_session = seconds;
        }
        role.description = request.description.clone().or(role.description);
        role.tags = request.tagged(&role.tags)?;
        let reply = match operation {
            "CreateRole" => json!({"Role": role.describe(operation, context)}),
            _ => json!({}),
        };
        self.roles.insert(key, role);
        Ok(reply)
    }

    fn delete_role(&mut self, name: &str) -> Reply {
        let (Grants { inline, attached, .. }, key) =
            (&self.role(name)?.grants, name.to_lowercase());
        let is_in_profile = self.profiles.values().any(|it| it.role.as_ref() == Some(&key));
        let obstacles = [
            (is_in_profile, "remove roles from instance profile"),
            (!attached.is_empty(), "detach all policies"),
            (!inline.is_empty(), "delete policies"),
        ];
        if let Some((_, step)) = obstacles.into_iter().find(|it| it.0) {
            return Err(refusal(
                "DeleteConflict",
                format!("Cannot delete entity, must {step} first."),
            ));
        }
        self.roles.remove(&key);
        Ok(json!({}))
    }
}
