//! Managed policies and their versions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Iam, Request, document, new_id, no_such, over_quota, refusal, tag_list};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

pub(super) const MOST_VERSIONS: usize = 5;
const LARGEST: usize = 6144;

#[derive(Clone, Default)]
pub(super) struct Policy {
    pub arn: String,
    pub id: String,
    pub created: Moment,
    description: Option<String>,
    tags: Tags,
    /// By number, each with the time of its creation.
    versions: BTreeMap<u32, (Value, Moment)>,
    default: u32,
    /// No number is used twice.
    latest: u32,
}

impl Policy {
    pub fn new(arn: String, id: String, created: Moment) -> Self {
        Self { arn, id, created, ..Self::default() }
    }

    pub fn add_version(&mut self, policy: Value, is_default: bool, now: Moment) {
        self.latest += 1;
        self.versions.insert(self.latest, (policy, now));
        self.default = if is_default { self.latest } else { self.default };
    }

    pub fn name(&self) -> &str {
        self.arn.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_own(&self) -> bool {
        !self.arn.contains("::aws:")
    }

    fn path(&self) -> &str {
        let after = self.arn.split_once(":policy").map_or("", |(_, after)| after);
        after.strip_suffix(self.name()).unwrap_or("/")
    }

    fn number(&self, id: &str) -> Result<u32, Fault> {
        let number = id.strip_prefix('v').and_then(|it| it.parse().ok());
        number.filter(|it| self.versions.contains_key(it)).ok_or_else(|| {
            no_such(format!(
                "Policy {} version {id} does not exist or is not attachable.",
                self.arn
            ))
        })
    }

    fn version(&self, number: u32, context: &Context) -> Value {
        json!({
            "VersionId": format!("v{number}"),
            "IsDefaultVersion": number == self.default,
            "CreateDate": self.versions.get(&number).map(|it| context.time(it.1)),
        })
    }
}

fn checked(text: &str) -> Result<Value, Fault> {
    let policy = document::permissions(text)?;
    if document::size(&policy) > LARGEST {
        Err(over_quota("PolicySize", LARGEST))
    } else {
        Ok(policy)
    }
}

impl Iam {
    pub(super) fn policy(&self, arn: &str) -> Result<&Policy, Fault> {
        let missing = || no_such(format!("Policy {arn} does not exist or is not attachable."));
        self.policies.get(&arn.to_lowercase()).ok_or_else(missing)
    }

    /// The kind and name of each that has it attached, or else as its boundary.
    fn users_of(&self, policy: &Policy, as_boundary: bool) -> Vec<(&'static str, &str)> {
        if as_boundary {
            let bounded =
                self.roles.values().filter(|it| it.boundary.as_ref() == Some(&policy.arn));
            return bounded.map(|it| ("Role", it.name.as_str())).collect();
        }
        let attached = self.all_grants().filter(|(_, it)| it.attached.contains(&policy.arn));
        attached.map(|(kind, it)| (kind, it.name.as_str())).collect()
    }

    /// As that operation shows it.
    fn describe(&self, policy: &Policy, operation: &str, context: &Context) -> Value {
        let updated = policy.versions.values().map(|it| it.1).max().unwrap_or(policy.created);
        json!({
            "PolicyName": policy.name(),
            "PolicyId": policy.id,
            "Arn": policy.arn,
            "Path": policy.path(),
            "DefaultVersionId": format!("v{}", policy.default),
            "AttachmentCount": self.users_of(policy, false).len(),
            "PermissionsBoundaryUsageCount": self.users_of(policy, true).len(),
            "IsAttachable": true,
            "Description": policy.description.as_ref().filter(|_| operation == "GetPolicy"),
            "CreateDate": context.time(policy.created),
            "UpdateDate": context.time(updated),
            "Tags": if operation == "ListPolicies" { Value::Null } else { tag_list(&policy.tags) },
        })
    }

    pub(super) fn policy_call(
        &mut self,
        operation: &str,
        request: &Request,
        context: &mut Context,
    ) -> Reply {
        if operation == "CreatePolicy" {
            return self.create_policy(request, context);
        }
        if operation == "ListPolicies" {
            let other_scope = |it: &Policy| if it.is_own() { "AWS" } else { "Local" };
            let listed = (self.policies.values())
                .filter(|it| {
                    other_scope(it) != request.scope && it.path().starts_with(&request.path_prefix)
                })
                .map(|it| self.describe(it, operation, context));
            return request.page("Policies", listed, context);
        }
        let policy = self.policy(&request.policy_arn)?;
        match operation {
            "GetPolicy" => Ok(json!({"Policy": self.describe(policy, operation, context)})),
            "GetPolicyVersion" => {
                let number = policy.number(&request.version_id)?;
                let mut version = policy.version(number, context);
                version["Document"] =
                    json!(policy.versions.get(&number).map(|it| document::encoded(&it.0)));
                Ok(json!({"PolicyVersion": version}))
            }
            "ListPolicyVersions" => {
                let newest_first = policy.versions.keys().rev();
                request.page(
                    "Versions",
                    newest_first.map(|it| policy.version(*it, context)),
                    context,
                )
            }
            "ListEntitiesForPolicy" => {
                let all =
                    self.users_of(policy, request.policy_usage_filter == "PermissionsBoundary");
                let (page, mut reply) = request.cut(all, context)?;
                for kind in ["Group", "User", "Role"] {
                    let member = format!("{kind}Name");
                    let these = page.iter().filter(|it| it.0 == kind);
                    reply[format!("Policy{kind}s")] =
                        these.map(|it| json!({&member: it.1})).collect();
                }
                Ok(reply)
            }
            _ if !policy.is_own() => {
                let message = "Cannot modify or delete policies outside your own account.";
                Err(Fault::new("AccessDenied", message).with_status(403))
            }
            _ => self.change_policy(operation, policy.clone(), request, context),
        }
    }

    fn create_policy(&mut self, request: &Request, context: &mut Context) -> Reply {
        let name = &request.policy_name;
        if self.policies.values().any(|it| it.is_own() && it.name().eq_ignore_ascii_case(name)) {
            let message =
                format!("A policy called {name} already exists. Duplicate names are not allowed.");
            return Err(refusal("EntityAlreadyExists", message));
        }
        let arn = context.identity.arn("iam", &format!("policy{}{name}", request.path()?));
        let mut policy = Policy::new(arn, new_id("ANPA", context), context.now);
        policy.add_version(checked(&request.policy_document)?, true, context.now);
        (policy.description, policy.tags) =
            (request.description.clone(), request.tagged(&Tags::new())?);
        let reply = json!({"Policy": self.describe(&policy, "CreatePolicy", context)});
        self.policies.insert(policy.arn.to_lowercase(), policy);
        Ok(reply)
    }

    fn change_policy(
        &mut self,
        operation: &str,
        mut policy: Policy,
        request: &Request,
        context: &Context,
    ) -> Reply {
        let (key, mut reply) = (policy.arn.to_lowercase(), json!({}));
        let conflict = |message: &str| Err(refusal("DeleteConflict", message));
        match operation {
            "CreatePolicyVersion" => {
                let document = checked(&request.policy_document)?;
                if policy.versions.len() >= MOST_VERSIONS {
                    let message = "A managed policy can have up to 5 versions. Before you create a \
                                   new version, you must delete an existing version.";
                    return Err(refusal("LimitExceeded", message));
                }
                policy.add_version(document, request.set_as_default, context.now);
                reply = json!({"PolicyVersion": policy.version(policy.latest, context)});
            }
            "SetDefaultPolicyVersion" => policy.default = policy.number(&request.version_id)?,
            "DeletePolicyVersion" => match policy.number(&request.version_id)? {
                number if number == policy.default => {
                    return conflict("Cannot delete the default version of a policy.");
                }
                number => drop(policy.versions.remove(&number)),
            },
            "DeletePolicy"
                if [false, true].iter().any(|it| !self.users_of(&policy, *it).is_empty()) =>
            {
                return conflict("Cannot delete a policy attached to entities.");
            }
            "DeletePolicy" if policy.versions.len() > 1 => {
                return conflict("This policy has more than one version. Delete the others first.");
            }
            "DeletePolicy" => {
                self.policies.remove(&key);
                return Ok(reply);
            }
            "TagPolicy" | "UntagPolicy" => policy.tags = request.tagged(&policy.tags)?,
            _ => return Err(Fault::unsupported(format!("iam:{operation}"))),
        }
        self.policies.insert(key, policy);
        Ok(reply)
    }
}
