//! Rules as a task writes them, each with many ports and peers.

use std::collections::BTreeMap;

use ipnet::IpNet;
use settle_engine::prelude::*;

use super::rule::{ALL_PROTOCOLS, ANY, Entry, Rule, Rules, protocol_name};

const LAST_PORT: i64 = 65535;

options! {
    pub(super) struct Asked {
        /// `tcp`, `udp`, `icmp`, `icmpv6`, a protocol's number, or `all`. Only the first four have
        /// ports, so any other opens all of its traffic.
        proto: String => default("tcp"),
        /// Ports, and ranges such as `8000-8100`.
        ports: Option<Vec<String>>,
        /// The first port of one range. For ICMP it is the type.
        from_port: Option<i64>,
        /// The last port of that range. For ICMP it is the code.
        to_port: Option<i64>,
        /// The ICMP type, or -1 for all.
        icmp_type: Option<i64>,
        /// The ICMP code, or -1 for all.
        icmp_code: Option<i64>,
        /// Ranges of IPv4 addresses. The list may hold lists.
        cidr_ip: Option<Vec<Value>>,
        /// The same for IPv6.
        cidr_ipv6: Option<Vec<Value>>,
        /// The ids of prefix lists.
        ip_prefix: Option<Vec<String>>,
        /// The ids of groups. Another account's may be given as `ACCOUNT/ID/NAME`.
        group_id: Option<Vec<String>>,
        /// The names of groups, which may include this one.
        group_name: Option<Vec<String>>,
        /// With this description, a group in `group_name` that the VPC lacks is created.
        group_desc: Option<String>,
        /// The rule's description.
        rule_desc: Option<String>,
    }
}

/// Each group that rules give by name, with the description that it may be created with.
pub(super) type Mentions = BTreeMap<String, Option<String>>;

/// `option` is the one that holds them.
pub(super) fn expand(
    reader: &Reader<'_>,
    option: &str,
    all: &[Asked],
    mentions: &mut Mentions,
) -> Result<Rules> {
    let mut rules = Rules::new();
    for (index, asked) in all.iter().enumerate() {
        let refusal = |fault| Finding::refused(format!("`{option}[{index}]` {fault}"));
        let entries = asked.entries(reader).map_err(refusal)?;
        for ports in asked.ports(reader).map_err(refusal)? {
            let rule = |it: &Entry| Some((Rule::new(&asked.proto, ports, it)?, it.clone()));
            rules.extend(entries.iter().filter_map(rule));
        }
        for name in asked.group_name.iter().flatten() {
            let description = mentions.entry(name.clone()).or_default();
            *description = description.take().or(filled(asked.group_desc.clone()));
        }
    }
    Ok(rules)
}

/// The error completes a sentence about the rule.
type Checked<T> = std::result::Result<T, String>;
type Ports = Option<(i64, i64)>;

impl Asked {
    fn ports(&self, reader: &Reader<'_>) -> Checked<Vec<Ports>> {
        let protocol = protocol_name(&self.proto);
        let is_icmp = protocol.starts_with("icmp");
        let has_ports = matches!(protocol.as_str(), "tcp" | "udp");
        let is_number = protocol == ALL_PROTOCOLS || protocol.parse::<u8>().is_ok();
        if !(has_ports || is_number || matches!(protocol.as_str(), "icmp" | "icmpv6")) {
            return Err(format!("has the protocol `{protocol}`, which EC2 knows only by number"));
        }
        let (range, icmp) = ((self.from_port, self.to_port), (self.icmp_type, self.icmp_code));
        let all = match (&self.ports, range, icmp) {
            (None, (None, None), (None, None)) => vec![None],
            (Some(ports), (None, None), (None, None)) => {
                ports.iter().map(|it| port_range(it).map(Some)).collect::<Checked<_>>()?
            }
            (None, (Some(from), Some(to)), (None, None)) => vec![Some((from, to))],
            (None, _, (None, None)) if !has_ports && !is_icmp => vec![None],
            (None, _, (None, None)) => return Err("needs both `from_port` and `to_port`".into()),
            (None, (None, None), (Some(kind), code)) if is_icmp => {
                vec![Some((kind, code.unwrap_or(ANY)))]
            }
            (None, (None, None), _) => {
                return Err("needs `proto: icmp` or `icmpv6`, and `icmp_type`".into());
            }
            _ => return Err("takes only one of `ports`, `from_port` and `icmp_type`".into()),
        };
        for ports in &all {
            match *ports {
                None if has_ports => return Err("needs `ports`, such as 443 or 0-65535".into()),
                Some((from, to)) if has_ports && !(0 <= from && from <= to && to <= LAST_PORT) => {
                    return Err(format!(
                        "has the ports {from} to {to}, which is no range in 0-65535"
                    ));
                }
                Some((from, to)) if is_number && (from > 1 || (1..LAST_PORT).contains(&to)) => {
                    reader.warn(format!(
                        "A rule with `proto: {}` opens every port, whichever ports it gives.",
                        self.proto
                    ));
                }
                _ => {}
            }
        }
        Ok(all)
    }

    fn entries(&self, reader: &Reader<'_>) -> Checked<Vec<Entry>> {
        let lists = [&self.ip_prefix, &self.group_id, &self.group_name];
        if self.cidr_ip.is_none() && self.cidr_ipv6.is_none() && lists.iter().all(|it| it.is_none())
        {
            return Err(
                "needs `cidr_ip`, `cidr_ipv6`, `ip_prefix`, `group_id` or `group_name`".into()
            );
        }
        if lists.into_iter().flatten().flatten().any(String::is_empty) {
            return Err("has an empty id or name".into());
        }
        let blank = || Entry { description: filled(self.rule_desc.clone()), ..Entry::default() };
        let mut entries = Vec::new();
        for range in self.cidr_ip.iter().flatten().flat_map(leaves) {
            entries.push(Entry { cidr_ip: Some(network(reader, range, 4)?), ..blank() });
        }
        for range in self.cidr_ipv6.iter().flatten().flat_map(leaves) {
            entries.push(Entry { cidr_ipv6: Some(network(reader, range, 6)?), ..blank() });
        }
        for id in self.ip_prefix.iter().flatten() {
            entries.push(Entry { prefix_list_id: Some(id.clone()), ..blank() });
        }
        for group in self.group_id.iter().flatten() {
            let (user_id, id) = match group.splitn(3, '/').collect::<Vec<_>>()[..] {
                [id] if id.starts_with("sg-") => (None, id),
                [owner, id, ..] if id.starts_with("sg-") => (Some(owner.to_owned()), id),
                _ => return Err(format!("has `{group}` in `group_id`, which is no group's id")),
            };
            entries.push(Entry { group_id: Some(id.into()), user_id, ..blank() });
        }
        for name in self.group_name.iter().flatten() {
            entries.push(Entry { group_name: Some(name.clone()), ..blank() });
        }
        Ok(entries)
    }
}

fn port_range(text: &str) -> Checked<(i64, i64)> {
    let number = |text: &str| text.trim().parse::<i64>().ok();
    let ends = number(text).map(|port| (port, port)).or_else(|| {
        let (first, last) = text.split_once('-')?;
        number(first).zip(number(last))
    });
    let ordered = ends.map(|(first, last)| (first.min(last), first.max(last)));
    ordered.ok_or_else(|| format!("has `{text}` in `ports`, which is neither a port nor a range"))
}

fn leaves(value: &Value) -> Vec<&Value> {
    value.as_array().map_or(vec![value], |items| items.iter().flat_map(leaves).collect())
}

/// As EC2 stores it: without the bits beyond its prefix.
fn network(reader: &Reader<'_>, given: &Value, version: u8) -> Checked<String> {
    let parsed = given.as_str().and_then(|text| text.trim().parse::<IpNet>().ok());
    let Some(range) = parsed.filter(|it| it.addr().is_ipv4() == (version == 4)) else {
        let sample = if version == 4 { "192.0.2.7/32" } else { "2001:db8::/32" };
        return Err(format!("has {given}, which is no IPv{version} range such as {sample}"));
    };
    if range.trunc() != range {
        reader.warn(format!("The range {range} stands for all of {}.", range.trunc()));
    }
    Ok(range.trunc().to_string())
}
