//! The `iam_managed_policy` module.

mod entities;
mod resource;
pub(super) mod search;
mod versions;

use settle_engine::prelude::*;
use settle_wire::api::{iam, sts};

use super::naming::{check_name, check_path};
use super::policy::Document;
use resource::Managed;
use versions::Wanted;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_managed_policy",
    former_names: &[],
    summary: "Creates, changes or deletes one of the account's own managed policies in IAM.",
    notes: &[
        "A new document becomes a new version, unless a version has it already. IAM keeps five, so the oldest that is not the default is deleted to make room. The diff names it.",
        "The task lists the account's policies only if there is none of that name at `path`.",
        "With `state: absent`, the policy is first detached from every role, user and group. One that is a permissions boundary is left whole, and the task names who has it.",
    ],
    options: Options::OPTIONS,
    returns: &[("policy", "The policy, with snake-case keys such as `arn` and `default_version_id`, and `tags` as a mapping. After a deletion it is the policy as it was, or null if there was none.")],
    permissions: &[
        Permission::needed(&sts::GET_CALLER_IDENTITY, "the policy's ARN; AWS allows it to every caller"),
        Permission::needed(&iam::GET_POLICY, "always"),
        Permission::needed(&iam::LIST_POLICY_VERSIONS, "always"),
        Permission::needed(&iam::LIST_POLICIES, "a policy that is not at `path`, or does not exist"),
        Permission::needed(&iam::GET_POLICY_VERSION, "`policy`"),
        Permission::needed(&iam::CREATE_POLICY, "creating"),
        Permission::needed(&iam::CREATE_POLICY_VERSION, "changing `policy`"),
        Permission::needed(&iam::SET_DEFAULT_POLICY_VERSION, "going back to an earlier `policy`"),
        Permission::needed(&iam::DELETE_POLICY_VERSION, "a sixth version, `only_version` and `state: absent`"),
        Permission::needed(&iam::TAG_POLICY, "`tags`"),
        Permission::needed(&iam::UNTAG_POLICY, "removing tags"),
        Permission::needed(&iam::LIST_ENTITIES_FOR_POLICY, "`state: absent`"),
        Permission::needed(&iam::DETACH_ROLE_POLICY, "deleting a policy that a role has"),
        Permission::needed(&iam::DETACH_USER_POLICY, "deleting a policy that a user has"),
        Permission::needed(&iam::DETACH_GROUP_POLICY, "deleting a policy that a group has"),
        Permission::needed(&iam::DELETE_POLICY, "`state: absent`"),
    ],
    example: "\
- amazon.aws.iam_managed_policy:
    name: read-uploads
    policy:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Action: s3:GetObject, Resource: \"arn:aws:s3:::uploads/*\"}
    tags: {team: shop}

- amazon.aws.iam_managed_policy:
    name: send-orders
    only_version: true
    policy:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Action: sqs:SendMessage, Resource: \"arn:aws:sqs:*:*:orders\"}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The policy's name, which no other in the account has, whatever its path.
        name: String => aliases(&["policy_name"]),
        /// Whether the policy should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// The document, which a new policy needs. It is compared by meaning: order and lists of
        /// one do not count.
        policy: Option<String> as (Kind::Json),
        /// Whether the version that has `policy` becomes the one in force.
        make_default: bool => default("true"),
        /// Delete every version but the default and the one that has `policy`.
        only_version: bool => default("false"),
        /// What a new policy is for. The task warns if one that exists says otherwise.
        description: Option<String> => aliases(&["policy_description"]),
        /// The path of a new policy. The task warns if one that exists has another.
        path: Option<String> => aliases(&["prefix", "path_prefix"]),
        /// The policy's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    check_name("name", &options.name, 128)?;
    check_path(options.path.as_deref())?;
    let given = options.policy.as_deref().filter(|_| options.state == State::Present);
    let wanted = Wanted {
        document: Document::given("policy", given)?,
        make_default: options.make_default,
        only_version: options.only_version,
    };
    drive(context, &Managed::new(context, options, wanted).await?).await
}
