//! The rules of security groups.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::groups::check_wording;
use super::{blocks, text, within_quota};
use crate::context::Context;
use crate::ec2::{DEFAULT_VPC, Ec2, invalid};
use crate::elb::Ingress;
use crate::fault::{Fault, Reply};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    protocol: String,
    ports: Option<(i64, i64)>,
    /// A range of addresses, or the id of a group or a prefix list.
    pub peer: String,
}

/// Each with its description.
pub type Rules = BTreeMap<Rule, Option<String>>;

/// Each list of a permission, and the member of its items that names the peer.
const LISTS: [(&str, &str); 4] = [
    ("UserIdGroupPairs", "GroupId"),
    ("IpRanges", "CidrIp"),
    ("Ipv6Ranges", "CidrIpv6"),
    ("PrefixListIds", "PrefixListId"),
];

impl Rule {
    pub fn tcp(port: u16, peer: &str) -> (Self, Option<String>) {
        let ports = Some((port.into(), port.into()));
        (Self { protocol: "tcp".into(), ports, peer: peer.into() }, None)
    }

    pub fn everything(peer: &str) -> (Self, Option<String>) {
        (Self { protocol: "-1".into(), ports: None, peer: peer.into() }, None)
    }

    fn list(&self) -> (&'static str, &'static str) {
        match &self.peer {
            range if range.contains(':') => LISTS[2],
            range if range.contains('/') => LISTS[1],
            list if list.starts_with("pl-") => LISTS[3],
            _ => LISTS[0],
        }
    }
}

/// The protocol and the ports of a permission, as EC2 stores them.
fn traffic(permission: &Value) -> Result<(String, Option<(i64, i64)>), Fault> {
    let ports = permission["FromPort"].as_i64().zip(permission["ToPort"].as_i64());
    let protocol = match text(permission, "IpProtocol") {
        "1" => "icmp",
        "6" => "tcp",
        "17" => "udp",
        "58" => "icmpv6",
        other => other,
    };
    let ports = match (protocol, ports) {
        ("tcp" | "udp", Some((from, to))) if 0 <= from && from <= to && to <= 65535 => ports,
        ("icmp" | "icmpv6", Some((-1, -1) | (0..=255, -1..=255))) => ports,
        ("icmpv6", None) => Some((-1, -1)),
        ("tcp" | "udp" | "icmp" | "icmpv6", _) => {
            return Err(invalid(format!("Invalid value for portRange with {protocol}.")));
        }
        (number, _) if number == "-1" || number.parse::<u8>().is_ok() => None,
        (other, _) => {
            return Err(invalid(format!(
                "Invalid value '{other}' for IP protocol. Unknown protocol."
            )));
        }
    };
    Ok((protocol.into(), ports))
}

fn rules_in(input: &Value) -> Result<Rules, Fault> {
    let mut rules = Rules::new();
    for permission in input["IpPermissions"].as_array().into_iter().flatten() {
        let (protocol, ports) = traffic(permission)?;
        for (list, member) in LISTS {
            for item in permission[list].as_array().into_iter().flatten() {
                let given = text(item, member);
                let peer = match member.starts_with("Cidr") {
                    true => blocks::parse(given)?.to_string(),
                    false => given.to_owned(),
                };
                let rule = Rule { protocol: protocol.clone(), ports, peer };
                if given.is_empty() || rule.list().0 != list {
                    return Err(invalid(format!("Value ({given}) for {member} is malformed")));
                }
                check_wording("rule description", text(item, "Description"))?;
                if rules.insert(rule, item["Description"].as_str().map(Into::into)).is_some() {
                    return Err(invalid("The same permission must not appear multiple times"));
                }
            }
        }
    }
    match rules.is_empty() {
        true => Err(Fault::unsupported("a change of rules without IpPermissions")),
        false => Ok(rules),
    }
}

impl Ec2 {
    /// Authorizes, revokes or describes all of a call's rules, or none.
    pub(super) fn change_rules(&mut self, operation: &str, input: &Value) -> Reply {
        let (id, is_outbound) = (text(input, "GroupId"), operation.ends_with("Egress"));
        let (mut group, given) = (self.own_group(id)?.clone(), rules_in(input)?);
        let rules = if is_outbound { &mut group.outbound } else { &mut group.inbound };
        let is_revoked = operation.starts_with("Revoke");
        if operation.starts_with("Authorize") {
            given.keys().try_for_each(|rule| self.check_new_rule(rule, rules, &group.vpc))?;
        } else if given.keys().any(|rule| !rules.contains_key(rule))
            && !(is_revoked && group.vpc == DEFAULT_VPC)
        {
            let message = "The specified rule does not exist in this security group.";
            return Err(Fault::missing("InvalidPermission.NotFound", message));
        }
        if is_revoked {
            rules.retain(|rule, _| !given.contains_key(rule));
        } else {
            rules.extend(given);
            // A rule that names a group counts for both versions of IP.
            for other in ["IpRanges", "Ipv6Ranges"] {
                let count = rules.keys().filter(|rule| rule.list().0 != other).count();
                let code = "RulesPerSecurityGroupLimitExceeded";
                within_quota(count, self.quotas.rules + 1, code, "rules per security group")?;
            }
        }
        self.groups.insert(id.into(), group);
        Ok(json!({"Return": true}))
    }

    /// What a group admits over TCP, after a call that has made it or changed its inbound rules.
    pub fn ingress_after(
        &self,
        operation: &str,
        sides: [&Value; 2],
    ) -> Option<(String, Vec<Ingress>)> {
        let is_relevant = operation == "CreateSecurityGroup" || operation.ends_with("Ingress");
        let id = sides.iter().find_map(|it| it["GroupId"].as_str()).filter(|_| is_relevant)?;
        let admitted = |rule: &Rule| {
            let (first, last) = rule.ports.unwrap_or((0, 65535));
            let (port, last_port) = (first.try_into().ok()?, last.try_into().ok());
            let is_tcp = matches!(rule.protocol.as_str(), "tcp" | "-1");
            is_tcp.then(|| Ingress { port, last_port, from: rule.peer.clone() })
        };
        Some((id.into(), self.groups.get(id)?.inbound.keys().filter_map(admitted).collect()))
    }

    fn check_new_rule(&self, rule: &Rule, held: &Rules, vpc: &str) -> Result<(), Fault> {
        let Rule { protocol, peer, .. } = rule;
        if held.contains_key(rule) {
            let message =
                format!("the specified rule \"peer: {peer}, {protocol}, ALLOW\" already exists");
            return Err(Fault::new("InvalidPermission.Duplicate", message));
        }
        if rule.list() == LISTS[0] {
            let other = &self.group(peer)?.vpc;
            if other != vpc && !self.are_peered(vpc, other) {
                let message = "You have specified two resources that belong to different networks.";
                return Err(Fault::new("InvalidGroup.NotFound", message));
            }
        }
        Ok(())
    }

    /// One permission for each protocol and range of ports.
    pub(super) fn describe_rules(&self, rules: &Rules, context: &Context) -> Vec<Value> {
        let rules = Vec::from_iter(rules);
        let permission = |alike: &[(&Rule, &Option<String>)]| {
            let Rule { protocol, ports, .. } = alike[0].0;
            let (from, to) = ports.unzip();
            let mut permission = json!({"IpProtocol": protocol, "FromPort": from, "ToPort": to});
            for (list, member) in LISTS {
                let item = |(rule, description): &(&Rule, &Option<String>)| {
                    let mut item = json!({member: rule.peer, "Description": description});
                    if member == "GroupId" {
                        let owner = self.groups.get(&rule.peer).and_then(|it| it.owner.as_ref());
                        item["UserId"] = json!(owner.unwrap_or(&context.identity.account));
                    }
                    item
                };
                permission[list] =
                    alike.iter().filter(|it| it.0.list().0 == list).map(item).collect();
            }
            permission
        };
        let alike = rules.chunk_by(|(a, _), (b, _)| a.protocol == b.protocol && a.ports == b.ports);
        alike.map(permission).collect()
    }
}
