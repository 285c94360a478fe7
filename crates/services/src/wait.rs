//! The `settle.aws.wait` module, which `settle wait` runs too.

use settle_engine::options::Kind as Shape;
use settle_engine::prelude::*;
use settle_engine::wait::together;

use crate::cloudformation::change_set_inquiry::ChangeSets;
use crate::cloudformation::operation::many::Stacks;
use crate::cloudformation::operation::{REQUEST_TOKEN, SINCE};
use crate::ecs::service::terms::{STABLE_FOR, Terms, WAIT_FOR_DRAINING};
use crate::rds::inquiry::Databases;
use crate::route53::change::Changes;
use crate::subject::{self, KINDS, Kind, Subjects};
use crate::{ec2, ecs, elb, lambda};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "settle.aws.wait",
    former_names: &[],
    summary: "Waits for stacks, services, instances, load balancers, databases or the other kinds that take time, whoever started them.",
    notes: &[
        "It only reads, and outlasts throttling. A rollback is a failure, a state that cannot recover fails at once, and a failure comes with its diagnosis. With several names, it waits until each has its verdict, and reports them all.",
        "In check mode it waits for nothing, since the tasks before it have started nothing.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("settled", "For each name that got there, what was seen."),
        ("pending", "The names that were still on their way when the wait ended."),
    ],
    permissions: crate::why::PERMISSIONS,
    example: "\
- settle.aws.wait:
    kind: service
    cluster: shop
    name: [web, worker]
    timeout: 900
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// Names, ids or ARNs, all of one kind. A service or a task may be `CLUSTER/NAME`, and a
        /// change set is `STACK/NAME`.
        name: Vec<String> => aliases(&["names"]),
        /// What they name. An ARN or an id needs none.
        kind: Option<Kind> as (Shape::Text) => choices(KINDS),
        /// The cluster of services or tasks that name none. Otherwise `default`.
        cluster: Option<String>,
        /// What to wait for; the first is the default. A stack: `complete`, `created`, `updated`,
        /// `deleted`. A service: `stable`, `deleted`. A task: `running`, `stopped`, `succeeded`. An
        /// instance: `running`, `ok`, `stopped`, `terminated`. A spot request: `fulfilled`,
        /// `cancelled`. A NAT gateway or a VPC endpoint: `available`, `deleted`.
        /// A function: `ready`, `deleted`. A cluster: `active`, `has-instances`,
        /// `deleted`. A target group: `healthy`, `steady`, `drained`, `deleted`. A change set:
        /// `ready`. A load balancer: `active`, `deleted`. A DNS change: `insync`.
        /// A database: `available`, `applied` (with no change pending), `stopped`, `deleted`.
        /// An Auto Scaling group: `healthy`, `deleted`. An instance refresh, as `GROUP/ID` or as a
        /// group's name for its latest: `successful`, `ended`. An image: `available`, `deleted`.
        state: Option<String> => aliases(&["for"]),
        /// The revision that a stable service must run, as `FAMILY:REVISION` or an ARN.
        task_definition: Option<String>,
        stable_for: Option<u64> = STABLE_FOR,
        wait_for_draining: Option<bool> = WAIT_FOR_DRAINING,
        /// A stack's operation must have begun at this time or later, such as
        /// `2027-01-15T12:00:00Z`.
        since: Option<String>,
        /// A stack's operation must have this `ClientRequestToken`.
        request_token: Option<String>,
        /// The targets of a target group that must be healthy, or with `drained` gone, as `ID` or
        /// `ID:PORT`.
        target: Option<Vec<String>> => aliases(&["targets"]),
        assume_role: Option<String> = subject::ASSUME_ROLE,
        external_id: Option<String> = subject::EXTERNAL_ID,
        /// Seconds after which the outcome is unknown. Otherwise 3600 for stacks, databases and instance
        /// refreshes, and 600 for the rest. A service also gets the time in which its old tasks drain, its bake time and
        /// `stable_for`.
        timeout: Option<u64> => aliases(&["wait_timeout"]),
    }
}

/// The default comes first.
fn states(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Stack => &["complete", "created", "updated", "deleted"],
        Kind::Service => &["stable", "deleted"],
        Kind::Task => &["running", "stopped", "succeeded"],
        Kind::Instance => &["running", "ok", "stopped", "terminated"],
        Kind::Spot => &["fulfilled", "cancelled"],
        Kind::AutoscalingGroup => &["healthy", "deleted"],
        Kind::InstanceRefresh => &["successful", "ended"],
        Kind::Image => &["available", "deleted"],
        Kind::NatGateway | Kind::VpcEndpoint => &["available", "deleted"],
        Kind::Function => &["ready", "deleted"],
        Kind::Database => &["available", "applied", "stopped", "deleted"],
        Kind::DnsChange => &["insync"],
        Kind::Cluster => &["active", "has-instances", "deleted"],
        Kind::LoadBalancer => &["active", "deleted"],
        Kind::TargetGroup => &["healthy", "steady", "drained", "deleted"],
        Kind::ChangeSet => &["ready"],
    }
}

impl Options {
    fn awaited(&self, Subjects { kind, names, .. }: &Subjects) -> Result<Awaited> {
        let known = states(*kind);
        let wanted = self.state.as_deref().unwrap_or(known[0]);
        let state = known.iter().find(|state| **state == wanted).ok_or_else(|| {
            let (kind, known) = (kind.word(), known.join(", "));
            Finding::refused(format!("The {kind} states are {known}; `{wanted}` is not one"))
        })?;
        let task_definition = match self.task_definition.as_deref().map(name_in) {
            Some(_) if *state != "stable" => {
                return Err(Finding::refused("A task definition pins only a service's `stable`"));
            }
            Some(name) if name.split_once(':').is_none_or(|it| it.1.parse::<u32>().is_err()) => {
                return Err(Finding::refused(format!("`{name}` is not FAMILY:REVISION")));
            }
            pinned => pinned.map(str::to_owned),
        };
        if *state != "stable" && (self.stable_for.is_some() || self.wait_for_draining.is_some()) {
            return Err(Finding::refused(
                "`stable_for` and `wait_for_draining` concern only a service's `stable`",
            ));
        }
        let (request_token, targets) =
            (self.request_token.clone(), self.target.clone().unwrap_or_default());
        if *kind != Kind::Stack && (self.since.is_some() || request_token.is_some()) {
            return Err(Finding::refused(
                "A time or a request token pins only a stack's operation",
            ));
        }
        if !targets.is_empty() && !matches!(*state, "healthy" | "steady" | "drained") {
            return Err(Finding::refused(
                "Targets pin only a target group's `healthy`, `steady` or `drained`",
            ));
        }
        let time = |text: &String| {
            text.parse::<Timestamp>().map_err(|_| {
                Finding::refused(format!("`{text}` is not a time such as 2027-01-15T12:00:00Z"))
            })
        };
        let since = self.since.as_ref().map(time).transpose()?;
        let unpinned = Awaited::new(*kind, names.clone(), state);
        Ok((unpinned.pinned("task-definition", task_definition).pinned("target", targets))
            .pinned(SINCE, since)
            .pinned(REQUEST_TOKEN, request_token))
    }
}

fn pass_over(context: &Reader<'_>, names: Vec<String>) {
    context.report("settled", Map::new());
    context.report("pending", names);
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    // An earlier task has started nothing, so a list of what it started can be empty.
    if context.check_mode() && options.name.is_empty() {
        pass_over(context, Vec::new());
        return Ok(());
    }
    let subjects = Subjects::new(options.kind, &options.name, options.cluster.as_deref())?;
    let awaited = options.awaited(&subjects)?;
    let terms = Terms::new(options.wait_for_draining, options.stable_for, options.timeout)?;
    let role = subject::role(options.assume_role, options.external_id)?;
    if context.check_mode() {
        pass_over(context, awaited.names);
        return Ok(());
    }
    let context = &subjects.context(context, role).await?.on_terms(terms);
    let is_slow = matches!(subjects.kind, Kind::Stack | Kind::Database | Kind::InstanceRefresh);
    let usual = if is_slow { 3600 } else { 600 };
    let timeout = Duration::from_secs(options.timeout.unwrap_or(usual));
    match (subjects.kind, awaited.state) {
        (Kind::Stack, _) => together(context, awaited.clone(), Stacks::new(awaited), timeout).await,
        (Kind::DnsChange, _) => together(context, awaited, Changes, timeout).await,
        (Kind::Cluster, state) => {
            together(context, awaited, ecs::cluster::inquiry::Clusters(state), timeout).await
        }
        (Kind::LoadBalancer, state) => {
            together(context, awaited, elb::balancer::inquiry::Balancers::new(state), timeout).await
        }
        (Kind::TargetGroup, _) => {
            let groups = elb::target_group::inquiry::Groups(awaited.clone(), Default::default());
            together(context, awaited, groups, timeout).await
        }
        (Kind::ChangeSet, _) => together(context, awaited, ChangeSets, timeout).await,
        (Kind::Service, "deleted") => {
            together(context, awaited, ecs::service::Deletions, timeout).await
        }
        (Kind::Service, _) => {
            let spare =
                timeout.saturating_sub(Duration::from_secs(options.stable_for.unwrap_or(0)));
            let rollouts = ecs::service::Rollouts::new(awaited.pin("task-definition"), spare);
            together(context, awaited, rollouts, timeout).await
        }
        (Kind::Task, state) => {
            together(context, awaited, ecs::task::Tasks::new(state), timeout).await
        }
        (Kind::Function, state) => {
            together(context, awaited, lambda::inquiry::Functions::new(state), timeout).await
        }
        (Kind::Database, state) => together(context, awaited, Databases::new(state), timeout).await,
        (Kind::AutoscalingGroup, state) => {
            together(context, awaited, crate::autoscaling::inquiry::Groups::new(state), timeout)
                .await
        }
        (Kind::InstanceRefresh, _) => {
            let refreshes = crate::autoscaling::inquiry::Refreshes::new(&awaited);
            together(context, awaited, refreshes, timeout).await
        }
        (Kind::Image, state) => {
            together(context, awaited, ec2::image::inquiry::Images::new(state), timeout).await
        }
        (kind @ (Kind::NatGateway | Kind::VpcEndpoint), state) => {
            together(context, awaited, ec2::vpc::inquiry::Exits(kind, state), timeout).await
        }
        (Kind::Instance, state) => {
            together(context, awaited, ec2::inquiry::Instances::new(state), timeout).await
        }
        (Kind::Spot, state) => {
            together(context, awaited, ec2::spot::inquiry::Requests::new(state), timeout).await
        }
    }
}
