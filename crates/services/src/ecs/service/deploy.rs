//! Deploys a service, and goes back to the last good revision if that fails.

use std::cell::RefCell;
use std::rc::Rc;

use settle_engine::prelude::*;

use super::options::Options;
use super::present::Presence;
use super::rollout::Written;
use super::view::{Deployment, Service, ServiceName};
use super::{MODULE, history};
use crate::ecs::task_definition::view::Status as Registered;
use crate::ecs::task_definition::{copy, edits};

/// What a service must still run for a deployment to replace it.
#[derive(Clone)]
pub(in crate::ecs) struct Premise {
    pub definition: String,
    /// With `None`, any deployment of that definition will do.
    pub deployment: Option<String>,
}

/// A rollout that has failed.
pub(super) struct Setback {
    /// As it was before the task wrote anything, if it existed.
    pub before: Option<Service>,
    pub deployment: Deployment,
}

/// What a deployment is held to, and what it leaves for whoever started it.
#[derive(Default)]
pub(super) struct Errand {
    pub premise: Option<Premise>,
    /// It undoes the task's own deployment, and so is no part of the task's diff.
    pub is_return: bool,
    pub setback: Rc<RefCell<Option<Setback>>>,
}

impl Premise {
    pub fn check(&self, service: &Service) -> Result<()> {
        let is_ours = |it: &Deployment| self.deployment.as_ref().is_none_or(|id| *id == it.id);
        match service.primary() {
            Some(it)
                if name_in(&it.task_definition) != name_in(&self.definition) || !is_ours(it) =>
            {
                let cause =
                    format!("Somebody else has started deployment {} meanwhile", it.label());
                Err(Finding::failed(cause).next_step("Agree with them on what should run."))
            }
            _ => Ok(()),
        }
    }
}

/// An active service whose deployments ECS runs, as no earlier task's write has outdated it.
pub(in crate::ecs) async fn current(reader: &Reader<'_>, name: &ServiceName) -> Result<Service> {
    reader.unless_foreseen(Thing::Service, &name.key())?;
    let service = Written::find_after_earlier(reader, name).await?;
    service.filter(|it| it.is_active()).ok_or_else(|| {
        Finding::refused(format!("There is no service {}", name.key()))
            .next_step("Give it as CLUSTER/SERVICE, and check the region.")
    })
}

/// As `ecs_service` with these options does, to a service that exists.
pub(in crate::ecs) async fn deploy_with(
    context: &Context<'_>,
    (name, options): (&ServiceName, Value),
    premise: Premise,
) -> Result<()> {
    deploy(context, options_of(name, options)?, Some(premise)).await
}

fn options_of(name: &ServiceName, more: Value) -> Result<Options> {
    let mut all = members(json!({"state": "present", "cluster": name.cluster, "name": name.name}));
    all.extend(given(more));
    MODULE.arguments(all)?.parse()
}

pub(super) async fn deploy(
    context: &Context<'_>,
    options: Options,
    premise: Option<Premise>,
) -> Result<()> {
    let (name, goes_back) = (options.service(), options.rollback_on_failure);
    let errand = Errand { premise, ..Errand::default() };
    let setback = errand.setback.clone();
    match (carry_out(context, options, errand).await, setback.take()) {
        (Err(failure), Some(setback)) if goes_back => {
            Err(go_back(context, &name, setback, failure).await)
        }
        (ending, _) => ending,
    }
}

async fn carry_out(context: &Context<'_>, options: Options, errand: Errand) -> Result<()> {
    let terms = super::terms::Terms {
        goes_back: errand.is_return || options.rollback_on_failure,
        ..options.terms()?
    };
    let context = &context.through(context.on_terms(terms));
    Box::pin(converge(context, Presence::new(context, options, errand).await?)).await
}

/// The task has failed whatever comes of this, and `failure` stays its cause.
async fn go_back(
    context: &Context<'_>,
    name: &ServiceName,
    setback: Setback,
    failure: Finding,
) -> Finding {
    let ending = return_from(context, name, setback).await;
    context.report("verified", false);
    context.report("verification", "the deployment failed");
    let told = |sequel: &str| failure.clone().with_cause(format!("{}. {sequel}", failure.cause));
    match ending {
        Ok(Some(good)) => {
            context.report("rolled_back_to", good.as_str());
            told(&format!("The service is back on {}, and healthy", name_in(&good)))
        }
        Ok(None) => told("There is no good revision to go back to"),
        Err(finding) if finding.verdict == Verdict::Interrupted => {
            finding.evidence([failure.cause.clone()])
        }
        Err(finding) => {
            let how =
                if finding.verdict == Verdict::Unknown { "is not known to be" } else { "was not" };
            let failure = told(&format!("The service {how} rolled back"));
            let failure = failure.evidence([finding.cause.clone()]);
            finding.next_step.iter().fold(failure, Finding::further_step)
        }
    }
}

async fn return_from(
    context: &Context<'_>,
    name: &ServiceName,
    Setback { before, deployment }: Setback,
) -> Result<Option<String>> {
    let Some(before) = before else { return Ok(None) };
    let Some(good) = history::last_good(context, &before, &deployment.task_definition).await?
    else {
        return Ok(None);
    };
    let premise =
        Premise { definition: deployment.task_definition, deployment: Some(deployment.id) };
    let replaced =
        before.task_definition.clone().filter(|it| *it != good && *it != premise.definition);
    if let Some(replaced) = replaced.as_deref().map(name_in) {
        context.warn(format!("ECS had not completed {replaced}, so the way back leads past it."));
    }
    let now = current(context, name).await?;
    // ECS may have gone back by itself, which it can do to a deregistered revision too.
    let good = match now.task_definition.as_ref() == Some(&good) {
        true => good,
        false => {
            premise.check(&now)?;
            deployable(context, good).await?
        }
    };
    context.progress(&format!("going back to {}", name_in(&good)));
    let options = options_of(name, json!({"task_definition": good, "wait": true}))?;
    carry_out(
        context,
        options,
        Errand { premise: Some(premise), is_return: true, ..Errand::default() },
    )
    .await?;
    Ok(Some(good))
}

/// The revision itself, or a copy if it is deregistered, since ECS deploys no such revision.
pub(in crate::ecs) async fn deployable(context: &Context<'_>, arn: String) -> Result<String> {
    let read = context.optional("see whether the revision is active", copy::expect(context, &arn));
    match read.await?.filter(|it| it.status == Registered::Inactive) {
        Some(old) => copy::register(context, &old, edits::copy_of(&old.whole)).await,
        None => Ok(arn),
    }
}
