//! The `ec2_tag_info` module.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.ec2_tag_info",
    former_names: &[],
    summary: "Lists the tags of any EC2 resource.",
    notes: &["EC2 gives no tags, and no error, for a resource that does not exist."],
    options: Options::OPTIONS,
    returns: &[("tags", "Its tags, as a mapping.")],
    permissions: &[Permission::needed(&ec2::DESCRIBE_TAGS, "always")],
    example: "\
- amazon.aws.ec2_tag_info:
    resource: i-0123456789abcdef0
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The resource's id.
        resource: String,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    context.report("tags", &super::tags_of(context, &options.resource).await?);
    Ok(())
}
