//! The security groups that let a load balancer reach its targets, or do not.

use serde::Deserialize;

use super::Elb;

/// That of each load balancer that a world lists.
pub const SECURITY_GROUP: &str = "sg-0a1b0a1b0a1b0a1b0";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ingress {
    pub port: u16,
    /// For a range of ports, which only a call can give.
    #[serde(skip)]
    pub last_port: Option<u16>,
    /// A security group's id, or a range of addresses.
    pub from: String,
}

impl Ingress {
    fn is_range(&self) -> bool {
        self.from.contains('/')
    }
}

impl Elb {
    pub fn reaches(&self, groups: &[String], port: u16) -> bool {
        let is_balancers = |id: &String| {
            id == SECURITY_GROUP
                || self.balancers.values().any(|it| it.security_groups.contains(id))
        };
        let admits = |rule: &Ingress| {
            (rule.port..=rule.last_port.unwrap_or(rule.port)).contains(&port)
                && (rule.is_range() || is_balancers(&rule.from))
        };
        let open =
            |id: &String| self.firewalls.get(id).is_none_or(|rules| rules.iter().any(admits));
        groups.is_empty() || groups.iter().any(open)
    }
}
