//! ECS: clusters, task definitions, tasks, and services with their scheduler.

mod behaviour;
mod clusters;
mod definitions;
mod fleet;
mod launch;
mod namespaces;
mod services;
mod tags;
mod tasks;
pub mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::ec2::Occupant;
use crate::elb::{Elb, Target};
use crate::fault::{Fault, Reply, require, view};
use crate::paging::Page;
use crate::time::{Moment, Seconds};
pub use behaviour::{Behaviour, Image, Rollback, Timing};
use clusters::Cluster;
use definitions::Families;

/// After this many of the scheduler's rounds, the middle of a long idle time is skipped.
const ROUNDS_BEFORE_SKIPPING: usize = 500;

#[derive(Clone)]
pub struct Ecs {
    behaviour: Arc<Behaviour>,
    clusters: BTreeMap<String, Cluster>,
    families: Families,
    pub namespaces: namespaces::Namespaces,
    capacity_providers: BTreeSet<String>,
}

impl Ecs {
    pub fn new(behaviour: Behaviour) -> Self {
        Self {
            behaviour: Arc::new(behaviour),
            clusters: BTreeMap::new(),
            families: Families::default(),
            namespaces: Default::default(),
            capacity_providers: launch::FARGATE_PROVIDERS.map(String::from).into(),
        }
    }

    pub fn call(
        &mut self,
        operation: &str,
        input: &Value,
        elb: &Elb,
        context: &mut Context,
    ) -> Reply {
        match operation {
            "CreateCluster" => self.create_cluster(view(input)?, context),
            "DeleteCluster" => self.delete_cluster(view(input)?, context),
            "DescribeClusters" => self.describe_clusters(view(input)?, context),
            "UpdateCluster" => self.update_cluster(view(input)?, context),
            "ListClusters" => self.list_clusters(view(input)?, context),
            "PutClusterCapacityProviders" => self.put_capacity_providers(view(input)?, context),
            "DescribeContainerInstances" => self.describe_instances(view(input)?, context),
            "RegisterTaskDefinition" => self.families.register(input, context),
            "DeregisterTaskDefinition" => self.families.deregister(view(input)?, context),
            "DeleteTaskDefinitions" => self.families.delete(view(input)?, context),
            "ListTaskDefinitionFamilies" => self.families.list_families(view(input)?, context),
            "DescribeTaskDefinition" => self.families.describe(view(input)?, context),
            "ListTaskDefinitions" => self.families.list(view(input)?, context),
            "CreateService" => self.create_service(input, elb, context),
            "UpdateService" => self.update_service(input, elb, context),
            "DeleteService" => self.delete_service(view(input)?, context),
            "DescribeServices" => self.describe_services(view(input)?, context),
            "DescribeServiceRevisions" => self.describe_revisions(input),
            "ListServiceDeployments" => self.list_deployments(input, context),
            "ListServices" => self.list_services(view(input)?, context),
            "RunTask" => self.run_task(input, context),
            "StartTask" => self.start_task(view(input)?, context),
            "StopTask" => self.stop_task(view(input)?, context),
            "DescribeTasks" => self.describe_tasks(view(input)?, context),
            "ListTasks" => self.list_tasks(view(input)?, context),
            "TagResource" => self.tag(view(input)?, context),
            "UntagResource" => self.untag(view(input)?, context),
            "ListTagsForResource" => self.list_tags(view(input)?, context),
            _ => Err(Fault::unsupported(format!("ecs:{operation}"))),
        }
    }

    /// Runs the scheduler at each moment when something changes. A service that fails for ever
    /// never rests, so of a long gap only the first hour and the last are played.
    pub fn advance(&mut self, to: Moment, context: &mut Context) {
        let skippable = context.now + Seconds::HOUR..to - Seconds::HOUR;
        for round in 0.. {
            let wake = self.clusters.values().filter_map(Cluster::wake).min();
            let Some(wake) = wake.filter(|wake| *wake <= to) else { break };
            let skip = round >= ROUNDS_BEFORE_SKIPPING && skippable.contains(&wake);
            context.now = if skip { skippable.end } else { wake };
            self.step(context);
        }
        context.now = to;
        self.step(context);
    }

    fn step(&mut self, context: &mut Context) {
        for cluster in self.clusters.values_mut() {
            cluster.step(&self.behaviour, context);
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.clusters.values().flat_map(Cluster::tasks).flat_map(|task| &task.targets)
    }

    /// A task holds its network interface until it has stopped.
    pub fn occupants(&self, context: &Context) -> Vec<Occupant> {
        let occupant = |task: &tasks::Task| {
            let interface = task.interface.as_ref().filter(|_| !task.has_stopped(context.now))?;
            let attachment = format!("attachment/{}", interface.attachment_id);
            Some(Occupant {
                id: interface.id.clone(),
                subnet: task.launch.subnet()?.clone(),
                groups: task.launch.security_groups().to_vec(),
                description: context.identity.arn("ecs", &attachment),
                address: Some(interface.address.to_string()),
                is_public: task.launch.is_public(),
                is_leaving: !task.is_live(context.now),
                ..Occupant::default()
            })
        };
        self.clusters.values().flat_map(Cluster::tasks).filter_map(occupant).collect()
    }

    /// Each container's log group and stream, when the stream began if it has, and its lines.
    pub fn log_streams(
        &self,
        now: Moment,
    ) -> impl Iterator<Item = (&str, String, Option<Vec<(Moment, &String)>>)> {
        self.clusters.values().flat_map(Cluster::tasks).flat_map(move |task| task.log_streams(now))
    }
}

/// The name or id at the end of an ARN, or the name itself.
fn short_name(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or(reference)
}

fn is_legal_name(name: &str) -> bool {
    (1..=255).contains(&name.len())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
}

fn members(value: &Value) -> Map<String, Value> {
    value.as_object().cloned().unwrap_or_default()
}

/// `base` with the members of `more`, which win.
fn merged(mut base: Map<String, Value>, more: Value) -> Value {
    if let Value::Object(more) = more {
        base.extend(more);
    }
    base.into()
}

/// Gives a structure the members that it lacks.
fn fill(structure: &mut Value, defaults: Value) {
    if let (Value::Object(structure), Value::Object(defaults)) = (structure, defaults) {
        for (name, value) in defaults {
            structure.entry(name).or_insert(value);
        }
    }
}

fn items<'a>(structure: &'a mut Value, list: &str) -> &'a mut [Value] {
    structure.get_mut(list).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// ECS describes what it finds, and reports the rest as failures inside a successful reply.
fn describe_each(
    member: &str,
    references: &[String],
    limit: usize,
    arn: impl Fn(&str) -> String,
    describe: impl Fn(&str) -> Option<Value>,
) -> Reply {
    require(!references.is_empty(), format!("{member} cannot be empty."))?;
    require(references.len() <= limit, format!("{member} can have at most {limit} items."))?;
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for reference in references {
        let arn = if reference.starts_with("arn:") { reference.clone() } else { arn(reference) };
        match describe(short_name(reference)) {
            Some(description) => found.push(description),
            None => failures.push(json!({"arn": arn, "reason": "MISSING"})),
        }
    }
    Ok(json!({member: found, "failures": failures}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageRequest {
    next_token: Option<String>,
    max_results: Option<usize>,
}

impl PageRequest {
    fn open(&self, default_size: usize, context: &Context) -> Result<Page, Fault> {
        let size = self.max_results.unwrap_or(default_size);
        require((1..=100).contains(&size), "maxResults must be between 1 and 100.")?;
        Page::open(self.next_token.as_deref(), size, context.page_faults)
            .ok_or_else(|| Fault::invalid("Invalid token."))
    }
}
