//! The `cloudwatchlogs_log_group` module.

mod resource;
mod view;

use serde::Deserialize;
use settle_engine::context::Context;
use settle_engine::converge::converge;
use settle_engine::finding::{Finding, Result};
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, Opt, State};
use settle_engine::tags::Tags;
use settle_wire::api::logs;

use crate::kms;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudwatchlogs_log_group",
    former_names: &[],
    summary: "Creates, changes or deletes a log group.",
    notes: &["It returns when AWS shows the group as asked. An option that is left out is not managed.", "A group that something else creates while the task runs is left as it is, and fails the task unless it is as asked."],
    options: &[
        Opt::new("log_group_name", Kind::Text, "The group's name.").required(),
        Opt::new("state", Kind::Text, "Whether the group should exist. Its logs are deleted with it.").default("present").choices(&["present", "absent"]),
        Opt::new("retention", Kind::Integer, "For how many days events are kept: 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288 or 3653."),
        Opt::new("purge_retention_policy", Kind::Boolean, "Keep events for ever. Not with `retention` or `overwrite`.").default("false"),
        Opt::new("kms_key_id", Kind::Text, "The ARN of the KMS key that encrypts new events, or an alias of it."),
        Opt::new("tags", Kind::TextMap, "The group's tags.").aliases(&["resource_tags"]),
        Opt::new("purge_tags", Kind::Boolean, "If `tags` is given, remove the tags that it does not have.").default("true"),
        Opt::new("overwrite", Kind::Boolean, "Delete the group, with all its logs, and create it again. It does so on every run.").default("false"),
    ],
    returns: &[
        ("log_groups", "With `state: present`: a list that holds the group, as DescribeLogGroups gives it, with snake-case keys and `tags` as a mapping. In check mode, the group as it is, if there is one."),
        ("log_group_name, arn, ...", "The group's keys again, at the top of the result."),
    ],
    permissions: &[
        Permission::needed(&logs::DESCRIBE_LOG_GROUPS, "always"),
        Permission::optional(&logs::LIST_TAGS_LOG_GROUP, "comparing and returning tags"),
        Permission::needed(&logs::CREATE_LOG_GROUP, "creating"),
        Permission::needed(&logs::DELETE_LOG_GROUP, "`state: absent` and `overwrite`"),
        Permission::needed(&logs::PUT_RETENTION_POLICY, "`retention`"),
        Permission::needed(&logs::DELETE_RETENTION_POLICY, "`purge_retention_policy`"),
        Permission::needed(&logs::TAG_LOG_GROUP, "setting tags"),
        Permission::needed(&logs::UNTAG_LOG_GROUP, "removing tags"),
        Permission::needed(&logs::ASSOCIATE_KMS_KEY, "changing the key of a group that exists"),
        kms::PERMISSION,
    ],
    example: "\
- amazon.aws.cloudwatchlogs_log_group:
    log_group_name: /ecs/storefront
    retention: 30
    tags: {team: shop}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

const RETENTIONS: &[i64] = &[
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    log_group_name: String,
    state: State,
    retention: Option<i64>,
    purge_retention_policy: bool,
    kms_key_id: Option<String>,
    tags: Option<Tags>,
    purge_tags: bool,
    overwrite: bool,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.kms_key_id.take_if(|key| key.is_empty());
    if options.log_group_name.is_empty() {
        return Err(Finding::refused("`log_group_name` is empty"));
    }
    if options.purge_retention_policy && (options.retention.is_some() || options.overwrite) {
        return Err(Finding::refused(
            "`purge_retention_policy` cannot be given with `retention` or `overwrite`",
        ));
    }
    let is_wrong = |days: &i64| options.state == State::Present && !RETENTIONS.contains(days);
    if let Some(days) = options.retention.filter(is_wrong) {
        let cause = format!("`retention` must be one of {RETENTIONS:?}, not {days}");
        return Err(Finding::refused(cause));
    }
    if let Some(key) = options.kms_key_id.as_mut().filter(|_| options.state == State::Present) {
        *key = kms::resolve(context, key).await?;
    }
    converge(context, resource::LogGroup::new(options)).await
}
