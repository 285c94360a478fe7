//! The `ecs_cluster` module.

pub(crate) mod inquiry;
mod providers;
mod settings;
pub(super) mod view;

use settle_engine::context::READ_ACCOUNT;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::tagging::TAGGING;
use providers::{Providers, WantedShare};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_cluster",
    former_names: &[],
    summary: "Creates or deletes an ECS cluster, sets its capacity providers, settings and tags, or waits for it to have instances.",
    notes: &[
        "It returns when ECS shows the cluster as asked: active with its providers attached, or deleted. It waits out an update of the providers that is under way, and tasks that are already stopping in a cluster that is to be deleted.",
        "The order of providers, and of a strategy's entries, does not matter. A provider that is removed also leaves the default strategy.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("cluster", "The cluster as DescribeClusters gives it, with its attachments, settings and tags. With `state: absent`, as it was before. In check mode, a new one has only its ARN and what the task gives."),
    ],
    permissions: &[
        Permission::needed(&ecs::DESCRIBE_CLUSTERS, "always"),
        Permission::needed(&ecs::CREATE_CLUSTER, "a new cluster"),
        Permission::needed(&ecs::PUT_CLUSTER_CAPACITY_PROVIDERS, "a change of providers or strategy"),
        Permission::needed(&ecs::UPDATE_CLUSTER, "a change of `settings`, `configuration` or `service_connect_defaults`"),
        Permission::needed(&ecs::TAG_RESOURCE, "`tags`"),
        Permission::needed(&ecs::UNTAG_RESOURCE, "`purge_tags`"),
        super::namespace::FIND,
        Permission::needed(&ecs::DELETE_CLUSTER, "`state: absent`"),
        Permission::optional(&ecs::LIST_TASKS, "telling whether the tasks that hold up a deletion are stopping"),
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.ecs_cluster:
    state: present
    name: shop
    capacity_providers: [FARGATE, FARGATE_SPOT]
    capacity_provider_strategy:
      - {capacity_provider: FARGATE, base: 1, weight: 1}
      - {capacity_provider: FARGATE_SPOT, weight: 4}
    settings: [{name: containerInsights, value: enabled}]
    tags: {team: shop}
    purge_tags: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::CREATE_CLUSTER, name)
}

options! {
    struct Options {
        /// `has_instances` changes nothing, and waits until a container instance has registered.
        state: String => choices(&["present", "absent", "has_instances"]),
        /// The cluster's name.
        name: String,
        /// The providers that the cluster may use.
        capacity_providers: Option<Vec<String>>,
        /// Where tasks go that name neither a launch type nor a strategy.
        capacity_provider_strategy: Option<Vec<WantedShare>>,
        /// Left out, each of the two lists that is given replaces what the cluster has. `true` also
        /// empties a list that is not given. With `false` the lists only add and update.
        purge_capacity_providers: Option<bool>,
        /// Each has a `name`, such as `containerInsights`, and a `value`. Others stay.
        settings: Option<Vec<Value>> as (member("settings")) => added(),
        /// `execute_command_configuration` and `managed_storage_configuration`, as the ECS API has
        /// them. A key that is left out keeps its value.
        configuration: Option<Value> as (member("configuration")) => added(),
        /// Its `namespace`, by name or ARN, is where Service Connect puts services that name none.
        /// ECS creates it if need be. An empty one removes the default.
        service_connect_defaults: Option<Value> as (member("serviceConnectDefaults")) => added(),
        /// Tags that the cluster must have. Its others stay.
        tags: Option<Tags> => aliases(&["resource_tags"]).added(),
        /// When `tags` is given, remove the tags that it does not have.
        purge_tags: bool => default("false").added(),
        /// With `repeat`, sets the deadline of `has_instances`: `delay` times one more than
        /// `repeat`, in seconds.
        delay: u64 => default("10"),
        /// See `delay`.
        repeat: u64 => default("10"),
        /// The deadline of a wait, in seconds. Otherwise 600, or what `delay` and `repeat` give for
        /// `has_instances`.
        wait_timeout: Option<u64> => added(),
    }
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    // ECS would take an empty name for the cluster called `default`.
    refuse_if(options.name.is_empty(), "`name` is empty")?;
    if options.state != "has_instances" {
        return drive(context, &options).await;
    }
    let fault = "`capacity_providers` and `capacity_provider_strategy` need `state: present`";
    refuse_if(options.providers(&Providers::default())? != Providers::default(), fault)?;
    let sets =
        options.tags.is_some() || options.settings(&Held::default()).iter().any(Field::differs);
    refuse_if(
        sets,
        "`settings`, `configuration`, `service_connect_defaults` and `tags` need `state: present`",
    )?;
    let usual = options.delay.saturating_mul(options.repeat + 1).min(u32::MAX.into());
    let timeout = Duration::from_secs(options.wait_timeout.unwrap_or(usual));
    inquiry::await_instance(context, &options.name, timeout).await
}

impl Options {
    fn providers(&self, held: &Providers) -> Result<Providers> {
        let (names, strategy) = (&self.capacity_providers, &self.capacity_provider_strategy);
        held.after(names.as_deref(), strategy.as_deref(), self.purge_capacity_providers)
    }
}

impl Driven for Options {
    fn describe(&self) -> Description {
        let (name, short) = (&self.name, name_in(&self.name));
        let state = if self.state == "absent" { State::Absent } else { State::Present };
        let identity = json!({"cluster": name, "clusterName": short});
        Description {
            id: "clusterArn",
            arn: Some(("ecs", format!("cluster/{short}"))),
            timeout: Duration::from_secs(self.wait_timeout.unwrap_or(600)),
            awaited: Some(("cluster", "active")),
            ..Description::new("cluster", name, Thing::Cluster, identity)
        }
        .living(state, &ecs::CREATE_CLUSTER, &ecs::DELETE_CLUSTER)
    }

    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>> {
        let more = Vec::from_iter(self.configuration.as_ref().map(|_| "CONFIGURATIONS"));
        let found = view::describe_with(reader, std::slice::from_ref(&self.name), &more).await?;
        let Some(cluster) = found.into_iter().next() else { return Ok(None) };
        let mut held = self.in_reply(cluster.whole)?;
        self.note_namespace(reader, &mut held).await?;
        Ok(Some(held))
    }

    fn in_reply(&self, members: Item) -> Result<Held> {
        let (held, purges) = (Held::new(members), self.purge_capacity_providers == Some(true));
        let given = [
            self.capacity_providers.is_some(),
            self.capacity_provider_strategy.is_some(),
            self.service_connect_defaults.is_some(),
        ];
        Ok(Held {
            condition: view::condition(&held.view()?, purges || given.contains(&true)),
            tags: Some(Tags::deserialize(held.member("tags")).unwrap_or_default()),
            ..held
        })
    }

    fn fields(&self, held: &Held) -> Result<Vec<Field>> {
        let (before, status) = (Providers::of(&held.view()?), held.member("status"));
        let repaired = match &held.condition {
            Condition::Failed(finding) if status == "FAILED" => return Err(finding.clone()),
            // After a failed update the lists can be right although the providers do not work.
            condition => matches!(condition, Condition::Failed(_)).then_some("UPDATE_COMPLETE"),
        };
        let (after, put) = (self.providers(&before)?, &ecs::PUT_CLUSTER_CAPACITY_PROVIDERS);
        let providers = Field::several("providers", before.shown(), after.shown());
        let repair = held.field("attachmentsStatus", "attachmentsStatus", repaired);
        let providers = [providers, repair].map(|it| it.sent_as(after.request()).set_by(put));
        let tags = TAGGING.field(held, self.tags.as_ref(), self.purge_tags);
        Ok(providers.into_iter().chain(self.settings(held)).chain([tags]).collect())
    }

    async fn write(&self, context: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        let (before, is_creation) = (write.held.view()?, write.is(&ecs::CREATE_CLUSTER));
        let held = match write.send().await {
            Err(refusal) => return Err(view::explain(context, &before, refusal).await?),
            Ok(held) => held,
        };
        // If somebody else has just made it, ECS returns theirs. One that only lacks something
        // cannot be told from a create that did not take, and loses nothing by an update.
        let shown = Providers::of(&held.clone().unwrap_or_default().view()?);
        if is_creation && !shown.is_part_of(&self.providers(&shown)?) {
            let cause = format!("The cluster {} exists already, with other providers", self.name);
            return Err(Finding::failed(cause).into_conflict());
        }
        Ok(held)
    }

    fn report(&self, context: &Context<'_>, before: &Held, after: Held) {
        let mut cluster =
            if self.state == "absent" { before.members.clone() } else { after.members };
        cluster.shift_remove(settings::HAS_NAMESPACE);
        (!cluster.is_empty()).then(|| context.report("cluster", cluster));
    }
}
