//! ECS's entries in a world file. They become API calls, so they obey the same rules.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::ecs::{CREATE_CLUSTER, CREATE_SERVICE, REGISTER_TASK_DEFINITION};
use settle_wire::model::Operation;

use super::definitions::{MOST_REVISIONS, NetworkMode, Template};
use super::fleet::Resources;
use super::tags::Tags;
use super::{members, merged};
use crate::account::Account;
use crate::context::Identity;
use crate::fault::Reply;
use crate::paging::PageFaults;
use crate::protocol::check_input;
use crate::time::Seconds;
use crate::world::yaml::{self, Count, Problem, names};

fn call(account: &mut Account, operation: &Operation, input: Value) -> Reply {
    account.call(operation, &check_input(operation, input)?, PageFaults::default())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterEntry {
    name: String,
    count: Option<Count>,
    #[serde(default)]
    instances: Count,
    #[serde(default)]
    instance_ids: Vec<String>,
    cpu: Option<u16>,
    memory: Option<u32>,
    #[serde(default)]
    capacity_providers: Vec<String>,
    default_capacity_provider: Option<String>,
    #[serde(default)]
    tags: yaml::Tags,
}

impl ClusterEntry {
    pub fn create(self, account: &mut Account) -> Result<(), Problem> {
        account.services.ecs.capacity_providers.extend(self.capacity_providers.clone());
        let share = |name| json!({"capacityProvider": name, "weight": 1});
        let strategy: Value = self.default_capacity_provider.iter().map(share).collect();
        let capacity = Resources {
            cpu: self.cpu.unwrap_or(4096).into(),
            memory: self.memory.unwrap_or(8192).min(i32::MAX.unsigned_abs()).into(),
            ports: Vec::new(),
        };
        for name in names(&self.name, self.count) {
            if account.services.ecs.clusters.contains_key(&name) {
                return Err(format!("there is already a cluster `{name}`").into());
            }
            let input = json!({
                "clusterName": name,
                "capacityProviders": self.capacity_providers,
                "defaultCapacityProviderStrategy": strategy,
                "tags": Tags(self.tags.clone()).describe(),
            });
            call(account, &CREATE_CLUSTER, input)?;
            let (services, mut context) = account.open();
            let cluster = services.ecs.cluster_mut(Some(&name))?;
            let mut ec2_ids = self.instance_ids.iter().cloned();
            for _ in 0..self.instances.0 {
                let id = context.hex(32);
                let arn = cluster.arn_of("container-instance", &id, &context);
                cluster.fleet.add(arn, ec2_ids.next(), capacity.clone(), &mut context);
            }
        }
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FamilyEntry {
    family: String,
    revisions: Option<u32>,
    image: Option<String>,
    images: Vec<String>,
    inactive: Vec<u32>,
    network_mode: Option<NetworkMode>,
    fargate: bool,
    port: Option<u16>,
    host_port: Option<u16>,
    cpu: Option<u32>,
    memory: Option<u32>,
    health_check: bool,
    with: Map<String, Value>,
    tags: yaml::Tags,
}

impl FamilyEntry {
    pub fn create(self, account: &mut Account) -> Result<(), Problem> {
        let least = u32::try_from(self.images.len()).unwrap_or(u32::MAX).max(1);
        let revisions = self.revisions.unwrap_or(least);
        if !(least..=MOST_REVISIONS).contains(&revisions) {
            return Err(format!("`revisions` must be from {least} to {MOST_REVISIONS}").into());
        }
        if let Some(number) = self.inactive.iter().find(|it| !(1..=revisions).contains(it)) {
            return Err(format!("there is no revision {number} to be inactive").into());
        }
        let request = self.request(&account.identity);
        let request = check_input(&REGISTER_TASK_DEFINITION, request)?;
        let (services, context) = account.open();
        let template = Template::new(&request, self.images, revisions, context.now)?;
        Ok(services.ecs.families.generate(template, &self.inactive)?)
    }

    fn request(&self, identity: &Identity) -> Value {
        let Self { family, fargate, .. } = self;
        let (cpu, memory) = (self.cpu.unwrap_or(256), self.memory.unwrap_or(512));
        let usual_mode = if *fargate { NetworkMode::Awsvpc } else { NetworkMode::Bridge };
        let check = json!({"command": ["CMD-SHELL", "test -e /ready"], "interval": 10});
        let request = json!({
            "family": family,
            "networkMode": self.network_mode.unwrap_or(usual_mode),
            "requiresCompatibilities": fargate.then_some(["FARGATE"]),
            "executionRoleArn": fargate.then(|| identity.arn("iam", "role/ecsTaskExecutionRole")),
            "cpu": fargate.then(|| cpu.to_string()),
            "memory": fargate.then(|| memory.to_string()),
            "containerDefinitions": [{
                "name": family,
                "image": self.image.clone().unwrap_or(format!("example/{family}:{{revision}}")),
                "cpu": cpu,
                "memory": memory,
                "portMappings":
                    [{"containerPort": self.port.unwrap_or(8080), "hostPort": self.host_port}],
                "healthCheck": self.health_check.then_some(check),
                "logConfiguration": {"logDriver": "awslogs", "options": {
                    "awslogs-group": format!("/ecs/{family}"),
                    "awslogs-region": identity.region,
                    "awslogs-stream-prefix": "ecs",
                }},
            }],
            "tags": Tags(self.tags.clone()).describe(),
        });
        merged(members(&request), self.with.clone().into())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Breaker {
    #[default]
    None,
    Stop,
    Rollback,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceEntry {
    name: String,
    count: Option<Count>,
    cluster: String,
    task_definition: Option<String>,
    desired_count: Option<u32>,
    target_groups: Vec<String>,
    alternate_target_group: Option<String>,
    classic_load_balancer: Option<String>,
    launch_type: Option<String>,
    daemon: bool,
    controller: Option<String>,
    circuit_breaker: Breaker,
    alarms: Vec<String>,
    age: Option<Seconds>,
    with: Map<String, Value>,
    tags: yaml::Tags,
}

impl ServiceEntry {
    pub fn age(&self) -> Seconds {
        self.age.unwrap_or(Seconds::HOUR)
    }

    pub fn create(self, account: &mut Account) -> Result<(), Problem> {
        if self.name.is_empty() || self.cluster.is_empty() {
            return Err("a service needs a `name` and a `cluster`".to_owned().into());
        }
        let request = members(&self.request(account)?);
        for name in names(&self.name, self.count) {
            let cluster = account.services.ecs.cluster(Some(&self.cluster));
            let cluster = cluster.map_err(|_| format!("there is no cluster `{}`", self.cluster))?;
            if cluster.services.contains_key(&name) {
                return Err(format!("there is already a service `{name}`").into());
            }
            call(account, &CREATE_SERVICE, merged(request.clone(), json!({"serviceName": name})))?;
        }
        Ok(())
    }

    fn request(&self, account: &mut Account) -> Result<Value, String> {
        let (services, context) = account.open();
        let find = |name: &String| {
            let found = services.ecs.families.usable(name, &context);
            found.map_err(|_| format!("there is no active task definition `{name}`"))
        };
        let definition = self.task_definition.as_ref().map(find).transpose()?;
        let spec = definition.as_ref().map(|definition| &definition.spec);
        let (container, port) = (spec.iter().flat_map(|spec| &spec.containers))
            .find_map(|it| Some((&it.name, it.port_mappings.first()?.container_port)))
            .unzip();

        let arn = |name: &String| services.elb.named(name).map(|group| group.arn.clone());
        let mut balancers = Vec::new();
        for name in &self.target_groups {
            balancers.push(json!({"targetGroupArn": arn(name)?}));
        }
        if let Some(alternate) = &self.alternate_target_group {
            let first =
                balancers.first_mut().ok_or("`alternate_target_group` needs `target_groups`")?;
            first["advancedConfiguration"] = json!({"alternateTargetGroupArn": arn(alternate)?});
        }
        balancers
            .extend(self.classic_load_balancer.iter().map(|it| json!({"loadBalancerName": it})));
        for balancer in &mut balancers {
            super::fill(balancer, json!({"containerName": container, "containerPort": port}));
        }

        let fargate = spec.is_some_and(|spec| spec.requires_fargate())
            && !self.with.contains_key("capacityProviderStrategy");
        let awsvpc = spec.is_some_and(|spec| spec.network_mode == NetworkMode::Awsvpc);
        let request = json!({
            "cluster": self.cluster,
            "taskDefinition": self.task_definition,
            "desiredCount": self.desired_count.or((!self.daemon).then_some(1)),
            "loadBalancers": balancers,
            "launchType": self.launch_type.as_deref().or(fargate.then_some("FARGATE")),
            "networkConfiguration": awsvpc.then(|| json!({"awsvpcConfiguration": {
                "subnets": ["subnet-0123456789abcdef0"],
                "securityGroups": ["sg-0123456789abcdef0"],
            }})),
            "schedulingStrategy": self.daemon.then_some("DAEMON"),
            "deploymentController": self.controller.as_ref().map(|kind| json!({"type": kind})),
            "deploymentConfiguration": {
                "deploymentCircuitBreaker": {
                    "enable": self.circuit_breaker != Breaker::None,
                    "rollback": self.circuit_breaker == Breaker::Rollback,
                },
                "alarms": (!self.alarms.is_empty())
                    .then(|| json!({"alarmNames": self.alarms, "enable": true, "rollback": true})),
                "strategy": self.alternate_target_group.as_ref().map(|_| "BLUE_GREEN"),
            },
            "tags": Tags(self.tags.clone()).describe(),
        });
        Ok(merged(members(&request), self.with.clone().into()))
    }
}
