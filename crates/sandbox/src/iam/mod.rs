//! IAM: the account's alias, and its roles.

mod role;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;
pub use role::Role;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    role_name: String,
    path_prefix: String,
    marker: Option<String>,
    max_items: Option<usize>,
}

pub fn call(
    operation: &str,
    input: &Value,
    roles: &BTreeMap<String, Role>,
    context: &Context,
) -> Reply {
    let request: Request = view(input)?;
    let role = || {
        // IAM's names are not told apart by case.
        let name = &request.role_name;
        roles.values().find(|role| role.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let message = format!("The role with name {name} cannot be found.");
            Fault::missing("NoSuchEntity", message).with_status(404)
        })
    };
    let (member, items): (_, Vec<Value>) = match operation {
        "GetRole" => return Ok(json!({"Role": role()?.in_full(context)})),
        "ListAccountAliases" => {
            ("AccountAliases", context.identity.alias.iter().map(|it| json!(it)).collect())
        }
        "ListAttachedRolePolicies" => ("AttachedPolicies", role()?.attached_policies(context)),
        "ListInstanceProfilesForRole" => ("InstanceProfiles", role()?.profiles(context)),
        "ListRolePolicies" => {
            ("PolicyNames", role()?.inline_policies.iter().map(|it| json!(it)).collect())
        }
        "ListRoles" => {
            let under = roles.values().filter(|role| role.path.starts_with(&request.path_prefix));
            ("Roles", under.map(|role| role.describe(context)).collect())
        }
        _ => return Err(Fault::unsupported(format!("iam:{operation}"))),
    };
    let page = Page::open(
        request.marker.as_deref(),
        request.max_items.unwrap_or(100),
        context.page_faults,
    )
    .ok_or_else(|| Fault::validation("Invalid Marker."))?;
    let (items, marker) = page.in_order(items);
    Ok(json!({member: items, "IsTruncated": marker.is_some(), "Marker": marker}))
}
