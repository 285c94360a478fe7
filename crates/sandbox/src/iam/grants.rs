//! The inline and attached policies of a role, a user or a group.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Iam, Request, document, no_such, over_quota, refusal};
use crate::context::Context;
use crate::fault::{Fault, Reply};

const MOST_ATTACHED: usize = 10;

#[derive(Clone, Default)]
pub(super) struct Grants {
    /// That of whoever has them.
    pub name: String,
    pub inline: BTreeMap<String, Value>,
    /// ARNs.
    pub attached: Vec<String>,
}

impl Iam {
    /// Each with its kind, as the names of calls spell that.
    pub(super) fn all_grants(&self) -> impl Iterator<Item = (&'static str, &Grants)> {
        let roles = self.roles.values().map(|it| ("Role", &it.grants));
        let users = self.users.values().map(|it| ("User", it));
        roles.chain(users).chain(self.groups.values().map(|it| ("Group", it)))
    }

    fn grants(&mut self, kind: &str, name: &str) -> Result<&mut Grants, Fault> {
        let key = name.to_lowercase();
        let found = match kind {
            "user" => self.users.get_mut(&key),
            "group" => self.groups.get_mut(&key),
            _ => self.roles.get_mut(&key).map(|it| &mut it.grants),
        };
        found.ok_or_else(|| no_such(format!("The {kind} with name {name} cannot be found.")))
    }

    pub(super) fn grant_call(
        &mut self,
        operation: &str,
        request: &Request,
        context: &Context,
    ) -> Reply {
        let (word, largest) = [("User", 2048), ("Group", 5120)]
            .into_iter()
            .find(|(word, _)| operation.contains(word))
            .unwrap_or(("Role", 10_240));
        let (kind, name) = (word.to_lowercase(), &request.policy_name);
        let known = self.policy(&request.policy_arn).map(|it| it.arn.clone());
        let grants = self.grants(&kind, &request.owner)?;
        let no_policy = || no_such(format!("The {kind} policy with name {name} cannot be found."));
        match operation.replace(word, "").as_str() {
            "ListPolicies" => {
                return request.page(
                    "PolicyNames",
                    grants.inline.keys().map(|it| json!(it)),
                    context,
                );
            }
            "ListAttachedPolicies" => {
                let entry =
                    |arn: &String| json!({"PolicyName": arn.rsplit('/').next(), "PolicyArn": arn});
                return request.page(
                    "AttachedPolicies",
                    grants.attached.iter().map(entry),
                    context,
                );
            }
            "GetPolicy" => {
                let text = document::encoded(grants.inline.get(name).ok_or_else(no_policy)?);
                let member = format!("{word}Name");
                return Ok(
                    json!({member: grants.name, "PolicyName": name, "PolicyDocument": text}),
                );
            }
            "PutPolicy" => {
                let policy = document::permissions(&request.policy_document)?;
                let others = grants.inline.iter().filter(|it| it.0 != name).map(|it| it.1);
                if others.chain([&policy]).map(document::size).sum::<usize>() > largest {
                    let owner = &grants.name;
                    let message = format!(
                        "Maximum policy size of {largest} bytes exceeded for {kind} {owner}"
                    );
                    return Err(refusal("LimitExceeded", message));
                }
                grants.inline.insert(name.clone(), policy);
            }
            "DeletePolicy" => drop(grants.inline.remove(name).ok_or_else(no_policy)?),
            "AttachPolicy" => {
                let arn = known?;
                if !grants.attached.contains(&arn) {
                    if grants.attached.len() >= MOST_ATTACHED {
                        return Err(over_quota(&format!("PoliciesPer{word}"), MOST_ATTACHED));
                    }
                    grants.attached.push(arn);
                }
            }
            "DetachPolicy" => {
                let arn = &request.policy_arn;
                let position = grants.attached.iter().position(|it| it.eq_ignore_ascii_case(arn));
                let missing = || no_such(format!("Policy {arn} was not found."));
                grants.attached.remove(position.ok_or_else(missing)?);
            }
            _ => return Err(Fault::unsupported(format!("iam:{operation}"))),
        }
        Ok(json!({}))
    }
}
