//! RunTask and StartTask.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Order;
use crate::context::Context;
use crate::ecs::clusters::Cluster;
use crate::ecs::definitions::Definition;
use crate::ecs::launch::{Constraint, Launch, LaunchType};
use crate::ecs::tags::{Propagation, TagList, Tags};
use crate::ecs::{Ecs, short_name};
use crate::fault::{Fault, Reply, require, view};
use crate::time::{Moment, Seconds};

const TOKEN_LIFE: Seconds = Seconds::new(24 * 3600);

/// What a request started, for when its client token comes again.
#[derive(Clone)]
pub struct Run {
    at: Moment,
    input: Value,
    arns: Vec<String>,
    failures: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    cluster: Option<String>,
    task_definition: String,
    count: Option<usize>,
    client_token: Option<String>,
    #[serde(default)]
    container_instances: Vec<String>,
    group: Option<String>,
    started_by: Option<String>,
    overrides: Option<Value>,
    #[serde(default)]
    enable_execute_command: bool,
    #[serde(default)]
    placement_constraints: Vec<Constraint>,
    #[serde(default)]
    placement_strategy: Vec<Value>,
    #[serde(default)]
    propagate_tags: Propagation,
    #[serde(default)]
    tags: TagList,
    #[serde(flatten)]
    launch: Launch,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Overrides {
    #[serde(default)]
    container_overrides: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Request {
    fn check(&self, definition: &Definition) -> Result<(), Fault> {
        let started_by = self.started_by.as_deref().unwrap_or_default();
        require(started_by.len() <= 128, "startedBy can have at most 128 characters.")?;
        let overrides = self.overrides.as_ref().map(view::<Overrides>).transpose()?;
        for Named { name } in overrides.iter().flat_map(|it| &it.container_overrides) {
            require(
                definition.spec.containers.iter().any(|container| container.name == *name),
                format!(
                    "Override for container named {name} is not a container in the TaskDefinition."
                ),
            )?;
        }
        Ok(())
    }
}

impl Run {
    fn reply(&self, cluster: &Cluster, context: &Context) -> Reply {
        let tasks = cluster.lone_tasks.iter().filter(|task| self.arns.contains(&task.arn));
        let tasks: Value = tasks.map(|task| task.describe(true, context)).collect();
        Ok(json!({"tasks": tasks, "failures": self.failures}))
    }
}

impl Ecs {
    pub(in crate::ecs) fn run_task(&mut self, input: &Value, context: &mut Context) -> Reply {
        let mut request: Request = view(input)?;
        let (name, token) = (request.cluster.clone(), request.client_token.take());
        let cluster = self.cluster_mut(name.as_deref())?;
        cluster.runs.retain(|_, run| context.now < run.at + TOKEN_LIFE);
        if let Some(token) = &token {
            require(token.len() <= 64, "clientToken can have at most 64 characters.")?;
            if let Some(run) = cluster.runs.get(token) {
                let conflict = "The client token is already in use with a different request.";
                return match run.input == *input {
                    true => run.reply(cluster, context),
                    false => Err(Fault::new("ConflictException", conflict)),
                };
            }
        }
        let count = request.count.unwrap_or(1);
        require((1..=10).contains(&count), "count must be between 1 and 10.")?;
        let run = Run { input: input.clone(), ..self.start(request, &vec![None; count], context)? };
        let cluster = self.cluster_mut(name.as_deref())?;
        let reply = run.reply(cluster, context);
        cluster.runs.extend(token.map(|token| (token, run)));
        reply
    }

    pub(in crate::ecs) fn start_task(
        &mut self,
        mut request: Request,
        context: &mut Context,
    ) -> Reply {
        let name = request.cluster.clone();
        let wanted = std::mem::take(&mut request.container_instances);
        require((1..=10).contains(&wanted.len()), "containerInstances must have 1 to 10 items.")?;
        request.launch.launch_type = Some(LaunchType::Ec2);
        let places: Vec<_> = wanted.iter().map(|instance| Some(&**instance)).collect();
        self.start(request, &places, context)?.reply(self.cluster(name.as_deref())?, context)
    }

    /// Starts a task for each place, which is a container instance or anywhere.
    fn start(
        &mut self,
        mut request: Request,
        places: &[Option<&str>],
        context: &mut Context,
    ) -> Result<Run, Fault> {
        self.cluster(request.cluster.as_deref())?;
        let definition = self.families.usable(&request.task_definition, context)?;
        request.check(&definition)?;
        let inherited = match request.propagate_tags {
            Propagation::TaskDefinition => self.families.tags(&definition),
            Propagation::Service => return Err(Fault::invalid("Invalid value for propagateTags.")),
            Propagation::None => Tags::default(),
        };
        let tags = inherited.with(std::mem::take(&mut request.tags))?;
        let behaviour = Arc::clone(&self.behaviour);
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        let placed =
            !request.placement_constraints.is_empty() || !request.placement_strategy.is_empty();
        let launch = request.launch.resolve(cluster, Some(&definition), placed)?;
        let apart = request.placement_constraints.iter().any(Constraint::keeps_tasks_apart);
        let order = Order {
            cluster: &cluster.name,
            definition: &definition,
            launch: &launch,
            routes: &[],
            grace_period: None,
            group: request.group.unwrap_or_else(|| format!("family:{}", definition.spec.family)),
            started_by: request.started_by,
            overrides: request.overrides,
            execute_command: request.enable_execute_command,
            tags,
        };

        let mut run = Run { at: context.now, input: Value::Null, arns: vec![], failures: vec![] };
        for place in places {
            let position = |name| cluster.fleet.instances.iter().position(|it| it.id() == name);
            let only = place.map(short_name).map(position);
            if only == Some(None) {
                run.failures.push(json!({"arn": place, "reason": "MISSING"}));
                continue;
            }
            let peers =
                cluster.lone_tasks.iter().filter(|it| it.group == order.group && !it.released);
            let taken: Vec<_> = peers.filter_map(|it| Some(it.seat.as_ref()?.instance)).collect();
            let eligible =
                |at| only.is_none_or(|it| it == Some(at)) && !(apart && taken.contains(&at));
            match order.start(&mut cluster.fleet, &eligible, &behaviour, context) {
                Ok(task) => {
                    run.arns.push(task.arn.clone());
                    cluster.lone_tasks.push(task);
                }
                Err(misfit) => run.failures.push(misfit.failure().ok_or_else(|| {
                    Fault::invalid("No Container Instances were found in your cluster.")
                })?),
            }
        }
        Ok(run)
    }
}
