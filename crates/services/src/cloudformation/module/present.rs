//! `state: present`.

use std::cell::Cell;
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::Template;

use super::options::Options;
use super::proposal::{self, Preview, Wanted};
use super::update::Update;
use super::{RESUME, differences, result};
use crate::cloudformation::operation::Operation;
use crate::cloudformation::policy::{self, Policy};
use crate::cloudformation::request::{PARAMETERS, Request, Source, created_as_asked};
use crate::cloudformation::stack::{self, Deployed, ResourceView, Stack};
use crate::cloudformation::{outputs, protection, stuck};

pub(super) struct Presence {
    options: Options,
    request: Request,
    policy: Option<Policy>,
    /// The task found no stack, so one that it finds later may be another's. It outlives a conflict.
    is_contested: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Observed {
    stack: Option<Stack>,
    obstacle: Option<Finding>,
    /// These are read only where they are needed.
    policy: Option<Value>,
    template: Option<Arc<Template>>,
    preview: Option<Preview>,
    change_set: Option<Wanted>,
    /// What came of the steps.
    operation: Option<Operation>,
    change_set_id: Option<String>,
    output: Option<String>,
    resources: Option<Vec<Described<ResourceView>>>,
}

pub(super) enum Step {
    Create,
    Protect(bool),
    /// Only CloudFormation can tell whether this changes anything.
    Update,
    Propose,
    SetPolicy,
}

impl Resource for Presence {
    type Observed = Observed;
    type Step = Step;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let (context, Self { options, request, .. }) = (&context.for_drafts(), self);
        context.keep_secrets(request.undisclosed(None).secrets);
        let found = stack::find_idle(context, &request.stack_name, options.timeout()).await?;
        let Some(stack) = &found else { return Ok(Observed::default()) };
        let deployed = &Deployed::of(&stack.stack_id);
        outputs::conceal(context, stack, deployed, request.parsed.as_deref()).await?;
        let mut observed = Observed { stack: found.clone(), ..Observed::default() };
        // Whoever executes a change set decides about rollback.
        let may_retry = options.disable_rollback || options.create_changeset;
        if let Some(obstacle) = stuck::obstacle(context, stack, may_retry) {
            observed.obstacle = Some(stuck::with_history(context, request, stack, obstacle).await?);
            return Ok(observed);
        }
        observed.policy = self.shown_policy(context, stack).await?;
        if context.diff_mode() && !matches!(request.template, Source::Url(_)) {
            observed.template = deployed.evidence(context, "compare the templates").await?;
        }
        if options.create_changeset {
            let name = filled(options.changeset_name.as_deref());
            observed.change_set = Some(Wanted::look_for(context, request, stack, name).await?);
        }
        let proposed = observed.change_set.as_ref().is_some_and(|wanted| wanted.existing.is_some());
        let resources = stack::resources(context, &stack.stack_id);
        observed.resources = context.optional("list the resources", resources).await?;
        let resources = observed.resources.as_deref();
        let update = Update { context, request, stack, deployed, resources };
        if self.is_contested.get() {
            observed.preview = update.of_anothers().await?;
        } else if update.nests() && !proposed {
            // An update always "changes" nested stacks. Only a look into them can tell that it need not.
            observed.preview =
                update.preview("look into nested stacks", true).await?.unwrap_or(None);
        }
        if context.check_mode() && !proposed && observed.preview.is_none() {
            observed.preview = Some(proposal::preview(context, request, stack, false).await?);
        }
        if !options.create_changeset && !self.is_contested.get() {
            let allowed = options.allow_data_loss.as_deref().unwrap_or_default();
            observed.obstacle = update.obstacle(observed.preview.as_ref(), allowed).await?;
        }
        Ok(observed)
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<Step>> {
        if let Some(obstacle) = &observed.obstacle {
            return Err(obstacle.clone());
        }
        let (stack, template) = (observed.stack.as_ref(), observed.template.as_deref());
        let diff = differences::between(stack, template, &self.request);
        let Some(stack) = stack else {
            if matches!(self.request.template, Source::Previous) {
                let name = &self.request.stack_name;
                return Err(Finding::refused(format!(
                    "There is no stack {name}, and a new one needs `template_body`, `template` or `template_url`"
                )));
            }
            return Ok(Plan::single(Step::Create, diff));
        };
        let mut plan = Plan::nothing();
        let protection = self.options.termination_protection;
        if let Some(wanted) = protection.filter(|wanted| *wanted != stack.termination_protection) {
            plan.diff.add("termination_protection", !wanted, wanted);
            plan.steps.push(Step::Protect(wanted));
        }
        let proposed = observed.change_set.as_ref().map(Wanted::is_in_place).transpose()?;
        if proposed != Some(true) && !matches!(observed.preview, Some(Preview::NoChanges(_))) {
            if diff.is_empty() && self.is_contested.get() {
                plan.diff.add("template or parameters", "(not known)", "(as given)");
            }
            plan.diff.extend(diff);
            plan.steps.push(if self.options.create_changeset {
                Step::Propose
            } else {
                Step::Update
            });
        }
        let policies = observed.policy.as_ref().zip(self.policy.as_ref());
        let new_policy = policies.filter(|(current, wanted)| **current != wanted.document);
        if let Some(wanted) = &observed.change_set {
            if wanted.is_foreign() {
                let name = &wanted.name;
                plan.warnings.push(format!("Change set {name} exists already. settle did not make it, and cannot tell what it holds."));
            }
            let has_policy =
                new_policy.is_some() || self.options.stack_policy_on_update_body.is_some();
            if has_policy || self.options.disable_rollback {
                plan.warnings.push("A change set carries no stack policy and no `disable_rollback`, so they are not applied.".into());
            }
        } else if let Some((current, wanted)) = new_policy {
            plan.diff.add("stack_policy", current.clone(), wanted.document.clone());
            plan.steps.push(Step::SetPolicy);
        }
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, step: Step, observed: &mut Observed) -> Result<()> {
        let request = &self.request;
        let Some(stack) = &observed.stack else {
            self.is_contested.set(true);
            let more = self.options.on_create(self.policy.as_ref());
            let operation = Operation::create(context, request, more).await?;
            self.follow(context, operation, observed).await?;
            return self.read_back(context, observed).await;
        };
        match (step, &observed.change_set) {
            (Step::Protect(on), _) => {
                protection::set(context, stack, on).await.map(|()| context.outdate_observation())
            }
            (Step::SetPolicy, _) => match &self.policy {
                Some(policy) => policy.set(context, stack).await,
                None => Ok(()),
            },
            (_, Some(wanted)) => {
                observed.change_set_id = wanted.create(context, request, stack).await?;
                observed.output = Some(match observed.change_set_id {
                    Some(_) => "Stack CREATE_CHANGESET complete".into(),
                    None => "The created Change Set did not contain any changes to this stack and was deleted.".into(),
                });
                Ok(())
            }
            _ => match self.update(context, stack).await? {
                Some(operation) => self.follow(context, operation, observed).await,
                None => Ok(()),
            },
        }
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let Some(stack) = &observed.stack else { return Ok(()) };
        // With nothing to retry, a failure that was not rolled back still stands.
        if observed.operation.is_none() && !self.options.create_changeset {
            stuck::obstacle(context, stack, false).map_or(Ok(()), Err)?;
        }
        observed.output.get_or_insert_with(|| "Stack is already up-to-date.".into());
        Ok(())
    }

    fn missing(&self, observed: &Observed) -> Option<String> {
        observed.stack.is_none().then(|| format!("stack {}", self.request.stack_name))
    }

    async fn foresee(&self, context: &Context<'_>, _: &mut Observed) -> Result<()> {
        stack::would_change(context);
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        let Observed { stack, operation, change_set, mut change_set_id, mut output, .. } = observed;
        result::report_events(context, operation.as_ref(), self.options.events_limit);
        if let Some(Wanted { name, existing: Some(existing), .. }) = change_set {
            output = Some(format!("ChangeSet {name} already exists."));
            change_set_id = Some(existing.change_set_id);
        }
        if let Some(output) = operation.as_ref().map(result::output).or(output) {
            context.report("output", output);
        }
        change_set_id.into_iter().for_each(|id| context.report("change_set_id", id));
        if context.check_mode() {
            let (said, meta) = match observed.preview {
                Some(Preview::Changes(changes, _)) => (None, changes.into()),
                Some(Preview::NoChanges(reason)) => (Some(reason.clone()), reason.into()),
                None => (stack.is_none().then(|| "New stack would be created".into()), json!([])),
            };
            context.report("msg", said);
            context.report("meta", meta);
        }
        let Some(stack) = stack.filter(|stack| !stack.status.is_deleted()) else { return };
        context.report("stack_outputs", json!(stack.outputs()));
        let undisclosed = self.request.undisclosed(Some(&stack));
        let scrub = |text: &str| match &operation {
            Some(operation) => operation.scrub(context, text),
            None => undisclosed.scrub(text),
        };
        if let Some(resources) = observed.resources {
            let resources = resources.iter().map(|resource| result::resource(resource, scrub));
            context.report("stack_resources", resources.collect::<Value>());
        }
    }
}

impl Presence {
    pub fn new(options: Options) -> Result<Self> {
        let (request, policy) = (options.request()?, options.policy()?);
        Ok(Self { options, request, policy, is_contested: Cell::new(false) })
    }

    /// `None` unless the task gives a policy, and may read the stack's.
    async fn shown_policy(&self, context: &Reader<'_>, stack: &Stack) -> Result<Option<Value>> {
        let Some(_) = self.policy else { return Ok(None) };
        context.optional("compare the stack policy", policy::read(context, &stack.stack_id)).await
    }

    async fn update(&self, context: &Context<'_>, stack: &Stack) -> Result<Option<Operation>> {
        let more = self.options.on_update(self.policy.as_ref());
        Operation::update(context, &self.request, stack, more).await
    }

    /// Gives a new stack what its create did not take.
    async fn read_back(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let Some(stack) = observed.stack.clone() else { return Ok(()) };
        let protection = self.options.termination_protection;
        if let Some(on) = protection.filter(|on| *on != stack.termination_protection) {
            protection::set(context, &stack, on).await?;
        }
        let shown = self.shown_policy(context, &stack).await?;
        if let Some(policy) =
            self.policy.as_ref().filter(|it| shown.is_some_and(|old| old != it.document))
        {
            policy.set(context, &stack).await?;
        }
        // One that something else has updated since no longer shows what the create took.
        let is_overtaken = stack.last_updated_time.is_some();
        let mut untaken = self.request.untaken(&stack);
        if untaken.is_empty() || is_overtaken {
            return Ok(());
        }
        // After a lost reply, only its events show that the stack is this task's own.
        if observed.operation.as_ref().is_some_and(|create| !create.events().is_empty()) {
            match self.update(context, &stack).await? {
                Some(update) => {
                    let create = observed.operation.take();
                    self.follow(context, update, observed).await?;
                    observed.operation = create;
                    untaken = self.request.untaken(observed.stack.as_ref().unwrap_or(&stack));
                }
                // CloudFormation takes them for the same values, however it spells them.
                None => untaken.retain(|option| *option != PARAMETERS),
            }
        }
        created_as_asked(&stack, &untaken)
    }

    async fn follow(
        &self,
        context: &Reader<'_>,
        operation: Operation,
        observed: &mut Observed,
    ) -> Result<()> {
        context.outdate_observation();
        let operation = observed.operation.insert(operation);
        let followed = operation.follow(context, self.options.timeout(), RESUME).await;
        observed.stack.clone_from(&operation.stack);
        observed.resources = None;
        if let Some(stack) = &operation.stack {
            let (deployed, sent) = (Deployed::of(&stack.stack_id), self.request.parsed.as_deref());
            // An interrupt hides every output, and is in `followed` already.
            let _ = outputs::conceal(context, stack, &deployed, sent).await;
        }
        // A failure's result lists the resources too, and the list never replaces the verdict.
        if followed.as_ref().err().is_none_or(|finding| finding.verdict == Verdict::Failed) {
            let read = stack::resources(context, &operation.stack_id);
            observed.resources = context.diagnostic("list the resources", read).await?;
        }
        followed
    }
}
