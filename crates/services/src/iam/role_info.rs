//! The `iam_role_info` module.

use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::naming::between_slashes;
use super::view::shaped_role;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_role_info",
    former_names: &["iam_role_facts"],
    summary: "Describes IAM roles, with their policies and instance profiles.",
    notes: &[
        "Give at most one of `name` and `path_prefix`. With neither, it describes every role, at three calls each. A role that does not exist gives an empty list.",
        "IAM gives tags and `role_last_used` only for a role that is asked for by `name`.",
    ],
    options: Options::OPTIONS,
    returns: &[("iam_roles", "The roles, with snake-case keys, `inline_policies` (names), `managed_policies`, `instance_profiles`, and `tags` as a mapping. `assume_role_policy_document` is the trust policy in IAM's own spelling, and `assume_role_policy_document_raw` repeats it.")],
    permissions: &[
        Permission::needed(&iam::GET_ROLE, "`name`"),
        Permission::needed(&iam::LIST_ROLES, "without `name`"),
        Permission::needed(&iam::LIST_ROLE_POLICIES, "always"),
        Permission::needed(&iam::LIST_ATTACHED_ROLE_POLICIES, "always"),
        Permission::needed(&iam::LIST_INSTANCE_PROFILES_FOR_ROLE, "always"),
    ],
    example: "\
- amazon.aws.iam_role_info:
    name: storefront-task
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only this role.
        name: Option<String> => aliases(&["role_name"]),
        /// Only the roles under this path. A slash is added at either end if it is missing.
        path_prefix: Option<String> => aliases(&["path", "prefix"]),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { name, path_prefix } = arguments.parse()?;
    let roles = match (filled(name), filled(path_prefix)) {
        (Some(_), Some(_)) => {
            return Err(Finding::refused("Give only one of `name` and `path_prefix`"));
        }
        (Some(name), None) => {
            Lookup::new(&iam::GET_ROLE, "Arn").only("RoleName", vec![name], "roles")
        }
        (None, path) => {
            Lookup::new(&iam::LIST_ROLES, "Arn").with("PathPrefix", path.map(between_slashes))
        }
    };
    roles
        .detail(Detail::new(&iam::LIST_ROLE_POLICIES, "RoleName").under("InlinePolicies"))
        .detail(Detail::new(&iam::LIST_ATTACHED_ROLE_POLICIES, "RoleName").under("ManagedPolicies"))
        .detail(Detail::new(&iam::LIST_INSTANCE_PROFILES_FOR_ROLE, "RoleName"))
        .shaped(shaped_role)
        .report(context, "iam_roles")
        .await
}
