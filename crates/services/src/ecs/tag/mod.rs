//! The `ecs_tag` module.

mod resource;

use settle_engine::prelude::*;
use settle_engine::tag_edit::TagEdit;
use settle_wire::api::ecs;

use super::tagging::{TAGGING, tags_of};
use resource::ResourceType;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_tag",
    former_names: &[],
    summary: "Sets or removes the tags of a cluster, service, task, task definition or container instance.",
    notes: &["It returns when ECS shows the change. Tags whose keys start with `aws:` are never purged."],
    options: Options::OPTIONS,
    returns: &[
        ("tags", "The tags that the resource has."),
        ("added_tags", "The tags that were set, if any were."),
        ("removed_tags", "The tags that were removed, if any were."),
    ],
    permissions: &[
        Permission::needed(&ecs::LIST_TAGS_FOR_RESOURCE, "always"),
        Permission::needed(&ecs::TAG_RESOURCE, "setting tags"),
        Permission::needed(&ecs::UNTAG_RESOURCE, "removing tags"),
        Permission::needed(&ecs::DESCRIBE_CLUSTERS, "`resource_type: cluster`"),
        Permission::needed(&ecs::DESCRIBE_SERVICES, "`resource_type: service`"),
        Permission::needed(&ecs::DESCRIBE_TASKS, "`resource_type: task`"),
        Permission::needed(&ecs::DESCRIBE_TASK_DEFINITION, "`resource_type: task_definition`"),
        Permission::needed(&ecs::DESCRIBE_CONTAINER_INSTANCES, "`resource_type: container`"),
    ],
    example: "\
- community.aws.ecs_tag:
    cluster_name: shop
    resource_type: service
    resource: web
    tags: {team: storefront}
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The cluster to tag, or the one that holds `resource`. A task definition belongs to none,
        /// so any name will do.
        cluster_name: String,
        /// The name, id or ARN of what to tag, unless that is the cluster.
        resource: Option<String>,
        /// What `resource` is. `container` means a container instance.
        resource_type: ResourceType as (Kind::Text)
            => default("cluster").choices(&["cluster", "task", "service", "task_definition", "container"]),
        /// Whether `tags` are to be set or removed.
        state: State => default("present").choices(&["present", "absent"]),
        /// Values become text. With `state: absent`, a tag goes if its value matches, or whatever
        /// its value if null is given.
        tags: Map<String, Value> => aliases(&["resource_tags"]),
        /// Whether to remove the tags whose keys are not in `tags`, in either state.
        purge_tags: bool => default("false"),
        /// How many seconds the change may take to show. Otherwise 120.
        wait_timeout: Option<u64> => added(),
    }
}

struct Retagging {
    arn: String,
    edit: TagEdit,
    timeout: Duration,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (name, edit) =
        (options.name()?, TagEdit::new(&options.tags, options.state, options.purge_tags)?);
    let arn = resource::arn_of(context, &options.cluster_name, options.resource_type, name).await?;
    let timeout = options.wait_timeout.map_or(patience::READ_BACK, Duration::from_secs);
    drive(context, &Retagging { arn, edit, timeout }).await
}

impl Options {
    fn name(&self) -> Result<&str> {
        let cluster = self.cluster_name.as_str();
        // ECS would take an empty name for the cluster called `default`.
        if cluster.is_empty() {
            return Err(Finding::refused("`cluster_name` is empty"));
        }
        match (self.resource_type, self.resource.as_deref().filter(|name| !name.is_empty())) {
            (ResourceType::Cluster, Some(other)) if name_in(other) != name_in(cluster) => {
                Err(Finding::refused(format!("`resource` is {other}, which is not the cluster"))
                    .next_step("Give its `resource_type`, or leave `resource` out."))
            }
            (ResourceType::Cluster, _) => Ok(cluster),
            (_, Some(name)) => Ok(name),
            (_, None) => Err(Finding::refused("This `resource_type` needs `resource`")),
        }
    }
}

impl Driven for Retagging {
    fn describe(&self) -> Description {
        let identity = json!({"resourceArn": self.arn});
        let about = Description::new("the tags of", &self.arn, Thing::Cluster, identity);
        Description { timeout: self.timeout, ..about }
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        Ok(Some(Held { tags: Some(tags_of(reader, &self.arn).await?), ..Held::new(Map::new()) }))
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        Ok(vec![TAGGING.changing(held, &self.edit.changes(&held.tags.clone().unwrap_or_default()))])
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let [before, after] = [before.tags.clone(), after.tags].map(Option::unwrap_or_default);
        let mut changes = self.edit.changes(&before);
        // After a failure, only a part may have gone through.
        if !context.check_mode() {
            changes.set.0.retain(|key, value| after.0.get(key) == Some(value));
            changes.remove.retain(|key| !after.0.contains_key(key));
        }
        context.report("tags", &after);
        for (key, tags) in
            [("added_tags", &changes.set), ("removed_tags", &changes.removed_from(&before))]
        {
            if !tags.0.is_empty() {
                context.report(key, tags);
            }
        }
    }
}
