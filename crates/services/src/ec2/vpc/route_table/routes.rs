//! A table's routes. Each is known by its destination.

use std::collections::BTreeMap;

use settle_engine::lookup::text;
use settle_engine::naming::snake_case;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::vpc::{blocks, gateway};

const DESTINATIONS: [&str; 3] =
    ["DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"];

/// The members that can name a route's target, each with the start of the ids that `gateway_id`
/// takes in its place. AWS shows an instance's interface too, so the instance comes first.
const TARGETS: &[(&str, Option<&str>)] = &[
    ("GatewayId", None),
    ("NatGatewayId", Some("nat-")),
    ("TransitGatewayId", Some("tgw-")),
    ("CarrierGatewayId", Some("cagw-")),
    ("LocalGatewayId", Some("lgw-")),
    ("EgressOnlyInternetGatewayId", Some("eigw-")),
    ("VpcEndpointId", Some("vpce-")),
    ("VpcPeeringConnectionId", Some("pcx-")),
    ("InstanceId", None),
    ("NetworkInterfaceId", None),
    ("CoreNetworkArn", None),
    ("OdbNetworkArn", None),
];

/// From a destination to the member that takes its target, and that target.
pub(super) type Routes = BTreeMap<String, (&'static str, String)>;

/// The task's routes, with an id in place of `igw`.
pub(super) async fn resolved(reader: &Reader<'_>, given: &[Item], vpc: &str) -> Result<Routes> {
    let mut routes = Routes::new();
    for route in given {
        let (destination, target) = parse(reader, route)?;
        let is_twice = routes.get(&destination).is_some_and(|it| *it != target);
        refuse_if(is_twice, &format!("`routes` has two targets for {destination}"))?;
        routes.insert(destination, target);
    }
    let is_own = |(member, id): &&mut (&str, String)| {
        *member == "GatewayId" && id.eq_ignore_ascii_case("igw")
    };
    let to_gateway = Vec::from_iter(routes.values_mut().filter(is_own));
    if !to_gateway.is_empty() {
        let id = gateway_of(reader, vpc).await?;
        to_gateway.into_iter().for_each(|(_, target)| target.clone_from(&id));
    }
    Ok(routes)
}

async fn gateway_of(reader: &Reader<'_>, vpc: &str) -> Result<String> {
    let (name, look) = (gateway::name_in_vpc(vpc), || gateway::of_vpc(reader, vpc));
    if reader.foreseen(Thing::Ec2, &name).is_some() {
        return Ok(look().await?.map_or(name, |it| it.id));
    }
    let found = reader.insist(Thing::Ec2, &name, look).await?;
    found.map(|it| it.id).ok_or_else(|| {
        Finding::refused(format!("A route goes to `igw`, and {vpc} has no internet gateway"))
            .next_step("Attach one first, with `ec2_vpc_igw`.")
    })
}

fn parse(reader: &Reader<'_>, route: &Item) -> Result<(String, (&'static str, String))> {
    let (mut destinations, mut targets) = (Vec::new(), Vec::new());
    for (key, value) in route.iter().filter(|(_, value)| !value.is_null()) {
        let value = filled(value.as_str()).ok_or_else(|| {
            Finding::refused(format!("`routes.{key}` must be text that is not empty"))
        })?;
        if key == "dest" || DESTINATIONS.iter().any(|it| snake_case(it) == *key) {
            destinations.push(match value.starts_with("pl-") {
                true => value.to_owned(),
                false => blocks::canonical(reader, "routes.dest", value)?.to_string(),
            });
            continue;
        }
        let named =
            TARGETS.iter().find(|(member, _)| snake_case(member) == *key).ok_or_else(|| {
                let known = Vec::from_iter(TARGETS.iter().map(|(member, _)| snake_case(member)));
                Finding::refused(format!("A route has no key `{key}`"))
                    .next_step(format!("Give `dest`, and one of: {}.", known.join(", ")))
            })?;
        let by_id = TARGETS.iter().find(|(_, start)| start.is_some_and(|it| value.starts_with(it)));
        let (member, _) = by_id.filter(|_| key == "gateway_id").unwrap_or(named);
        targets.push((*member, value.to_owned()));
    }
    match (&destinations[..], &targets[..]) {
        ([destination], [target]) => Ok((destination.clone(), target.clone())),
        _ => Err(Finding::refused("Each of `routes` needs one `dest` and one target")
            .evidence([Value::from(route.clone()).to_string()])),
    }
}

fn destination_of(route: &Item) -> &str {
    DESTINATIONS.iter().find_map(|it| route.get(*it)?.as_str()).unwrap_or_default()
}

fn targets_of(route: &Item) -> impl Iterator<Item = &str> {
    TARGETS.iter().filter_map(|(member, _)| route.get(*member)?.as_str())
}

fn input(destination: &str) -> Value {
    let [ipv4, ipv6, list] = DESTINATIONS;
    match destination {
        _ if destination.starts_with("pl-") => json!({list: destination}),
        _ if destination.contains(':') => json!({ipv6: destination}),
        _ => json!({ipv4: destination}),
    }
}

/// A field for each route: those that are wanted, and those that go.
pub(super) fn fields(
    held: &Held,
    wanted: &Routes,
    purge: bool,
) -> Result<(Vec<Field>, Vec<Field>)> {
    #[derive(Deserialize)]
    struct Shown {
        #[serde(default, rename = "Routes")]
        routes: Vec<Item>,
    }
    let mut shown = held.view::<Shown>()?.routes;
    // A route of the table's own outranks one that it has only learned.
    shown
        .retain(|it| !["EnableVgwRoutePropagation", "Advertisement"].contains(&text(it, "Origin")));
    let (mut kept, mut removals) = (Vec::new(), Vec::new());
    for (destination, (member, target)) in wanted {
        let route = shown.iter().find(|it| destination_of(it) == destination);
        let now =
            route.and_then(|it| targets_of(it).find(|it| it == target).or(targets_of(it).next()));
        let is_dead = now == Some(target.as_str())
            && route.is_some_and(|it| text(it, "State") == "blackhole");
        let warning = format!(
            "The route to {destination} drops its traffic: {target} is stopped, detached or gone."
        );
        let mut input = input(destination);
        match target == "local" {
            true => input["LocalTarget"] = true.into(),
            false => input[*member] = target.as_str().into(),
        }
        // A new table comes with its local routes.
        let is_given = target == "local" && !held.exists();
        let is_foreign = target == "local" && held.exists() && route.is_none();
        refuse_if(
            is_foreign,
            &format!("{destination} is no block of the VPC, so its route cannot be `local`"),
        )?;
        let field = Field::new(
            &format!("routes.{destination}"),
            now,
            (!is_given).then_some(target.as_str()),
        );
        let operation = if route.is_some() { &ec2::REPLACE_ROUTE } else { &ec2::CREATE_ROUTE };
        kept.push(field.calling(operation, input).warning(is_dead.then_some(warning)));
    }
    for route in shown.iter().filter(|it| purge && text(it, "Origin") == "CreateRoute") {
        let (destination, target) = (destination_of(route), targets_of(route).next());
        if wanted.contains_key(destination) || target == Some("local") {
            continue;
        }
        let is_ipv4 = route.contains_key("DestinationCidrBlock");
        let is_endpoints = target.is_some_and(|it| it.starts_with("vpce-"));
        let warning = format!(
            "The route to {destination} stays, since `purge_routes` removes only IPv4 routes."
        );
        let field =
            Field::new(&format!("routes.{destination}"), target, is_ipv4.then_some(Value::Null))
                .calling(&ec2::DELETE_ROUTE, input(destination));
        removals.push(field.warning((!is_ipv4 && !is_endpoints).then_some(warning)));
    }
    Ok((kept, removals))
}
