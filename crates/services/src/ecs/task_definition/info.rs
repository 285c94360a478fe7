//! The `ecs_taskdefinition_info` module.

use settle_engine::context::READ_ACCOUNT;
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::{foreseen, view};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_taskdefinition_info",
    former_names: &["ecs_taskdefinition_facts"],
    summary: "Describes an ECS task definition.",
    notes: &["A task definition that does not exist gives an empty result. Any other error fails the task.", "In check mode, a revision that an earlier task would register has its number and its ARN. Its other fields are those of the latest revision that exists."],
    options: Options::OPTIONS,
    returns: &[
        ("task_definition_arn", "Its ARN."),
        ("family", "Its family."),
        ("revision", "Its revision number."),
        ("status", "`ACTIVE` or `INACTIVE`."),
        ("container_definitions", "Its containers. These, and every other field that AWS gives, have snake-case keys."),
    ],
    permissions: &[Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "always"), READ_ACCOUNT],
    example: "\
- community.aws.ecs_taskdefinition_info:
    task_definition: web
  register: latest
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// An ARN, `family:revision`, or a family for its latest active revision.
        task_definition: String,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let name = &options.task_definition;
    let Some(revision) = context.foreseen(Thing::TaskDefinition, name) else {
        let found = view::find(context, name).await?;
        found.into_iter().for_each(|it| context.report_all(snake_keys(it.whole, &[])));
        return Ok(());
    };
    let family = view::family_in(name);
    let latest = view::find(context, family).await?;
    let identity = foreseen::identity(context, family, revision, latest.as_ref()).await?;
    let mut fields = latest.map(|latest| latest.whole).unwrap_or_default();
    fields.extend(identity);
    context.warn(format!(
        "An earlier task would make {family}:{revision}. Check mode knows only its number and its ARN."
    ));
    context.report_all(snake_keys(fields, &[]));
    Ok(())
}
