//! The `ecs_tag` module.

mod resource;

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use settle_engine::context::Context;
use settle_engine::converge::{Plan, Resource, converge};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, State, coerce, options};
use settle_engine::patience::READ_BACK;
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::view::name_in;
use settle_wire::api::ecs;

use super::tagging::{self, tags_of};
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

struct Tagging {
    arn: String,
    tags: Tags,
    options: Options,
}

struct Observed {
    before: Tags,
    /// What this task has written, and what ECS has shown since.
    written: Option<TagChanges>,
    latest: Tags,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let (name, tags) = (options.name()?, options.tags()?);
    let arn = resource::arn_of(context, &options.cluster_name, options.resource_type, name).await?;
    converge(context, Tagging { arn, tags, options }).await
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

    /// They are not declared as text, since null and empty text differ with `state: absent`.
    fn tags(&self) -> Result<Tags> {
        let entry = |(key, value): (&String, &Value)| {
            let text = coerce::text(value).or(value.is_null().then(String::new));
            let found = coerce::type_of(value);
            let fault = || Finding::refused(format!("`tags.{key}` must be text, not {found}"));
            Ok((key.clone(), text.ok_or_else(fault)?))
        };
        self.tags.iter().map(entry).collect::<Result<_>>().map(Tags)
    }
}

impl Tagging {
    fn changes(&self, held: &Tags) -> TagChanges {
        let changes = held.changes_to(&self.tags, self.options.purge_tags);
        if self.options.state == State::Present {
            return changes;
        }
        let matching = held.0.iter().filter(|(key, value)| {
            self.tags.0.get(*key) == Some(value)
                || self.options.tags.get(*key).is_some_and(Value::is_null)
        });
        let remove: BTreeSet<_> =
            matching.map(|(key, _)| key.clone()).chain(changes.remove).collect();
        TagChanges { set: Tags::default(), remove: remove.into_iter().collect() }
    }
}

impl Resource for Tagging {
    type Observed = Observed;
    type Step = TagChanges;

    async fn observe(&self, context: &Context<'_>) -> Result<Observed> {
        let tags = tags_of(context, &self.arn).await?;
        Ok(Observed { before: tags.clone(), written: None, latest: tags })
    }

    fn plan(&self, Observed { before, .. }: &Observed) -> Result<Plan<TagChanges>> {
        let changes = self.changes(before);
        let mut diff = Diff::default();
        diff.add("tags", before, &before.after(&changes));
        Ok(if changes.is_empty() { Plan::nothing() } else { Plan::single(changes, diff) })
    }

    async fn act(
        &self,
        context: &Context<'_>,
        changes: TagChanges,
        observed: &mut Observed,
    ) -> Result<()> {
        if let Err(finding) = tagging::apply(context, &self.arn, &changes).await {
            // The removals may have gone through.
            let tags = context.diagnostic("read the tags again", tags_of(context, &self.arn)).await;
            if let Ok(Some(tags)) = tags {
                observed.written = Some(observed.before.changes_to(&tags, true));
                observed.latest = tags;
            }
            return Err(finding);
        }
        observed.written = Some(changes);
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let Some(changes) = &observed.written else { return Ok(()) };
        let timeout = self.options.wait_timeout.map_or(READ_BACK, std::time::Duration::from_secs);
        tagging::until_shown(context, &self.arn, changes, &mut observed.latest, timeout).await
    }

    fn has_missed_a_change(&self, observed: &Observed) -> bool {
        !self.changes(&observed.latest).is_empty()
    }

    fn report(&self, context: &Context<'_>, Observed { mut before, written, latest }: Observed) {
        context.report("tags", &latest);
        let predicted = context.check_mode().then(|| self.changes(&before));
        let TagChanges { set, remove } = written.or(predicted).unwrap_or_default();
        before.0.retain(|key, _| remove.contains(key));
        for (key, tags) in [("added_tags", set), ("removed_tags", before)] {
            if !tags.0.is_empty() {
                context.report(key, &tags);
            }
        }
    }
}
