//! `state: present`: the service exists as asked, and its deployment is healthy.

use std::sync::atomic::{AtomicBool, Ordering};

use settle_engine::converge::keeps_changing;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::absent::until_inactive;
use super::fields;
use super::rollout::{self, Written};
use super::updated::Updated;
use super::view::{Deployment, Reply, RolloutState, Service, ServiceName, ServiceStatus};
use crate::ecs::task_definition::view::revision_in;
use crate::ecs::{prerequisites, tagging};

/// With another controller, these change only through a deployment of its own.
const CONTROLLERS_OWN: &[&str] =
    &["loadBalancers", "networkConfiguration", "platformVersion", "taskDefinition"];

const NO_COUNT: &str =
    "`desired_count` is not applied: a daemon service runs one task on each instance.";

const STALE_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Presence {
    pub service: ServiceName,
    /// The given options that both CreateService and UpdateService take, in AWS's spelling.
    pub fields: Map<String, Value>,
    /// The fields, with their options, that were given as empty lists and are not to be purged.
    pub unpurged: Vec<(&'static str, &'static str)>,
    pub launch_type: Option<String>,
    pub scheduling_strategy: Option<String>,
    pub role: Option<String>,
    pub client_token: Option<String>,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    /// It is cleared once the deployment has been forced, which outlives a conflict.
    pub force: AtomicBool,
    /// ECS has taken the desired count of a new service. Autoscaling may move it from then on.
    pub has_set_count: AtomicBool,
    pub verify: Verify,
    pub must_stay_stable: bool,
    pub timeout: Duration,
}

pub(super) enum Verify {
    On,
    Off(&'static str),
}

pub(super) struct Observed {
    service: Option<Service>,
    written: Written,
    at: Timestamp,
}

pub(super) enum Step {
    /// The name of a service that is being deleted cannot be used yet.
    AwaitDeletion,
    Create,
    Retag(TagChanges),
    Update {
        changes: Map<String, Value>,
        force: bool,
    },
}

impl Resource for Presence {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        // A read from before an earlier task's write could make a real change look like none.
        let earlier: Written = context.doubts().recall(&self.service.key()).unwrap_or_default();
        loop {
            let service = self.service.find(context).await?;
            let service = service.filter(|service| service.status != ServiceStatus::Inactive);
            if service.is_none() && self.plan_creation(Vec::new()).is_err() {
                context.unless_foreseen(Thing::Service, &self.service.key())?;
            }
            let now = context.clock().now();
            if !service.as_ref().is_some_and(|service| earlier.is_missing_from(service, now)) {
                return Ok(Observed { service, written: Written::default(), at: now });
            }
            context.progress("ECS does not show an earlier task's change yet");
            context.pause(STALE_PAUSE).await?;
        }
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        self.refuse_unwatchable(observed.service.as_ref())?;
        match &observed.service {
            Some(service) if service.status == ServiceStatus::Active => self.plan_update(service),
            Some(_) => self.plan_creation(vec![Step::AwaitDeletion, Step::Create]),
            None => self.plan_creation(vec![Step::Create]),
        }
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        match (step, &mut observed.service) {
            (Step::AwaitDeletion, _) => {
                until_inactive(context, &self.service, self.timeout).await?
            }
            (Step::Create, _) | (_, None) => {
                let service = self.create(context).await?;
                observed.written.record(context, None, &service, []);
                // A repeated call is answered with the service as it is by then.
                let wanted = self.fields.get("taskDefinition").and_then(Value::as_str);
                let pinned = wanted.filter(|it| revision_in(it).is_some()).map(name_in);
                let held = service.task_definition.as_deref().map(name_in);
                let has_moved = pinned.zip(held).is_some_and(|(pinned, held)| pinned != held);
                let lacking = fields::changes(&service.whole, &self.fields);
                observed.service = Some(service);
                if has_moved {
                    return Err(keeps_changing());
                }
                self.has_set_count.store(!lacking.contains_key("desiredCount"), Ordering::Relaxed);
                // Its first deployment is as new as a forced one.
                self.force.store(false, Ordering::Relaxed);
            }
            (Step::Retag(changes), Some(service)) => {
                tagging::apply(context, &service.service_arn, &changes).await?;
                observed.written.record_tags(context, changes);
            }
            (Step::Update { changes, force }, Some(service)) => {
                let planned = fields::changes(&service.whole, &self.fields);
                self.apply(context, service, &mut observed.written, changes, force).await?;
                // The reply shows what had changed since the read, and so is not in the plan. No
                // read is fresher, and by the next one ECS may have rolled the deployment back.
                for step in self.plan_update(service)?.steps {
                    let Step::Update { mut changes, .. } = step else { continue };
                    changes.retain(|field, _| !planned.contains_key(field));
                    if !changes.is_empty() {
                        let force = changes.contains_key("capacityProviderStrategy");
                        self.apply(context, service, &mut observed.written, changes, force).await?;
                    }
                }
            }
        }
        context.doubts().remember(&self.service.key(), &observed.written);
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let (Verify::On, Some(service)) = (&self.verify, &mut observed.service) else {
            return Ok(());
        };
        context.report("verified", false);
        let followed = service.primary().map(|it| it.id.clone());
        let completed =
            service.primary().filter(|it| it.rollout_state == Some(RolloutState::Completed));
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
        let ending = ending?;
        context.report("verified", ending.verified);
        context.report("verification", ending.summary);
        Ok(())
    }

    /// After an update, its reply has shown the settings, and autoscaling may have moved the count.
    fn has_missed_a_change(&self, Observed { service, written, .. }: &Observed) -> bool {
        let verified = service.as_ref().filter(|_| matches!(self.verify, Verify::On));
        let plan = verified.and_then(|service| self.plan_update(service).ok());
        let is_missed = |step: &Step| match step {
            Step::Retag(_) => !written.is_creation,
            _ => written.is_at_most_tags(),
        };
        plan.is_some_and(|plan| plan.steps.iter().any(is_missed))
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        let exists = observed.service.as_ref().is_some_and(|it| it.status == ServiceStatus::Active);
        (!exists).then(|| format!("service {}", self.service.key()))
    }

    fn can_show(&self, _: &Observed, step: &Step) -> bool {
        let is_scaling = |changes: &Map<String, Value>| changes.keys().eq(["desiredCount"]);
        !(self.has_set_count.load(Ordering::Relaxed)
            && matches!(step, Step::Update { changes, .. } if is_scaling(changes)))
    }

    async fn foresee(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        if let Some(name) = self.fields.get("taskDefinition").and_then(Value::as_str)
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
            "tags": Value::from(&self.tags.clone().unwrap_or_default()),
        })));
        context.report("service", service);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Observed { service, written, .. }: Observed) {
        if let Some(mut service) = service.filter(|service| service.status == ServiceStatus::Active)
        {
            let tags = Value::from(&service.tags.after(&written.tags));
            service.whole.insert("tags".into(), tags);
            context.report("service", service.whole);
        }
        if let Verify::Off(reason) = self.verify {
            context.report("verified", false);
            context.report("verification", format!("unverified, because {reason}"));
        }
    }
}

impl Presence {
    /// The tasks of another controller's deployment cannot be told from the old ones.
    fn refuse_unwatchable(&self, service: Option<&Service>) -> Result<()> {
        let asked = self.fields.get("deploymentController").and_then(|it| it["type"].as_str());
        let active = service.filter(|service| service.status == ServiceStatus::Active);
        match asked.or(active.and_then(|service| service.outside_controller())) {
            Some(controller) if self.must_stay_stable && controller != "ECS" => {
                Err(Finding::refused(format!(
                    "`stable_for` cannot be met, since the {controller} controller runs this service's deployments"
                )))
            }
            _ => Ok(()),
        }
    }

    fn asks_for_daemon(&self) -> bool {
        self.scheduling_strategy.as_deref() == Some("DAEMON")
    }

    fn creation(&self) -> Map<String, Value> {
        let mut request = self.fields.clone();
        request.retain(|_, value| *value != json!([]));
        if self.asks_for_daemon() {
            request.shift_remove("desiredCount");
        }
        request.extend(given(json!({
            "launchType": self.launch_type,
            "schedulingStrategy": self.scheduling_strategy,
            "role": self.role,
        })));
        request
    }

    fn plan_creation(&self, steps: Vec<Step>) -> Result<Plan<Step>> {
        let has = |field| self.fields.contains_key(field);
        let external =
            self.fields.get("deploymentController") == Some(&json!({"type": "EXTERNAL"}));
        let is_replica =
            self.scheduling_strategy.as_deref().map_or(!external, |it| it == "REPLICA");
        let missing = if !has("taskDefinition") && !external {
            Some("`task_definition`")
        } else if self.launch_type.as_deref() == Some("FARGATE") && !has("networkConfiguration") {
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
        diff.add("tags", Value::Null, self.tags.as_ref().map(Value::from));
        let warning = (self.asks_for_daemon() && has("desiredCount")).then(|| NO_COUNT.into());
        Ok(Plan { steps, diff, warnings: warning.into_iter().collect() })
    }

    fn plan_update(&self, service: &Service) -> Result<Plan<Step>> {
        let mut plan = Plan::nothing();
        for (option, wanted, held) in [
            ("scheduling_strategy", &self.scheduling_strategy, &service.scheduling_strategy),
            ("launch_type", &self.launch_type, &service.launch_type),
        ] {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| held.as_ref() != Some(wanted)) {
                let held = held.as_deref().unwrap_or("a capacity provider strategy");
                return Err(Finding::refused(format!(
                    "`{option}` cannot be changed from {held} to {wanted}"
                ))
                .next_step("Leave the option out, or delete the service and create it again."));
            }
        }
        if let Some((wanted, held)) = self.role.as_ref().zip(service.role_arn.as_ref())
            && name_in(wanted) != name_in(held)
        {
            plan.warnings.push(format!(
                "`role` is not applied: a service keeps its first role, here {held}."
            ));
        }
        for (field, option) in &self.unpurged {
            if fields::current(&service.whole, field) != json!([]) {
                plan.warnings.push(format!("`{option}: []` is not applied: only `purge_{option}: true` removes what the service has."));
            }
        }
        let mut changes = fields::changes(&service.whole, &self.fields);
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
            for field in
                CONTROLLERS_OWN.iter().filter(|field| changes.shift_remove(**field).is_some())
            {
                plan.warnings.push(format!("{field} differs and is not applied: only the {controller} controller can change it."));
            }
        }
        plan.diff = fields::diff(&service.whole, &changes);
        // Tags go first, so that the new tasks inherit them.
        let retag = self.tags.as_ref().map(|tags| service.tags.changes_to(tags, self.purge_tags));
        if let Some(retag) = retag.filter(|retag| !retag.is_empty()) {
            plan.diff.add("tags", &service.tags, &service.tags.after(&retag));
            plan.steps.push(Step::Retag(retag));
        }
        // ECS refuses to change the strategy unless it may replace the tasks.
        let force =
            self.force.load(Ordering::Relaxed) || changes.contains_key("capacityProviderStrategy");
        if force {
            plan.diff.add("forceNewDeployment", Value::Null, true);
        }
        if force || !changes.is_empty() {
            plan.steps.push(Step::Update { changes, force });
        }
        Ok(plan)
    }

    async fn create(&self, context: &Context<'_>) -> Result<Service> {
        let mut request = self.creation();
        let tags = self.tags.as_ref().map(|tags| tags.to_pairs("key", "value"));
        request.extend(given(json!({
            "cluster": self.service.cluster,
            "serviceName": self.service.name,
            "clientToken": self.client_token,
            "tags": tags.filter(|tags| !tags.is_empty()),
        })));
        let exists =
            |error: &settle_wire::AwsError| error.says("not idempotent") || error.says("draining");
        let reply = context.write::<Reply>(&ecs::CREATE_SERVICE, request.into()).await;
        let service = reply.map_err(|finding| finding.conflict_if(exists))?.service;
        context.doubts().made(
            Thing::Service,
            &service.service_arn,
            &[&self.service.key(), &service.service_name, &self.service.sibling_key()],
        );
        context.started(format!("service {}", service.service_arn));
        Ok(service)
    }

    /// Updates `service`, in AWS and here.
    async fn apply(
        &self,
        context: &Context<'_>,
        service: &mut Service,
        written: &mut Written,
        changes: Map<String, Value>,
        force: bool,
    ) -> Result<()> {
        let mut after = self.update(context, service, &changes, force).await?;
        // This reply has no tags.
        after.view_mut().tags = service.tags.clone();
        // A bare family that could not be looked up may turn out to be in place already.
        let nothing_else = changes.keys().eq(["taskDefinition"]) && !force && written.is_empty();
        if nothing_else && after.task_definition == service.task_definition {
            context.mark_unchanged();
        }
        written.record(context, Some(service), &after, changes.keys().cloned());
        context.doubts().remember(&self.service.key(), &written);
        self.force.store(false, Ordering::Relaxed);
        *service = after;
        Ok(())
    }

    async fn update(
        &self,
        context: &Context<'_>,
        before: &Service,
        changes: &Map<String, Value>,
        force: bool,
    ) -> Result<Service> {
        let mut request = changes.clone();
        // Otherwise a stale read could have it force a deployment of some other revision.
        let revision = self
            .fields
            .get("taskDefinition")
            .filter(|_| force && before.outside_controller().is_none());
        request.extend(given(json!({
            "cluster": self.service.cluster,
            "service": self.service.name,
            "taskDefinition": revision,
            "forceNewDeployment": force.then_some(true),
        })));
        let check = Updated { name: &self.service, before, changes, force };
        let gone = ["ServiceNotActiveException", "ServiceNotFoundException"];
        let reply = context
            .write_once(&ecs::UPDATE_SERVICE, request.into(), async || {
                check.read_back(context).await
            })
            .await;
        Ok(reply
            .map_err(|finding| finding.conflict_if(|error| gone.contains(&error.code.as_str())))?
            .service)
    }
}
