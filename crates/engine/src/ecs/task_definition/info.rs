//! The `ecs_taskdefinition_info` module.

use serde::Deserialize;
use settle_wire::api::ecs;

use super::view;
use crate::context::Context;
use crate::finding::Result;
use crate::module::{Module, Permission};
use crate::naming::snake_keys;
use crate::options::{Arguments, Kind, Opt};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_taskdefinition_info",
    former_names: &["ecs_taskdefinition_facts"],
    summary: "Describes an ECS task definition.",
    notes: &["A task definition that does not exist gives an empty result. Any other error fails the task."],
    options: &[
        Opt::new("task_definition", Kind::Text, "An ARN, `family:revision`, or a family for its latest active revision.").required(),
    ],
    returns: &[
        ("task_definition_arn", "Its ARN."),
        ("family", "Its family."),
        ("revision", "Its revision number."),
        ("status", "`ACTIVE` or `INACTIVE`."),
        ("container_definitions", "Its containers. These, and every other field that AWS gives, have snake-case keys."),
    ],
    permissions: &[Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "always")],
    example: "\
- community.aws.ecs_taskdefinition_info:
    task_definition: web
  register: latest
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    task_definition: String,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    if let Some(definition) = view::find(context, &options.task_definition).await? {
        context.report_all(snake_keys(definition.whole, &[]));
    }
    Ok(())
}
