//! The `iam_role` module.

mod attachments;
mod profiles;
mod resource;

use settle_engine::prelude::*;
use settle_wire::api::{iam, sts};

use super::naming::{check_name, check_path};
use super::policy::Document;
use attachments::Attachments;
use resource::Role;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.iam_role",
    former_names: &[],
    summary: "Creates, changes or deletes an IAM role.",
    notes: &[
        "Other services learn of a new role some seconds after IAM shows it. The task does not wait for that. Later tasks that use the role do.",
        "New policies are attached before old ones are detached. On a role that would then have more than 10, old ones make room one at a time.",
        "A policy's name stands for the attached policy of that name. Otherwise it is looked for among yours at the path `/` and among AWS's at their usual paths, then among all of yours, and then among all of AWS's. A name with two matches is refused.",
        "With `state: absent`, the role's inline policies are deleted, its managed policies detached, and it is taken out of its instance profiles.",
    ],
    options: Options::OPTIONS,
    returns: &[("iam_role", "With `state: present`: the role, with snake-case keys such as `arn` and `role_name`, `attached_policies`, and `tags` as a mapping. `assume_role_policy_document` is the trust policy in IAM's own spelling, and `assume_role_policy_document_raw` repeats it.")],
    permissions: &[
        Permission::needed(&iam::GET_ROLE, "always"),
        Permission::needed(&iam::LIST_ATTACHED_ROLE_POLICIES, "always"),
        Permission::needed(&iam::CREATE_ROLE, "creating"),
        Permission::needed(&iam::UPDATE_ASSUME_ROLE_POLICY, "changing `assume_role_policy_document`"),
        Permission::needed(&iam::UPDATE_ROLE, "changing `description` or `max_session_duration`"),
        Permission::needed(&iam::PUT_ROLE_PERMISSIONS_BOUNDARY, "changing `boundary`"),
        Permission::needed(&iam::DELETE_ROLE_PERMISSIONS_BOUNDARY, "an empty `boundary`"),
        Permission::needed(&iam::TAG_ROLE, "`tags`"),
        Permission::needed(&iam::UNTAG_ROLE, "removing tags"),
        Permission::needed(&iam::ATTACH_ROLE_POLICY, "`managed_policies`"),
        Permission::needed(&iam::DETACH_ROLE_POLICY, "`managed_policies`, and `state: absent`"),
        Permission::needed(&iam::LIST_POLICIES, "finding a policy by name at another path than the usual ones"),
        Permission::optional(&iam::GET_POLICY, "finding a policy by name without a list, and making sure of one before anything is changed"),
        Permission::needed(&iam::GET_INSTANCE_PROFILE, "`create_instance_profile` and `delete_instance_profile`"),
        Permission::needed(&iam::CREATE_INSTANCE_PROFILE, "`create_instance_profile`"),
        Permission::needed(&iam::ADD_ROLE_TO_INSTANCE_PROFILE, "`create_instance_profile`"),
        Permission::implied("iam:PassRole", "`create_instance_profile`"),
        Permission::needed(&iam::DELETE_INSTANCE_PROFILE, "`delete_instance_profile`"),
        Permission::needed(&iam::LIST_INSTANCE_PROFILES_FOR_ROLE, "`state: absent`"),
        Permission::needed(&iam::REMOVE_ROLE_FROM_INSTANCE_PROFILE, "`state: absent`"),
        Permission::needed(&iam::LIST_ROLE_POLICIES, "`state: absent`"),
        Permission::needed(&iam::DELETE_ROLE_POLICY, "`state: absent`"),
        Permission::needed(&iam::DELETE_ROLE, "`state: absent`"),
        Permission::optional(&sts::GET_CALLER_IDENTITY, "the ARNs of named policies, and in check mode of a new role; AWS allows it to every caller"),
    ],
    example: "\
- amazon.aws.iam_role:
    name: storefront-execution
    description: Pulls images and writes logs
    assume_role_policy_document:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Principal: {Service: ecs-tasks.amazonaws.com}, Action: sts:AssumeRole}
    managed_policies: [AmazonECSTaskExecutionRolePolicy]
    create_instance_profile: false
    tags: {team: shop}

- amazon.aws.iam_role:
    name: worker
    max_session_duration: 7200
    assume_role_policy_document:
      Version: \"2012-10-17\"
      Statement:
        - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}
    managed_policies:
      - AmazonSSMManagedInstanceCore
      - arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The role's name, which no other in the account has, whatever its path.
        name: String => aliases(&["role_name"]),
        /// Whether the role should exist.
        state: State => default("present").choices(&["present", "absent"]),
        /// Who may assume the role. A new one needs it. It is compared by meaning: order, lists of
        /// one and an account's two spellings do not count.
        assume_role_policy_document: Option<String> as (Kind::Json),
        /// The managed policies to attach, by ARN or by name.
        managed_policies: Option<Vec<String>> => aliases(&["managed_policy"]),
        /// With `managed_policies`, detach the others.
        purge_policies: bool => default("true").aliases(&["purge_policy", "purge_managed_policies"]),
        /// What the role is for.
        description: Option<String>,
        /// The most seconds that a session can last, from 3600 to 43200.
        max_session_duration: Option<u32>,
        /// The ARN of the managed policy that limits what the role can be allowed. Empty text
        /// removes the boundary.
        boundary: Option<String> => aliases(&["boundary_policy_arn"]),
        /// The path of a new role. The task warns if one that exists has another.
        path: Option<String> => aliases(&["prefix", "path_prefix"]),
        /// Unless this is false, the role also gets an instance profile of its name, which only EC2
        /// instances need. If that profile holds another role, the task warns, or with `true` is refused.
        create_instance_profile: Option<bool>,
        /// With `state: absent`, also delete the instance profile of the role's name, unless it
        /// holds another role.
        delete_instance_profile: Option<bool>,
        /// The role's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// With `tags`, remove the others.
        purge_tags: bool => default("true"),
        /// Whether `wait_timeout` applies. Either way, the task reads its change back.
        wait: bool => default("true"),
        /// How many seconds IAM may take to show a change.
        wait_timeout: u64 => default("120"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    check_name("name", &options.name, 64)?;
    check_path(options.path.as_deref())?;
    let (mut trust, mut named) = (None, None);
    if options.state == State::Present {
        let given = options.assume_role_policy_document.as_deref();
        trust = Document::given("assume_role_policy_document", given)?;
        named = options.managed_policies.take();
        let is_in_range =
            options.max_session_duration.is_none_or(|it| (3600..=43200).contains(&it));
        refuse_if(!is_in_range, "`max_session_duration` must be from 3600 to 43200")?;
        let is_arn = filled(options.boundary.as_deref()).is_none_or(|it| Arn::read(it).is_some());
        refuse_if(!is_arn, "`boundary` must be a policy's ARN")?;
    }
    let attachments = Attachments::new(named, options.purge_policies)?;
    drive(context, &Role { options, trust, attachments, namesake: Default::default() }).await
}
