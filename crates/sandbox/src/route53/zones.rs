//! Hosted zones, with their VPCs, tags, signing and name servers.

use serde::Deserialize;
use serde_json::{Value, json};

use super::records::Records;
use super::{Route53, invalid, items, marked_page, no_such, page, rank, stored, text};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::tag_lists::{self, Tags};

const NAME_SERVERS: [&str; 2] = ["ns-1.awsdns-01.example", "ns-2.awsdns-02.example"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ZoneEntry {
    name: String,
    id: Option<String>,
    comment: Option<String>,
    /// Their ids. A zone that has any is private.
    #[serde(default)]
    vpcs: Vec<String>,
    #[serde(default)]
    tags: Tags,
    /// It has an active key-signing key.
    #[serde(default)]
    signing_key: bool,
    #[serde(default)]
    records: Vec<RecordEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordEntry {
    /// Without the zone's. The zone's own is empty.
    name: String,
    r#type: Option<String>,
    ttl: Option<u32>,
    values: Vec<String>,
    count: Option<u16>,
}

#[derive(Clone, Default)]
pub struct Zone {
    id: String,
    pub name: String,
    reference: String,
    comment: Option<String>,
    vpcs: Vec<Value>,
    delegation_set: Option<String>,
    tags: Tags,
    has_key: bool,
    is_signed: bool,
    pub records: Records,
}

fn delegation_set(id: Option<&str>) -> Value {
    let path = id.map(|id| format!("/delegationset/{id}"));
    json!({"Id": path, "CallerReference": id, "NameServers": NAME_SERVERS})
}

impl Zone {
    fn new(name: &str, context: &mut Context) -> Result<Self, Fault> {
        if name.trim_end_matches('.').split('.').any(|it| it.is_empty() || it.len() > 63) {
            return Err(Fault::new("InvalidDomainName", format!("{name} is not a valid name")));
        }
        let id = format!("Z{}", context.hex(20).to_uppercase());
        let mut zone = Self { reference: id.clone(), id, name: stored(name), ..Self::default() };
        let authority =
            format!("{}. hostmaster.example. 1 7200 900 1209600 86400", NAME_SERVERS[0]);
        zone.add(name, "NS", 172_800, &NAME_SERVERS.map(|it| format!("{it}.")))?;
        zone.add(name, "SOA", 900, &[authority])?;
        Ok(zone)
    }

    fn add(&mut self, name: &str, kind: &str, ttl: u32, values: &[String]) -> Result<(), Fault> {
        let values = Vec::from_iter(values.iter().map(|it| json!({"Value": it})));
        let set = json!({"Name": name, "Type": kind, "TTL": ttl, "ResourceRecords": values});
        self.records.change(&self.name, "CREATE", &set)
    }

    fn summary(&self) -> Value {
        json!({
            "Id": format!("/hostedzone/{}", self.id), "Name": self.name,
            "CallerReference": self.reference, "ResourceRecordSetCount": self.records.count(),
            "Config": {"Comment": self.comment, "PrivateZone": !self.vpcs.is_empty()},
        })
    }

    fn signing(&self) -> Reply {
        if !self.vpcs.is_empty() {
            let message = "Operation is unsupported for private hosted zones.";
            return Err(Fault::new("InvalidArgument", message));
        }
        let keys = Vec::from_iter(self.has_key.then(|| json!({"Name": "key", "Status": "ACTIVE"})));
        let status = if self.is_signed { "SIGNING" } else { "NOT_SIGNING" };
        Ok(json!({"Status": {"ServeSignature": status}, "KeySigningKeys": keys}))
    }

    fn sign(&mut self, is_on: bool) -> Result<(), Fault> {
        self.signing()?;
        match (is_on, self.has_key, self.is_signed) {
            (true, false, _) => Err(Fault::new(
                "KeySigningKeyWithActiveStatusNotFound",
                "A key-signing key with ACTIVE status was not found.",
            )),
            (false, _, false) => Err(Fault::new("DNSSECNotFound", "DNSSEC is not enabled.")),
            _ => {
                self.is_signed = is_on;
                Ok(())
            }
        }
    }
}

impl Route53 {
    pub fn add(&mut self, entry: ZoneEntry, context: &mut Context) -> Result<(), String> {
        let ZoneEntry { name, id, comment, vpcs, tags, signing_key: has_key, records } = entry;
        let zone = Zone::new(&name, context).map_err(|it| it.message)?;
        let region = &context.identity.region;
        let vpcs = vpcs.iter().map(|id| json!({"VPCRegion": region, "VPCId": id})).collect();
        let id = id.unwrap_or_else(|| zone.id.clone());
        if self.position(&id).is_ok() {
            return Err(format!("there is already a hosted zone `{id}`"));
        }
        let mut zone = Zone { id, comment, vpcs, tags, has_key, ..zone };
        for RecordEntry { name: label, r#type, ttl, values, count } in records {
            if count > Some(10_000) {
                return Err("a `count` is at most 10000".into());
            }
            for number in 1..=count.unwrap_or(1) {
                let full = match count {
                    Some(_) => format!("{label}-{number}.{name}"),
                    None => format!("{label}.{name}"),
                };
                let (kind, ttl) = (r#type.as_deref().unwrap_or("A"), ttl.unwrap_or(300));
                zone.add(full.trim_start_matches('.'), kind, ttl, &values)
                    .map_err(|it| it.message)?;
            }
        }
        self.zones.push(zone);
        Ok(())
    }

    pub(super) fn position(&self, id: &str) -> Result<usize, Fault> {
        let found = self.zones.iter().position(|it| it.id == id);
        found.ok_or_else(|| no_such("NoSuchHostedZone", "hosted zone", id))
    }

    pub(super) fn on_zones(
        &mut self,
        operation: &str,
        input: &Value,
        context: &mut Context,
    ) -> Reply {
        match operation {
            "CreateHostedZone" => self.create(input, context),
            "GetHostedZoneCount" => Ok(json!({"HostedZoneCount": self.zones.len()})),
            "ListHostedZonesByName" => self.list_by_name(input, context),
            "ListHostedZones" => {
                let set = input["DelegationSetId"].as_str();
                let all = self
                    .zones
                    .iter()
                    .filter(|it| set.is_none() || it.delegation_set.as_deref() == set);
                marked_page("HostedZones", all.map(Zone::summary).collect(), input, context)
            }
            "ListReusableDelegationSets" => {
                let all = self.delegation_sets.iter().map(|id| delegation_set(Some(id))).collect();
                marked_page("DelegationSets", all, input, context)
            }
            "GetReusableDelegationSet" => Ok(
                json!({"DelegationSet": delegation_set(Some(self.reusable(text(input, "Id"))?))}),
            ),
            "ListTagsForResource" => {
                Ok(json!({"ResourceTagSet": self.tags(input, text(input, "ResourceId"))?}))
            }
            "ListTagsForResources" => {
                let ids = items(&input["ResourceIds"]).iter().filter_map(Value::as_str);
                let sets: Reply = ids.map(|id| self.tags(input, id)).collect();
                Ok(json!({"ResourceTagSets": sets?}))
            }
            _ => {
                let id = ["Id", "HostedZoneId", "ResourceId"].map(|it| text(input, it)).concat();
                self.on_zone(operation, self.position(&id)?, input, context)
            }
        }
    }

    fn on_zone(
        &mut self,
        operation: &str,
        position: usize,
        input: &Value,
        context: &mut Context,
    ) -> Reply {
        self.check_vpc(&self.zones[position].name, &input["VPC"])?;
        let zone = &mut self.zones[position];
        match operation {
            "GetHostedZone" => {
                let is_public = zone.vpcs.is_empty();
                return Ok(json!({
                    "HostedZone": zone.summary(), "VPCs": (!is_public).then_some(&zone.vpcs),
                    "DelegationSet": is_public.then(|| delegation_set(zone.delegation_set.as_deref())),
                }));
            }
            "GetDNSSEC" => return zone.signing(),
            "UpdateHostedZoneComment" => {
                zone.comment = input["Comment"].as_str().map(str::to_owned);
                return Ok(json!({"HostedZone": zone.summary()}));
            }
            "ChangeTagsForResource" => {
                let (added, removed) = (&input["AddTags"], &input["RemoveTagKeys"]);
                if items(added).len().max(items(removed).len()) > 10 {
                    return Err(invalid("A call takes at most 10 tags"));
                }
                return tag_lists::change(&mut zone.tags, added, removed, "InvalidInput");
            }
            "EnableHostedZoneDNSSEC" => zone.sign(true)?,
            "DisableHostedZoneDNSSEC" => zone.sign(false)?,
            "AssociateVPCWithHostedZone" if zone.vpcs.is_empty() => {
                let message = "A VPC cannot be associated with a public hosted zone.";
                return Err(Fault::new("PublicZoneVPCAssociation", message));
            }
            "AssociateVPCWithHostedZone" => zone.vpcs.push(input["VPC"].clone()),
            "DeleteHostedZone" if zone.records.count() > 2 || zone.is_signed => {
                let message = "The specified hosted zone contains non-required resource record \
                    sets and so cannot be deleted.";
                return Err(Fault::new("HostedZoneNotEmpty", message));
            }
            "DeleteHostedZone" => drop(self.zones.remove(position)),
            _ => return Err(Fault::unsupported(format!("route53:{operation}"))),
        }
        self.submit(context)
    }

    fn reusable<'i>(&self, id: &'i str) -> Result<&'i str, Fault> {
        let is_known = self.delegation_sets.iter().any(|it| it == id);
        is_known.then_some(id).ok_or_else(|| no_such("NoSuchDelegationSet", "delegation set", id))
    }

    fn tags(&self, input: &Value, id: &str) -> Reply {
        let tags = match text(input, "ResourceType") {
            "healthcheck" => self.check(id).map(|_| json!([]))?,
            _ => tag_lists::listed(&self.zones[self.position(id)?].tags),
        };
        Ok(json!({"ResourceType": input["ResourceType"], "ResourceId": id, "Tags": tags}))
    }

    /// A VPC has at most one zone of a name.
    fn check_vpc(&self, name: &str, vpc: &Value) -> Result<(), Fault> {
        let Some(other) = self.zones.iter().find(|it| it.name == name && it.vpcs.contains(vpc))
        else {
            return Ok(());
        };
        let message = format!(
            "The VPC {} has already been associated with the hosted zone {} with the same domain name.",
            text(vpc, "VPCId"),
            other.id
        );
        Err(Fault::new("ConflictingDomainExists", message))
    }

    fn create(&mut self, input: &Value, context: &mut Context) -> Reply {
        let (reference, vpc) = (text(input, "CallerReference").to_owned(), &input["VPC"]);
        if self.references.contains(&reference) {
            let message =
                "A hosted zone has already been created with the specified caller reference.";
            return Err(Fault::new("HostedZoneAlreadyExists", message).with_status(409));
        }
        if self.zones.len() >= self.zone_quota {
            let message =
                format!("The account has reached its limit of {} zones.", self.zone_quota);
            return Err(Fault::new("TooManyHostedZones", message));
        }
        let set = input["DelegationSetId"].as_str().map(|id| self.reusable(id)).transpose()?;
        let zone = Zone {
            reference: reference.clone(),
            comment: input["HostedZoneConfig"]["Comment"].as_str().map(str::to_owned),
            vpcs: Vec::from_iter(vpc.is_object().then(|| vpc.clone())),
            delegation_set: set.map(str::to_owned),
            ..Zone::new(text(input, "Name"), context)?
        };
        self.check_vpc(&zone.name, vpc)?;
        let reply = json!({
            "HostedZone": zone.summary(), "ChangeInfo": self.submit(context)?["ChangeInfo"],
            "DelegationSet": delegation_set(set), "VPC": vpc,
            "Location": format!("https://route53.amazonaws.com/2013-04-01/hostedzone/{}", zone.id),
        });
        self.references.push(reference);
        self.zones.push(zone);
        Ok(reply)
    }

    fn list_by_name(&self, input: &Value, context: &Context) -> Reply {
        let place = |zone: &Zone| (rank(&zone.name), zone.id.clone());
        let name = input["DNSName"].as_str().map(rank).unwrap_or_default();
        let start = (name, text(input, "HostedZoneId").to_owned());
        let mut all = Vec::from_iter(self.zones.iter().filter(|it| place(it) >= start));
        all.sort_by_cached_key(|it| place(it));
        let (listed, next, mut reply) = page(all.into_iter(), input, 100, context)?;
        reply["HostedZones"] = listed.into_iter().map(Zone::summary).collect();
        reply["DNSName"] = input["DNSName"].clone();
        reply["NextDNSName"] = json!(next.map(|it| &it.name));
        reply["NextHostedZoneId"] = json!(next.map(|it| &it.id));
        Ok(reply)
    }
}
