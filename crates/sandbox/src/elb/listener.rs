//! Listeners, with their rules and certificates.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::balancer::{Balancer, Kind};
use super::{Elb, Request, spelling};
use crate::acm::Acm;
use crate::context::Context;
use crate::fault::{Fault, Reply};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Listener {
    arn: String,
    port: u16,
    pub protocol: String,
    pub actions: Vec<Value>,
    certificate: Option<String>,
    more_certificates: BTreeSet<String>,
    ssl_policy: Option<String>,
    alpn_policy: Option<Vec<String>>,
    pub rules: Vec<Rule>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Rule {
    pub arn: String,
    pub priority: u16,
    pub conditions: Vec<Value>,
    pub actions: Vec<Value>,
    pub transforms: Vec<Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Write {
    load_balancer_arn: String,
    listener_arn: String,
    rule_arn: String,
    port: Option<u16>,
    protocol: Option<String>,
    ssl_policy: Option<String>,
    alpn_policy: Option<Vec<String>>,
    certificates: Vec<Certificate>,
    default_actions: Option<Vec<Value>>,
    priority: u16,
    conditions: Option<Vec<Value>>,
    actions: Option<Vec<Value>>,
    transforms: Option<Vec<Value>>,
    reset_transforms: bool,
    rule_priorities: Vec<Write>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Certificate {
    certificate_arn: String,
}

fn no_listener() -> Fault {
    Fault::missing("ListenerNotFound", "One or more listeners not found")
}

fn no_rule() -> Fault {
    Fault::missing("RuleNotFound", "One or more rules not found")
}

fn refuse_if(is_fault: bool, code: &str, message: impl Into<String>) -> Result<(), Fault> {
    if is_fault { Err(Fault::new(code, message)) } else { Ok(()) }
}

impl Listener {
    pub fn new(balancer: &str, id: &str, port: u16) -> Self {
        let arn = format!("{}/{id}", balancer.replacen(":loadbalancer/", ":listener/", 1));
        Self { arn, port, ..Self::default() }
    }

    pub fn rule_arn(&self, id: &str) -> String {
        format!("{}/{id}", self.arn.replacen(":listener/", ":listener-rule/", 1))
    }

    pub fn target_groups(&self) -> impl Iterator<Item = &str> {
        let lists = self.rules.iter().map(|it| &it.actions).chain([&self.actions]);
        lists.flat_map(|actions| spelling::target_groups(actions))
    }

    fn describe(&self, balancer: &str) -> Value {
        json!({
            "ListenerArn": self.arn,
            "LoadBalancerArn": balancer,
            "Port": self.port,
            "Protocol": self.protocol,
            "DefaultActions": self.actions,
            "Certificates": self.certificate.as_ref().map(|it| [json!({"CertificateArn": it})]),
            "SslPolicy": self.ssl_policy,
            "AlpnPolicy": self.alpn_policy,
        })
    }

    fn set(&mut self, write: Write, kind: Kind) -> Result<(), Fault> {
        self.port = write.port.unwrap_or(self.port);
        self.protocol = write.protocol.unwrap_or(self.protocol.clone());
        let protocol = &self.protocol;
        refuse_if(
            protocol.starts_with("HTTP") != (kind == Kind::Application),
            "UnsupportedProtocol",
            format!("The protocol '{protocol}' is not supported by this load balancer"),
        )?;
        if let Some(actions) = write.default_actions {
            self.actions = spelling::actions(actions, &self.actions)?;
        }
        let is_secure = matches!(&**protocol, "HTTPS" | "TLS");
        refuse_if(
            write.certificates.len() > usize::from(is_secure),
            "ValidationError",
            format!("Too many certificates are specified for a {protocol} listener"),
        )?;
        let given = write.certificates.into_iter().next().map(|it| it.certificate_arn);
        self.certificate = given.or(self.certificate.take()).filter(|_| is_secure);
        self.more_certificates.retain(|_| is_secure);
        let policy = write.ssl_policy.or(self.ssl_policy.take());
        self.ssl_policy = is_secure.then(|| policy.unwrap_or("ELBSecurityPolicy-2016-08".into()));
        self.alpn_policy = write.alpn_policy.or(self.alpn_policy.take()).filter(|_| is_secure);
        let message = format!("A certificate must be specified for {protocol} listeners");
        refuse_if(is_secure && self.certificate.is_none(), "ValidationError", message)
    }
}

impl Rule {
    fn describe(&self) -> Value {
        let is_default = self.priority == 0;
        json!({
            "RuleArn": self.arn,
            "Priority": if is_default { "default".into() } else { self.priority.to_string() },
            "Conditions": self.conditions,
            "Actions": self.actions,
            "Transforms": (!self.transforms.is_empty()).then_some(&self.transforms),
            "IsDefault": is_default,
        })
    }

    fn set(&mut self, write: Write) -> Result<(), Fault> {
        if let Some(conditions) = write.conditions {
            self.conditions = spelling::conditions(conditions)?;
        }
        if let Some(actions) = write.actions {
            self.actions = spelling::actions(actions, &self.actions)?;
        }
        self.transforms.retain(|_| !write.reset_transforms && write.transforms.is_none());
        self.transforms.extend(write.transforms.unwrap_or_default());
        Ok(())
    }
}

impl Balancer {
    fn rule(&mut self, arn: &str) -> Result<&mut Rule, Fault> {
        let mut rules = self.listeners.iter_mut().flat_map(|it| &mut it.rules);
        rules.find(|it| it.arn == arn).ok_or_else(no_rule)
    }

    fn listener(&mut self, arn: &str) -> Result<&mut Listener, Fault> {
        self.listeners.iter_mut().find(|it| it.arn == arn).ok_or_else(no_listener)
    }

    fn write(&mut self, operation: &str, write: Write, id: &str) -> Reply {
        let (arn, kind) = (self.arn.clone(), self.kind);
        let certificates = write.certificates.iter().map(|it| it.certificate_arn.clone());
        let certificates = BTreeSet::from_iter(certificates);
        match operation {
            // The same settings again give the same listener.
            "CreateListener" => {
                let mut new = Listener::new(&arn, id, 0);
                new.set(write, kind)?;
                let settings =
                    |it: &Listener| Listener { arn: String::new(), ..it.clone() }.describe("");
                let same = self.listeners.iter().find(|it| settings(it) == settings(&new));
                let described = same.unwrap_or(&new).describe(&arn);
                if same.is_none() {
                    self.listeners.push(new);
                }
                return Ok(json!({"Listeners": [described]}));
            }
            "ModifyListener" => {
                let listener = self.listener(&write.listener_arn)?;
                listener.set(write, kind)?;
                return Ok(json!({"Listeners": [listener.describe(&arn)]}));
            }
            "DeleteListener" => self.listeners.retain(|it| it.arn != write.listener_arn),
            "AddListenerCertificates" => {
                self.listener(&write.listener_arn)?.more_certificates.extend(certificates);
            }
            "RemoveListenerCertificates" => {
                let listed = &mut self.listener(&write.listener_arn)?.more_certificates;
                listed.retain(|it| !certificates.contains(it));
            }
            "CreateRule" => {
                let message = "Rules are not supported for network load balancers";
                refuse_if(kind == Kind::Network, "InvalidConfigurationRequest", message)?;
                let (listener, priority) = (self.listener(&write.listener_arn)?, write.priority);
                let mut rule = Rule { arn: listener.rule_arn(id), priority, ..Rule::default() };
                rule.set(write)?;
                let reply = json!({"Rules": [rule.describe()]});
                listener.rules.push(rule);
                return Ok(reply);
            }
            "ModifyRule" => {
                let rule = self.rule(&write.rule_arn)?;
                rule.set(write)?;
                return Ok(json!({"Rules": [rule.describe()]}));
            }
            "DeleteRule" => {
                for listener in &mut self.listeners {
                    listener.rules.retain(|it| it.arn != write.rule_arn);
                }
            }
            _ => {
                for Write { rule_arn, priority, .. } in write.rule_priorities {
                    self.rule(&rule_arn)?.priority = priority;
                }
            }
        }
        Ok(json!({}))
    }

    /// What must be unique, and AWS's usual quotas.
    fn check_listeners(&self) -> Result<(), Fault> {
        let (mut ports, mut rules, mut certificates) = (BTreeSet::new(), 0, 0);
        for listener in &self.listeners {
            let message = "A listener already exists on this port for this load balancer";
            refuse_if(!ports.insert(listener.port), "DuplicateListener", message)?;
            let mut priorities = BTreeSet::new();
            for Rule { priority, .. } in &listener.rules {
                let message = format!("Priority '{priority}' is currently in use");
                refuse_if(!priorities.insert(priority), "PriorityInUse", message)?;
            }
            rules += listener.rules.len();
            certificates += listener.more_certificates.len();
        }
        let limit = |what: &str| format!("The maximum number of {what} has been reached");
        refuse_if(ports.len() > 50, "TooManyListeners", limit("listeners"))?;
        refuse_if(rules > 100, "TooManyRules", limit("rules"))?;
        refuse_if(certificates > 25, "TooManyCertificates", limit("certificates"))
    }
}

impl Elb {
    fn listeners(&self) -> impl Iterator<Item = (&Balancer, &Listener)> {
        self.balancers.values().flat_map(|it| it.listeners.iter().map(move |own| (it, own)))
    }

    fn listener(&self, arn: &str) -> Result<(&Balancer, &Listener), Fault> {
        self.listeners().find(|(_, it)| it.arn == arn).ok_or_else(no_listener)
    }

    /// The ARNs of load balancers.
    pub fn users_of_certificate(&self, arn: &str) -> impl Iterator<Item = &str> {
        let has = move |it: &Listener| {
            it.certificate.as_deref() == Some(arn) || it.more_certificates.contains(arn)
        };
        self.balancers.values().filter(move |it| it.listeners.iter().any(has)).map(|it| &*it.arn)
    }

    pub(super) fn describe_listeners(&self, request: &Request, context: &Context) -> Reply {
        let Balancer { arn, listeners, .. } = self.balancer(request.balancer())?;
        request.page("Listeners", listeners.iter().map(|it| it.describe(arn)).collect(), context)
    }

    pub(super) fn describe_rules(&self, request: &Request, context: &Context) -> Reply {
        let (_, listener) = self.listener(&request.listener_arn)?;
        let (arn, actions) = (listener.rule_arn(&"0".repeat(16)), listener.actions.clone());
        let last = Rule { arn, actions, ..Rule::default() };
        let mut rules = Vec::from_iter(&listener.rules);
        rules.sort_by_key(|it| it.priority);
        request.page(
            "Rules",
            rules.into_iter().chain([&last]).map(Rule::describe).collect(),
            context,
        )
    }

    pub(super) fn describe_certificates(&self, request: &Request, context: &Context) -> Reply {
        let (_, listener) = self.listener(&request.listener_arn)?;
        let one = |is_default| move |arn| json!({"CertificateArn": arn, "IsDefault": is_default});
        let more = listener.more_certificates.iter().map(one(false));
        let all = listener.certificate.iter().map(one(true)).chain(more);
        request.page("Certificates", all.collect(), context)
    }

    /// A write is made on a copy, which is kept if nothing is wrong with it.
    pub(super) fn write_listener(
        &mut self,
        operation: &str,
        write: Write,
        acm: &Acm,
        context: &mut Context,
    ) -> Reply {
        let rule = &write.rule_priorities.first().unwrap_or(&write).rule_arn;
        let mut balancer = match operation {
            "CreateListener" => self.balancer(&write.load_balancer_arn)?,
            _ if rule.is_empty() => self.listener(&write.listener_arn)?.0,
            _ => {
                let has_it = |it: &Listener| it.rules.iter().any(|it| it.arn == *rule);
                self.listeners().find(|(_, it)| has_it(it)).ok_or_else(no_rule)?.0
            }
        }
        .clone();
        let arns = write.certificates.iter().map(|it| &it.certificate_arn);
        for arn in arns.filter(|it| !it.contains(":server-certificate/")) {
            let is_issued = acm.is_issued(arn);
            let message = format!("Certificate '{arn}' not found");
            refuse_if(is_issued.is_none(), "CertificateNotFound", message)?;
            let message = format!(
                "The certificate '{arn}' must have a fully-qualified domain name, a supported signature, and a supported key size."
            );
            refuse_if(is_issued == Some(false), "UnsupportedCertificate", message)?;
        }
        let known = balancer.target_groups();
        let reply = balancer.write(operation, write, &context.hex(16))?;
        balancer.check_listeners()?;
        for arn in balancer.target_groups().difference(&known) {
            self.check_attachment(arn, &balancer)?;
        }
        self.keep(balancer, context.now);
        Ok(reply)
    }

    fn check_attachment(&self, arn: &str, balancer: &Balancer) -> Result<(), Fault> {
        let group = self.find(arn)?;
        refuse_if(
            self.listeners().any(|(_, it)| it.target_groups().any(|it| it == arn)),
            "TargetGroupAssociationLimit",
            format!(
                "The following target groups cannot be associated with more than one load balancer: {arn}"
            ),
        )?;
        refuse_if(
            group.protocol.starts_with("HTTP") != (balancer.kind == Kind::Application),
            "IncompatibleProtocols",
            format!(
                "The listener and the following target groups have incompatible protocols: {arn}"
            ),
        )?;
        refuse_if(
            !group.is_function() && group.vpc != balancer.vpc,
            "InvalidConfigurationRequest",
            format!(
                "The following target groups are in a different VPC than load balancer '{}': {arn}",
                balancer.arn
            ),
        )
    }
}
