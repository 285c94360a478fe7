//! `state: present`: the service exists as asked, and its deployment is healthy.

use std::cell::{Cell, OnceCell, RefCell};

use settle_engine::converge::keeps_changing;
use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::absent::until_inactive;
use super::deploy::{Errand, Setback};
use super::options::Options;
use super::rollout::{self, Written};
use super::view::{Deployment, Reply, Service, ServiceName, ServiceStatus};
use super::{fields, revised, updated};
use crate::ecs::task_definition::view::revision_in;
use crate::ecs::{prerequisites, tagging};

/// With another controller, these change only through a deployment of its own.
const CONTROLLERS_OWN: &[&str] =
    &["loadBalancers", "networkConfiguration", "platformVersion", "taskDefinition"];

const NO_COUNT: &str =
    "`desired_count` is not applied: a daemon service runs one task on each instance.";

const SHORTEST_DEADLINE: Duration = Duration::from_secs(600);

pub(super) struct Presence {
    options: Options,
    service: ServiceName,
    /// See [`Options::fields`].
    fields: Map<String, Value>,
    /// What the service's revision has of [`revised::FIELDS`], or has been sent.
    revision: RefCell<Map<String, Value>>,
    /// It is cleared once the deployment has been forced, which outlives a conflict.
    force: Cell<bool>,
    /// Why the deployment is not to be verified, if it is not.
    unverified: Option<&'static str>,
    timeout: Duration,
    errand: Errand,
    /// The service as it was first seen.
    first: OnceCell<Option<Service>>,
}

pub(super) struct Observed {
    service: Option<Service>,
    written: Written,
    retagged: TagChanges,
    at: Timestamp,
}

pub(super) enum Step {
    /// The name of a service that is being deleted cannot be used yet.
    AwaitDeletion,
    Create,
    Retag(TagChanges),
    Update(Map<String, Value>),
}

impl Resource for Presence {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let service = Written::find_after_earlier(context, &self.service).await?;
        let service = service.filter(|service| service.status != ServiceStatus::Inactive);
        if service.is_none() && self.plan_creation(Vec::new()).is_err() {
            context.unless_foreseen(Thing::Service, &self.service.key())?;
        }
        let (at, (written, retagged)) = (context.clock().now(), Default::default());
        let active = service.as_ref().filter(|service| service.is_active());
        self.first.get_or_init(|| active.cloned());
        if let Some(service) = active {
            self.revision.replace(revised::read(context, service, &self.fields).await?);
        }
        Ok(Observed { service, written, retagged, at })
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        self.refuse_unwatchable(observed.service.as_ref())?;
        match &observed.service {
            Some(service) if service.is_active() => {
                let plan = self.plan_update(service)?;
                let is_ours = service.task_definition.as_deref() == self.definition();
                if let Some(premise) = self.errand.premise.as_ref().filter(|_| !is_ours) {
                    premise.check(service)?;
                }
                Ok(if self.errand.is_return {
                    Plan { diff: Diff::default(), ..plan }
                } else {
                    plan
                })
            }
            Some(_) => self.plan_creation(vec![Step::AwaitDeletion, Step::Create]),
            None => self.plan_creation(vec![Step::Create]),
        }
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        match (step, &mut observed.service) {
            (Step::AwaitDeletion, _) => until_inactive(context, &self.service, self.timeout).await,
            (Step::Create, _) | (_, None) => self.create(context, observed).await,
            (Step::Retag(changes), Some(service)) => {
                observed.retagged =
                    self.retag(context, service, &mut observed.written, changes).await?;
                Ok(())
            }
            (Step::Update(changes), Some(service)) => {
                let planned = fields::changes(&service.whole, &self.fields);
                self.update(context, service, &mut observed.written, changes).await?;
                // The reply shows what had changed since the read, and so is not in the plan. No
                // read is fresher, and by the next one ECS may have rolled the deployment back.
                let mut missed = self.lacking(service)?;
                missed.retain(|field, _| !planned.contains_key(field));
                self.update(context, service, &mut observed.written, missed).await
            }
        }
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if let Some(service) = observed.service.as_ref().filter(|_| observed.written.deployed) {
            let revision = revised::read(context, service, &self.fields).await?;
            self.refuse_untaken(service, &revised::changes(&revision, &self.fields))?;
        }
        let (None, Some(service)) = (self.unverified, &mut observed.service) else {
            return Ok(());
        };
        context.report("verified", false);
        let ours = service.primary().cloned();
        let followed = ours.as_ref().map(|it| it.id.clone());
        let completed = service.primary().filter(|it| it.is_completed());
        let completed = completed.map(|it| it.task_definition.clone());
        let ending =
            rollout::verify(context, &self.service, service, &observed.written, self.timeout).await;
        // A deployment that was there before the plan, whose read was too stale to show it.
        let was_hidden =
            |it: &Deployment| Some(&it.id) != followed.as_ref() && it.created_at.0 < observed.at;
        let has_failed = ending.as_ref().is_err_and(|finding| finding.verdict == Verdict::Failed);
        // Or ECS has undone such a deployment, and gone back to what the plan saw.
        let is_restored = |it: &Deployment| {
            Some(&it.id) != followed.as_ref() && Some(&it.task_definition) == completed.as_ref()
        };
        let has_moved = match rollout::is_rollback(service) {
            true => service.primary().is_some_and(is_restored),
            false => service.primary().is_some_and(was_hidden),
        };
        if has_failed && observed.written.is_at_most_tags() && has_moved {
            return Err(keeps_changing());
        }
        // One that had been completed before the task began has not failed for being deployed.
        let is_lost = has_failed && ending.as_ref().is_err_and(|it| it.error.is_none());
        if let Some(deployment) =
            ours.filter(|it| is_lost && (observed.written.deployed || !it.is_completed()))
        {
            let before = self.first.get().cloned().flatten();
            self.errand.setback.replace(Some(Setback { before, deployment }));
        }
        let ending = ending?;
        context.report("verified", ending.verified);
        context.report("verification", ending.summary);
        Ok(())
    }

    /// After an update, its reply has shown the settings, and autoscaling may have moved the count.
    fn has_missed_a_change(&self, Observed { service, written, .. }: &Observed) -> bool {
        let verified = service.as_ref().filter(|_| self.unverified.is_none());
        let plan = verified.and_then(|service| self.plan_update(service).ok());
        let is_missed = |step: &Step| matches!(step, Step::Retag(_)) || written.is_at_most_tags();
        plan.is_some_and(|plan| plan.steps.iter().any(is_missed))
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        let exists = observed.service.as_ref().is_some_and(|service| service.is_active());
        (!exists).then(|| format!("service {}", self.service.key()))
    }

    async fn foresee(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if let Some(name) = self.definition()
            && self.plan(observed)?.diff.fields().contains(&"taskDefinition")
        {
            prerequisites::definition(context, name).await?;
        }
        if self.missing(observed).is_none() {
            return Ok(());
        }
        prerequisites::cluster(context, &self.service.cluster).await?;
        let key = self.service.key();
        let arn = context.would_be_arn("ecs", &format!("service/{key}")).await?;
        context.would_make(Thing::Service, &[&key]);
        let mut service = self.creation();
        service.extend(given(json!({
            "serviceArn": arn,
            "serviceName": name_in(&self.service.name),
            "tags": Value::from(&self.options.tags.clone().unwrap_or_default()),
        })));
        context.report("service", service);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Observed { service, retagged, .. }: Observed) {
        if let Some(mut service) = service.filter(|service| service.is_active()) {
            let tags = Value::from(&service.tags.after(&retagged));
            service.whole.insert("tags".into(), tags);
            context.report("service", service.whole);
        }
        if let Some(reason) = self.unverified {
            context.report("verified", false);
            context.report("verification", format!("unverified, because {reason}"));
        }
    }
}

impl Presence {
    pub async fn new(context: &Reader<'_>, options: Options, errand: Errand) -> Result<Self> {
        Ok(Self {
            errand,
            first: OnceCell::new(),
            unverified: options.unverified(context)?,
            fields: options.fields(context).await?,
            service: options.service(),
            revision: RefCell::default(),
            force: options.force_new_deployment.into(),
            timeout: options.timeout(SHORTEST_DEADLINE),
            options,
        })
    }

    fn definition(&self) -> Option<&str> {
        self.fields.get("taskDefinition")?.as_str()
    }

    /// The tasks of another controller's deployment cannot be told from the old ones.
    fn refuse_unwatchable(&self, service: Option<&Service>) -> Result<()> {
        let asked = self.fields.get("deploymentController").and_then(|it| it["type"].as_str());
        let active = service.filter(|service| service.is_active());
        match asked.or(active.and_then(|service| service.outside_controller())) {
            Some(controller) if self.options.must_stay_stable() && controller != "ECS" => {
                Err(Finding::refused(format!(
                    "`stable_for` cannot be met, since the {controller} controller runs this service's deployments"
                )))
            }
            _ => Ok(()),
        }
    }

    fn asks_for_daemon(&self) -> bool {
        self.options.scheduling_strategy.as_deref() == Some("DAEMON")
    }

    fn creation(&self) -> Map<String, Value> {
        let mut request = self.fields.clone();
        request.retain(|_, value| *value != json!([]));
        if self.asks_for_daemon() {
            request.shift_remove("desiredCount");
        }
        request.extend(given(json!({
            "launchType": self.options.launch_type,
            "schedulingStrategy": self.options.scheduling_strategy,
            "role": filled(self.options.role.clone()),
        })));
        request
    }

    fn plan_creation(&self, steps: Vec<Step>) -> Result<Plan<Step>> {
        let has = |field| self.fields.contains_key(field);
        let external =
            self.fields.get("deploymentController") == Some(&json!({"type": "EXTERNAL"}));
        let is_replica =
            self.options.scheduling_strategy.as_deref().map_or(!external, |it| it == "REPLICA");
        let missing = if !has("taskDefinition") && !external {
            Some("`task_definition`")
        } else if self.options.launch_type.as_deref() == Some("FARGATE")
            && !has("networkConfiguration")
        {
            Some("`network_configuration`, to run on Fargate")
        } else if !has("desiredCount") && is_replica {
            Some("`desired_count`")
        } else {
            None
        };
        if let Some(option) = missing {
            let name = self.service.key();
            return Err(Finding::refused(format!(
                "The service {name} does not exist, and a new one needs {option}"
            )));
        }
        let mut diff = fields::diff(&Map::new(), &self.creation());
        diff.add("tags", Value::Null, self.options.tags.as_ref().map(Value::from));
        let warning = (self.asks_for_daemon() && has("desiredCount")).then(|| NO_COUNT.into());
        Ok(Plan { steps, diff, warnings: warning.into_iter().collect() })
    }

    fn plan_update(&self, service: &Service) -> Result<Plan<Step>> {
        let (mut plan, options) = (Plan::nothing(), &self.options);
        for (option, wanted, held) in [
            ("scheduling_strategy", &options.scheduling_strategy, &service.scheduling_strategy),
            ("launch_type", &options.launch_type, &service.launch_type),
        ] {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| held.as_ref() != Some(wanted)) {
                let held = held.as_deref().unwrap_or("a capacity provider strategy");
                let cause = format!("`{option}` cannot be changed from {held} to {wanted}");
                let step = "Leave the option out, or delete the service and create it again.";
                return Err(Finding::refused(cause).next_step(step));
            }
        }
        if let Some((wanted, held)) = filled(options.role.clone()).zip(service.role_arn.as_ref())
            && name_in(&wanted) != name_in(held)
        {
            plan.warnings.push(format!(
                "`role` is not applied: a service keeps its first role, here {held}."
            ));
        }
        for (field, list, purge) in options.lists() {
            let is_unpurged = !purge && list.as_ref().is_some_and(Vec::is_empty);
            if is_unpurged && fields::current(&service.whole, field) != json!([]) {
                let option = snake_case(field);
                plan.warnings.push(format!("`{option}: []` is not applied: only `purge_{option}: true` removes what the service has."));
            }
        }
        let mut changes = fields::changes(&service.whole, &self.fields);
        changes.extend(revised::changes(&self.revision.borrow(), &self.fields));
        if service.is_daemon() && changes.shift_remove("desiredCount").is_some() {
            plan.warnings.push(NO_COUNT.into());
        }
        if let Some(controller) =
            service.outside_controller().filter(|_| !changes.contains_key("deploymentController"))
        {
            // Such a service shows the number that LATEST stood for.
            if service.is_on_latest_platform() {
                changes.retain(|field, value| !(field == "platformVersion" && value == "LATEST"));
            }
            let own = CONTROLLERS_OWN.iter().chain(fields::DEPLOYED).chain(revised::FIELDS);
            for field in own.filter(|field| changes.shift_remove(**field).is_some()) {
                plan.warnings.push(format!("{field} differs and is not applied: only the {controller} controller can change it."));
            }
        }
        let (mut of_revision, mut rest) = (changes.clone(), changes.clone());
        of_revision.retain(|field, _| revised::FIELDS.contains(&&**field));
        rest.retain(|field, _| !of_revision.contains_key(field));
        plan.diff = fields::diff(&service.whole, &rest);
        plan.diff.extend(fields::diff(&self.revision.borrow(), &of_revision));
        // Tags go first, so that the new tasks inherit them.
        if let Some(retag) = self.tag_changes(service) {
            plan.diff.add("tags", &service.tags, &service.tags.after(&retag));
            plan.steps.push(Step::Retag(retag));
        }
        if self.forces(&changes) {
            plan.diff.add("forceNewDeployment", Value::Null, true);
        }
        if self.forces(&changes) || !changes.is_empty() {
            plan.steps.push(Step::Update(changes));
        }
        Ok(plan)
    }

    fn tag_changes(&self, service: &Service) -> Option<TagChanges> {
        let changes = service.tags.changes_to(self.options.tags.as_ref()?, self.options.purge_tags);
        Some(changes).filter(|changes| !changes.is_empty())
    }

    /// ECS refuses to change the strategy unless it may replace the tasks.
    fn forces(&self, changes: &Map<String, Value>) -> bool {
        self.force.get() || changes.contains_key("capacityProviderStrategy")
    }

    /// The fields that a reply does not show as asked. A bare family shows as some revision of it.
    fn lacking(&self, reply: &Service) -> Result<Map<String, Value>> {
        let Some(Step::Update(mut changes)) = self.plan_update(reply)?.steps.pop() else {
            return Ok(Map::new());
        };
        let is_pinned = self.definition().and_then(revision_in).is_some();
        changes.retain(|field, _| is_pinned || field != "taskDefinition");
        Ok(changes)
    }

    /// The reply is the read-back: what ECS left out is applied once, and then fails the task.
    async fn create(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let (mut request, key) = (self.creation(), self.service.key());
        let tags = self.options.tags.as_ref().map(|tags| tags.to_pairs("key", "value"));
        request.extend(given(json!({
            "cluster": self.service.cluster,
            "serviceName": self.service.name,
            "clientToken": filled(self.options.client_token.clone()),
            "tags": tags.filter(|tags| !tags.is_empty()),
        })));
        let reply = context.write::<Reply>(&ecs::CREATE_SERVICE, request.into()).await;
        let reply = reply.map_err(|finding| {
            finding.conflict_if(|error| error.says("not idempotent") || error.says("draining"))
        })?;
        let (service, written) = (observed.service.insert(reply.service), &mut observed.written);
        let names = [&*key, &service.service_name, &self.service.sibling_key()];
        context.doubts().made(Thing::Service, &service.service_arn, &names);
        context.started(format!("service {}", service.service_arn));
        written.record(context, &self.service, &Service::default(), service, &Map::new());
        // A repeated call is answered with the service as it is by then.
        let pinned = self.definition().filter(|it| revision_in(it).is_some()).map(name_in);
        let held = service.task_definition.as_deref().map(name_in);
        if pinned.zip(held).is_some_and(|(pinned, held)| pinned != held) {
            return Err(keeps_changing());
        }
        self.revision.replace(self.fields.clone());
        // Its first deployment is as new as a forced one.
        self.force.set(false);
        if let Some(changes) = self.tag_changes(service) {
            observed.retagged = self.retag(context, service, written, changes).await?;
        }
        let left_out = self.lacking(service)?;
        self.update(context, service, written, left_out).await?;
        self.refuse_untaken(service, &self.lacking(service)?)
    }

    fn refuse_untaken(&self, service: &Service, lacking: &Map<String, Value>) -> Result<()> {
        let (key, untaken) =
            (self.service.key(), fields::diff(&service.whole, lacking).fields().join(", "));
        if untaken.is_empty() {
            return Ok(());
        }
        Err(Finding::failed(format!(
            "AWS accepted service {key} and a change to it, but shows other values for: {untaken}"
        )))
    }

    async fn retag(
        &self,
        context: &Context<'_>,
        service: &Service,
        written: &mut Written,
        changes: TagChanges,
    ) -> Result<TagChanges> {
        tagging::apply(context, &service.service_arn, &changes).await?;
        written.record_tags(context, &self.service, &changes);
        Ok(changes)
    }

    /// Updates `service`, in AWS and here, if there is anything to change or to force.
    async fn update(
        &self,
        context: &Context<'_>,
        service: &mut Service,
        written: &mut Written,
        changes: Map<String, Value>,
    ) -> Result<()> {
        let (mut request, force) = (changes.clone(), self.forces(&changes));
        if changes.is_empty() && !force {
            return Ok(());
        }
        // Otherwise a stale read could have it force a deployment of some other revision.
        let revision =
            self.definition().filter(|_| force && service.outside_controller().is_none());
        request.extend(given(json!({
            "cluster": self.service.cluster,
            "service": self.service.name,
            "taskDefinition": revision,
            "forceNewDeployment": force.then_some(true),
        })));
        let deploys = force || revised::FIELDS.iter().any(|field| changes.contains_key(*field));
        let effect = async || match self.service.find(context).await? {
            Some(now) => updated::effect(service, now, &changes, deploys),
            None => Ok(None),
        };
        let gone = ["ServiceNotActiveException", "ServiceNotFoundException"];
        let reply = context.write_once(&ecs::UPDATE_SERVICE, request.into(), effect).await;
        let mut after = reply.map_err(|it| it.conflict_if(|it| gone.contains(&&*it.code)))?.service;
        // This reply has no tags.
        after.view_mut().tags = service.tags.clone();
        // A bare family that could not be looked up may turn out to be in place already.
        let nothing_else = changes.keys().eq(["taskDefinition"]) && !force && written.is_empty();
        if nothing_else && after.task_definition == service.task_definition {
            context.mark_unchanged();
        }
        written.record(context, &self.service, service, &after, &changes);
        self.force.set(false);
        self.revision.borrow_mut().extend(changes);
        *service = after;
        Ok(())
    }
}
