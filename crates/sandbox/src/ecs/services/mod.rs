//! Services.

mod describe;
mod history;
mod revision;
mod rollout;
mod scheduler;
mod service;
mod settings;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::clusters::Cluster;
use super::launch::LaunchType;
use super::tags::{Include, TagList, Tags};
use super::{Ecs, PageRequest, describe_each, is_legal_name, short_name};
use crate::context::Context;
use crate::elb::Elb;
use crate::fault::{Fault, Reply, require, view};
use revision::Revision;
use service::Life;
pub use service::Service;
use settings::{Controller, Scheduling, Settings};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    cluster: Option<String>,
    #[serde(alias = "serviceName")]
    service: String,
    client_token: Option<String>,
    #[serde(default)]
    tags: TagList,
    #[serde(default, alias = "forceNewDeployment")]
    force: bool,
}

#[derive(Deserialize)]
pub struct Describe {
    cluster: Option<String>,
    services: Vec<String>,
    #[serde(default)]
    include: Include,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    cluster: Option<String>,
    launch_type: Option<LaunchType>,
    scheduling_strategy: Option<Scheduling>,
    resource_management_type: Option<String>,
    #[serde(flatten)]
    page: PageRequest,
}

pub fn not_found() -> Fault {
    Fault::missing("ServiceNotFoundException", "Service not found.")
}

fn desired(settings: &Settings, cluster: &Cluster) -> usize {
    let everywhere = settings.is_daemon().then_some(cluster.fleet.instances.len());
    everywhere.or(settings.desired_count).unwrap_or(0)
}

impl Ecs {
    fn service_mut(&mut self, request: &Request) -> Result<&mut Service, Fault> {
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        cluster.services.get_mut(short_name(&request.service)).ok_or_else(not_found)
    }

    /// Resolves settings against the account. An external controller's service has no revision.
    fn revise(
        &self,
        settings: &mut Settings,
        cluster: &Cluster,
        existing: Option<&Service>,
        elb: &Elb,
        context: &Context,
    ) -> Result<Option<Revision>, Fault> {
        // A service can go on using a revision that has been deregistered.
        let current =
            existing.and_then(|it| it.deployments.first()).map(|it| &it.revision.definition);
        let definition = match (&settings.task_definition, current) {
            (Some(arn), Some(current)) if *arn == current.arn => Some(current.clone()),
            (Some(reference), _) => Some(self.families.usable(reference, context)?),
            (None, _) => None,
        };
        if let Some(connect) = settings.document.get_mut("serviceConnectConfiguration") {
            match connect["enabled"] == true {
                true => self.namespaces.complete(connect, &cluster.service_connect_defaults)?,
                false => require(
                    *connect == json!({"enabled": false}),
                    "Service Connect takes no settings while it is not enabled.",
                )?,
            }
        }
        let placed =
            !settings.placement_constraints.is_empty() || !settings.placement_strategy.is_empty();
        settings.set_launch(settings.launch.clone().resolve(
            cluster,
            definition.as_deref(),
            placed,
        )?);
        let message = "The daemon scheduling strategy is not supported with FARGATE.";
        require(!(settings.is_daemon() && settings.launch.is_fargate()), message)?;
        let Some(definition) = definition else { return Ok(None) };
        settings.document["taskDefinition"] = definition.arn.clone().into();
        if settings.controller() == Controller::External {
            return Ok(None);
        }
        let serving = existing.and_then(|service| service.last_completed.as_ref());
        let serving = serving.map_or(&[][..], |deployment| &deployment.revision.routes);
        let tags = self.families.tags(&definition);
        Revision::new((definition, tags), settings, serving, elb).map(Some)
    }

    pub(super) fn create_service(
        &mut self,
        input: &Value,
        elb: &Elb,
        context: &mut Context,
    ) -> Reply {
        let Request { cluster: reference, service: name, client_token, tags, .. } = view(input)?;
        require(is_legal_name(&name), "Invalid service name.")?;
        let token_length = client_token.as_ref().map_or(0, String::len);
        require(token_length <= 36, "clientToken can have at most 36 characters.")?;
        let cluster = self.cluster(reference.as_deref())?;
        match cluster.services.get(&name).map(|existing| (existing.life, existing)) {
            Some((Life::Active, existing)) if token_length > 0 && existing.request == *input => {
                return Ok(json!({"service": existing.describe(true, context)}));
            }
            Some((Life::Active, _)) => {
                Err(Fault::invalid("Creation of service was not idempotent."))
            }
            Some((Life::Draining(_), _)) => {
                Err(Fault::invalid("Unable to Start a service that is still Draining."))
            }
            Some((Life::Inactive, _)) | None => Ok(()),
        }?;
        let mut settings = Settings::read(input.clone())?;
        let revision = self.revise(&mut settings, cluster, None, elb, context)?;
        let mut service = Service {
            arn: cluster.arn_of("service", &name, context),
            name: name.clone(),
            cluster: cluster.name.clone(),
            life: Life::Active,
            created: context.now,
            request: input.clone(),
            desired: desired(&settings, cluster),
            settings,
            tags: Tags::new(tags)?,
            deployments: Vec::new(),
            last_completed: None,
            history: Vec::new(),
            tasks: Vec::new(),
            events: VecDeque::new(),
            steady: false,
            seen: context.now,
            wake: None,
            next_launch: context.now,
        };
        if let Some(revision) = revision {
            service.deploy(revision, context);
        }
        service.nudge(context.now, &self.behaviour.timing);
        let reply = json!({"service": service.describe(true, context)});
        let cluster = self.cluster_mut(reference.as_deref())?;
        let deleted = cluster.services.insert(name, service);
        cluster.lone_tasks.extend(deleted.into_iter().flat_map(|deleted| deleted.tasks));
        Ok(reply)
    }

    pub(super) fn update_service(
        &mut self,
        input: &Value,
        elb: &Elb,
        context: &mut Context,
    ) -> Reply {
        let request: Request = view(input)?;
        let cluster = self.cluster(request.cluster.as_deref())?;
        let service = cluster.services.get(short_name(&request.service)).ok_or_else(not_found)?;
        if !service.is_active() {
            return Err(Fault::new("ServiceNotActiveException", "Service was not ACTIVE."));
        }
        let mut settings = service.settings.updated(input)?;
        if settings.controller() != service.settings.controller() {
            return Err(Fault::unsupported("a change of deployment controller"));
        }
        let revision = self.revise(&mut settings, cluster, Some(service), elb, context)?;
        let change = match (service.deployments.first(), &revision) {
            (Some(primary), Some(revision)) => primary.revision.difference(revision),
            _ => input.get("taskDefinition").map(|_| "task definition"),
        };
        let (controller, advice) = match settings.controller() {
            Controller::Ecs => ("", ""),
            Controller::CodeDeploy => {
                ("a CODE_DEPLOY", "Use AWS CodeDeploy to trigger a new deployment.")
            }
            Controller::External => ("an EXTERNAL", "Create a task set instead."),
        };
        let attempt = (change.map(|what| format!("update {what}")))
            .or(request.force.then(|| "force a new deployment".into()));
        if let Some(attempt) = attempt.as_ref().filter(|_| settings.controller() != Controller::Ecs)
        {
            return Err(Fault::invalid(format!(
                "Unable to {attempt} on services with {controller} deployment controller. {advice}"
            )));
        }

        let (desired, behaviour) = (desired(&settings, cluster), Arc::clone(&self.behaviour));
        let service = self.service_mut(&request)?;
        (service.desired, service.settings) = (desired, settings);
        match (revision, service.deployments.first_mut()) {
            (Some(revision), _) if attempt.is_some() => service.deploy(revision, context),
            (Some(revision), Some(primary)) => {
                (primary.revision.launch, primary.updated) = (revision.launch, context.now);
            }
            _ => {}
        }
        service.nudge(context.now, &behaviour.timing);
        Ok(json!({"service": service.describe(false, context)}))
    }

    pub(super) fn delete_service(&mut self, request: Request, context: &Context) -> Reply {
        let behaviour = Arc::clone(&self.behaviour);
        let service = self.service_mut(&request)?;
        if service.is_active() {
            require(
                request.force || service.desired == 0 || service.settings.is_daemon(),
                "The service cannot be stopped while it is scaled above 0.",
            )?;
            (service.life, service.desired) = (Life::Draining(None), 0);
            service.nudge(context.now, &behaviour.timing);
        }
        Ok(json!({"service": service.describe(false, context)}))
    }

    pub(super) fn describe_services(&self, request: Describe, context: &Context) -> Reply {
        let cluster = self.cluster(request.cluster.as_deref())?;
        let arn = |name: &str| cluster.arn_of("service", name, context);
        describe_each("services", &request.services, 10, arn, |name| {
            Some(cluster.services.get(name)?.describe(request.include.has("TAGS"), context))
        })
    }

    pub(super) fn list_services(&self, request: List, context: &Context) -> Reply {
        let wanted = |Service { life, settings, .. }: &&Service| {
            *life != Life::Inactive
                && request.launch_type.is_none_or(|it| it == settings.launch.task_launch_type())
                && request.scheduling_strategy.is_none_or(|it| it == settings.scheduling_strategy)
                && request.resource_management_type.as_ref().is_none_or(|it| it == "CUSTOMER")
        };
        let services = self.cluster(request.cluster.as_deref())?.services.values().filter(wanted);
        let page = request.page.open(10, context)?;
        let (arns, token) = page.cut(services.map(|service| (service.name.clone(), &service.arn)));
        Ok(json!({"serviceArns": arns, "nextToken": token}))
    }
}
