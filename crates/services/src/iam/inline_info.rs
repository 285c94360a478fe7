//! The `iam_policy_info` module.

use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::owner::{IAM_TYPE, Owner};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_policy_info",
    former_names: &[],
    summary: "Reads the inline policies of an IAM role, user or group.",
    notes: &["For a role, user or group that does not exist, the task succeeds and returns only `msg`."],
    options: Options::OPTIONS,
    returns: &[
        ("all_policy_names", "The names of all its inline policies."),
        ("policy_names", "The names of those that were asked for. It is left out if `policy_name` names none."),
        ("policies", "The same policies, each with `policy_name` and `policy_document`."),
        ("role_name", "With `iam_type: role`: its name. A user gives `user_name`, and a group `group_name`."),
    ],
    permissions: &[
        Permission::needed(&iam::LIST_ROLE_POLICIES, "a role"),
        Permission::needed(&iam::LIST_USER_POLICIES, "a user"),
        Permission::needed(&iam::LIST_GROUP_POLICIES, "a group"),
        Permission::needed(&iam::GET_ROLE_POLICY, "a role's documents"),
        Permission::needed(&iam::GET_USER_POLICY, "a user's documents"),
        Permission::needed(&iam::GET_GROUP_POLICY, "a group's documents"),
    ],
    example: "\
- amazon.aws.iam_policy_info:
    iam_type: role
    iam_name: storefront-task
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        iam_type: String = IAM_TYPE,
        /// The name of the role, user or group.
        iam_name: String,
        /// Only this policy.
        policy_name: Option<String>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { iam_type, iam_name, policy_name } = arguments.parse()?;
    let owner = Owner::new(&iam_type, iam_name)?;
    let Some(mut names) = context.find_all::<String>(owner.kind.list, owner.identity()).await?
    else {
        context.report("msg", format!("There is no {iam_type} {}.", owner.name));
        return Ok(());
    };
    owner.report(context);
    context.report("all_policy_names", names.clone());
    if let Some(wanted) = filled(policy_name) {
        names.retain(|name| *name == wanted);
        if names.is_empty() {
            return Ok(());
        }
    }
    let documents = side_by_side(names.iter().map(|it| owner.document(context, it)).collect());
    let documents = documents.await?;
    let (names, policies): (Vec<_>, Vec<_>) = (names.iter().zip(documents))
        .filter(|(_, document)| !document.is_null())
        .map(|(name, it)| (name.as_str(), json!({"policy_name": name, "policy_document": it})))
        .unzip();
    context.report("policies", policies);
    context.report("policy_names", names);
    Ok(())
}
