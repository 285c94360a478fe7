//! The `ec2_launch_template_info` module.

use settle_engine::lookup::with_tags;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::view::PAGE_SIZE;
use crate::ec2::filters::Filters;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_launch_template_info",
    former_names: &[],
    summary: "Describes launch templates and their versions.",
    notes: &["Each template takes a further call, for its versions."],
    options: Options::OPTIONS,
    returns: &[("launch_templates", "The templates, with snake-case keys, `tags` as a mapping, and `versions`, oldest first.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_LAUNCH_TEMPLATES, "always"),
        Permission::needed(&ec2::DESCRIBE_LAUNCH_TEMPLATE_VERSIONS, "always"),
    ],
    example: "\
- amazon.aws.ec2_launch_template_info:
    filters: {launch-template-name: web}
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only these templates. One that does not exist is left out.
        launch_template_ids: Option<Vec<String>> => narrows(),
        /// EC2's filters for launch templates, each with a value or a list.
        filters: Option<Item> => narrows(),
    }
}

fn shaped(mut template: Item) -> Item {
    if let Some(Value::Array(versions)) = template.get_mut("Versions") {
        versions.sort_by_key(|it| it["VersionNumber"].as_u64());
    }
    with_tags(template)
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { launch_template_ids, filters } = arguments.parse()?;
    let ids = launch_template_ids.unwrap_or_default();
    let versions = Detail::new(&ec2::DESCRIBE_LAUNCH_TEMPLATE_VERSIONS, "LaunchTemplateId");
    Filters::given(filters)?
        .lookup(&ec2::DESCRIBE_LAUNCH_TEMPLATES, "LaunchTemplateId")
        .with("MaxResults", ids.is_empty().then_some(PAGE_SIZE))
        .only("LaunchTemplateIds", ids, "launch templates")
        .detail(versions.under("Versions"))
        .shaped(shaped)
        .report(context, "launch_templates")
        .await
}
