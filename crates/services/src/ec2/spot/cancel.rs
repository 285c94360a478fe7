//! `state: absent`: cancels requests, and perhaps terminates their instances.

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use super::view::{self, Request};
use crate::ec2::lifecycle::{Journey, Roster, Target};
use crate::ec2::view::{self as instances, some_of};
use crate::subject::Kind;

pub(super) struct Cancellation {
    pub ids: Vec<String>,
    pub terminate: bool,
    pub wait: bool,
    pub timeout: Duration,
}

#[derive(Default)]
pub(super) struct Holdings {
    requests: Vec<Request>,
    roster: Roster,
    /// IAM does not let it describe instances.
    blind: bool,
    cancelled: Vec<String>,
}

pub(super) enum Step {
    Cancel(Vec<String>),
    Terminate,
}

/// Returns the requests once AWS shows that they can launch nothing more.
pub(super) async fn cancel(context: &Context<'_>, ids: &[String]) -> Result<Vec<Request>> {
    let operation = &ec2::CANCEL_SPOT_INSTANCE_REQUESTS;
    for batch in ids.chunks(batch_size(operation)) {
        context.write::<IgnoredAny>(operation, json!({"SpotInstanceRequestIds": batch})).await?;
    }
    ids.iter().for_each(|id| context.doubts().unmade(Thing::Ec2, id));
    let wait = Wait::new("spot requests to be cancelled", patience::READ_BACK);
    let look = async |context: &Reader<'_>, _| {
        let requests = view::with_ids(context, ids).await?;
        let live =
            Vec::from_iter(requests.iter().filter(|it| !it.is_over()).map(|it| it.standing()));
        Ok(Status::of(live.is_empty().then_some(requests), some_of(&live)))
    };
    wait.awaiting(Awaited::new(Kind::Spot, ids.to_vec(), "cancelled")).until(context, look).await
}

/// A persistent request would replace an instance that is terminated. It is cancelled if the task
/// `owns` it, by asking for spot capacity itself.
pub(in crate::ec2) async fn prevent_replacement(
    context: &Context<'_>,
    ids: &[String],
    owns: bool,
) -> Result<()> {
    let loss = "keep persistent spot requests from replacing their instances";
    let mut requests =
        context.optional(loss, view::with_ids(context, ids)).await?.unwrap_or_default();
    requests.retain(|request| request.is_persistent() && !request.is_over());
    let ids = view::ids(&requests);
    if !ids.is_empty() && owns {
        context.optional(loss, cancel(context, &ids)).await?;
    } else if !ids.is_empty() {
        context.warn(format!(
            "Persistent spot requests will replace what is terminated: {}. Cancel them with `ec2_spot_instance`.",
            ids.join(", ")
        ));
    }
    Ok(())
}

impl Holdings {
    fn live_requests(&self) -> Vec<String> {
        view::ids(self.requests.iter().filter(|it| !it.is_over()))
    }

    fn live_instances(&self) -> Vec<String> {
        let known = |request: &Request| self.roster.instances.get(request.instance()?);
        let is_alive = |request: &&Request| match known(request) {
            Some(instance) => instance.state().is_alive(),
            None => self.blind && !request.status.code.contains("terminated"),
        };
        self.requests.iter().filter(is_alive).filter_map(|it| it.instance().cloned()).collect()
    }

    async fn read_instances(&mut self, context: &Reader<'_>) -> Result<()> {
        let mut requests = self.requests.clone();
        // AWS forgets a terminated instance sooner than its request, so there is none to wait for.
        requests.retain(|request| !request.status.code.contains("terminated"));
        let ids = view::instance_ids(&requests);
        let read = instances::existing(context, &ids);
        match context.optional("see the instances terminate", read).await? {
            Some(instances) => self.roster.update(instances),
            None => self.blind = true,
        }
        Ok(())
    }
}

impl Cancellation {
    fn journey(&self, await_arrival: bool) -> Journey {
        Journey { target: Target::Terminated, await_arrival, timeout: self.timeout }
    }
}

impl Resource for Cancellation {
    type Observed = Holdings;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Holdings> {
        let requests = view::existing(context, &self.ids).await?;
        let mut holdings = Holdings { requests, ..Holdings::default() };
        if self.terminate {
            holdings.read_instances(context).await?;
        }
        Ok(holdings)
    }

    fn plan(&self, holdings: &Holdings) -> Result<Plan<Step>> {
        let (requests, instances) = (holdings.live_requests(), holdings.live_instances());
        let (mut diff, mut steps) = (Diff::default(), Vec::new());
        requests.iter().for_each(|id| diff.add(id, "in force", "cancelled"));
        instances.iter().for_each(|id| diff.add(id, "present", "terminated"));
        // An open request may get an instance until the moment that it is cancelled.
        let terminates = self.terminate && !(requests.is_empty() && instances.is_empty());
        steps.extend((!requests.is_empty()).then_some(Step::Cancel(requests)));
        steps.extend(terminates.then_some(Step::Terminate));
        let known = view::ids(&holdings.requests);
        let unknown = self.ids.iter().filter(|id| !known.contains(*id));
        let warnings = unknown.map(|id| format!("There is no spot request {id}.")).collect();
        Ok(Plan { steps, diff, warnings })
    }

    async fn act(&self, context: &Context<'_>, step: Step, holdings: &mut Holdings) -> Result<()> {
        if let Step::Cancel(ids) = step {
            view::update(&mut holdings.requests, cancel(context, &ids).await?);
            holdings.cancelled = ids;
            return Ok(());
        }
        holdings.read_instances(context).await?;
        let (ids, operation) = (holdings.live_instances(), &ec2::TERMINATE_INSTANCES);
        if holdings.blind {
            for batch in ids.chunks(batch_size(operation)) {
                context.write::<IgnoredAny>(operation, json!({"InstanceIds": batch})).await?;
            }
        }
        self.journey(false).run(context, &mut holdings.roster, &ids).await
    }

    async fn wait(&self, context: &Context<'_>, holdings: &mut Holdings) -> Result<()> {
        let ids: Vec<String> = holdings.roster.instances.keys().cloned().collect();
        self.journey(self.wait).run(context, &mut holdings.roster, &ids).await?;
        holdings.roster.log.verdict("terminate", ids.len())
    }

    fn report(&self, context: &Context<'_>, holdings: Holdings) {
        let (ids, done) = match context.check_mode() {
            true => (holdings.live_requests(), "would be cancelled"),
            false => (holdings.cancelled.clone(), "cancelled"),
        };
        let list = if ids.is_empty() { "none".into() } else { ids.join(", ") };
        context.report("msg", format!("Spot requests {done}: {list}"));
        context.report("instance_ids", view::instance_ids(&holdings.requests));
    }
}
