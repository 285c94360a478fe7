//! The `route53_info` module.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::route53;

use super::listing;

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.route53_info",
    former_names: &["route53_facts"],
    summary: "Reads hosted zones, records, health checks, delegation sets or a change from Route 53.",
    notes: &["A query that has no key below returns AWS's reply, with AWS's keys. A list is also returned with AWS's keys, under AWS's name for it and as `list`."],
    options: Options::OPTIONS,
    returns: &[
        ("hosted_zones", "For `query: hosted_zone`, with the method `list`."),
        ("resource_record_sets", "For `query: record_sets`."),
        ("health_checks", "For `query: health_check`, with the method `list`."),
        ("health_check", "With the method `details`."),
        ("health_check_observations", "With the method `status` or `failure_reason`."),
        ("delegation_sets", "For `query: reusable_delegation_set`, with AWS's keys."),
        ("checker_ip_ranges", "For `query: checker_ip_range`."),
    ],
    permissions: &[
        Permission::needed(&route53::GET_CHANGE, "`query: change`"),
        Permission::needed(&route53::GET_CHECKER_IP_RANGES, "`query: checker_ip_range`"),
        Permission::needed(&route53::LIST_RESOURCE_RECORD_SETS, "`query: record_sets`"),
        Permission::needed(&route53::LIST_REUSABLE_DELEGATION_SETS, "`query: reusable_delegation_set`"),
        Permission::needed(&route53::GET_REUSABLE_DELEGATION_SET, "the same, with `delegation_set_id`"),
        Permission::needed(&route53::LIST_HOSTED_ZONES, "`hosted_zone_method: list`"),
        Permission::needed(&route53::LIST_HOSTED_ZONES_BY_NAME, "`hosted_zone_method: list_by_name`"),
        Permission::needed(&route53::GET_HOSTED_ZONE, "`hosted_zone_method: details`"),
        Permission::needed(&route53::GET_HOSTED_ZONE_COUNT, "`hosted_zone_method: count`"),
        Permission::needed(&route53::LIST_HEALTH_CHECKS, "`health_check_method: list`"),
        Permission::needed(&route53::GET_HEALTH_CHECK, "`health_check_method: details`"),
        Permission::needed(&route53::GET_HEALTH_CHECK_STATUS, "`health_check_method: status`"),
        Permission::needed(&route53::GET_HEALTH_CHECK_LAST_FAILURE_REASON, "`health_check_method: failure_reason`"),
        Permission::needed(&route53::GET_HEALTH_CHECK_COUNT, "`health_check_method: count`"),
        Permission::needed(&route53::LIST_TAGS_FOR_RESOURCES, "the method `tags`"),
    ],
    example: "\
- amazon.aws.route53_info:
    query: record_sets
    hosted_zone_id: Z0123456789ABCDEFGHIJ
    start_record_name: www.shop.example
    max_items: 10
  register: records
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

const TYPE: Opt = Opt::new("type", Kind::Text, "With `start_record_name`: the type to start at.")
    .choices(&[
        "A", "CNAME", "MX", "AAAA", "TXT", "PTR", "SRV", "SPF", "CAA", "NS", "NAPTR", "SOA", "DS",
    ]);

options! {
    struct Options {
        /// What to read.
        query: String => choices(&[
            "change", "checker_ip_range", "health_check", "hosted_zone", "record_sets",
            "reusable_delegation_set",
        ]),
        /// What to read of hosted zones. `list_by_name` gives one page.
        hosted_zone_method: String
            => default("list").choices(&["details", "list", "list_by_name", "count", "tags"]),
        /// What to read of health checks.
        health_check_method: String => default("list")
            .choices(&["list", "details", "status", "failure_reason", "count", "tags"]),
        /// For `query: change`.
        change_id: Option<String>,
        /// The zone whose records or details are read, or at which `list_by_name` starts.
        hosted_zone_id: Option<String>,
        /// The health check whose details, status or last failure are read.
        health_check_id: Option<String>,
        /// The one delegation set to read, or the one whose zones are listed.
        delegation_set_id: Option<String>,
        /// The zones or health checks whose tags are read.
        resource_id: Option<Vec<String>> => aliases(&["resource_ids"]),
        /// The name at which `list_by_name` starts.
        dns_name: Option<String>,
        /// The name at which the list of records starts. It goes on past that name.
        start_record_name: Option<String>,
        r#type: Option<String> = TYPE,
        /// The most items to return.
        max_items: Option<usize>,
        /// Where a list of zones, health checks or delegation sets starts: AWS's `NextMarker`.
        next_marker: Option<String>,
    }
}

/// Without the path that Route 53 puts in front of it.
fn id(given: &Option<String>) -> Option<&str> {
    filled(given.as_deref()).map(name_in)
}

fn needed<'o>(option: &str, given: &'o Option<String>) -> Result<&'o str> {
    id(given).ok_or_else(|| Finding::refused(format!("This query needs `{option}`")))
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let result = options.answer(context).await?;
    context.report_all(members(result));
    Ok(())
}

impl Options {
    async fn answer(&self, reader: &Reader<'_>) -> Result<Value> {
        let marker = filled(self.next_marker.as_ref());
        let most = self.max_items.filter(|it| *it > 0).map(|it| it.to_string());
        let zone = || {
            let id = needed("hosted_zone_id", &self.hosted_zone_id)?;
            reader.unless_foreseen(Thing::HostedZone, id).map(|()| id)
        };
        let check = || {
            needed("health_check_id", &self.health_check_id).map(|id| json!({"HealthCheckId": id}))
        };
        let method = match self.query.as_str() {
            "hosted_zone" => self.hosted_zone_method.as_str(),
            "health_check" => self.health_check_method.as_str(),
            _ => "",
        };
        let set = id(&self.delegation_set_id);
        let (operation, input) = match (self.query.as_str(), method) {
            ("change", _) => {
                (&route53::GET_CHANGE, json!({"Id": needed("change_id", &self.change_id)?}))
            }
            ("checker_ip_range", _) => (&route53::GET_CHECKER_IP_RANGES, json!({})),
            ("record_sets", _) => {
                let (start, kind) = (filled(self.start_record_name.as_ref()), &self.r#type);
                refuse_if(kind.is_some() && start.is_none(), "`type` needs `start_record_name`")?;
                let input = json!({"HostedZoneId": zone()?, "StartRecordName": start, "StartRecordType": kind});
                return self.list(reader, &route53::LIST_RESOURCE_RECORD_SETS, input).await;
            }
            ("hosted_zone", "list") => {
                let input = json!({"Marker": marker, "DelegationSetId": set});
                return self.list(reader, &route53::LIST_HOSTED_ZONES, input).await;
            }
            ("hosted_zone", "list_by_name") => {
                let (name, id) = (filled(self.dns_name.as_ref()), id(&self.hosted_zone_id));
                let input = json!({"DNSName": name, "HostedZoneId": id, "MaxItems": most});
                (&route53::LIST_HOSTED_ZONES_BY_NAME, input)
            }
            ("hosted_zone", "details") => (&route53::GET_HOSTED_ZONE, json!({"Id": zone()?})),
            ("hosted_zone", "count") => (&route53::GET_HOSTED_ZONE_COUNT, json!({})),
            (kind, "tags") => return self.tags(reader, &kind.replace('_', "")).await,
            (_, "list") => {
                let input = json!({"Marker": marker});
                return self.list(reader, &route53::LIST_HEALTH_CHECKS, input).await;
            }
            (_, "details") => (&route53::GET_HEALTH_CHECK, check()?),
            (_, "status") => (&route53::GET_HEALTH_CHECK_STATUS, check()?),
            (_, "failure_reason") => (&route53::GET_HEALTH_CHECK_LAST_FAILURE_REASON, check()?),
            (_, "count") => (&route53::GET_HEALTH_CHECK_COUNT, json!({})),
            _ if set.is_some() => (&route53::GET_REUSABLE_DELEGATION_SET, json!({"Id": set})),
            _ => (
                &route53::LIST_REUSABLE_DELEGATION_SETS,
                json!({"Marker": marker, "MaxItems": most}),
            ),
        };
        Ok(with_own_keys(reader.read(operation, input).await?))
    }

    async fn list(
        &self,
        reader: &Reader<'_>,
        operation: &'static Operation,
        input: Value,
    ) -> Result<Value> {
        let mut room = 0..self.max_items.filter(|it| *it > 0).unwrap_or(usize::MAX);
        let items = listing::stretch(reader, operation, input, |_| room.next().is_some()).await?;
        let member = operation.paging.map_or("", |it| it.items);
        let mut result = members(json!({member: items}));
        result.extend(snake_keys(result.clone(), &[]));
        result.insert("list".into(), items.into());
        Ok(result.into())
    }

    async fn tags(&self, reader: &Reader<'_>, kind: &str) -> Result<Value> {
        let ids =
            Vec::from_iter(self.resource_id.iter().flatten().map(|it| name_in(it).to_owned()));
        refuse_if(ids.is_empty(), "This query needs `resource_id`")?;
        let input = |ids: &[String]| json!({"ResourceType": kind, "ResourceIds": ids});
        let replies =
            reader.read_batches::<Value>(&route53::LIST_TAGS_FOR_RESOURCES, &ids, input).await?;
        let sets = replies.iter().filter_map(|it| it["ResourceTagSets"].as_array()).flatten();
        Ok(json!({"ResourceTagSets": Vec::from_iter(sets)}))
    }
}

/// Some members of a reply are returned under a second name.
fn with_own_keys(mut reply: Map<String, Value>) -> Value {
    let mut twice = reply.clone();
    let named = ["CheckerIpRanges", "HealthCheck", "HealthCheckObservations"];
    twice.retain(|member, _| named.contains(&member.as_str()));
    reply.shift_remove("HealthCheckObservations");
    reply.extend(snake_keys(twice, &[]));
    let one = reply.get("DelegationSet").filter(|_| !reply.contains_key("HostedZone"));
    let sets = reply.get("DelegationSets").cloned().or(one.map(|it| json!([it])));
    reply.extend(sets.map(|sets| ("delegation_sets".to_owned(), sets)));
    reply.into()
}
