//! A zone's record sets. A batch of changes is made whole, or not at all.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use super::{Route53, invalid, items, page, rank, stored, text};
use crate::context::Context;
use crate::fault::{Fault, Reply};

const ROUTING: [&str; 5] = ["Weight", "Region", "Failover", "GeoLocation", "MultiValueAnswer"];

/// By name, type and identifier, in the order of a list.
#[derive(Clone, Default)]
pub struct Records(BTreeMap<[String; 3], Value>);

fn refused(message: String) -> Fault {
    Fault::new("InvalidChangeBatch", format!("[{message}]"))
}

fn key(set: &Value) -> [String; 3] {
    [rank(text(set, "Name")), text(set, "Type").into(), text(set, "SetIdentifier").into()]
}

fn routing(set: &Value) -> Vec<&'static str> {
    ROUTING.into_iter().filter(|member| !set[member].is_null()).collect()
}

/// Values come back in another order than they were given.
fn as_stored(mut set: Value) -> Value {
    set["Name"] = stored(text(&set, "Name")).into();
    if let Some(target) = set.pointer_mut("/AliasTarget/DNSName") {
        *target = stored(target.as_str().unwrap_or_default()).into();
    }
    if let Some(Value::Array(values)) = set.get_mut("ResourceRecords") {
        values.sort_by_key(Value::to_string);
    }
    set
}

fn check_form(set: &Value) -> Result<(), Fault> {
    let (values, kind) = (items(&set["ResourceRecords"]), text(set, "Type"));
    let is_plain = set["TTL"].is_number() && !values.is_empty();
    if is_plain == set["AliasTarget"].is_object() {
        return Err(invalid(
            "Expected exactly one of [AliasTarget, all of [TTL, and ResourceRecords]]",
        ));
    }
    if routing(set).len() != usize::from(set["SetIdentifier"].is_string()) {
        return Err(invalid("A SetIdentifier needs exactly one routing policy"));
    }
    let is_sound = |value: &&str| match kind {
        "A" => value.parse::<Ipv4Addr>().is_ok(),
        "AAAA" => value.parse::<Ipv6Addr>().is_ok(),
        "TXT" | "SPF" => value.len() > 1 && value.starts_with('"') && value.ends_with('"'),
        "CNAME" => values.len() == 1,
        _ => true,
    };
    if let Some(value) = values.iter().map(|it| text(it, "Value")).find(|it| !is_sound(it)) {
        return Err(refused(format!(
            "Invalid Resource Record: '{value}' is no value for type {kind}"
        )));
    }
    match values.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => {
            Err(refused(format!("Duplicate Resource Record: '{}'", text(&pair[0], "Value"))))
        }
        None => Ok(()),
    }
}

impl Records {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// `zone` is the zone's name.
    pub fn change(&mut self, zone: &str, action: &str, set: &Value) -> Result<(), Fault> {
        let set = as_stored(set.clone());
        let (key, name, kind) = (key(&set), text(&set, "Name"), text(&set, "Type"));
        let tried = |verb: &str, fault: &str| {
            let subject = format!("resource record set [name='{name}', type='{kind}']");
            Err(refused(format!("Tried to {verb} {subject} but {fault}")))
        };
        check_form(&set)?;
        match (action, self.0.get(&key)) {
            ("CREATE", Some(_)) => tried("create", "it already exists"),
            ("CREATE" | "UPSERT", _) => {
                self.check_place(zone, &set)?;
                self.0.insert(key, set.clone());
                Ok(())
            }
            ("DELETE", None) => tried("delete", "it was not found"),
            ("DELETE", Some(held)) if *held != set => {
                tried("delete", "the values provided do not match the current values")
            }
            ("DELETE", _) if name == zone && matches!(kind, "NS" | "SOA") => {
                Err(refused(format!("A HostedZone must contain its own {kind} record")))
            }
            ("DELETE", _) => {
                self.0.remove(&key);
                Ok(())
            }
            _ => Err(invalid(format!("{action} is no action"))),
        }
    }

    fn check_place(&self, zone: &str, set: &Value) -> Result<(), Fault> {
        let (own, name, kind) = (key(set), text(set, "Name"), text(set, "Type"));
        let subject = format!("RRSet of type {kind} with DNS name {name}");
        if !own[0].starts_with(&rank(zone)) {
            return Err(refused(format!("{subject} is not permitted in zone {zone}")));
        }
        let start = [own[0].clone(), String::new(), String::new()];
        let namesakes = self.0.range(start..).take_while(|(it, _)| it[0] == own[0]);
        for (other, held) in namesakes.filter(|(it, _)| **it != own) {
            if other[1] != kind && [kind, other[1].as_str()].contains(&"CNAME") {
                let fault = "it conflicts with other records with the same DNS name";
                return Err(refused(format!(
                    "{subject} is not permitted as {fault} in zone {zone}"
                )));
            }
            if other[1] == kind && routing(held) != routing(set) {
                let fault = "an RRSet of another routing policy with the same name and type exists";
                return Err(refused(format!("{subject} cannot be created because {fault}")));
            }
        }
        Ok(())
    }
}

impl Route53 {
    pub(super) fn change_records(&mut self, input: &Value, context: &mut Context) -> Reply {
        let position = self.position(text(input, "HostedZoneId"))?;
        let zone = &self.zones[position];
        let mut records = zone.records.clone();
        for change in items(&input["ChangeBatch"]["Changes"]) {
            let (action, set) = (text(change, "Action"), &change["ResourceRecordSet"]);
            if let Some(id) = set["HealthCheckId"].as_str().filter(|_| action != "DELETE") {
                self.check(id)?;
            }
            records.change(&zone.name, action, set)?;
        }
        if records.count() > self.record_quota.max(zone.records.count()) {
            let quota = self.record_quota;
            return Err(refused(format!("The zone would exceed its limit of {quota} record sets")));
        }
        self.zones[position].records = records;
        self.submit(context)
    }

    pub(super) fn list_records(&self, input: &Value, context: &Context) -> Reply {
        let zone = &self.zones[self.position(text(input, "HostedZoneId"))?];
        let [name, kind, identifier] =
            ["Name", "Type", "Identifier"].map(|it| text(input, &format!("StartRecord{it}")));
        if name.is_empty() && !kind.is_empty() {
            return Err(invalid("The input is not valid: a type needs a name"));
        }
        let start = if name.is_empty() { String::new() } else { rank(name) };
        let all = zone.records.0.range([start, kind.to_owned(), identifier.to_owned()]..);
        let (listed, next, mut reply) = page(all.map(|(_, set)| set), input, 300, context)?;
        reply["ResourceRecordSets"] = json!(listed);
        for (token, member) in [("Name", "Name"), ("Type", "Type"), ("Identifier", "SetIdentifier")]
        {
            reply[format!("NextRecord{token}")] = json!(next.map(|it| &it[member]));
        }
        Ok(reply)
    }
}
