//! The options of `route53`, and the record that they describe.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;

use crate::route53::name;

const USUAL_TTL: u32 = 3600;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Goal {
    #[serde(alias = "create")]
    Present,
    #[serde(alias = "delete")]
    Absent,
    Get,
}

options! {
    #[derive(Serialize)]
    struct Place {
        /// Such as `EU`. Not with a country.
        continent_code: Option<String>,
        /// Such as `DE`, or `*` for wherever no other record applies.
        country_code: Option<String>,
        /// Such as `TX`. It needs `country_code`.
        subdivision_code: Option<String>,
    }
}

options! {
    pub(super) struct Options {
        /// Whether the record should exist, or `get` to read it. `create` is `present`, and `delete`
        /// is `absent`.
        pub state: Goal as (Kind::Text)
            => aliases(&["command"]).choices(&["present", "absent", "get", "create", "delete"]),
        /// The name of the hosted zone. A task needs this or `hosted_zone_id`.
        pub zone: Option<String>,
        /// The id of the hosted zone. It outranks `zone`, and saves a call.
        pub hosted_zone_id: Option<String> => narrows(),
        /// Look for a private zone of that name.
        pub private_zone: bool => default("false"),
        /// Look for the private zone of that name that serves this VPC.
        pub vpc_id: Option<String> => narrows(),
        /// The record's full name. Letter case, a final dot and escapes such as `\052` do not count.
        pub record: String,
        pub r#type: String = TYPE,
        /// Its values, in any order, or an alias's one target. With `state: absent`, the record is
        /// deleted only if it has just these.
        pub value: Option<Vec<String>>,
        /// Seconds for which resolvers keep it. An alias has none.
        ttl: u32 => default("3600"),
        /// Whether it is an alias of a load balancer, a distribution or another record.
        alias: Option<bool>,
        /// The hosted zone of the alias's target.
        alias_hosted_zone_id: Option<String>,
        /// Whether the alias is answered only while its target is healthy.
        alias_evaluate_target_health: bool => default("false"),
        /// Replace a record that differs. Without it, the task is refused.
        pub overwrite: Option<bool>,
        /// Tells records of one name and type apart. It goes with one of `weight`, `routing_region`,
        /// `failover` and `geo_location`.
        pub identifier: Option<String>,
        /// Its share of the answers, from 0 to 255.
        weight: Option<u32>,
        /// The region whose latency counts. With `identifier` and no other routing, the task's own
        /// `region` stands in for it.
        routing_region: Option<String>,
        /// Its part in a failover.
        failover: Option<String> => choices(&["SECONDARY", "PRIMARY"]),
        /// Where the queries come from that it answers.
        geo_location: Option<Place>,
        /// The id of a health check that decides whether it is answered.
        health_check: Option<String>,
        /// Whether to wait until the change is INSYNC. It waits unless this is false, or is left out
        /// while SETTLE_VERIFY is 0.
        pub wait: Option<bool>,
        /// Seconds after which the outcome of that wait is unknown.
        pub wait_timeout: u64 => default("300"),
        /// While Route 53 is busy with an earlier request, a call is tried again for at least this
        /// many seconds. settle chooses the pauses.
        pub retry_interval: u64 => default("500"),
    }
}

const TYPE: Opt = Opt::new("type", Kind::Text, "The record's type.").choices(&[
    "A", "CNAME", "MX", "AAAA", "TXT", "PTR", "SRV", "SPF", "CAA", "NS", "SOA", "SSHFP", "DS",
    "NAPTR", "TLSA", "HTTPS", "SVCB",
]);

impl Options {
    pub fn values(&self) -> &[String] {
        self.value.as_deref().unwrap_or_default()
    }

    /// As Route 53 takes it. `region` is the task's own.
    pub fn record_set(&self, region: Option<&str>) -> Result<Value> {
        let is_blank = self.values().is_empty() || self.values().iter().any(String::is_empty);
        refuse_if(is_blank, "`state: present` needs `value`, and none of its items may be empty")?;
        let mut set = given(json!({
            "Name": self.record, "Type": self.r#type, "SetIdentifier": self.identifier,
            "HealthCheckId": filled(self.health_check.as_ref()),
        }));
        set.extend(self.routing(region)?);
        set.extend(members(self.answer()?));
        Ok(set.into())
    }

    fn answer(&self) -> Result<Value> {
        if self.alias != Some(true) {
            let values = Vec::from_iter(self.values().iter().map(|it| json!({"Value": it})));
            return Ok(json!({"TTL": self.ttl, "ResourceRecords": values}));
        }
        refuse_if(self.ttl != USUAL_TTL, "`ttl` cannot be given with `alias`")?;
        let (Some(zone), [target]) = (filled(self.alias_hosted_zone_id.as_ref()), self.values())
        else {
            return Err(Finding::refused("`alias` needs `alias_hosted_zone_id`, and one `value`"));
        };
        Ok(json!({"AliasTarget": {
            "HostedZoneId": name_in(zone), "DNSName": name::asked("value", target)?,
            "EvaluateTargetHealth": self.alias_evaluate_target_health,
        }}))
    }

    fn routing(&self, region: Option<&str>) -> Result<Map<String, Value>> {
        let place = self.geo_location.as_ref().map(|it| pascal_keys(members(json!(it))));
        if let Some(place) = &place {
            let has = |member: &str| place.contains_key(member);
            let is_sound = has("ContinentCode") != has("CountryCode")
                && (has("CountryCode") || !has("SubdivisionCode"));
            let rule = "`geo_location` needs either `continent_code` alone, or `country_code`";
            refuse_if(!is_sound, rule)?;
        }
        let mut routing = given(json!({
            "Weight": self.weight, "Region": filled(self.routing_region.as_ref()),
            "Failover": self.failover, "GeoLocation": place,
        }));
        if routing.is_empty() && self.identifier.is_some() {
            routing = given(json!({"Region": region}));
        }
        let rule = "`identifier` goes with exactly one of `weight`, `routing_region`, `failover` \
            and `geo_location`";
        refuse_if(routing.len() != usize::from(self.identifier.is_some()), rule)?;
        refuse_if(self.weight > Some(255), "`weight` is at most 255")?;
        Ok(routing)
    }
}
