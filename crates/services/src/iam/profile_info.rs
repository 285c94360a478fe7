//! The `iam_instance_profile_info` module.

use settle_engine::prelude::*;
use settle_wire::api::iam;

use super::naming::between_slashes;
use super::view::shaped;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_instance_profile_info",
    former_names: &[],
    summary: "Describes IAM instance profiles, with their roles.",
    notes: &["With neither option, it describes every profile. One that does not exist gives an empty list.", "IAM gives tags only for a profile that is asked for by `name`."],
    options: Options::OPTIONS,
    returns: &[("iam_instance_profiles", "The profiles, with snake-case keys, `roles`, and `tags` as a mapping.")],
    permissions: &[
        Permission::needed(&iam::GET_INSTANCE_PROFILE, "`name`"),
        Permission::needed(&iam::LIST_INSTANCE_PROFILES, "without `name`"),
    ],
    example: "\
- amazon.aws.iam_instance_profile_info:
    path_prefix: /shop/
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only this profile. Not with `path_prefix`.
        name: Option<String> => aliases(&["instance_profile_name"]),
        /// Only the profiles under this path. A slash is added at either end if it is missing.
        path_prefix: Option<String> => aliases(&["path", "prefix"]),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { name, path_prefix } = arguments.parse()?;
    let (name, path) = (filled(name), filled(path_prefix).map(between_slashes));
    refuse_if(name.is_some() && path.is_some(), "Give only one of `name` and `path_prefix`")?;
    let read =
        if name.is_some() { &iam::GET_INSTANCE_PROFILE } else { &iam::LIST_INSTANCE_PROFILES };
    Lookup::new(read, "Arn")
        .only("InstanceProfileName", Vec::from_iter(name), "instance profiles")
        .with("PathPrefix", path)
        .shaped(shaped)
        .report(context, "iam_instance_profiles")
        .await
}
