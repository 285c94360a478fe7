//! Clusters.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::fleet::Fleet;
use super::launch::{FARGATE_PROVIDERS, Share};
use super::services::Service;
use super::tags::{Include, TagList, Tags};
use super::tasks::{Run, Status, Task};
use super::{Behaviour, Ecs, PageRequest, describe_each, is_legal_name, short_name};
use crate::context::Context;
use crate::fault::{Fault, Reply, require};
use crate::time::Moment;

#[derive(Clone)]
pub struct Cluster {
    pub name: String,
    pub arn: String,
    pub active: bool,
    pub capacity_providers: Vec<String>,
    pub default_strategy: Vec<Share>,
    /// When the last update of its Auto Scaling providers ends.
    attached: Option<Moment>,
    settings: Value,
    configuration: Value,
    pub service_connect_defaults: Value,
    pub tags: Tags,
    pub fleet: Fleet,
    pub services: BTreeMap<String, Service>,
    /// Those that belong to no service.
    pub lone_tasks: Vec<Task>,
    /// By client token.
    pub runs: BTreeMap<String, Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(alias = "clusterName")]
    cluster: Option<String>,
    #[serde(default)]
    capacity_providers: Vec<String>,
    #[serde(default)]
    default_capacity_provider_strategy: Vec<Share>,
    settings: Option<Value>,
    #[serde(default)]
    configuration: Value,
    #[serde(default)]
    service_connect_defaults: Value,
    #[serde(default)]
    tags: TagList,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Describe {
    cluster: Option<String>,
    clusters: Vec<String>,
    container_instances: Vec<String>,
    include: Include,
}

fn name_of(reference: Option<&str>) -> &str {
    reference.filter(|reference| !reference.is_empty()).map_or("default", short_name)
}

fn not_found() -> Fault {
    Fault::missing("ClusterNotFoundException", "Cluster not found.")
}

impl Cluster {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.services.values().flat_map(|service| &service.tasks).chain(&self.lone_tasks)
    }

    pub fn tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.services
            .values_mut()
            .flat_map(|service| &mut service.tasks)
            .chain(&mut self.lone_tasks)
    }

    pub fn wake(&self) -> Option<Moment> {
        self.services.values().filter_map(|service| service.wake).min()
    }

    pub fn step(&mut self, behaviour: &Behaviour, context: &mut Context) {
        for task in &mut self.lone_tasks {
            task.release(&mut self.fleet, context.now);
        }
        self.lone_tasks.retain(|task| !task.is_forgotten(context.now));
        for service in self.services.values_mut() {
            if service.wake.is_some_and(|wake| wake <= context.now) {
                service.step(&mut self.fleet, behaviour, context);
            }
        }
    }

    /// `ARN:KIND/CLUSTER/NAME`, for what lives in this cluster.
    pub fn arn_of(&self, kind: &str, name: &str, context: &Context) -> String {
        context.identity.arn("ecs", &format!("{kind}/{}/{name}", self.name))
    }

    fn is_updating(&self, now: Moment) -> bool {
        self.attached.is_some_and(|attached| now < attached)
    }

    fn check_at_rest(&self, now: Moment) -> Result<(), Fault> {
        let message = "The specified cluster is in a busy state. Cluster attachments must be in \
                       UPDATE_COMPLETE or UPDATE_FAILED state before they can be updated.";
        match self.is_updating(now) {
            true => Err(Fault::new("UpdateInProgressException", message)),
            false => Ok(()),
        }
    }

    fn describe(&self, include: &Include, now: Moment) -> Value {
        let update = if self.is_updating(now) { "UPDATE_IN_PROGRESS" } else { "UPDATE_COMPLETE" };
        let tasks = |status| self.tasks().filter(|task| task.status(now) == status).count();
        json!({
            "clusterArn": self.arn,
            "clusterName": self.name,
            "configuration": include.has("CONFIGURATIONS").then_some(&self.configuration),
            "status": if self.active { "ACTIVE" } else { "INACTIVE" },
            "registeredContainerInstancesCount": self.fleet.instances.len(),
            "runningTasksCount": tasks(Status::Running),
            "pendingTasksCount": tasks(Status::Pending) + tasks(Status::Provisioning),
            "activeServicesCount": self.services.values().filter(|it| it.is_active()).count(),
            "attachmentsStatus": self.attached.filter(|_| include.has("ATTACHMENTS")).map(|_| update),
            "statistics": [],
            "tags": if include.has("TAGS") { self.tags.describe() } else { json!([]) },
            "settings": if include.has("SETTINGS") { self.settings.clone() } else { json!([]) },
            "capacityProviders": self.capacity_providers,
            "defaultCapacityProviderStrategy": self.default_strategy,
            "serviceConnectDefaults": self.service_connect_defaults,
        })
    }

    fn reply(&self, now: Moment) -> Reply {
        let include = Include::of(&["ATTACHMENTS", "CONFIGURATIONS", "SETTINGS", "TAGS"]);
        Ok(json!({"cluster": self.describe(&include, now)}))
    }
}

impl Ecs {
    pub(super) fn cluster(&self, reference: Option<&str>) -> Result<&Cluster, Fault> {
        self.clusters.get(name_of(reference)).filter(|cluster| cluster.active).ok_or_else(not_found)
    }

    pub(super) fn cluster_mut(&mut self, reference: Option<&str>) -> Result<&mut Cluster, Fault> {
        self.clusters.get_mut(name_of(reference)).filter(|it| it.active).ok_or_else(not_found)
    }

    fn check_providers(&self, request: &Request) -> Result<(), Fault> {
        for name in &request.capacity_providers {
            let message = format!("The specified capacity provider '{name}' was not found.");
            require(self.capacity_providers.contains(name), message)?;
        }
        Share::check(&request.default_capacity_provider_strategy, &request.capacity_providers)
    }

    pub(super) fn create_cluster(&mut self, request: Request, context: &mut Context) -> Reply {
        let name = request.cluster.clone().unwrap_or_else(|| "default".into());
        require(is_legal_name(&name), "Cluster name must match ^[a-zA-Z0-9\\-_]{1,255}$")?;
        self.check_providers(&request)?;
        if let Ok(existing) = self.cluster(Some(&name)) {
            return existing.reply(context.now);
        }
        let insights_off = json!([{"name": "containerInsights", "value": "disabled"}]);
        let cluster = Cluster {
            arn: context.identity.arn("ecs", &format!("cluster/{name}")),
            name: name.clone(),
            active: true,
            capacity_providers: request.capacity_providers,
            default_strategy: request.default_capacity_provider_strategy,
            attached: None,
            settings: request.settings.unwrap_or(insights_off),
            configuration: request.configuration,
            service_connect_defaults: self
                .namespaces
                .default_of(&request.service_connect_defaults, context),
            tags: Tags::new(request.tags)?,
            fleet: Fleet::new(context),
            services: BTreeMap::new(),
            lone_tasks: Vec::new(),
            runs: BTreeMap::new(),
        };
        let reply = cluster.reply(context.now);
        self.clusters.insert(name, cluster);
        reply
    }

    pub(super) fn update_cluster(&mut self, request: Request, context: &mut Context) -> Reply {
        self.cluster(request.cluster.as_deref())?.check_at_rest(context.now)?;
        let defaults = self.namespaces.default_of(&request.service_connect_defaults, context);
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        if let Some(settings) = request.settings {
            cluster.settings = settings;
        }
        if !request.configuration.is_null() {
            cluster.configuration = request.configuration;
        }
        if !request.service_connect_defaults.is_null() {
            cluster.service_connect_defaults = defaults;
        }
        cluster.reply(context.now)
    }

    pub(super) fn delete_cluster(&mut self, request: Request, context: &Context) -> Reply {
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        cluster.check_at_rest(context.now)?;
        let contents = [
            (cluster.services.values().any(Service::is_active), "Services", "Services"),
            (!cluster.fleet.instances.is_empty(), "ContainerInstances", "Container Instances"),
            (cluster.tasks().any(|task| !task.has_stopped(context.now)), "Tasks", "Tasks"),
        ];
        if let Some((_, code, words)) = contents.iter().find(|(present, ..)| *present) {
            let message = format!("The Cluster cannot be deleted while {words} are active.");
            return Err(Fault::new(&format!("ClusterContains{code}Exception"), message));
        }
        cluster.active = false;
        cluster.tags = Tags::default();
        cluster.reply(context.now)
    }

    pub(super) fn put_capacity_providers(&mut self, request: Request, context: &Context) -> Reply {
        self.cluster(request.cluster.as_deref())?;
        self.check_providers(&request)?;
        let attached = context.now + self.behaviour.timing.attach;
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        cluster.check_at_rest(context.now)?;
        let in_use = (cluster.tasks().filter(|task| !task.has_stopped(context.now)))
            .filter_map(|task| task.capacity_provider.as_ref())
            .any(|provider| !request.capacity_providers.contains(provider));
        if in_use {
            let message = "The specified capacity provider is in use and cannot be removed.";
            return Err(Fault::new("ResourceInUseException", message));
        }
        let mut involved = cluster.capacity_providers.iter().chain(&request.capacity_providers);
        if involved.any(|name| !FARGATE_PROVIDERS.contains(&name.as_str())) {
            cluster.attached = Some(attached);
        }
        cluster.capacity_providers = request.capacity_providers;
        cluster.default_strategy = request.default_capacity_provider_strategy;
        cluster.reply(context.now)
    }

    pub(super) fn describe_clusters(&self, mut request: Describe, context: &Context) -> Reply {
        if request.clusters.is_empty() {
            request.clusters.push("default".into());
        }
        let arn = |name: &str| context.identity.arn("ecs", &format!("cluster/{name}"));
        describe_each("clusters", &request.clusters, 100, arn, |name| {
            Some(self.clusters.get(name)?.describe(&request.include, context.now))
        })
    }

    pub(super) fn list_clusters(&self, request: PageRequest, context: &Context) -> Reply {
        let active = self.clusters.values().filter(|cluster| cluster.active);
        let (arns, token) =
            request.open(100, context)?.cut(active.map(|it| (it.name.clone(), &it.arn)));
        Ok(json!({"clusterArns": arns, "nextToken": token}))
    }

    pub(super) fn describe_instances(&self, request: Describe, context: &Context) -> Reply {
        let cluster = self.cluster(request.cluster.as_deref())?;
        let arn = |id: &str| cluster.arn_of("container-instance", id, context);
        describe_each("containerInstances", &request.container_instances, 100, arn, |id| {
            let instance = cluster.fleet.instances.iter().find(|instance| instance.id() == id)?;
            Some(instance.describe(cluster.tasks(), &request.include, context))
        })
    }
}
