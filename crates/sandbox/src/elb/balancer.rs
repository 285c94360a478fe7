//! Load balancers, with their listeners and rules. They route nothing.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::firewall::SECURITY_GROUP;
use super::group::load_balancer_arn;
use super::{Elb, Request, at_most_twenty};
use crate::context::{Context, Identity};
use crate::ec2::DEFAULT_VPC;
use crate::fault::{Fault, Reply};
use crate::paging::Page;
use crate::time::{Moment, Seconds};
use crate::world::yaml::{Count, Tags, names};

/// The one that every world has.
pub const BUILT_IN: &str = "sandbox";

const ATTRIBUTES: &[(&str, &str)] = &[
    ("access_logs.s3.enabled", "false"),
    ("deletion_protection.enabled", "false"),
    ("idle_timeout.timeout_seconds", "60"),
    ("routing.http2.enabled", "true"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Balancer {
    name: String,
    count: Option<Count>,
    #[serde(default)]
    internal: bool,
    #[serde(default)]
    listeners: Vec<Listener>,
    #[serde(default)]
    attributes: Tags,
    #[serde(default)]
    pub(super) tags: Tags,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listener {
    port: u16,
    target_group: Option<String>,
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    path: String,
    target_group: String,
}

fn not_found() -> Fault {
    Fault::missing("LoadBalancerNotFound", "One or more load balancers not found")
}

fn listener_arn(balancer: &str, listener: &Listener) -> String {
    format!("{}/{:016x}", balancer.replacen(":loadbalancer/", ":listener/", 1), listener.port)
}

fn page(member: &str, items: Vec<Value>, request: &Request, context: &Context) -> Reply {
    let page = Page::open(
        request.marker.as_deref(),
        request.page_size.unwrap_or(400),
        context.page_faults,
    )
    .ok_or_else(|| Fault::validation("The marker is not valid"))?;
    let (items, marker) = page.in_order(items);
    Ok(json!({member: items, "NextMarker": marker}))
}

impl Elb {
    pub fn new(identity: &Identity) -> Self {
        let listeners = vec![Listener { port: 80, target_group: None, rules: Vec::new() }];
        let built_in = Balancer { name: BUILT_IN.into(), listeners, ..Balancer::default() };
        Self {
            balancers: [(load_balancer_arn(BUILT_IN, identity), built_in)].into(),
            ..Self::default()
        }
    }

    /// The groups that it forwards to move behind it. It replaces any of the same name.
    pub fn add_balancer(&mut self, entry: Balancer, identity: &Identity) -> Result<(), String> {
        for name in names(&entry.name, entry.count) {
            let arn = load_balancer_arn(&name, identity);
            for listener in &entry.listeners {
                let of_rules = listener.rules.iter().map(|rule| &rule.target_group);
                for group in of_rules.chain(&listener.target_group) {
                    let mut moved = Arc::unwrap_or_clone(self.named(group)?.clone());
                    moved.load_balancer = Some(arn.clone());
                    self.groups.insert(group.clone(), Arc::new(moved));
                }
            }
            self.balancers.insert(arn, Balancer { name, ..entry.clone() });
        }
        Ok(())
    }

    pub(super) fn balancer(&self, arn: &str) -> Result<&Balancer, Fault> {
        self.balancers.get(arn).ok_or_else(not_found)
    }

    pub(super) fn describe_balancers(&self, request: &Request, context: &Context) -> Reply {
        let (identity, mut arns) = (context.identity, request.load_balancer_arns.clone());
        arns.extend(request.names.iter().map(|name| load_balancer_arn(name, identity)));
        at_most_twenty(&arns, "load balancers")?;
        if arns.is_empty() {
            arns.extend(self.balancers.keys().cloned());
        }
        let describe = |arn: &String| {
            let Balancer { name, internal, .. } = self.balancer(arn)?;
            let zone = |letter| json!({"ZoneName": format!("{}{letter}", identity.region)});
            Ok(json!({
                "LoadBalancerArn": arn,
                "LoadBalancerName": name,
                "DNSName": format!("{name}.{}.elb.sandbox.invalid", identity.region),
                "CanonicalHostedZoneId": "ZSANDBOXEXAMPLE",
                "CreatedTime": context.time(Moment::START - Seconds::HOUR),
                "Scheme": if *internal { "internal" } else { "internet-facing" },
                "Type": "application",
                "IpAddressType": "ipv4",
                "VpcId": DEFAULT_VPC,
                "State": {"Code": "active"},
                "AvailabilityZones": [zone('a'), zone('b')],
                "SecurityGroups": [SECURITY_GROUP],
            }))
        };
        page(
            "LoadBalancers",
            arns.iter().map(describe).collect::<Result<_, Fault>>()?,
            request,
            context,
        )
    }

    pub(super) fn balancer_attributes(&self, request: &Request) -> Reply {
        let balancer = self.balancer(request.load_balancer_arn.as_deref().unwrap_or_default())?;
        let mut all: Tags =
            ATTRIBUTES.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        all.extend(balancer.attributes.clone());
        let pairs: Value =
            all.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        Ok(json!({"Attributes": pairs}))
    }

    fn actions(&self, group: Option<&String>) -> Value {
        match group.and_then(|name| self.groups.get(name)) {
            Some(group) => json!([{"Type": "forward", "TargetGroupArn": group.arn}]),
            None => {
                json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404"}}])
            }
        }
    }

    pub(super) fn describe_listeners(&self, request: &Request, context: &Context) -> Reply {
        let arn = request.load_balancer_arn.as_deref().unwrap_or_default();
        let describe = |listener: &Listener| {
            json!({
                "ListenerArn": listener_arn(arn, listener),
                "LoadBalancerArn": arn,
                "Port": listener.port,
                "Protocol": if listener.port == 443 { "HTTPS" } else { "HTTP" },
                "DefaultActions": self.actions(listener.target_group.as_ref()),
            })
        };
        page(
            "Listeners",
            self.balancer(arn)?.listeners.iter().map(describe).collect(),
            request,
            context,
        )
    }

    pub(super) fn describe_rules(&self, request: &Request, context: &Context) -> Reply {
        let arn = &request.listener_arn;
        let listener = (self.balancers.iter())
            .find_map(|(balancer, it)| {
                it.listeners.iter().find(|it| listener_arn(balancer, it) == *arn)
            })
            .ok_or_else(|| Fault::missing("ListenerNotFound", "One or more listeners not found"))?;
        let rule_arn = |number: usize| {
            format!("{}/{number:016x}", arn.replacen(":listener/", ":listener-rule/", 1))
        };
        let numbered = (1..).zip(&listener.rules).map(|(number, rule): (usize, _)| {
            json!({
                "RuleArn": rule_arn(number),
                "Priority": number.to_string(),
                "Conditions": [{"Field": "path-pattern", "Values": [rule.path]}],
                "Actions": self.actions(Some(&rule.target_group)),
                "IsDefault": false,
            })
        });
        let last = json!({
            "RuleArn": rule_arn(0),
            "Priority": "default",
            "Conditions": [],
            "Actions": self.actions(listener.target_group.as_ref()),
            "IsDefault": true,
        });
        page("Rules", numbered.chain([last]).collect(), request, context)
    }
}
