//! A load balancer's listeners and their certificates, as fields.
#![allow(non_snake_case, reason = "playbooks spell these options as AWS does")]

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::elbv2::*;

use super::actions::{self, Action, Actions, Groups, items, pruned};
use super::asked::{Asked, repeated};
use super::rules::{self, Rule};
use super::view::{LISTENERS, MORE_CERTIFICATES};

options! {
    pub(super) struct Listener {
        /// The port that it listens on.
        pub Port: u16,
        /// `HTTP` or `HTTPS`. For a network load balancer, `TCP`, `TLS`, `UDP` or `TCP_UDP`.
        Protocol: String,
        /// What is done with a request that no rule matches.
        DefaultActions: Vec<Action>,
        /// For HTTPS and TLS. The first is the default, and a client can ask for the others by name.
        Certificates: Option<Vec<Certificate>>,
        /// The TLS versions and ciphers, as the name of one of AWS's policies.
        SslPolicy: Option<String>,
        /// Only for TLS: which versions of HTTP it offers.
        AlpnPolicy: Option<String> => choices(&["HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred", "None"]),
        /// Only for an application load balancer. They are matched by priority.
        Rules: Option<Vec<Rule>>,
    }
}

options! {
    struct Certificate {
        /// Its ARN, in ACM or IAM.
        CertificateArn: String,
    }
}

/// Fields, in the order in which they are written. Whatever is refused, no request has lost its way.
#[derive(Default)]
pub(super) struct Changes {
    pub added: Vec<Field>,
    pub changed: Vec<Field>,
    pub removed: Vec<Field>,
}

impl Listener {
    fn protocol(&self) -> String {
        self.Protocol.to_ascii_uppercase()
    }

    fn is_secure(&self) -> bool {
        matches!(&*self.protocol(), "HTTPS" | "TLS")
    }

    fn certificates(&self) -> Vec<&str> {
        self.Certificates.iter().flatten().map(|it| &*it.CertificateArn).collect()
    }

    /// Whether the certificates beside the default one must be read.
    pub fn has_more_certificates(&self, purge: bool) -> bool {
        self.certificates().len() > usize::from(!purge)
    }

    pub fn group_names(&self) -> impl Iterator<Item = &String> {
        let of_rules = self.Rules.iter().flatten().flat_map(|rule| &rule.Actions);
        self.DefaultActions.iter().chain(of_rules).flat_map(Action::group_names)
    }

    pub fn check(&self, is_application: bool) -> Result<()> {
        let (place, protocol) = (format!("The listener on port {}", self.Port), self.protocol());
        let faults = [
            (self.Port == 0, "needs a port from 1 to 65535".to_owned()),
            (
                protocol.starts_with("HTTP") != is_application,
                format!("cannot speak {protocol} on this kind of load balancer"),
            ),
            (
                !self.is_secure()
                    && (!self.certificates().is_empty()
                        || filled(self.SslPolicy.as_ref()).is_some()),
                format!("speaks {protocol}, which takes no `Certificates` and no `SslPolicy`"),
            ),
            (protocol != "TLS" && self.AlpnPolicy.is_some(), "needs TLS for `AlpnPolicy`".into()),
            (!is_application && self.Rules.is_some(), "cannot have `Rules`".into()),
        ];
        faults.iter().try_for_each(|(is, fault)| refuse_if(*is, &format!("{place} {fault}")))?;
        actions::check(&self.DefaultActions, &place)?;
        let rules = self.Rules.as_deref().unwrap_or_default();
        if let Some(priority) = repeated(rules.iter().map(|it| it.Priority)) {
            return Err(Finding::refused(format!("{place} has priority {priority} twice")));
        }
        for Rule { Priority, Conditions, Actions, .. } in rules {
            let place = format!("Rule {Priority} on port {}", self.Port);
            let is_in_range = (1..=50_000).contains(Priority);
            refuse_if(!is_in_range, &format!("{place} needs a priority from 1 to 50000"))?;
            refuse_if(Conditions.is_empty(), &format!("{place} has no condition"))?;
            actions::check(Actions, &place)?;
        }
        Ok(())
    }

    /// `held` is null if there is none on its port.
    fn field(&self, option: &str, held: &Value, groups: &Groups) -> Result<Field> {
        let (actions, certificates) =
            (Actions::new(&self.DefaultActions, groups), self.certificates());
        let (certificate, policy) = (certificates.first(), filled(self.SslPolicy.as_ref()));
        refuse_if(
            self.is_secure() && certificate.is_none() && items(&held["Certificates"]).is_empty(),
            &format!("The listener on port {} needs `Certificates`", self.Port),
        )?;
        let wanted = pruned(json!({
            "Protocol": self.protocol(),
            "DefaultActions": actions.meaning(),
            "Certificate": certificate,
            "SslPolicy": policy,
            "AlpnPolicy": self.AlpnPolicy,
        }));
        let mut shown = members(meaning(held));
        shown.retain(|key, _| wanted.get(key).is_some());
        let input = json!({
            "ListenerArn": held["ListenerArn"],
            "Port": self.Port,
            "Protocol": self.protocol(),
            "DefaultActions": actions.sent(&held["DefaultActions"]),
            "Certificates": certificate.map(|arn| [json!({"CertificateArn": arn})]),
            "SslPolicy": policy,
            "AlpnPolicy": self.AlpnPolicy.as_ref().map(|it| [it]),
        });
        Ok(match held.is_null() {
            true => actions.field(option, Value::Null, wanted).calling(&CREATE_LISTENER, input),
            false => actions.field(option, shown.into(), wanted).calling(&MODIFY_LISTENER, input),
        })
    }

    fn plan_certificates(
        &self,
        changes: &mut Changes,
        (option, held): (&str, &Value),
        purge: bool,
    ) {
        let all = self.certificates();
        let listed =
            BTreeSet::from_iter(items(&held[MORE_CERTIFICATES]).iter().filter_map(Value::as_str));
        let input = |arns: &[&str]| {
            let certificates = Vec::from_iter(arns.iter().map(|it| json!({"CertificateArn": it})));
            json!({"ListenerArn": held["ListenerArn"], "Certificates": certificates})
        };
        // ELB takes one at a time.
        for arn in all.iter().skip(1).filter(|arn| !listed.contains(*arn)) {
            let option = format!("{option}.certificates.{}", name_in(arn));
            let field = Field::new(&option, Value::Null, Some(*arn));
            changes.added.push(field.calling(&ADD_LISTENER_CERTIFICATES, input(&[arn])));
        }
        for arn in listed.iter().filter(|arn| purge && !all.is_empty() && !all.contains(arn)) {
            let option = format!("{option}.certificates.{}", name_in(arn));
            let field = Field::new(&option, *arn, Some(Value::Null));
            changes.removed.push(field.calling(&REMOVE_LISTENER_CERTIFICATES, input(&[arn])));
        }
    }
}

fn meaning(held: &Value) -> Value {
    let alpn = held["AlpnPolicy"][0].as_str().or((held["Protocol"] == "TLS").then_some("None"));
    pruned(json!({
        "Protocol": held["Protocol"],
        "DefaultActions": actions::meaning(&held["DefaultActions"]),
        "Certificate": held["Certificates"][0]["CertificateArn"],
        "SslPolicy": held["SslPolicy"],
        "AlpnPolicy": alpn,
    }))
}

/// Each is called `listeners.PORT`, or starts so.
pub(super) fn fields(asked: &Asked, held: &Held, groups: &Groups) -> Result<Vec<Field>> {
    let Some(wanted) = &asked.listeners else { return Ok(Vec::new()) };
    let (all, mut changes) = (items(held.member(LISTENERS)), Changes::default());
    let mut fields = Vec::new();
    for listener in wanted {
        let held = all.iter().find(|it| it["Port"] == listener.Port).unwrap_or(&Value::Null);
        let option = format!("listeners.{}", listener.Port);
        let field = listener.field(&option, held, groups)?;
        // Rules and certificates may need its new protocol. Otherwise it changes after them, so
        // that it never redirects to a listener that could not be made.
        match held["Protocol"] == listener.protocol() {
            true => fields.push(field),
            false => changes.added.push(field),
        }
        listener.plan_certificates(&mut changes, (&option, held), asked.purge_certificates);
        if let Some(rules) = &listener.Rules {
            rules::plan(&mut changes, (&option, held), rules, groups, asked.purge_rules);
        }
    }
    let is_stray = |held: &&Value| !wanted.iter().any(|it| held["Port"] == it.Port);
    for stray in all.iter().filter(is_stray).filter(|_| asked.purge_listeners) {
        let option = format!("listeners.{}", stray["Port"]);
        let field = Field::new(&option, meaning(stray), Some(Value::Null));
        let input = json!({"ListenerArn": stray["ListenerArn"]});
        changes.removed.push(field.calling(&DELETE_LISTENER, input));
    }
    let Changes { added, changed, removed } = changes;
    Ok([added, changed, fields, removed].into_iter().flatten().collect())
}

/// The port of the listener that a field belongs to.
pub(super) fn port_in(option: &str) -> Option<&str> {
    option.strip_prefix("listeners.")?.split('.').next()
}
