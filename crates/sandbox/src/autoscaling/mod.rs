//! EC2 Auto Scaling: groups that launch the sandbox's own instances, and their refreshes.

mod group;
mod refresh;
mod scheduler;
mod world;
mod writes;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::ec2::Ec2;
use crate::elb::Elb;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;
use crate::time::{Moment, Seconds};
use group::Group;
use scheduler::Reach;
pub use world::{GroupEntry, Timing};

/// Between two looks at a group.
const TICK: Seconds = Seconds::new(2);

#[derive(Clone, Default)]
pub struct AutoScaling {
    timing: Timing,
    groups: BTreeMap<String, Group>,
    next: Option<Moment>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Reading {
    auto_scaling_group_names: Vec<String>,
    instance_refresh_ids: Vec<String>,
    filters: Vec<Filter>,
    next_token: Option<String>,
    max_records: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Filter {
    name: String,
    values: Vec<String>,
}

fn no_group(name: &str) -> Fault {
    Fault::missing("ValidationError", format!("AutoScalingGroup name not found - {name}"))
}

impl Reading {
    /// `items` are in the order of their keys.
    fn reply(
        &self,
        member: &str,
        items: impl Iterator<Item = (String, Value)>,
        context: &Context,
    ) -> Reply {
        let size = self.max_records.unwrap_or(50);
        if !(1..=100).contains(&size) || self.auto_scaling_group_names.len() > size {
            return Err(Fault::validation(
                "MaxRecords must be from 1 to 100, and no fewer than the names",
            ));
        }
        let page = Page::open(self.next_token.as_deref(), size, context.page_faults)
            .ok_or_else(|| Fault::new("InvalidNextToken", "The token is not valid"))?;
        let (items, token) = page.fill(items.filter(|(key, _)| *key >= page.from));
        Ok(json!({member: items, "NextToken": token}))
    }

    fn newest_first(&self, member: &str, all: Vec<Value>, context: &Context) -> Reply {
        let keyed = all
            .into_iter()
            .enumerate()
            .rev()
            .map(|(at, it)| (format!("{:020}", usize::MAX - at), it));
        self.reply(member, keyed, context)
    }
}

impl AutoScaling {
    pub fn new(timing: Timing) -> Self {
        Self { timing, ..Self::default() }
    }

    pub fn advance(&mut self, to: Moment, ec2: &mut Ec2, elb: &mut Elb, context: &mut Context) {
        let before = context.now;
        while let Some(next) = self.next.filter(|next| *next <= to && !self.groups.is_empty()) {
            // Of a long time without a call, only the last two hours are played.
            context.now = next.max(to - Seconds::HOUR * 2);
            ec2.advance(context.now, context);
            let mut reach = Reach { ec2, elb, context, timing: &self.timing };
            let mut is_busy = false;
            for group in self.groups.values_mut() {
                is_busy |= group.step(&mut reach);
            }
            self.groups.retain(|_, group| !group.is_gone(context.now));
            self.next = Some((context.now + TICK).max(if is_busy { context.now } else { to }));
        }
        context.now = before;
    }

    pub fn call(
        &mut self,
        operation: &str,
        input: &Value,
        ec2: &mut Ec2,
        elb: &mut Elb,
        context: &mut Context,
    ) -> Reply {
        if operation.starts_with("Describe") {
            return self.read(operation, input, context);
        }
        self.next =
            Some(self.next.filter(|next| *next > context.now).unwrap_or(context.now + TICK));
        let mut reach = Reach { ec2, elb, context, timing: &self.timing };
        writes::carry_out(&mut self.groups, operation, input, &mut reach)
    }

    fn read(&self, operation: &str, input: &Value, context: &Context) -> Reply {
        let reading: Reading = view(input)?;
        let names = &reading.auto_scaling_group_names;
        let listed = self.groups.values().filter(|it| names.is_empty() || names.contains(&it.name));
        let name = input["AutoScalingGroupName"].as_str().unwrap_or_default();
        let named = || self.groups.get(name).ok_or_else(|| no_group(name));
        match operation {
            "DescribeAutoScalingGroups" => {
                if let Some(Filter { name, .. }) =
                    reading.filters.iter().find(|it| !it.name.starts_with("tag:"))
                {
                    return Err(Fault::unsupported(format!("the filter '{name}'")));
                }
                let passes = |group: &&Group| {
                    let has = |it: &Filter| {
                        group
                            .tags
                            .get(&it.name["tag:".len()..])
                            .is_some_and(|tag| it.values.contains(&tag.0))
                    };
                    reading.filters.iter().all(has)
                };
                let groups =
                    listed.filter(passes).map(|it| (it.name.clone(), it.describe(context)));
                reading.reply("AutoScalingGroups", groups, context)
            }
            "DescribeNotificationConfigurations" => {
                let all = listed.flat_map(Group::notifications).collect();
                reading.newest_first("NotificationConfigurations", all, context)
            }
            "DescribeScalingActivities" => {
                let all = named()?.activities.iter().map(|it| it.describe(name, context)).collect();
                reading.newest_first("Activities", all, context)
            }
            "DescribeInstanceRefreshes" => {
                let ids = &reading.instance_refresh_ids;
                let asked =
                    named()?.refreshes.iter().filter(|it| ids.is_empty() || ids.contains(&it.id));
                reading.newest_first(
                    "InstanceRefreshes",
                    asked.map(|it| it.describe(name, context)).collect(),
                    context,
                )
            }
            "DescribeLoadBalancers" => {
                reading.newest_first("LoadBalancers", named()?.classic_balancers(), context)
            }
            "DescribeLifecycleHooks" => named().map(|_| json!({"LifecycleHooks": []})),
            _ => Err(Fault::unsupported(format!("autoscaling:{operation}"))),
        }
    }
}
