//! The `cloudwatchlogs_log_group_info` module.

use settle_engine::prelude::*;
use settle_wire::api::logs;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudwatchlogs_log_group_info",
    former_names: &["cloudwatchlogs_log_group_facts"],
    summary: "Describes log groups, with their tags.",
    notes: &[],
    options: Options::OPTIONS,
    returns: &[("log_groups", "The groups, as DescribeLogGroups gives them, with snake-case keys and `tags` as a mapping.")],
    permissions: &[
        Permission::needed(&logs::DESCRIBE_LOG_GROUPS, "always"),
        Permission::optional(&logs::LIST_TAGS_LOG_GROUP, "`tags`"),
    ],
    example: "\
- amazon.aws.cloudwatchlogs_log_group_info:
    log_group_name: /ecs/
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Only the groups whose names start with this.
        log_group_name: Option<String>,
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { log_group_name } = arguments.parse()?;
    Lookup::new(&logs::DESCRIBE_LOG_GROUPS, "logGroupName")
        .with("logGroupNamePrefix", log_group_name.filter(|prefix| !prefix.is_empty()))
        .detail(Detail::new(&logs::LIST_TAGS_LOG_GROUP, "logGroupName").optional())
        .report(context, "log_groups")
        .await
}
