//! The `ecs_cluster` module.

mod absent;
pub(crate) mod inquiry;
mod instances;
mod present;
mod providers;
pub(super) mod view;

use std::time::Duration;

use serde::Deserialize;
use settle_engine::context::{Context, READ_ACCOUNT};
use settle_engine::converge::converge;
use settle_engine::finding::{Finding, Result};
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, options};
use settle_wire::api::ecs;

use absent::Absence;
use present::Presence;
use providers::{Wanted, WantedShare};

const USUAL_TIMEOUT: u64 = 600;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.ecs_cluster",
    former_names: &[],
    summary: "Creates or deletes an ECS cluster, sets its capacity providers, or waits for it to have instances.",
    notes: &[
        "It returns when ECS shows the cluster as asked: active with its providers attached, or deleted. It waits out an update of the providers that is under way, and tasks that are already stopping in a cluster that is to be deleted.",
        "The order of providers, and of a strategy's entries, does not matter. A provider that is removed also leaves the default strategy.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("cluster", "The cluster as DescribeClusters gives it, with its attachments, settings and tags. With `state: absent`, as it was before. In check mode, a new one has only its ARN and its name."),
    ],
    permissions: &[
        Permission::needed(&ecs::DESCRIBE_CLUSTERS, "always"),
        Permission::needed(&ecs::CREATE_CLUSTER, "a new cluster"),
        Permission::needed(&ecs::PUT_CLUSTER_CAPACITY_PROVIDERS, "a change of providers or strategy"),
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
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// `has_instances` changes nothing, and waits until a container instance has registered.
        state: State as (Kind::Text) => choices(&["present", "absent", "has_instances"]),
        /// The cluster's name.
        name: String,
        /// The providers that the cluster may use.
        capacity_providers: Option<Vec<String>>,
        /// Where tasks go that name neither a launch type nor a strategy.
        capacity_provider_strategy: Option<Vec<WantedShare>>,
        /// Left out, each of the two lists that is given replaces what the cluster has. `true` also
        /// empties a list that is not given. With `false` the lists only add and update.
        purge_capacity_providers: Option<bool>,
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

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Present,
    Absent,
    HasInstances,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let name = options.name;
    // ECS would take an empty name for the cluster called `default`.
    if name.is_empty() {
        return Err(Finding::refused("`name` is empty"));
    }
    let timeout = |usual| Duration::from_secs(options.wait_timeout.unwrap_or(usual));
    let wanted = Wanted::new(
        options.capacity_providers,
        options.capacity_provider_strategy,
        options.purge_capacity_providers,
    );
    match options.state {
        State::Present => {
            converge(context, Presence { name, wanted, timeout: timeout(USUAL_TIMEOUT) }).await
        }
        State::Absent => converge(context, Absence { name, timeout: timeout(USUAL_TIMEOUT) }).await,
        State::HasInstances if wanted.names_any() => Err(Finding::refused(
            "`capacity_providers` and `capacity_provider_strategy` need `state: present`",
        )),
        State::HasInstances => {
            let usual = options.delay.saturating_mul(options.repeat + 1).min(u32::MAX.into());
            instances::await_first(context, &name, timeout(usual)).await
        }
    }
}
