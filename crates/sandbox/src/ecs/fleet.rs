//! A cluster's container instances, and the placing of tasks on them.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::short_name;
use super::tags::{Include, Tags};
use super::tasks::{Status, Task};
use crate::context::Context;
use crate::time::Moment;

const FIRST_DYNAMIC_PORT: u16 = 32768;
const LAST_DYNAMIC_PORT: u16 = 60999;

#[derive(Clone)]
pub struct Fleet {
    pub instances: Vec<Instance>,
    addresses_given: u32,
}

#[derive(Clone, Default)]
pub struct Resources {
    pub cpu: u64,
    pub memory: u64,
    /// Fixed host ports.
    pub ports: Vec<u16>,
}

#[derive(Clone)]
pub struct Instance {
    pub arn: String,
    ec2_id: String,
    zone: String,
    registered: Moment,
    capacity: Resources,
    used: Resources,
    tasks: usize,
    next_port: u16,
    pub tags: Tags,
}

/// What a task holds of an instance.
#[derive(Clone)]
pub struct Seat {
    pub instance: usize,
    pub arn: String,
    pub ec2_id: String,
    pub zone: String,
    resources: Resources,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortage {
    Port,
    Memory,
    Cpu,
    /// The task must not share an instance with another of its group.
    Solitude,
}

/// Why no instance took a task: the closest one's ARN and what it lacks, if there is any instance.
pub struct Misfit(pub Option<(String, Shortage)>);

impl Fleet {
    pub fn new(context: &mut Context) -> Self {
        Self { instances: Vec::new(), addresses_given: context.random.u32(..1 << 24) }
    }

    pub fn add(
        &mut self,
        arn: String,
        ec2_id: Option<String>,
        capacity: Resources,
        context: &mut Context,
    ) {
        self.instances.push(Instance {
            arn,
            ec2_id: ec2_id.unwrap_or_else(|| format!("i-0{}", context.hex(16))),
            zone: format!(
                "{}{}",
                context.identity.region,
                ["a", "b", "c"][self.instances.len() % 3]
            ),
            registered: context.now,
            capacity,
            used: Resources::default(),
            tasks: 0,
            next_port: FIRST_DYNAMIC_PORT,
            tags: Tags::default(),
        });
    }

    pub fn new_address(&mut self) -> Ipv4Addr {
        self.addresses_given = (self.addresses_given + 1) % (1 << 24);
        Ipv4Addr::from((10 << 24) | self.addresses_given)
    }

    /// Seats a task on the least busy instance with room. `eligible` takes a position.
    pub fn place(
        &mut self,
        needs: Resources,
        eligible: &dyn Fn(usize) -> bool,
    ) -> Result<Seat, Misfit> {
        let rank = |(position, instance): (usize, &Instance)| {
            let shortage = if eligible(position) {
                instance.shortage(&needs)
            } else {
                Some(Shortage::Solitude)
            };
            (shortage, instance.tasks, position)
        };
        let (shortage, _, position) =
            self.instances.iter().enumerate().map(rank).min().ok_or(Misfit(None))?;
        let instance = &mut self.instances[position];
        if let Some(shortage) = shortage {
            return Err(Misfit(Some((instance.arn.clone(), shortage))));
        }
        instance.used.cpu += needs.cpu;
        instance.used.memory += needs.memory;
        instance.used.ports.extend(&needs.ports);
        instance.tasks += 1;
        let Instance { arn, ec2_id, zone, .. } = instance;
        let (arn, ec2_id, zone) = (arn.clone(), ec2_id.clone(), zone.clone());
        Ok(Seat { instance: position, arn, ec2_id, zone, resources: needs })
    }

    pub fn dynamic_port(&mut self, seat: &Seat) -> u16 {
        let next = &mut self.instances[seat.instance].next_port;
        let following = if *next == LAST_DYNAMIC_PORT { FIRST_DYNAMIC_PORT } else { *next + 1 };
        std::mem::replace(next, following)
    }

    pub fn release(&mut self, seat: &Seat) {
        let instance = &mut self.instances[seat.instance];
        instance.used.cpu -= seat.resources.cpu;
        instance.used.memory -= seat.resources.memory;
        instance.used.ports.retain(|port| !seat.resources.ports.contains(port));
        instance.tasks -= 1;
    }
}

impl Instance {
    pub fn id(&self) -> &str {
        short_name(&self.arn)
    }

    fn shortage(&self, needs: &Resources) -> Option<Shortage> {
        if self.used.memory + needs.memory > self.capacity.memory {
            Some(Shortage::Memory)
        } else if self.used.cpu + needs.cpu > self.capacity.cpu {
            Some(Shortage::Cpu)
        } else {
            needs.ports.iter().any(|port| self.used.ports.contains(port)).then_some(Shortage::Port)
        }
    }

    pub fn describe<'a>(
        &self,
        tasks: impl Iterator<Item = &'a Task>,
        include: &Include,
        context: &Context,
    ) -> Value {
        let own = tasks.filter(|task| task.seat.as_ref().is_some_and(|seat| seat.arn == self.arn));
        let statuses: Vec<_> = own.map(|task| task.status(context.now)).collect();
        let count = |wanted| statuses.iter().filter(|status| **status == wanted).count();
        let resources = |cpu: u64, memory: u64, ports: &[u16]| {
            let ports: Vec<_> = ports.iter().map(u16::to_string).collect();
            json!([
                {"name": "CPU", "type": "INTEGER", "integerValue": cpu},
                {"name": "MEMORY", "type": "INTEGER", "integerValue": memory},
                {"name": "PORTS", "type": "STRINGSET", "stringSetValue": ports},
            ])
        };
        let Self { capacity, used, .. } = self;
        json!({
            "containerInstanceArn": self.arn,
            "ec2InstanceId": self.ec2_id,
            "version": 1,
            "remainingResources":
                resources(capacity.cpu - used.cpu, capacity.memory - used.memory, &used.ports),
            "registeredResources": resources(capacity.cpu, capacity.memory, &[]),
            "status": "ACTIVE",
            "agentConnected": true,
            "runningTasksCount": count(Status::Running),
            "pendingTasksCount": count(Status::Pending),
            "attributes": [{"name": "ecs.availability-zone", "value": self.zone}],
            "registeredAt": context.time(self.registered),
            "attachments": [],
            "tags": include.has("TAGS").then(|| self.tags.describe()),
        })
    }
}

impl Misfit {
    /// As RunTask reports it.
    pub fn failure(&self) -> Option<Value> {
        let (arn, shortage) = self.0.as_ref()?;
        let reason = match shortage {
            Shortage::Port => "RESOURCE:PORTS",
            Shortage::Memory => "RESOURCE:MEMORY",
            Shortage::Cpu => "RESOURCE:CPU",
            Shortage::Solitude => "DistinctInstance placement constraint unsatisfied.",
        };
        Some(json!({"arn": arn, "reason": reason}))
    }

    /// As a service's events report it.
    pub fn event(&self) -> String {
        let cause = match &self.0 {
            None => "Reason: No Container Instances were found in your cluster".into(),
            Some((arn, shortage)) => {
                let lack = match shortage {
                    Shortage::Port => "is already using a port required by your task",
                    Shortage::Memory => "has insufficient memory available",
                    Shortage::Cpu => "has insufficient CPU units available",
                    Shortage::Solitude => {
                        "encountered error \"DistinctInstance placement constraint unsatisfied.\""
                    }
                };
                format!("The closest matching (container-instance {}) {lack}", short_name(arn))
            }
        };
        format!(
            "was unable to place a task because no container instance met all of its \
             requirements. {cause}. For more information, see the Troubleshooting section of the \
             Amazon ECS Developer Guide."
        )
    }
}
