//! The `ecs_taskdefinition` module.

pub(super) mod copy;
mod deregister;
pub(super) mod edits;
mod foreseen;
pub(crate) mod info;
mod normal;
mod options;
mod register;
pub(super) mod view;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use options::Options;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_taskdefinition",
    former_names: &[],
    summary: "Registers or deregisters a revision of an ECS task definition.",
    notes: &[
        "It registers a revision in at most three calls, however many the family has.",
        "Without `revision`, the task is compared with the latest active revision, which is the one that a service runs when it names only the family. A revision is a whole document, so removing an option from the task is a change too. Numbers written as text, AWS's defaults and the order of lists such as `environment` are not.",
        "The options that upstream lacks are compared only when they are given, so leaving one out never registers a revision. To drop such a field and change nothing else, use `force_create`. A new revision holds only what the task gives: each field and tag that it loses is in the diff and in a warning.",
        "With `from_service` or `from_revision`, the new revision is a copy of that one, tags and all, in which only `images` differ. Nothing is registered if that revision, or the family's latest, is such a copy already.",
        "With `revision: N`, an existing revision N must match the task. If N is the next number it is registered, and any other N is refused.",
    ],
    options: Options::OPTIONS,
    returns: &[("taskdefinition", "The revision, as DescribeTaskDefinition gives it. In check mode, a new one has its number, its ARN and what the task gives.")],
    permissions: &[
        Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "always"),
        Permission::needed(&ecs::REGISTER_TASK_DEFINITION, "`state: present`"),
        Permission::needed(&ecs::DEREGISTER_TASK_DEFINITION, "`state: absent`"),
        Permission::needed(&ecs::TAG_RESOURCE, "`tags`"),
        Permission::needed(&ecs::LIST_TAGS_FOR_RESOURCE, "adding `tags` to a revision that exists"),
        Permission::needed(&ecs::DESCRIBE_SERVICES, "`from_service`"),
        Permission::implied("iam:PassRole", "`task_role_arn` and `execution_role_arn`"),
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.ecs_taskdefinition:
    state: present
    family: web
    containers:
      - name: web
        image: example/web:42
        memory: 512
        portMappings: [{containerPort: 8080}]
  register: definition

- community.aws.ecs_taskdefinition:
    state: present
    from_service: shop/web
    images: {web: example/web:43}
  register: definition
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    match options.state {
        State::Present if options.is_a_copy() => {
            converge(context, options.copy(context).await?).await
        }
        State::Present => converge(context, options.registration()?).await,
        State::Absent if options.is_a_copy() => Err(Finding::refused(
            "`from_service`, `from_revision` and `images` need `state: present`",
        )),
        State::Absent => converge(context, options.deregistration()?).await,
    }
}
