//! The `cloudwatchlogs_log_group` module.

use settle_engine::driver::Intent;
use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;
use settle_engine::tags::Listed;
use settle_wire::api::logs;

use crate::kms;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.cloudwatchlogs_log_group",
    former_names: &[],
    summary: "Creates, changes or deletes a log group.",
    notes: &["It returns when AWS shows the group as asked. An option that is left out is not managed.", "A group that something else creates while the task runs is left as it is, and fails the task unless it is as asked."],
    options: Options::OPTIONS,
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

options! {
    struct Options {
        /// The group's name.
        log_group_name: String,
        /// Whether the group should exist. Its logs are deleted with it.
        state: State => default("present").choices(&["present", "absent"]),
        /// For how many days events are kept: 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400,
        /// 545, 731, 1096, 1827, 2192, 2557, 2922, 3288 or 3653.
        retention: Option<i64>,
        /// Keep events for ever. Not with `retention` or `overwrite`.
        purge_retention_policy: bool => default("false"),
        /// The ARN of the KMS key that encrypts new events, or an alias of it.
        kms_key_id: Option<String>,
        /// The group's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// If `tags` is given, remove the tags that it does not have.
        purge_tags: bool => default("true"),
        /// Delete the group, with all its logs, and create it again. It does so on every run.
        overwrite: bool => default("false"),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    options.kms_key_id = filled(options.kms_key_id);
    refuse_if(options.log_group_name.is_empty(), "`log_group_name` is empty")?;
    if options.purge_retention_policy && (options.retention.is_some() || options.overwrite) {
        return Err(Finding::refused(
            "`purge_retention_policy` cannot be given with `retention` or `overwrite`",
        ));
    }
    if let Some(key) = options.kms_key_id.as_mut().filter(|_| options.state == State::Present) {
        *key = kms::resolve(context, key).await?;
    }
    drive(context, &options).await
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let (name, is_anew) =
            (&self.log_group_name, self.overwrite && self.state == State::Present);
        let intent = if is_anew { Intent::Anew } else { self.state.into() };
        Description {
            if_remade: "Stop the function or service that logs to it, and run the task again.",
            ..Description::new("log group", name, Thing::LogGroup, json!({"logGroupName": name}))
        }
        .living(intent, &logs::CREATE_LOG_GROUP, &logs::DELETE_LOG_GROUP)
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        // AWS gives the groups that it delivers to a retention that nobody else can.
        let is_wrong =
            |days: &i64| !RETENTIONS.contains(days) && *held.member("retentionInDays") != *days;
        if let Some(days) = self.retention.filter(is_wrong) {
            let cause = format!("`retention` must be one of {RETENTIONS:?}, not {days}");
            return Err(Finding::refused(cause));
        }
        let tagging = Tagging { add: &logs::TAG_LOG_GROUP, remove: &logs::UNTAG_LOG_GROUP };
        Ok(vec![
            held.field("retention", "retentionInDays", self.retention)
                .set_by(&logs::PUT_RETENTION_POLICY)
                .cleared_if(self.purge_retention_policy, &logs::DELETE_RETENTION_POLICY),
            held.field("kms_key_id", "kmsKeyId", self.kms_key_id.clone())
                .set_by(&logs::ASSOCIATE_KMS_KEY)
                .compared(kms::likeness),
            tagging.field(held, self.tags.as_ref(), self.purge_tags),
        ])
    }

    /// AWS lists by prefix, in order of name, so the group comes first or not at all.
    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let name = &self.log_group_name;
        let listed =
            reader.first_page(&logs::DESCRIBE_LOG_GROUPS, json!({"logGroupNamePrefix": name}));
        let is_named = |group: &Map<String, Value>| text(group, "logGroupName") == name;
        let Some(members) = listed.await?.into_iter().find(is_named) else { return Ok(None) };
        let (loss, input) = ("read the log group's tags", json!({"logGroupName": name}));
        let tags = reader.part::<Listed>(loss, &logs::LIST_TAGS_LOG_GROUP, input).await?;
        let born = members.get("creationTime").and_then(Value::as_i64);
        Ok(tags.map(|listed| Held { tags: listed.map(|it| it.tags), born, ..Held::new(members) }))
    }

    fn report(&self, context: &Context<'_>, _: &Held, after: Held) {
        if self.state == State::Present {
            let group = after.exists().then(|| with_tags(after.with_tags("tags")));
            context.report_all(group.clone().unwrap_or_default());
            context.report("log_groups", Vec::from_iter(group));
        }
    }
}
